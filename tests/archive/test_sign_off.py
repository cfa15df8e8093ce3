"""What an internal auditor asks of a sign-off."""

import asyncio
import io
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from pyhanko.pdf_utils.generic import StreamObject, TextStringObject
from pyhanko.sign.fields import SigFieldSpec, append_signature_field
from pyhanko.sign.signers import PdfTimeStamper, pdf_signer
from pyhanko.sign.timestamps import DummyTimeStamper
from pyhanko.sign.validation import DocumentSecurityStore

from tests.archive.certificates import issue, sign_elsewhere, writer_of
from tests.archives import PASSPHRASE, command, contents, evidence_of, published
from xaireport.archive.keys import open_key
from xaireport.archive.signing import sign
from xaireport.archive.verification import verify
from xaireport.errors import InputError

APPLE_DOUBLE = b"\x00\x05\x16\x07\x00\x02\x00\x00Mac OS X"


def test_one_person_is_not_both_validator_and_approver_in_any_order_or_with_a_second_key(archive, keys, tmp_path):
    issue(tmp_path, "VALIDATION, equipe de")
    second_key = open_key(tmp_path / "VALIDATION, equipe de.p12", PASSPHRASE)
    for version, first, second in [("v0001", "validator", "approver"), ("v0003", "approver", "validator")]:
        sign(archive / version, keys["validator"], first, "approve")
        before = contents(archive / version)
        for key in (keys["validator"], second_key):
            with pytest.raises(InputError, match="both as validator and as approver"):
                sign(archive / version, key, second, "approve")
        assert contents(archive / version) == before


def test_two_roles_that_another_program_let_one_person_sign_fail(archive, key_folder):
    for role in ("validator", "approver"):
        sign_elsewhere(archive / "v0003", key_folder / "approver.p12", role)
    found = verify(archive / "v0003")
    assert found.problems == ['"Risk committee" cannot sign both as validator and as approver.']
    assert "NOT INDEPENDENT" in command("list", archive)[1]


@pytest.mark.parametrize("role", ["owner", "validator"])
def test_a_rejection_by_any_role_stands_against_a_later_approval(archive, keys, role):
    sign(archive / "v0003", keys["validator"], role, "reject")
    sign(archive / "v0003", keys["approver"], "approver", "approve")
    status, printed = command("verify", archive / "v0003", "--require", "approver")
    assert (status, f"Problem: The {role}" in printed) == (1, True)
    status, printed = command("verify", archive / "v0003")
    assert (status, "rejected this version" in printed) == (0, True)
    assert f"REJECTED ({role}: reject, approver: approve)" in command("list", archive)[1]


def test_list_shows_a_rejected_monitoring_report(archive, keys):
    report = published(archive / "monitoring/May", evidence_of(period="May", verdict="keep"), ["pdf"])
    sign(report, keys["validator"], "validator", "reject")
    assert "May: keep; REJECTED" in command("list", archive)[1]


def weak_rsa():
    return rsa.generate_private_key(65537, 1024)


@pytest.mark.parametrize("link", ["root", "branch", "staff"])
@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        (lambda: {"last_day": -1}, "is valid only from"),
        (lambda: {"key": weak_rsa()}, "weak key"),
        (lambda: {"key": ec.generate_private_key(ec.SECP192R1())}, "weak key"),
    ],
    ids=["expired", "rsa-1024", "p-192"],
)
def test_trust_fails_on_any_link_that_had_expired_or_is_weak(archive, tmp_path, link, flaw, cause):
    issuer = None
    for name in ("root", "branch", "staff"):
        issuer = issue(tmp_path, name, issuer, authority=name != "staff", **(flaw() if name == link else {}))
    sign_elsewhere(archive / "v0003", tmp_path / "staff.p12", "approver")
    assert verify(archive / "v0003").problems == []
    [problem] = verify(archive / "v0003", [tmp_path / "root.pem"]).problems
    assert cause in problem
    assert f'"{link}"' in problem


def test_a_weak_key_or_hash_is_not_trusted_even_by_its_own_certificate(archive, tmp_path, key_folder):
    issue(tmp_path, "weak", key=weak_rsa())
    with pytest.raises(InputError, match="weak key"):
        open_key(tmp_path / "weak.p12", PASSPHRASE)
    sign_elsewhere(archive / "v0001", tmp_path / "weak.p12", "approver")
    assert "weak key" in verify(archive / "v0001", [tmp_path / "weak.pem"]).problems[0]
    sign_elsewhere(archive / "v0003", key_folder / "approver.p12", "approver", "sha1")
    assert "weak hash SHA1" in verify(archive / "v0003", [key_folder / "approver.pem"]).problems[0]


def test_a_signature_outlives_a_chain_that_was_valid_when_it_signed(archive, tmp_path, monkeypatch):
    class Earlier(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(UTC) - timedelta(days=5)

    issue(tmp_path, "staff", issue(tmp_path, "root", authority=True, last_day=-2), last_day=-3)
    monkeypatch.setattr(pdf_signer, "datetime", Earlier)
    sign_elsewhere(archive / "v0003", tmp_path / "staff.p12", "approver")
    found = verify(archive / "v0003", [tmp_path / "root.pem"])
    assert found.problems == []
    assert any("dated before the version" in note for note in found.notes)


def stamp(version, key, writer=None, field_name=None):
    authority = DummyTimeStamper(key.signing_cert, key.signing_key)
    stamped = PdfTimeStamper(authority, field_name).timestamp_pdf(writer or writer_of(version), "sha256")
    (version / "report.signed.pdf").write_bytes(stamped.getvalue())


def add_validation_data(version, key):
    with (version / "report.signed.pdf").open("r+b") as file:
        DocumentSecurityStore.add_dss(file, None, certs=[key.signing_cert])


def test_timestamps_and_their_validation_data_are_no_tampering_and_signing_goes_on(archive, keys):
    version = archive / "v0002"
    for step in (stamp, add_validation_data, stamp, add_validation_data):
        step(version, keys["developer"])
        assert verify(version, require=["validator", "approver"]).problems == []
    sign(version, keys["developer"], "developer", "approve")
    assert verify(version, require=["developer", "validator", "approver"]).problems == []


def draw_on_page(writer):
    writer.add_stream_to_page(0, writer.add_object(StreamObject(stream_data=b"0 0 99 99 re f")))


def retitle(writer):
    info = writer.trailer["/Info"]
    info["/Title"] = TextStringObject("Another model")
    writer.update_container(info)


def cover_page(writer):
    append_signature_field(writer, SigFieldSpec("cover", box=(0, 0, 500, 500)))


@pytest.mark.parametrize("change", [draw_on_page, retitle, cover_page])
def test_neither_a_timestamp_nor_validation_data_hides_a_change(master, archive, keys, change):
    version, key = archive / "v0002", keys["developer"]
    change(writer := writer_of(version))
    stamp(version, key, writer)
    assert verify(version).problems
    shutil.copy(master / "v0002/report.signed.pdf", version)
    stamp(version, key)
    change(writer := writer_of(version))
    writer.write(changed := io.BytesIO())
    (version / "report.signed.pdf").write_bytes(changed.getvalue())
    add_validation_data(version, key)
    assert verify(version).problems


def test_a_timestamp_that_is_broken_followed_by_junk_or_in_a_roles_field_fails(archive, keys):
    version, key = archive / "v0002", keys["developer"]
    path = version / "report.signed.pdf"
    signed = path.read_bytes()
    stamp(version, key, field_name="owner")
    assert verify(version).problems
    path.write_bytes(signed)
    stamp(version, key)
    stamped = path.read_bytes()
    add_validation_data(version, key)
    with_data = path.read_bytes()
    repeated_ending = with_data + b"% more\n" + with_data[with_data.rindex(b"startxref") :]
    edited = signed + stamped[len(signed) :].replace(b"pyHanko", b"pyHankO")
    assert edited != stamped
    for content in (stamped + b"% more", with_data + b"% more", repeated_ending, edited):
        path.write_bytes(content)
        assert verify(version).problems


def test_a_file_browsers_files_neither_fail_verify_nor_block_signing(archive, keys):
    version = archive / "v0003"
    for name in (".DS_Store", "tables/.DS_Store", "Thumbs.db", "desktop.ini", "._report.pdf", "._tables"):
        (version / name).write_bytes(APPLE_DOUBLE)
    sign(version, keys["approver"], "approver", "approve")
    status, printed = command("verify", version, "--require", "approver")
    assert (status, '"tables/.DS_Store"' in printed) == (0, True)


@pytest.mark.parametrize(
    ("name", "add"),
    [
        ("empty", lambda path: path.mkdir()),
        ("more", lambda path: path.symlink_to(path.parents[1], target_is_directory=True)),
        ("dangling", lambda path: path.symlink_to("nowhere")),
        (".DS_Store", lambda path: path.symlink_to("report.pdf")),
        ("Thumbs.db", lambda path: path.mkdir()),
        ("Thumbs.db.pdf", lambda path: path.touch()),
        ("._report.pdf", lambda path: path.write_text("a note")),
        ("._note", lambda path: path.write_bytes(APPLE_DOUBLE)),
        ("pipe", lambda path: os.mkfifo(path)),
    ],
)
def test_anything_else_that_is_added_fails(archive, name, add):
    add(archive / "v0003" / name)
    assert verify(archive / "v0003").problems == [f"{name} was added."]


@pytest.mark.parametrize("name", ["results.json", "tables", "manifest.json", "report.pdf", "report.signed.pdf"])
def test_a_link_in_place_of_a_file_fails_although_it_leads_to_the_same_bytes(archive, tmp_path, name):
    path = archive / "v0002" / name
    path.symlink_to(path.rename(tmp_path / name))
    assert any(problem.startswith(name) for problem in verify(archive / "v0002").problems)


def test_signing_and_verifying_work_inside_a_running_event_loop(archive, tmp_path):
    issue(tmp_path, "staff", issue(tmp_path, "root", authority=True))

    async def cell():
        sign(archive / "v0003", open_key(tmp_path / "staff.p12", PASSPHRASE), "approver", "approve")
        return verify(archive / "v0003", [tmp_path / "root.pem"], ["approver"])

    assert asyncio.run(cell()).problems == []

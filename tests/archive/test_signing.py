import io
import shutil
import subprocess
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from pyhanko.pdf_utils.generic import StreamObject
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter

from tests.archive.certificates import issue
from tests.archives import PASSPHRASE, command, contents, evidence_of, published
from xaireport.archive import signing
from xaireport.archive.independence import conflicts
from xaireport.archive.keys import open_key
from xaireport.archive.signing import sign
from xaireport.archive.stored import open_version
from xaireport.archive.verification import verify
from xaireport.errors import InputError
from xaireport.evidence.governance import Response


def test_two_roles_sign_in_turn_and_each_statement_reads_back(master):
    found = verify(master / "v0002")
    assert found.problems == []
    assert [(each.signer, each.role, each.decision, each.comment) for each in found.signatures] == [
        ("Équipe de validation", "validator", "conditional", "Réviser à 6 mois; decision: approve"),
        ("Risk committee", "approver", "approve", ""),
    ]
    assert {each.manifest for each in found.signatures} == {open_version(master / "v0002").digest}
    assert all(abs(datetime.now(UTC) - each.time) < timedelta(days=1) for each in found.signatures)


@pytest.mark.skipif(not shutil.which("pdfsig"), reason="needs poppler")
def test_poppler_finds_both_signatures_valid_and_visible_in_embedded_fonts(master):
    def poppler(*words):
        return subprocess.run(words, capture_output=True, encoding="utf-8").stdout

    signed = master / "v0002/report.signed.pdf"
    report = poppler("pdfsig", "-nocert", signed)
    assert report.count("Signature is Valid") == report.count("ETSI.CAdES.detached") == 2
    page_one = poppler("pdftotext", "-l", "1", signed, "-")
    assert all(text in page_one for text in ("Équipe de validation", "Approved with conditions", "Risk committee"))
    assert {line.split()[-5] for line in poppler("pdffonts", signed).splitlines()[2:]} == {"yes"}


def test_a_new_version_starts_unsigned(archive):
    shutil.rmtree(archive / "v0003")
    assert verify(published(archive, evidence_of(deviance=0.4))).signatures == []


def test_a_rejection_does_not_meet_require(archive, key_folder):
    words = ("--key", key_folder / "approver.p12", "--role", "approver", "--decision", "reject")
    assert command("sign", archive / "v0001", *words)[0] == 0
    assert command("verify", archive / "v0001")[0] == 0
    assert command("verify", archive / "v0001", "--require", "approver")[0] == 1


def test_whoever_signed_in_one_role_cannot_take_the_opposite_one(archive, keys):
    sign(archive / "v0001", keys["developer"], "developer", "approve")
    before = contents(archive / "v0001")
    for role in ("validator", "approver"):
        with pytest.raises(InputError, match=f"both as developer and as {role}"):
            sign(archive / "v0001", keys["developer"], role, "approve")
    with pytest.raises(InputError, match="both as developer and as validator"):
        sign(archive / "v0002", keys["validator"], "developer", "approve")
    assert contents(archive / "v0001") == before


@pytest.mark.parametrize(
    ("card", "clashes"),
    [
        ("equipe de  VALIDATION", True),
        ("Validation, équipe de", True),
        ("Pricing team and Équipe de validation", True),
        ("Équipe de validation (Paris) <team@example.com>", True),
        ("Pricing team (Équipe de validation)", True),
        ("Équipe de tarification", False),
        (None, False),
    ],
)
def test_the_cards_developer_is_known_however_the_name_is_written(master, card, clashes):
    assert bool(conflicts(verify(master / "v0002").signatures[:1], evidence_of(developer=card))) == clashes


def test_the_developer_is_known_by_key_or_by_name(master):
    validator = verify(master / "v0002").signatures[0]
    for other, clashes in [({"key": "0"}, True), ({"signer": "X"}, True), ({"key": "0", "signer": "X"}, False)]:
        assert bool(conflicts([replace(validator, role="developer", **other), validator], evidence_of())) == clashes


def test_approving_over_a_failure_needs_a_response_or_a_comment(tmp_path, keys):
    statuses = {"overfit": "fail", "segment-bias:age": "fail", "proxy": "warn"}
    answers = [Response(key=key, text="Refit in spring.") for key in ("overfit", "segment-bias:age")]
    version = published(tmp_path, evidence_of(answers[0], statuses=statuses), ["pdf"])
    for decision in ("approve", "conditional"):
        with pytest.raises(InputError, match=r'no response: "segment-bias:age"\.'):
            sign(version, keys["validator"], "validator", decision, "  ")
    sign(version, keys["validator"], "validator", "reject")
    sign(version, keys["approver"], "approver", "approve", "The segment is not written any more.")
    answered = published(tmp_path, evidence_of(*answers, statuses=statuses), ["pdf"])
    assert sign(answered, keys["approver"], "approver", "approve").decision == "approve"


def test_what_cannot_be_signed_is_refused(archive, keys):
    (archive / "v0001/results.json").write_text("{}")
    for version, role, decision, cause in [
        (archive / "v0001", "owner", "approve", "results.json has changed"),
        (archive / "v0002", "approver", "reject", "never replaced"),
        (archive / "v0003", "auditor", "approve", "no role"),
        (archive / "v0003", "owner", "aprove", 'Did you mean "approve"'),
        (published(archive), "owner", "approve", "no report.pdf"),
    ]:
        with pytest.raises(InputError, match=cause):
            sign(version, keys["approver"], role, decision)


def test_a_page_altered_before_the_first_signature_is_found(master, archive, keys, tmp_path):
    version = open_version(archive / "v0003")
    writer = IncrementalPdfFileWriter(io.BytesIO(version.read("report.pdf")))
    writer.add_stream_to_page(0, writer.add_object(StreamObject(stream_data=b"0 0 99 99 re f")))
    writer.write(altered := io.BytesIO())
    signature = replace(verify(master / "v0002").signatures[1], manifest=version.digest)
    signed = signing._signed(altered.getvalue(), keys["approver"], signature, tmp_path)
    (version.path / "report.signed.pdf").write_bytes(signed)
    assert verify(version.path).problems == ["report.signed.pdf differs from report.pdf by more than signatures."]


def test_a_company_key_is_trusted_through_its_authority_but_a_person_vouches_for_no_other(archive, tmp_path):
    branch = issue(tmp_path, "branch", issue(tmp_path, "root", authority=True), authority=True)
    issue(tmp_path, "made up", issue(tmp_path, "staff", branch))
    sign(archive / "v0001", open_key(tmp_path / "staff.p12", PASSPHRASE), "validator", "approve")
    sign(archive / "v0001", open_key(tmp_path / "made up.p12", PASSPHRASE), "approver", "approve")
    for name in ("root", "staff"):
        signatures = verify(archive / "v0001", [tmp_path / f"{name}.pem"]).signatures
        assert [each.trusted for each in signatures] == [True, False]


def test_keys_that_cannot_sign_are_refused(tmp_path, key_folder):
    issue(tmp_path, "expired", last_day=-1)
    for path, passphrase, cause in [
        (tmp_path / "expired.p12", PASSPHRASE, "valid only from"),
        (key_folder / "approver.p12", "wrong", "passphrase is wrong"),
        (key_folder / "approver.pem", PASSPHRASE, "not a PKCS#12"),
    ]:
        with pytest.raises(InputError, match=cause):
            open_key(path, passphrase)


def test_keygen_keeps_the_key_private_and_overwrites_nothing(tmp_path, monkeypatch):
    words = ("keygen", "--name", "Validation unit", "--to", tmp_path / "unit.p12")
    assert command(*words)[0] == 0
    assert (tmp_path / "unit.p12").stat().st_mode & 0o077 == 0
    assert b"PRIVATE" not in (tmp_path / "unit.pem").read_bytes()
    before = contents(tmp_path)
    assert command(*words)[0] == 2
    monkeypatch.delenv("XAIREPORT_KEY_PASSWORD")
    status, printed = command(*words[:-1], tmp_path / "other.p12")
    assert (status, "XAIREPORT_KEY_PASSWORD" in printed) == (2, True)
    assert contents(tmp_path) == before

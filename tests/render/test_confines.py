"""A received folder pulls nothing from outside itself into a version."""

import io
import os
import shutil

import pytest
from PIL import Image

from tests.archives import command, contents, evidence_of, published
from tests.samples import portfolio
from xaireport import InputError, audit
from xaireport.archive.stored import open_version
from xaireport.archive.versions import draft_version_info
from xaireport.render import composition
from xaireport.render.composition import Composer
from xaireport.render.pictures import Pictures

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><title>PRIVATE</title></svg>'
SETTINGS = """
[report]
id = "a"
{}
[data]
path = "book.csv"
target = "claims"
exposure = "exposure"
features = ["age"]
[split]
holdout = "all"
[models.m]
predictions = "score"
per = "unit"
[analysis]
add_challengers = false
skip = ["data", "design", "performance", "effects"]
"""


@pytest.fixture
def inbox(tmp_path):
    inbox, private = tmp_path / "inbox", tmp_path / "inbox-private"
    (private / "parts").mkdir(parents=True)
    (inbox / "style").mkdir(parents=True)
    (private / "logo.svg").write_text(SVG)
    (private / "parts/note.html").write_text("PRIVATE")
    (private / "policy.toml").write_text('title = "PRIVATE"\nscope = "All"\n[[clauses]]\ntopic = "Any"\n')
    portfolio(300).assign(score=0.1).to_csv(inbox / "book.csv", index=False)
    return inbox


def settings(inbox, line):
    (inbox / "audit.toml").write_text(SETTINGS.format(line.replace("ABSOLUTE", f"{inbox}-private")))
    return inbox / "audit.toml"


@pytest.mark.parametrize(
    ("line", "link"),
    [
        ('logo = "../inbox-private/logo.svg"', None),
        (r"logo = 'style\..\..\inbox-private\logo.svg'", None),
        ('logo = "ABSOLUTE/logo.svg"', None),
        ('logo = "logo.svg"', ("logo.svg", "logo.svg")),
        ('logo = "door/logo.svg"', ("door", "")),
        ('frameworks = ["../inbox-private/policy.toml"]', None),
        ('frameworks = ["policy.toml"]', ("policy.toml", "policy.toml")),
        ('templates = "ABSOLUTE"', None),
        ('templates = "house"', ("house", "")),
        ('templates = "."', ("parts", "parts")),
        ('templates = "."', ("page.html", "parts/note.html")),
        ('templates = "."', ("parts/deep/unused.html", "parts/note.html")),
    ],
)
def test_a_path_or_a_link_out_of_the_folder_is_refused(inbox, line, link):
    if link:
        (inbox / link[0]).parent.mkdir(parents=True, exist_ok=True)
        (inbox / link[0]).symlink_to(f"{inbox}-private/{link[1]}")
    for verb in ("run", "check"):
        status, printed = command(verb, settings(inbox, line))
        assert (status, "--trust-folder" in printed) == (2, True)
    assert not (inbox / "reports").exists()


def test_only_the_user_can_trust_another_folder(inbox):
    private = f"{inbox}-private"
    lines = 'logo = "ABSOLUTE/logo.svg"\nframeworks = ["ABSOLUTE/policy.toml"]\ntemplates = "ABSOLUTE"'
    assert command("check", settings(inbox, lines), "--trust-folder", private)[0] == 0
    assert audit(inbox / "audit.toml", trust_folders=private).evidence.look.logo
    assert audit(settings(inbox, ""), logo=f"{private}/logo.svg").evidence.look.logo
    with pytest.raises(InputError, match="outside"):
        audit(settings(inbox, 'logo = "ABSOLUTE/logo.svg"'), report={"templates": "style"})
    with pytest.raises(InputError, match='"trust_folders" is unknown'):
        audit(settings(inbox, 'trust_folders = ["ABSOLUTE"]'))


def test_within_the_folder_neither_a_link_nor_an_include_reaches_the_data(inbox):
    (inbox / "style/custom.css").symlink_to("../book.csv")
    with pytest.raises(InputError, match="another kind of file"):
        Composer(Pictures(), inbox)
    (inbox / "style/custom.css").unlink()
    for name in ("book.csv", "../inbox/book.csv", inbox / "book.csv"):
        (inbox / "style/custom.css").write_text(f'{{% include "{name}" %}}')
        with pytest.raises(InputError, match="is missing"):
            Composer(Pictures(), inbox).render("style/custom.css", evidence_of(), draft_version_info(evidence_of()))


def test_a_pipe_is_not_waited_for(inbox):
    os.mkfifo(inbox / "logo.png")
    assert command("check", settings(inbox, 'logo = "logo.png"'))[0] == 2


def test_a_link_within_the_folder_works(inbox):
    Image.new("RGB", (9, 9), "red").save(stream := io.BytesIO(), "PNG")
    (inbox / "style/2030.png").write_bytes(stream.getvalue())
    (inbox / "logo.png").symlink_to("style/2030.png")
    assert audit(settings(inbox, 'logo = "logo.png"')).evidence.look.logo


def test_a_received_version_leads_to_no_other_file(inbox, tmp_path):
    version, note = published(inbox / "motor"), tmp_path / "inbox-private/parts/note.html"
    manifest = open_version(version).manifest
    sealed = open_version(version).manifest.files["results.json"]
    shutil.copy(version / "results.json", note)
    (version / "templates/parts").mkdir(parents=True)
    (version / "templates/parts/note.html").symlink_to(note)
    for name in ("templates/parts/note.html", "templates/../../../../inbox-private/parts/note.html", str(note)):
        forged = manifest.model_copy(
            update={"files": manifest.files | {name: sealed}, "stored_models": {"m": name}}
        )
        (version / "manifest.json").write_bytes(forged.to_json())
        with pytest.raises(InputError, match="not a plain file of this version"):
            open_version(version).model_file("m")
        if name.startswith("templates"):
            assert command("render", version, "--to", tmp_path / "copy")[0] == 2


def test_a_linked_earlier_version_is_not_quoted(tmp_path):
    private = published(tmp_path / "private", evidence_of(settings={"card": {"purpose": "PRIVATE"}}))
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/v0001").symlink_to(private)
    assert not any(b"PRIVATE" in content for content in contents(published(tmp_path / "inbox")).values())
    assert any(b"PRIVATE" in content for content in contents(published(tmp_path / "private")).values())


def test_monitoring_takes_no_linked_version_as_its_baseline(inbox, tmp_path):
    (inbox / "reports/a").mkdir(parents=True)
    (inbox / "reports/a/v0001").symlink_to(published(tmp_path / "private", evidence_of(id="a")))
    status, printed = command("monitor", settings(inbox, ""), inbox / "book.csv", "--period", "May")
    assert (status, "is a link" in printed) == (2, True)


def test_a_section_whose_template_is_missing_is_an_error(monkeypatch):
    lost = composition.Section("lost", "Lost", "sections/lost.html")
    monkeypatch.setattr(composition, "outline", lambda kind: [lost])
    with pytest.raises(InputError, match=r'"sections/lost\.html" is missing'):
        Composer(Pictures()).sections(evidence_of(), draft_version_info(evidence_of()))

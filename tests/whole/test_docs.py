"""The manual is true: its examples run, its links lead somewhere, and it lists every key and command."""

import re
import shlex
import shutil
import typing
from pathlib import Path

import pytest

from tests.commands import xaireport
from xaireport.cli.main import app
from xaireport.demo import write_demo
from xaireport.spec.audit import Spec
from xaireport.spec.base import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, demo_version, tmp_path, monkeypatch):
    write_demo(tmp_path)
    shutil.copytree(demo_version.parents[1], tmp_path / "reports")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XAIREPORT_KEY_PASSWORD", "a long passphrase")
    names = {"__name__": "__main__"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            program, *arguments = shlex.split(line, comments=True) or [""]
            if program == "xaireport":
                ran = xaireport(*arguments)
                assert ran.status == 0, (line, ran.err, ran.out)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", re.sub(r"(?s)```.*?```", "", page.read_text(encoding="utf-8")))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(ROOT.glob("examples/**/README.md"))], ids=lambda page: str(page.relative_to(ROOT))
)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_readme_leads_to_every_page():
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name}" not in PAGES[0].read_text(encoding="utf-8")]


def keys_within(annotation, seen):
    if isinstance(annotation, type) and issubclass(annotation, Settings) and annotation not in seen:
        seen.add(annotation)
        for key, field in annotation.model_fields.items():
            yield field.alias or key
            yield from keys_within(field.annotation, seen)
    for argument in typing.get_args(annotation):
        yield from keys_within(argument, seen)


def test_every_key_and_every_command_is_listed():
    settings, commands = ((ROOT / "docs" / name).read_text("utf-8") for name in ("settings.md", "commands.md"))
    assert not [key for key in keys_within(Spec, set()) if not re.search(rf"[`\[.]{key}[`\].]", settings)]
    names = [command.name or command.callback.__name__ for command in app.registered_commands]
    assert not [name for name in names if f"| `{name}" not in commands]

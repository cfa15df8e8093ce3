"""The commands that read stored versions: render, reproduce, diff, list and pack."""

from pathlib import Path
from typing import Annotated

import typer

from xaireport.cli import options
from xaireport.cli.options import VersionFolder, argument, option, progress_display, say, show
from xaireport.errors import ExitStatus, InputError


def render(
    folder: VersionFolder,
    to: Annotated[Path, option("Where the documents go.", "DIR")],
    templates: Annotated[Path | None, option("Templates in place of the product's.", "DIR")] = None,
    formats: options.Formats = options.DEFAULT_FORMATS,
    trust_folders: options.TrustFolders = None,
) -> None:
    """Render stored evidence again, without data or model."""
    from xaireport.archive.versions import render_version

    render_version(folder, to, options.formats_from(formats), templates, trust_folders or ())
    show(str(to))


def reproduce(
    folder: VersionFolder,
    spec: Annotated[Path, argument("The audit.toml that the version was made from.", "SPEC")],
    tolerance: Annotated[float, typer.Option(min=0, help="The relative difference allowed in each number.")] = 1e-9,
    trust_code: options.TrustCode = False,
    trust_folders: options.TrustFolders = None,
) -> None:
    """Run the audit again and compare every number. Writes nothing, and exits 1 if any differs."""
    from xaireport.api.report import audit
    from xaireport.archive.manifest import libraries
    from xaireport.archive.reproduction import compare
    from xaireport.archive.stored import open_version

    version = open_version(folder)
    if version.evidence.kind != "audit":
        raise InputError(f'"{folder}" is a monitoring report. Monitor the period again, and use "xaireport diff".')
    with progress_display() as progress:
        rerun = audit(spec, trust_code=trust_code, trust_folders=trust_folders or (), progress=progress)
        found = compare(version.evidence, rerun.evidence, tolerance)
    for name, then in version.info.libraries.items():
        if (now := libraries().get(name, "absent")) != then:
            show(f"Note: {name} was {then}, and is {now}.")
    for each in found.remarks:
        show(f"Note: {each}")
    for each in found.differences:
        show(f"Differs: {each}")
    compared = f"{found.numbers:,} numbers compared, with a relative tolerance of {tolerance:g}"
    if found.differences:
        show(f"NOT REPRODUCED: {len(found.differences):,} values differ; {compared}.")
        raise typer.Exit(ExitStatus.NEGATIVE)
    show(f"Reproduced{' to the byte' if found.identical else ''}: {compared}.")


def diff(
    old: Annotated[Path, argument("The earlier version.", "OLD_DIR")],
    new: Annotated[Path, argument("The later version.", "NEW_DIR")],
) -> None:
    """Show what changed in inputs, settings, numbers and findings."""
    from xaireport.archive.changes import changes_between
    from xaireport.archive.stored import open_version
    from xaireport.evidence.wording import number

    before, after = open_version(old), open_version(new)
    changes = changes_between(before.evidence, before.info, after.evidence, after.info)
    show(f"From {before.name} to {after.name}: {changes.summary}")
    groups: dict[str, list[str]] = {}
    for part, change in changes.inputs:
        sides = " -> ".join("(absent)" if side is None else side for side in change.excerpts(200))
        groups.setdefault(part, []).append(f"{change.what}: {sides}")
    groups["Figures"] = [
        f"{each.model}, {each.sample}, {each.metric}: {number(each.old, 7)} -> {number(each.new, 7)}"
        + ("" if each.difference is None else f" ({number(each.difference, 2, sign=True)})")
        for each in changes.figures
    ]
    groups["Findings"] = [
        f"{each.key} {each.movement}: {each.old or '(absent)'} -> {each.new or '(absent)'}. {each.message}"
        for each in changes.findings
    ]
    groups["Register"] = [
        f"{each.key} {each.movement}: {each.old or '(absent)'} -> {each.new or '(absent)'}. {each.title}"
        for each in changes.entries
    ]
    groups["Tables that differ"] = [f"tables/{name}.csv" for name in changes.tables]
    for title, lines in groups.items():
        if lines:
            show()
            show(title)
        for line in lines:
            show(f"  {line}")


def list_models(folder: Annotated[Path, argument("The folder of reports.", "[DIR]")] = Path("reports")) -> None:
    """The inventory: each model's latest version, open findings, sign-off and last monitoring verdict."""
    from xaireport.archive.inventory import COLUMNS, inventory

    models = inventory(folder)
    if not models:
        say(f'There are no reports in "{folder}".')
        return
    columns = [[title, *(model.get(title, "") for model in models)] for title in COLUMNS]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns if any(column[1:])]
    for row in zip(*padded, strict=True):
        show("  ".join(row).rstrip())


def pack(
    folder: Annotated[Path, argument("The folder of reports.", "DIR")],
    to: Annotated[Path, option("Where the pack goes.", "DIR")],
    as_of: Annotated[
        str | None, option("The day for overdue findings and reviews. Default: today.", "DATE")
    ] = None,
    title: Annotated[str | None, option("The pack's title.", "TEXT")] = None,
    formats: Annotated[str, option("The files to write.", "html,pdf,xlsx", "--format")] = "html,pdf,xlsx",
) -> None:
    """Write the committee's pack over all models, with the worst first."""
    from xaireport.api import pack as packing

    chosen = options.formats_from(formats)
    say(packing.pack(folder, to, as_of=as_of, title=title or packing.TITLE, formats=chosen).conclusion)
    show(str(to))

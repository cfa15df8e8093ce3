"""The command init."""

import os
from pathlib import Path
from typing import Annotated

import typer

from xaireport.cli.options import argument, option, say
from xaireport.errors import InputError


def init(
    data: Annotated[Path, argument("CSV, Excel, Parquet (or a folder), SAS, Stata, SPSS.", "DATA")],
    target: Annotated[str, option("The column to predict.", "COL")],
    weight: Annotated[str | None, option("The case weight, if the target is a rate or an average.", "COL")] = None,
    exposure: Annotated[str | None, option("The exposure, if the target is a count or an amount.", "COL")] = None,
    family: Annotated[
        str | None, option("gaussian, poisson, gamma, tweedie, binomial or fraction.", "NAME")
    ] = None,
    power: Annotated[float | None, option("The Tweedie variance power.", "P")] = None,
    positive: Annotated[str | None, option("The event, among a binary target's labels.", "LABEL")] = None,
    group: Annotated[str | None, option("Marks the rows that belong together.", "COL")] = None,
    id: Annotated[str | None, option("Identifies a row.", "COL")] = None,
    categorical: Annotated[
        list[str] | None, option("Holds levels, though most are numbers; can be repeated.", "COL")
    ] = None,
    sheet: Annotated[str | None, option("The workbook's sheet.", "NAME")] = None,
    encoding: Annotated[str | None, option("If not UTF-8, UTF-16 or Windows-1252.", "NAME")] = None,
    decimal: Annotated[str | None, option("The decimal mark, if the file leaves it open.", ".|,")] = None,
    date_order: Annotated[str | None, option("If the file leaves it open.", "dmy|mdy|ymd")] = None,
    latest_year: Annotated[int | None, option("The last year that two digits can stand for.", "YEAR")] = None,
    missing: Annotated[list[str] | None, option("A text that means missing; can be repeated.", "TEXT")] = None,
    to: Annotated[Path, option("The file to write.", "FILE", "--to", "--out")] = Path("audit.toml"),
) -> None:
    """Look at the data and write a commented audit.toml."""
    from xaireport.cli.starter import starter_text
    from xaireport.data.proposal import propose_roles
    from xaireport.data.reading import open_source
    from xaireport.spec.audit import parse_spec

    to = to / "audit.toml" if to.is_dir() else to
    if to.exists():
        raise InputError(f'"{to}" exists, and is never replaced. Remove it, or name another file with --to.')
    given = {"target": target, "weight": weight, "exposure": exposure, "family": family, "power": power, "id": id}
    spelling = {"sheet": sheet, "encoding": encoding, "decimal": decimal, "date_order": date_order}
    keys = {**given, **spelling, "positive": positive, "missing": missing or (), "path": _relative(data, to)}
    keys |= {"categorical": categorical or (), "latest_year": latest_year}
    settings = parse_spec({"report": {"id": "init"}, "data": keys}, "The options").data
    source = open_source(data, settings, [*filter(None, (target, weight, exposure, group, id))])
    roles = propose_roles(source, settings, group)
    try:
        to.parent.mkdir(parents=True, exist_ok=True)
        with to.open("x", encoding="utf-8", errors="replace") as file:
            file.write(starter_text(roles, data.resolve().stem))
    except OSError as error:
        raise InputError(f'"{to}" cannot be written: {error.strerror}. Name another file with --to.') from error
    for note in roles.notes:
        say(note)
    for column, reason in roles.left_out.items():
        say(f'Left out "{column}": {reason}.')
    say(f"Read the file through, then audit with: xaireport run {to}")
    typer.echo(to)


def _relative(data: Path, spec: Path) -> str:
    """The data's path from the settings file's folder; absolute if they are on different drives."""
    data, folder = data.resolve(), spec.resolve().parent
    return Path(os.path.relpath(data, folder) if data.drive == folder.drive else data).as_posix()

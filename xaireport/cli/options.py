"""The options and the display that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from xaireport.cli.interruption import stop_if_interrupted


class Gravity(StrEnum):
    warn = "warn"
    fail = "fail"


SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="An audit.toml.", show_default=False)]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where versions are kept. Default: reports/ beside audit.toml.")
]
Formats = Annotated[str, typer.Option("--format", metavar="html,pdf", help="The documents to write.")]
FailOn = Annotated[
    Gravity | None, typer.Option(help="Exit with 1 if a finding on the subject is this grave, or a check broke.")
]
TrustCode = Annotated[
    bool, typer.Option("--trust-code", help="Load pickles and Python functions, which can run any code.")
]
TrustFolders = Annotated[
    list[Path] | None,
    typer.Option(
        "--trust-folder",
        metavar="DIR",
        help="Also take logos, templates and frameworks from here; can be repeated.",
    ),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Spread the work over this Dask scheduler's workers.")
]

ALL_FORMATS = "html,pdf"


def formats_from(option: str) -> list[str]:
    """The formats that --format names, if they can be written here."""
    from xaireport.render.documents import require_formats

    formats = [name.strip().lower() for name in option.split(",")]
    require_formats(formats)
    return formats


def say(message: object) -> None:
    """A message goes to standard error, which leaves standard output to the results."""
    typer.echo(message, err=True)


@contextmanager
def progress_display() -> Iterator[Callable[[str], None]]:
    """Shows each piece of work as it starts: in place on a terminal, and as a line each in a log."""
    with _display() as show:

        def progress(title: str) -> None:
            stop_if_interrupted()
            show(title)

        yield progress


@contextmanager
def _display() -> Iterator[Callable[[str], None]]:
    if not sys.stderr.isatty():
        yield say
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        task = display.add_task("Starting")
        yield lambda title: display.update(task, description=title)

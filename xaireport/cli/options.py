"""The options and the display that several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from xaireport.cli.interruption import stop_if_interrupted


def option(text: str, metavar: str | None = None, *names: str) -> object:
    return typer.Option(*names, metavar=metavar, help=text)


def argument(text: str, metavar: str) -> object:
    return typer.Argument(metavar=metavar, help=text)


SpecPath = Annotated[Path, argument("An audit.toml.", "SPEC")]
VersionFolder = Annotated[Path, argument("Such as reports/my-model/v0001.", "VERSION_DIR")]
Out = Annotated[Path | None, option("Where versions are kept. Default: reports/ beside audit.toml.", "DIR")]
Formats = Annotated[str, option("The documents to write, of html, pdf, docx and xlsx.", "html,pdf", "--format")]
FailOn = Annotated[
    Literal["warn", "fail"] | None,
    option("Exit with 1 if a finding on the subject is this grave, or a check broke."),
]
TrustCode = Annotated[
    bool, option("Load pickles and Python functions, which can run any code.", None, "--trust-code")
]
TrustFolders = Annotated[
    list[Path] | None,
    option("Also take logos, templates and frameworks from here; can be repeated.", "DIR", "--trust-folder"),
]
Scheduler = Annotated[str | None, option("Spread the work over this Dask scheduler's workers.", "ADDRESS")]

DEFAULT_FORMATS = "html,pdf"


def formats_from(text: str) -> list[str]:
    """The formats that --format names. Refuses one that cannot be written on this machine."""
    from xaireport.render.documents import require_formats

    formats = [name.strip().lower() for name in text.split(",")]
    require_formats(formats)
    return formats


def say(message: object) -> None:
    """Prints a message to standard error, so that standard output holds only results."""
    typer.echo(message, err=True)


def show(line: str = "") -> None:
    """Prints a result. Text from a received version may hold control characters, which become spaces."""
    typer.echo("".join(each if each.isprintable() else " " for each in line))


@contextmanager
def progress_display() -> Iterator[Callable[[str], None]]:
    """A function that shows the current step: in place on a terminal, or as a line each in a log.

    It also raises KeyboardInterrupt if a library has swallowed a Ctrl-C.
    """
    with _display() as display:

        def progress(title: str) -> None:
            stop_if_interrupted()
            display(title)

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

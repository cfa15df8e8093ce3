"""The command line. It imports nothing heavy until a command runs."""

import io
import sys
import warnings
from typing import Annotated

import typer

from xaireport import __version__
from xaireport.cli.auditing import check, demo, revise, run
from xaireport.cli.export import export
from xaireport.cli.governance import diff, list_models, pack, render, reproduce
from xaireport.cli.interruption import ending_on_interrupt, stop_if_interrupted
from xaireport.cli.monitor import monitor
from xaireport.cli.options import say
from xaireport.cli.signing import keygen, sign, verify
from xaireport.cli.starting import init
from xaireport.errors import ending
from xaireport.memory import collect_rarely

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo,
    init,
    check,
    run,
    revise,
    monitor,
    render,
    export,
    verify,
    reproduce,
    diff,
    pack,
    keygen,
    sign,
):
    app.command(context_settings={"allow_extra_args": command is verify})(command)
app.command("list")(list_models)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"xaireport {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Validate, explain, document and monitor predictive models.

    Exit status: 0 done, 1 a negative answer, 2 input refused or out of memory, 3 an internal error, 130 Ctrl-C.
    """


@ending_on_interrupt()
def main() -> None:
    collect_rarely()
    warnings.filterwarnings("ignore", "DSA is deprecated", module="pyhanko")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="xaireport")
    except Exception as error:
        stop_if_interrupted()
        status, message = ending(error)
        say(message)
        sys.exit(status)

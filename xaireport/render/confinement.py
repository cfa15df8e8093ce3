"""Limits on what a user's templates may cost.

The sandbox decides what a template can see. It cannot bound the work of a loop, a filter or a page layout, so
everything that overrides affect runs in a process of its own, which is stopped when it passes its allowance.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from xaireport.errors import InputError, raise_if_fatal
from xaireport.evidence.document import Evidence
from xaireport.limits import require_within
from xaireport.processes import Allowance, Helper, Stopped
from xaireport.render.composition import Composer
from xaireport.render.helpers import Run, run_here

_MAX_CHARACTERS = 50_000_000
_MAX_TAGS = 100_000
_MAX_OWN_FIGURES = 100
_REMEDY = "Correct it, or remove it to use the product's own."


def composing_allowance(evidence: Evidence) -> Allowance:
    """The time and memory that running a user's templates may take. The time grows with the number of results."""
    return Allowance(seconds=5 + len(evidence.results) / 50, memory=10**9)


def layout_allowance(evidence: Evidence) -> Allowance:
    """The time and memory that laying out the PDF from a user's templates may take."""
    return Allowance(seconds=20 + len(evidence.results) / 3, memory=2 * 10**9)


@contextmanager
def runner_for(composer: Composer) -> Iterator[Run]:
    """A way to call functions: in a limited process if the user overrides templates, and otherwise directly."""
    if not composer.overrides:
        yield run_here
        return
    whose = composer.overrides_name
    with Helper() as helper:

        def run(allowance: Allowance | None, function: Callable[..., Any], *arguments: object) -> Any:
            try:
                return helper.call(allowance, function, *arguments)
            except InputError:
                raise
            except Stopped as excess:
                raise InputError(f"A template in {whose} was stopped: it {excess}. {_REMEDY}") from None
            except MemoryError:
                raise InputError(f"A template in {whose} was stopped: it ran out of memory. {_REMEDY}") from None
            except RecursionError:
                raise InputError(f"A template in {whose} was stopped: it nests too deeply. {_REMEDY}") from None
            except Exception as error:
                raise_if_fatal(error)
                raise InputError(f"A template in {whose} fails: {error!s:.300}. {_REMEDY}") from error

        yield run


def require_modest(page: str, evidence: Evidence, composer: Composer) -> None:
    """Raises InputError for a page so large that it would take minutes to draw or to lay out."""
    results, subject = len(evidence.results), f"The document from the templates in {composer.overrides_name}"
    for amount, limit, unit in [
        (len(page), _MAX_CHARACTERS, "characters"),
        (page.count("<"), _MAX_TAGS + 1000 * results, "tags"),
        (page.count(' src="picture:'), _MAX_OWN_FIGURES + results, "figures"),
    ]:
        require_within(amount, limit, subject, unit, "Check their loops.")

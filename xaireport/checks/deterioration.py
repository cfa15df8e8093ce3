"""Checks of a period's outcomes for what has worsened since the audit, apart from the overall level."""

from collections.abc import Iterator

from xaireport.checks.context import CheckContext, multiplied, raised
from xaireport.checks.definition import Basis, Tested, check
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.findings import Finding
from xaireport.evidence.wording import fixed, in_words, percent

_APART = "Apart from the level, noise and the audit's own errors"
_REFIT = "Refit on data that includes this period, and audit the result."
_FLAT = "The predictions hardly differ from row to row."
_TOO_FEW = "The events are too few."


def _unit(found: Deterioration) -> str:
    return " of the outcome's standard deviation" if found.is_signed else ""


@check(
    "ranking-loss",
    "Ranking",
    Tested("share of the expected Gini lost", warn=0.10, fail=0.25),
    monitoring=Basis(("outcomes",), "ranking"),
)
def ranking_loss(context: CheckContext) -> Iterator[Finding]:
    found = context.need(Deterioration)
    if (test := found.ranking) is None:
        raise NotRun(_FLAT) if found.flat else TooLittleData(_TOO_FEW)
    if test.expected <= 0:
        raise NotRun("The audit showed no ranking that could be lost.")
    lost, most = 1 - test.found / test.expected, 1 - test.lowest / test.expected
    if test.relative:
        message = f"The Gini is {fixed(test.found, 3)}, where {fixed(test.expected, 3)} is expected"
    else:
        message = f"The predictions rank the outcomes {percent(1 - lost, 0)} as well as expected"
    yield context.tested(lost, test.p_value, most, f"{message} under the current mix.", recommendation=_REFIT)


@check(
    "calibration-loss",
    "Loss of calibration",
    Tested("typical new error of a band of predictions, level apart", warn=0.05, fail=0.15),
    monitoring=Basis(("outcomes",), "calibration"),
)
def calibration_loss(context: CheckContext) -> Iterator[Finding]:
    found = context.need(Deterioration)
    if (error := found.bands) is None:
        raise NotRun(_FLAT) if found.flat else TooLittleData(_TOO_FEW)
    message = f"{_APART}, a band of predictions is typically off by {percent(error.size)}{_unit(found)}."
    yield context.tested(error.size, error.p_value, error.upper, message, recommendation=_REFIT)


@check(
    "segment-change",
    "Newly mispredicted segments",
    Tested("new error of a segment, level apart", warn=0.10, fail=0.50),
    monitoring=Basis(("outcomes",), "segments"),
)
def segment_change(context: CheckContext) -> Iterator[Finding]:
    found = context.need(Deterioration)
    errors = {name: error for name, error in found.columns.items() if error}
    findings = [
        context.tested(
            error.size,
            multiplied(error.p_value, len(errors)),
            error.upper,
            f"{_APART}, the predictions are off by {percent(error.size, 0)}{_unit(found)} where {name} is "
            f"{error.where}.",
            about=name,
            recommendation=_REFIT,
        )
        for name, error in sorted(errors.items(), key=lambda item: item[1].p_value)
    ]
    undecided = [each.about for each in findings if each.status == "not_enough_data"]
    undecided += [name for name in found.columns if name not in errors]
    if raised(findings):
        yield from raised(findings)
    elif undecided:
        message = f"The events are too few to rule out a grave error along {in_words(undecided, 4)}."
        yield context.finding("not_enough_data", message)
    elif findings:
        message = "No feature's errors have changed both materially and beyond noise."
        yield max(findings, key=lambda each: each.value or 0).model_copy(update={"about": "", "message": message})
    if found.absent:
        yield context.finding("not_run", f"The data lacks {in_words(found.absent, 4)}.", about="absent columns")

"""The check of the overall level, and the mistakes in a set-up that an error of the level points to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from xaireport.checks.accuracy import outcome_spread, with_interval
from xaireport.checks.context import CheckContext
from xaireport.checks.definition import Basis, Tested, check
from xaireport.checks.verdicts import ERROR_BUDGET
from xaireport.evidence.accumulation import Accumulated
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import RAISED, Finding
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.performance import Performance
from xaireport.evidence.wording import against_prediction, number

_SCALES = {
    12: "months taken for years",
    365: "days taken for years",
    100: "percentages or cents taken for units",
    1000: "thousands taken for units",
}


@check(
    "global-bias",
    "Overall level",
    Tested("distance of A/E from 1", warn=0.05, fail=0.10),
    audit=Basis(("metrics",), "performance", "performance-metrics"),
    monitoring=Basis(("outcomes",), "performance"),
)
def global_bias(context: CheckContext) -> Iterator[Finding]:
    """Tests A/E against 1 or, for outcomes of both signs, the mean residual against 0.

    The residual counts as a share of the outcome's standard deviation in the audit. It is used if that is below the
    mean prediction or A/E is undefined, since a mean far from 0 would make any error look small.
    """
    found = context.need(Performance, sample=context.sample)
    ratio = found.estimate("actual_to_expected")
    spread = math.nan
    if found.is_signed:
        spread = outcome_spread(context.need(Performance, sample="test"))
    if ratio.value is not None and not spread < found.predicted:
        figure, centre, unit = ratio, 1.0, 1.0
        message = f"In total, {context.noun} ran {against_prediction(ratio.value)}: "
        message += f"actual to expected is {with_interval(found, 'actual_to_expected')}."
    elif found.is_signed:
        figure, centre, unit = found.estimate("mean_residual"), 0.0, spread
        message = f"On average, {context.noun} ran {against_prediction(None, figure.value)}: the mean residual is "
        message += f"{with_interval(found, 'mean_residual')}, against a standard deviation of {number(unit)}."
    else:
        predicted, observed = number(found.predicted), number(found.observed)
        message = f"The mean prediction is {predicted}, and the mean outcome {observed}."
        advice = "Check that the predictions are on the scale of the outcome, and not on that of the link."
        yield context.finding("fail" if found.events else "not_enough_data", message, recommendation=advice)
        return
    distance = None if figure.value is None else abs(figure.value - centre) / unit
    worst = None
    if figure.lower is not None and figure.upper is not None:
        worst = max(figure.upper - centre, centre - figure.lower) / unit
    status, advice = context.status(distance, found.level_p_value, worst), _advice(context.evidence)
    if status in RAISED:
        message = f"The model predicts too {'little' if found.observed > found.predicted else 'much'}. {message}"
        if context.evidence.kind == "audit" and (mistake := _setup_mistake(context.evidence, found)):
            message, advice = f"{message} {mistake.sentence}", mistake.remedy
    # Among many periods, one whose interval misses the target is to be expected.
    look = history.look if (history := context.find(Accumulated)) else 1
    is_rare = look == 1 or (found.level_p_value or 0) * look <= ERROR_BUDGET
    test = {"p_value": found.level_p_value, "off_target": figure.side_of(centre) != 0 and is_rare}
    yield context.finding(status, message, distance, recommendation=advice, **test)


def _advice(evidence: Evidence) -> str:
    if (period := evidence.find(Deterioration)) is None:
        return "Find the cause (a trend, a change of mix, a different target), then rescale or refit."
    then = f", then {period.correction.advice}" if period.correction else ""
    return f"Rule out late or missing outcomes{then}."


@dataclass(frozen=True)
class _SetupMistake:
    """A mistake in the set-up, with the checks that it upsets besides the level."""

    sentence: str
    remedy: str
    upsets: tuple[str, ...] = ()


def _setup_mistake(evidence: Evidence, test: Performance) -> _SetupMistake | None:
    """The mistake whose size fits the level's error, if one does."""
    ratio, summary = test.estimate("actual_to_expected"), evidence.find(DataSummary)
    if ratio.lower is None or ratio.upper is None or summary is None:
        return None
    low, high = ratio.lower / 1.1, ratio.upper * 1.1

    def fits(factor: float) -> bool:
        return not 0.85 < factor < 1 / 0.85 and (low <= factor <= high or low <= 1 / factor <= high)

    if test.estimate("auc").side_of(0.5) < 0 and abs(test.observed + test.predicted - 1) < 0.1:
        return _SetupMistake(
            "That fits predictions of the other class.",
            "Check which class the model and data.positive call positive.",
            ("miscalibration", "segment-bias", "fairness-gap", "monotonicity"),
        )
    weight, exposure = summary.outcome.weight, test.weight / test.rows
    if weight and not test.is_binary and fits(exposure):
        return _SetupMistake(
            f"That fits a forgotten offset, since {weight} averages {number(exposure)} per row.",
            'Check whether the model predicts per row or per unit of exposure, and its "offset" or "per" setting.',
            ("exposure-bias",),
        )
    for factor, words in _SCALES.items():
        if fits(factor):
            remedy = "Bring the predictions to the target's unit."
            return _SetupMistake(f"That fits a wrong scale, such as {words}.", remedy)
    return None


def consequences_of_level(evidence: Evidence) -> tuple[str, ...]:
    """The codes of the checks that the subject's error of level probably upsets as well."""
    test = evidence.find(Performance, model=evidence.subject, sample="test")
    ratio = test.estimate("actual_to_expected").value if test else None
    mistake = _setup_mistake(evidence, test) if test else None
    if not mistake and ratio is not None and 0.8 < ratio < 1.25:
        return ()
    return ("no-skill", "challenger-better", *(mistake.upsets if mistake else ()))

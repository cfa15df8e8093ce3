"""The checks of a model that only ranks: skill is judged by Gini, and the level is not judged at all."""

from collections.abc import Iterator
from dataclasses import replace

from xaireport.analysis.uncertainty import buckets
from xaireport.checks.accuracy import on_test_rows, side_p_value, with_interval
from xaireport.checks.context import CheckContext, multiplied, raised_or_one
from xaireport.checks.definition import Check, Judge
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding
from xaireport.evidence.performance import Comparison, Performance
from xaireport.evidence.ranking_only import NO_PROBABILITIES
from xaireport.evidence.scaling import ranks_only
from xaireport.evidence.wording import fixed


def _no_skill(context: CheckContext) -> Iterator[Finding]:
    test = on_test_rows(context)
    gini = test.estimate("gini")
    if gini.value is None or gini.lower is None or gini.upper is None:
        raise TooLittleData("The test rows are too few to measure the ranking.")
    p_value = side_p_value(gini, context.rule.fail or 0, -1)
    status = context.status(gini.value, p_value, gini.lower) if context.rule.is_material(gini.lower) else "pass"
    status = "not_enough_data" if status == "pass" and context.rule.is_material(gini.lower) else status
    verb = "ranks better" if status == "pass" else "is not shown to rank better"
    message = (
        f"The model {verb} than chance: its {'test ' * (not context.further)}Gini is {with_interval(test, 'gini')}."
    )
    advice = "Check that the model reads the columns as in development. If it does, do not rely on it."
    yield context.finding(status, message, gini.value, p_value=p_value, recommendation=advice)


def _overfit(context: CheckContext) -> Iterator[Finding]:
    if (fitted := context.find(Performance, sample="train")) is None:
        raise NotRun("It needs training rows, and every row is held out.")
    train, test = fitted.estimate("gini"), on_test_rows(context).estimate("gini")
    if not train.value or train.value < 0 or test.value is None:
        raise NotRun("The model has no Gini in training to lose.")
    gap = buckets.difference(train, test)
    # Pseudo R² grows about with the square of Gini, so these thresholds match the usual ones.
    yield context.by_convention(0.2, 0.5).tested(
        max(0.0, 1 - test.value / train.value),
        side_p_value(gap, 0, 1),
        None if gap.upper is None else gap.upper / train.value,
        f"Gini is {fixed(train.value, 3)} on the training rows and {fixed(test.value, 3)} on the test rows.",
        recommendation="Merge thin bins, or drop the variables whose information value fell.",
    )


def _challenger_better(context: CheckContext) -> list[Finding]:
    if len(context.evidence.models) == 1:
        raise NotRun("There is no challenger.")
    own, findings = on_test_rows(context).estimate("gini").value, []
    comparisons = context.need_all(Comparison, sample="test")
    for each in sorted(comparisons, key=lambda each: -(each.gini.value or 0)):
        if own is None or each.gini.value is None or each.gini.upper is None:
            raise TooLittleData("The test rows are too few to compare two rankings.")
        value, worst = (
            gain / (max(own, 0) + gain) if gain > 0 else 0.0 for gain in (each.gini.value, each.gini.upper)
        )
        message = f"{each.challenger} has a test Gini of {fixed(own + each.gini.value, 3)} against {fixed(own, 3)}."
        advice = "Adopt what the challenger has found, or record why the simpler or older model is kept."
        p_value = multiplied(side_p_value(each.gini, 0, 1), len(comparisons))
        findings.append(
            context.tested(value, p_value, worst, message, about=each.challenger, recommendation=advice)
        )
    return raised_or_one(findings, "It is the best challenger.")


def _not_judged(context: CheckContext) -> Iterator[Finding]:
    raise NotRun(NO_PROBABILITIES)


_BY_GINI: dict[str, tuple[Judge, str]] = {
    "no-skill": (_no_skill, "test Gini"),
    "overfit": (_overfit, "share of the training Gini lost on test rows"),
    "challenger-better": (_challenger_better, "challenger's gain, as a share of its Gini"),
}
_OF_PROBABILITIES = ("global-bias", "miscalibration", "exposure-bias", "segment-bias", "calibration-loss")


def suited_to(check: Check, evidence: Evidence) -> Check:
    """The check as it applies to this report's subject."""
    if not (check.code in (*_BY_GINI, *_OF_PROBABILITIES) and ranks_only(evidence)):
        return check
    judge, measure = _BY_GINI.get(check.code, (_not_judged, check.rule.measure))
    return replace(check, judge=judge, rule=check.rule.model_copy(update={"measure": measure}))

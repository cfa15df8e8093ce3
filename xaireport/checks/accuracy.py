"""Checks of the headline figures: skill, overfitting, the overall level, challengers and production scores."""

import math
from collections.abc import Iterator

from xaireport.analysis.uncertainty import buckets
from xaireport.checks.context import CheckContext, multiplied, raised_or_one
from xaireport.checks.definition import Basis, Graded, Tested, check
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.calibration import Reliability
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import RAISED, Finding, Status
from xaireport.evidence.inputs import SplitSummary
from xaireport.evidence.performance import Comparison, Performance
from xaireport.evidence.reconciliation import ProductionScores
from xaireport.evidence.wording import counted, fixed, percent

FEWEST_EVENTS = 20
"""With fewer events, a standard error that is read from the data is itself too uncertain to test with."""

_COMPARING = ("comparison", "challengers")


def on_test_rows(context: CheckContext) -> Performance:
    """The subject's test performance, if it rests on enough events to test anything but the level."""
    test = context.need(Performance, sample=context.further or "test")
    if test.events < FEWEST_EVENTS:
        raise TooLittleData(
            f"The {test.sample} rows hold {counted(test.events, 'event')}, and it needs {FEWEST_EVENTS}."
        )
    return test


def outcome_spread(test: Performance) -> float:
    """The gaussian outcomes' standard deviation: the root of the constant's deviance, less the constant's bias."""
    deviance, r2 = test.estimate("deviance").value, test.estimate("pseudo_r2").value
    if deviance is None or r2 is None or r2 == 1:
        return math.nan
    return math.sqrt(max(0.0, deviance / (1 - r2) - (test.observed - test.constant) ** 2)) or math.nan


def side_p_value(figure: Estimate, null: float, side: int) -> float | None:
    """The one-sided p-value for the figure's lying above (1) or below (-1) `null`."""
    if figure.value is None or (both := buckets.p_value(figure, null)) is None:
        return None
    return both / 2 if (figure.value - null) * side > 0 else 1 - both / 2


@check(
    "no-skill",
    "Skill",
    Tested("test pseudo R²", fail=0.001, low_is_bad=True),
    audit=Basis(("metrics", "calibration"), "performance", "performance-metrics"),
)
def no_skill(context: CheckContext) -> Iterator[Finding]:
    """Passes if the test pseudo R² is shown to exceed what the right level alone would gain.

    A pseudo R² below the threshold is raised only if chance is ruled out, by either of two tests: that it lies
    below the threshold, or that the calibration slope lies below 1.
    """
    test = context.need(Performance, sample=context.sample)
    r2, rule = test.estimate("pseudo_r2"), context.rule
    off_target = r2.upper is not None and rule.is_material(r2.upper)
    if not (off_target or test.impossible_rows):
        on_test_rows(context)
    if test.impossible_rows:
        yield context.finding(
            "fail",
            f"The predictions rule out the outcome of {counted(test.impossible_rows, test.sample + ' row')}, so "
            "the deviance is infinite and any constant does better.",
            recommendation="Keep predictions within the mean's range, for instance with larger leaves.",
        )
        return
    if r2.value is None:
        raise TooLittleData(f"The {test.sample} outcomes do not vary, so no model can beat a constant.")
    reliability = context.find(Reliability, sample=context.sample)
    slope, grade = reliability.slope if reliability else Estimate(), rule.grade(r2.value)
    chances = [side_p_value(r2, rule.threshold_for(grade) or 0, -1), side_p_value(slope, 1, -1)]
    if reliability and slope.value is None and abs(reliability.discrimination) <= 1e-9 * reliability.uncertainty:
        # The model is a constant itself, which needs no test.
        chances, grade = [0.0], rule.grade(min(r2.value, 0.0))
    p_value = multiplied(min((chance for chance in chances if chance is not None), default=None), len(chances))
    is_shown = grade == "pass" and r2.side_of(_skill_of_mean(test, reliability)) > 0
    status: Status = "pass" if is_shown else "not_enough_data"
    if grade != "pass" and p_value is not None and p_value <= context.level and test.events >= FEWEST_EVENTS:
        status = grade
    verb = {"pass": "beats", "not_enough_data": "is not shown to beat"}.get(status, "gains too little over")
    if r2.value <= 0:
        verb = "does not beat"
    yield context.finding(
        status,
        f"The model {verb} a constant: its {'test ' * (not context.further)}pseudo R² is "
        f"{with_interval(test, 'pseudo_r2')}.",
        r2.value,
        p_value=p_value,
        off_target=off_target,
        recommendation="Check that the model reads the columns as in training. If it does, do not rely on it.",
    )


def _skill_of_mean(test: Performance, reliability: Reliability | None) -> float:
    """The pseudo R² of the test rows' own mean: what a model gains over the constant by its level alone."""
    deviance, r2 = test.estimate("deviance").value, test.estimate("pseudo_r2").value
    if reliability is None or not deviance or r2 is None:
        return 0.0
    return max(0.0, 1 - reliability.uncertainty * (1 - r2) / deviance)


def with_interval(test: Performance, metric: str) -> str:
    reading = test.reading(metric)
    return f"{reading.value} ({reading.interval})" if reading.interval else reading.value


@check(
    "overfit",
    "Overfitting",
    Tested("share of the training pseudo R² lost on test rows", warn=0.35, fail=0.75),
    audit=Basis(("metrics",), "performance", "performance-metrics"),
)
def overfit(context: CheckContext) -> Iterator[Finding]:
    if context.need(SplitSummary).method == "holdout":
        raise NotRun("It needs training rows, and every row is held out.")
    test = on_test_rows(context).estimate("pseudo_r2")
    train = context.need(Performance, sample="train").estimate("pseudo_r2")
    if train.value is None or test.value is None:
        raise NotRun("The pseudo R² is undefined on the training or the test rows.")
    on_train, on_test = percent(train.value), percent(test.value)
    message = f"Pseudo R² is {on_train} on the training rows and {on_test} on the test rows."
    if train.value <= 0:
        raise NotRun(f"{message} The model has no skill in training to lose.")
    gap, lost = buckets.difference(train, test), max(0.0, 1 - test.value / train.value)
    if 0 < lost < 1:
        message = (
            f"On new rows, the model loses {percent(lost, 0)} of the skill that it shows in training. {message}"
        )
    yield context.tested(
        lost,
        side_p_value(gap, 0, 1),
        None if gap.upper is None else gap.upper / train.value,
        message,
        recommendation="Regularise more, or stop earlier, choosing by cross-validation on whole groups.",
    )


@check(
    "challenger-better",
    "Challengers",
    Tested("challenger's gain, as a share of its pseudo R²", warn=0.10),
    audit=Basis(("metrics", *_COMPARING), "performance", "comparison"),
)
def challenger_better(context: CheckContext) -> list[Finding]:
    """The gain is a share of the challenger's skill or, for very good models, of the subject's deviance."""
    if len(context.evidence.models) == 1:
        raise NotRun("There is no challenger.")
    skill = on_test_rows(context).estimate("pseudo_r2")
    own = skill.value
    comparisons = context.evidence.find_all(Comparison, model=context.subject, sample="test")
    compared = {context.subject, *(each.challenger for each in comparisons)}
    missing = [
        context.finding("not_run", f"{each.title}: {each.reason}", about=name, anchor=context.rule.anchor)
        for name, each in {each.model: each for each in context.evidence.skipped if each.step in _COMPARING}.items()
        if name and name not in compared
    ]
    if not comparisons and missing:
        return missing
    context.need(Comparison, sample="test")
    advice = "Adopt what the challenger has found, or record why the simpler or older model is kept."
    findings = []
    for each in sorted(comparisons, key=lambda each: -(each.pseudo_r2.value or 0)):
        gain = each.pseudo_r2
        if own is None or gain.value is None:
            continue
        if gain.upper is None or skill.lower is None:
            raise TooLittleData("The groups are too few to compare two models.")
        p_value = multiplied(side_p_value(gain, 0, 1), len(comparisons))
        value = _share_of_skill(gain.value, own)
        status = context.status(value, p_value, max(_share_of_skill(gain.upper, end) for end in (own, skill.lower)))
        scores = f"a test pseudo R² of {percent(own + gain.value)} against {percent(own)}"
        lead = f"{each.challenger} does better, with" if status in RAISED else f"{each.challenger} has"
        interval = f"{fixed(100 * (gain.lower or 0), 1, True)} to {fixed(100 * gain.upper, 1, True)} points"
        message = f"{lead} {scores} (the difference is {interval})."
        findings.append(
            context.finding(status, message, value, about=each.challenger, p_value=p_value, recommendation=advice)
        )
    if not findings:
        raise NotRun("The deviance of the model, or of every challenger, is undefined.")
    return [*raised_or_one(findings, "It is the best challenger."), *missing]


def _share_of_skill(gain: float, own: float) -> float:
    return gain / min(max(own, 0) + gain, max(1 - own, gain)) if gain > 0 else 0.0


@check(
    "score-mismatch",
    "Production scores",
    Graded("share of rows whose scores differ", warn=0.0, fail=0.01),
    audit=Basis(("production_scores",), "performance", "production"),
)
def score_mismatch(context: CheckContext) -> Iterator[Finding]:
    scores = context.need(ProductionScores)
    column = f"The scores in {scores.column}"
    message = f"{column} equal the model's on all {counted(scores.rows, 'row')}, up to rounding."
    if scores.differing_rows:
        message = f"{column} differ from the model's in {counted(scores.differing_rows, 'row')}"
        message += f", by up to {scores.gap_text}" if scores.gap_text else ""
        message += f"; {scores.missing_rows:,} of them are missing." if scores.missing_rows else "."
    advice = "Compare the model's version, level codes, caps and missing values in the two systems."
    if scores.largest_points:
        advice += " If the points table prints its bins' edges rounded, ask for the exact ones."
    yield context.graded(scores.share, message, recommendation=advice)

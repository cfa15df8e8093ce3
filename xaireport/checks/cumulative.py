"""Checks of all periods since the audit together. They stay valid however often they are run."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from xaireport.checks.context import CheckContext, multiplied, raised_or_one
from xaireport.checks.definition import Basis, Tested, check
from xaireport.checks.fairness import GAP_ADVICE, GROUP_RATIO
from xaireport.evidence.accumulation import Accumulated, Run
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, urgency
from xaireport.evidence.performance import Performance
from xaireport.evidence.wording import against_prediction, counted, fixed, percent

LEVELS = {
    "cumulative-level": 0.03,
    "cumulative-ranking": 0.002,
    "cumulative-calibration": 0.002,
    "cumulative-segments": 0.002,
}
"""The chance that each check calls for action on a sound model. Single periods have the rest of 5%."""

THRESHOLDS_OF = {
    "cumulative-level": "global-bias",
    "cumulative-ranking": "ranking-loss",
    "cumulative-calibration": "calibration-loss",
    "cumulative-segments": "segment-change",
    "cumulative-fairness": "fairness-gap",
    "cumulative-challenger": "challenger-better",
    "selection-gap": "fairness-gap",
}
"""Whose thresholds each check follows, unless it has its own."""

MOST_FOR_ONE_PERIOD = 0.0017
"""The level in a first period of each check that calls for a refit."""

_SINCE_THE_AUDIT = Basis(("accumulation",), "trend", "since-audit")
_APART = "apart from the level, noise and the audit's own errors"
_LEAST_SKILL = 0.01
_REFIT = "Refit on data that includes these periods, and audit the result."


def period_level(code: str, level: float, evidence: Evidence) -> float:
    """The significance level of a check that could have `level` in a report by itself.

    One that decides the verdict on a single period gets 1 / k³ of it in the k-th, so that all periods together
    spend at most 1.21 times the first. Later on, the cumulative checks cover a sudden change as well. Once
    they have called for action, a period's own test can add no false call, and gets its first level again.
    """
    found = evidence.find(Accumulated)
    together = next((each for each in LEVELS if THRESHOLDS_OF[each] == code), None)
    if found is None or together is None:
        return level
    level, runs = level if code == "global-bias" else min(level, MOST_FOR_ONE_PERIOD), runs_of(found)[together]
    is_proven = any(run.likely and run.p_value * len(runs) <= LEVELS[together] for run in runs.values())
    level = level if is_proven else level / found.look**3
    # A period that happens to lack large amounts looks low and precise, until the other periods show the tail.
    return 0.0 if code == "global-bias" and not is_proven and (found.latest_p_value or 0) > level else level


def runs_of(found: Accumulated) -> dict[str, dict[str, Run]]:
    """The runs behind each check that decides the verdict, by what their findings are about."""
    single = zip(LEVELS, (found.level, found.ranking, found.bands), strict=False)
    return {code: {"": run} if run else {} for code, run in single} | {"cumulative-segments": found.columns}


def skill_scale(audited: Performance) -> tuple[float, str]:
    """What a challenger's gain in pseudo R² counts as a share of, and that in words."""
    skill = audited.estimate("pseudo_r2").value or 0.0
    scale = min((skill, "the model's audited skill"), (1 - skill, "the deviance that the model left in the audit"))
    return max(scale, (_LEAST_SKILL, f"a pseudo R² of {_LEAST_SKILL}"))


def _has(name: str) -> Callable[[Evidence], object]:
    return lambda evidence: getattr(evidence.find(Accumulated), name, None)


def _judged(
    context: CheckContext, run: Run, words: Callable[[float], str], advice: str, tests: int = 1, about: str = ""
) -> Finding:
    """The finding on a run. `words` says what a size means. A change that is likely but unproven is undecided."""
    p_value, recent = multiplied(run.p_value, tests), abs(run.recent) if run.is_signed else run.recent
    status = context.status(recent, p_value, run.worst)
    if status == "pass" and run.likely:
        status = "not_enough_data"
    if status in ("warn", "fail") or run.likely:
        value, message = recent, f"Since {run.since}, {words(run.recent)}."
    else:
        over = f"Over {counted(run.periods, 'period')} from {run.first}" if run.periods > 1 else f"In {run.first}"
        value, message = abs(run.value) if run.is_signed else run.value, f"{over}, {words(run.value)}."
    if run.ended:
        message += f" An earlier change, in {' to '.join(dict.fromkeys(run.ended))}, is over."
    return context.finding(status, message, value, about=about, p_value=p_value, recommendation=advice)


def _each(
    context: CheckContext, runs: Mapping[str, Run], words: Callable[[str, Run, float], str], advice: str
) -> list[Finding]:
    """A finding on each run: the most pressing first, and then the surest."""
    findings = [
        _judged(context, run, partial(words, name, run), advice, len(runs), name)
        for name, run in sorted(runs.items(), key=lambda item: (item[1].p_value, -item[1].value))
    ]
    return sorted(findings, key=urgency)


@check(
    "cumulative-level",
    "Level since the audit",
    Tested("distance of A/E from 1", warn=0.05, fail=0.10),
    monitoring=_SINCE_THE_AUDIT,
    applies=_has("level"),
)
def cumulative_level(context: CheckContext) -> Iterator[Finding]:
    found = context.need(Accumulated)

    def words(error: float) -> str:
        where = against_prediction(None, error * found.unit) if found.unit else against_prediction(1 + error)
        return f"{context.noun} ran {where}"

    if found.level:
        then = f", then {found.correction.advice}" if found.correction else ""
        yield _judged(context, found.level, words, f"Rule out late or missing outcomes{then}.")


@check(
    "cumulative-ranking",
    "Ranking since the audit",
    Tested("share of the expected Gini lost", warn=0.10, fail=0.25),
    monitoring=_SINCE_THE_AUDIT,
    applies=_has("ranking"),
)
def cumulative_ranking(context: CheckContext) -> Iterator[Finding]:
    def words(lost: float) -> str:
        side = f"{percent(abs(lost), 0)} {'below' if lost > 0 else 'above'}" if abs(lost) >= 0.005 else "about"
        return f"the Gini was {side} what the mix leads one to expect"

    if run := context.need(Accumulated).ranking:
        yield _judged(context, run, words, _REFIT)


@check(
    "cumulative-calibration",
    "Calibration since the audit",
    Tested("typical new error of a band of predictions, level apart", warn=0.05, fail=0.15),
    monitoring=_SINCE_THE_AUDIT,
    applies=_has("bands"),
)
def cumulative_calibration(context: CheckContext) -> Iterator[Finding]:
    found = context.need(Accumulated)

    def words(size: float) -> str:
        return f"a band of predictions was typically off by {percent(size)}{found.of_what}, {_APART}"

    if found.bands:
        yield _judged(context, found.bands, words, _REFIT)


@check(
    "cumulative-segments",
    "Segments since the audit",
    Tested("new error of a segment, level apart", warn=0.10, fail=0.50),
    monitoring=_SINCE_THE_AUDIT,
    applies=_has("columns"),
)
def cumulative_segments(context: CheckContext) -> list[Finding]:
    found = context.need(Accumulated)

    def words(name: str, run: Run, size: float) -> str:
        off = f"{percent(size, 0)}{found.of_what}"
        return f"the predictions were off by {off} where {name} is {run.where}, {_APART}"

    return raised_or_one(
        _each(context, found.columns, words, _REFIT), "No feature's errors have changed more surely."
    )


@check(
    "cumulative-fairness",
    "Fairness since the audit",
    GROUP_RATIO,
    monitoring=Basis(("accumulation",), "fairness"),
    applies=_has("groups"),
)
def cumulative_fairness(context: CheckContext) -> list[Finding]:
    found = context.need(Accumulated)

    def words(name: str, run: Run, ratio: float) -> str:
        if found.is_signed:
            return (
                f"the mean residuals were {percent(1 - ratio, 0)}{found.of_what} apart where {name} is {run.where}"
            )
        return f"actual to expected stood in a ratio of {fixed(ratio, 2)} where {name} is {run.where}"

    return _each(context, found.groups, words, GAP_ADVICE)


@check(
    "cumulative-challenger",
    "Challenger since the audit",
    Tested("challenger's gain, as a share of the audited pseudo R² or of what it left", warn=0.10),
    monitoring=Basis(("accumulation",), "challenger"),
    applies=_has("challengers"),
)
def cumulative_challenger(context: CheckContext) -> list[Finding]:
    _, what = skill_scale(context.need(Performance, sample="test"))

    def words(name: str, run: Run, gain: float) -> str:
        how = "better" if gain > 0 else "worse"
        return f"{name} predicted {how} than the model, by {percent(abs(gain), 0)} of {what}"

    advice = "Adopt what the challenger has found, or record why the model is kept."
    return _each(context, context.need(Accumulated).challengers, words, advice)

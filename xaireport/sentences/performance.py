"""Performance: the metrics, the challengers, ranking and decisions."""

from functools import partial

from xaireport.evidence.calibration import Calibration
from xaireport.evidence.document import Evidence
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.performance import NEW_GROUPS, SEEN_GROUPS, Comparison, Confusion, Disagreement, Performance
from xaireport.evidence.wording import (
    against_prediction,
    counted,
    fixed,
    is_defined,
    number,
    p_value,
    percent,
    share,
)
from xaireport.sentences.phrases import (
    interval,
    outcome_noun,
    paragraph,
    points,
    rows,
    span,
    upper_first,
    weight_word,
)

_SLIGHT = 0.1
"""A difference in pseudo R² is slight below this share of the subject's own."""
_TIED = "is not shown to be more or less accurate"


def conclusion(evidence: Evidence, own: Performance) -> str:
    """How well the subject ranks, whether its level is right, how the best challenger compares, and its skill."""
    skill = "" if own.ranking_only else _skill(own)
    return paragraph(separation(evidence, own), level(evidence, own), challenge(evidence, own), skill)


def separation(evidence: Evidence, own: Performance) -> str:
    """The outcomes in the highest and the lowest band of the predictions. Empty without two bands."""
    bands = evidence.find(Calibration, model=own.model, sample=own.sample, by="prediction")
    if bands is None or len(bands.cells) < 2:
        return ""
    low, high = rows(bands.cells.iloc[[0, -1]])
    top, bottom = (percent(each["weight"] / bands.cells.weight.sum(), 0) for each in (high, low))
    write, verb = (share, "was") if own.is_binary else (number, "averaged")
    summary = evidence.find(DataSummary)
    unit = f" per unit of {summary.outcome.weight}" if summary and summary.outcome.is_exposure else ""
    return (
        f"On {counted(own.rows, 'test row')}, {outcome_noun(evidence)} {verb} {write(high['observed'])}{unit} in "
        f"the {top} of the {weight_word(evidence)} with the highest predictions, and {write(low['observed'])} in "
        f"the {bottom} with the lowest."
    )


def level(evidence: Evidence, own: Performance) -> str:
    """How far the outcomes lie from the predictions in total, and whether chance explains that."""
    if own.ranking_only:
        return f"{own.model} states no probabilities, so its ranking is judged, and its level is not."
    reading, figure = own.reading(_level(own)), own.estimate(_level(own))
    if not is_defined(figure.value):
        return ""
    is_ratio = reading.metric == "actual_to_expected"
    gap = against_prediction(figure.value) if is_ratio else against_prediction(None, figure.value)
    chance = ", which is within noise" if reading.interval and not figure.side_of(int(is_ratio)) else ""
    detail = f"{reading.name.lower()} {reading.value}" + (reading.interval and f", 95% interval {reading.interval}")
    return f"{'In total' if is_ratio else 'On average'}, {outcome_noun(evidence)} ran {gap}{chance} ({detail})."


def challenge(evidence: Evidence, own: Performance) -> str:
    """The best challenger's accuracy beside the subject's, and its ranking where that tells another story."""
    rival = own.best_rival(evidence.find_all(Performance))
    duel = rival and evidence.find(Comparison, model=own.model, challenger=rival.model, sample=own.sample)
    if duel and own.ranking_only and is_defined(duel.gini.lower):
        standing = ["is not shown to rank better or worse", "ranks the rows better", "ranks the rows worse"]
        return f"{_rival(evidence, duel.challenger)}, {standing[duel.gini.side_of(0)]}."
    if not duel or not is_defined(duel.pseudo_r2.lower):
        return ""
    side, ranks = duel.pseudo_r2.side_of(0), duel.gini.side_of(0)
    slight = abs(duel.pseudo_r2.value or 0) < _SLIGHT * abs(own.estimate("pseudo_r2").value or 0)
    accuracy = f"is {'slightly ' * slight}{'more' if side > 0 else 'less'} accurate"
    ranking = f", though it ranks the rows {'better' if ranks > 0 else 'worse'}" if ranks not in (0, side) else ""
    return f"{_rival(evidence, duel.challenger)}, {accuracy if side else _TIED}{ranking}."


def _is_in_use(evidence: Evidence, name: str) -> bool:
    report = evidence.settings.get("report")
    return isinstance(report, dict) and report.get("incumbent") == name


def _rival(evidence: Evidence, name: str) -> str:
    return f"The model in use, {name}" if _is_in_use(evidence, name) else f"The best challenger, {name}"


def _skill(own: Performance) -> str:
    skill, bounds = own.estimate("pseudo_r2").value, interval(own.reading("pseudo_r2"))
    model, removed = own.model, percent(skill)
    if own.impossible_rows:
        return (
            f"The test deviance of {model} is undefined: in {counted(own.impossible_rows, 'row')} its prediction "
            "rules out what was observed, or is not a valid mean."
        )
    if not is_defined(skill):
        return (
            f"The skill of {model} is undefined, because a constant prediction gives no deviance to compare with."
        )
    if skill >= 0:
        return f"{model} removes {removed} of the deviance of a constant prediction{bounds}."
    return f"{model} does worse than a constant prediction: its pseudo R² is {removed}{bounds}."


def _level(own: Performance) -> str:
    return "actual_to_expected" if is_defined(own.estimate("actual_to_expected").value) else "mean_residual"


def metrics(own: Performance) -> dict[str, str]:
    """The columns of the table of metrics: each key, with its name."""
    if own.ranking_only:
        return {each.metric: each.name for each in own.headlines}
    keys = {
        "binomial": ["log_loss", "brier", "pseudo_r2", _level(own), "auc", "ks"],
        "gaussian": ["rmse", "mae", "pseudo_r2", "mean_residual"],
        "fraction": ["rmse", "mae", "pseudo_r2", "mean_residual"],
    }.get(own.family, ["deviance", "pseudo_r2", _level(own), "gini"])
    return {key: own.reading(key).name for key in keys}


def metrics_caption(own: Performance) -> str:
    if own.ranking_only:
        return "Weighted measures of the ranking, with 95% intervals for the test rows."
    sample = "test" if abs(own.constant - own.observed) <= 1e-9 * abs(own.observed) else "training"
    return (
        "Weighted metrics, with 95% intervals for the test rows. Pseudo R² is measured against predicting "
        f"{number(own.constant, 4)}, the mean of the {sample} rows."
    )


def sample(result: Performance) -> str:
    names = {"train": "Train", "test": "Test", SEEN_GROUPS: "Test, seen groups", NEW_GROUPS: "Test, new groups"}
    return "Out of bag" if result.out_of_bag else names.get(result.sample, result.sample)


def advantages(duel: Comparison) -> list[list[str]]:
    """A row for accuracy and one for ranking: the measure, the gain, its interval, the p-value and the verdict.

    Each verdict is read from the interval beside it. Only accuracy has a p-value.
    """
    (gain, lower, upper), gini, signed = points(duel.pseudo_r2), duel.gini, partial(fixed, sign=True)
    accuracy = [signed(gain, 2), span(lower, upper, 2, signed), p_value(duel.p_value), _standing(duel.pseudo_r2)]
    ranking = [signed(gini.value, 3), span(gini.lower, gini.upper, 3, signed), "", _standing(gini)]
    by_rank = [["Ranking: Gini", *ranking]] * is_defined(gini.value)
    return by_rank if by_rank and not is_defined(gain) else [["Accuracy: pseudo R², points", *accuracy], *by_rank]


def _standing(gain: Estimate) -> str:
    return ["Not distinguishable", "Better", "Worse"][gain.side_of(0)] if is_defined(gain.lower) else "Undefined"


def disagreement(moves: Disagreement, evidence: Evidence) -> str:
    far = "10%" if moves.relative else "a tenth of the outcome's standard deviation"
    if _is_in_use(evidence, moves.challenger):
        return (
            f"On the test rows, {moves.challenger} differs from {evidence.subject} by more than {far} for "
            f"{percent(moves.far_share, 0)} of the {weight_word(evidence)}."
        )
    return (
        f"Replacing {evidence.subject} with {moves.challenger} would move the prediction by more than {far} for "
        f"{percent(moves.far_share, 0)} of the {weight_word(evidence)}."
    )


def ranking(own: Performance, bands: Calibration) -> str:
    gini = own.reading("gini")
    said = f"The Gini of {own.model} is {gini.value}{interval(gini)}"
    if own.is_binary:
        precision = own.reading("average_precision").value
        said += f", and its average precision is {precision} at an event rate of {percent(own.observed)}"
    if is_defined(bands.lift) and len(bands.cells) > 1:
        said += f". The observed mean of its highest band is {number(bands.lift, 2)} times that of its lowest"
    return f"{said}."


def rates(decisions: Confusion) -> str:
    said = []
    for name, rate in decisions.rates.items():
        bounds = span(rate.lower, rate.upper, 1, percent)
        said.append(f"{upper_first(name)} is {percent(rate.value)}{bounds and f' ({bounds})'}.")
    return paragraph(*said)

"""Performance: the metrics, the challengers, ranking and decisions."""

from functools import partial

from xaireport.evidence.calibration import Calibration
from xaireport.evidence.document import Evidence
from xaireport.evidence.performance import NEW_GROUPS, SEEN_GROUPS, Comparison, Confusion, Disagreement, Performance
from xaireport.evidence.wording import counted, fixed, is_defined, number, p_value, percent
from xaireport.sentences.phrases import interval, paragraph, points, span, upper_first, weight_word


def conclusion(own: Performance, duel: Comparison | None) -> str:
    """The subject's skill and level on the test rows, and how the best challenger, that of `duel`, compares."""
    level = own.reading(_level(own))
    name = level.name if level.metric == "actual_to_expected" else "The mean residual"
    said = f"{_skill(own)} {name} is {level.value}{interval(level)}."
    if duel and is_defined(duel.deviance.lower):
        standing = ["not distinguishable from it", "better beyond noise", "worse beyond noise"]
        said += f" The best challenger, {duel.challenger}, is {standing[duel.deviance.side_of(0)]}."
    return said


def _skill(own: Performance) -> str:
    skill, bounds = own.estimate("pseudo_r2").value, interval(own.reading("pseudo_r2"))
    model, share = own.model, percent(skill)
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
        return f"On the test rows, {model} removes {share} of the deviance of a constant prediction{bounds}."
    return f"On the test rows, {model} does worse than a constant prediction: its pseudo R² is {share}{bounds}."


def _level(own: Performance) -> str:
    return "actual_to_expected" if is_defined(own.estimate("actual_to_expected").value) else "mean_residual"


def metrics(own: Performance) -> dict[str, str]:
    """The columns of the table of metrics: each key, with its name."""
    keys = {
        "binomial": ["log_loss", "brier", "pseudo_r2", _level(own), "auc", "ks"],
        "gaussian": ["rmse", "mae", "pseudo_r2", "mean_residual"],
    }.get(own.family, ["deviance", "pseudo_r2", _level(own), "gini"])
    return {key: own.reading(key).name for key in keys}


def metrics_caption(own: Performance) -> str:
    sample = "test" if abs(own.constant - own.observed) <= 1e-9 * abs(own.observed) else "training"
    return (
        "Weighted metrics, with 95% intervals for the test rows. Pseudo R² is measured against predicting "
        f"{number(own.constant, 4)}, the mean of the {sample} rows."
    )


def sample(result: Performance) -> str:
    names = {"train": "Train", "test": "Test", SEEN_GROUPS: "Test, seen groups", NEW_GROUPS: "Test, new groups"}
    return "Out of bag" if result.out_of_bag else names[result.sample]


def advantage(duel: Comparison) -> list[str]:
    """The challenger's gain in pseudo R² (in points) and its interval, the same for Gini, and the p-value."""
    (gain, lower, upper), gini, signed = points(duel.pseudo_r2), duel.gini, partial(fixed, sign=True)
    skill = [signed(gain, 2), span(lower, upper, 2, signed)]
    return [*skill, signed(gini.value, 3), span(gini.lower, gini.upper, 3, signed), p_value(duel.p_value)]


def standing(duel: Comparison) -> str:
    words = ["Not distinguishable", "Better", "Worse"]
    return words[duel.deviance.side_of(0)] if is_defined(duel.deviance.lower) else "Undefined"


def disagreement(moves: Disagreement, evidence: Evidence) -> str:
    far = "10%" if moves.relative else "a tenth of the outcome's standard deviation"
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

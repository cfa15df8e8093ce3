"""The section on SHAP values, over many rows and for single cases."""

from collections.abc import Sequence

from xaireport.evidence.cases import WITHHELD, Case, Lime
from xaireport.evidence.effects import CeterisParibus
from xaireport.evidence.shap import RefitShapley, ShapBasis, ShapInteractions, ShapSummary
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number, percent
from xaireport.sentences.phrases import paragraph


def conclusion(summary: ShapSummary | None, high: Case | None) -> str:
    """The features that move single predictions most, and the main reason for the `high` one."""
    return paragraph(summary and _leaders(summary), high and _main_reason(high))


def _leaders(summary: ShapSummary) -> str:
    top = summary.table.iloc[0]
    if not top.mean_abs > 1e-12 * abs(summary.basis.baseline):
        return "No feature moves the predictions."
    verb, tie = ("moves", "") if len(summary.leaders) == 1 else ("move", ", and about equally")
    return (
        f"{in_words(summary.leaders, 3)} {verb} single predictions most{tie}. In nine cases out of ten, "
        f"{top.feature} {summary.range_words(top.feature)}."
    )


def _main_reason(high: Case) -> str:
    size = f"{number(high.prediction)}, against a baseline of {number(high.baseline_prediction)}"
    if reasons := high.reasons():
        return f"The main reason for a high prediction of {size}: {reasons[0]}"
    return f"A high prediction is {size}."


def caption(summary: ShapSummary) -> str:
    part = f" for the leading 12 of {len(summary.table)} features" if len(summary.table) > 12 else ""
    rows = counted(summary.rows, "row")
    return f"SHAP values of {summary.model}{part}, from {rows}: {summary.basis.description}."


def dependence_caption(summary: ShapSummary) -> str:
    return paragraph(
        "The leading features' SHAP values along their own values, a dot per row.",
        any(each.partner for each in summary.points[:6])
        and "Colours that part show an interaction with the feature named in the panel.",
    )


def spans(summary: ShapSummary, features: Sequence[str]) -> str:
    """In place of a chart: what each feature does to most predictions."""
    return f"In nine cases out of ten, {'; '.join(f'{name} {summary.range_words(name)}' for name in features)}."


def reading(basis: ShapBasis) -> str:
    is_log = basis.transform == "log"
    mean = "geometric mean of the predictions" if is_log else f"mean prediction on the {basis.scale_words}"
    return paragraph(
        f"A SHAP value is a feature's share of the distance between one prediction and the baseline, which "
        f"is the {mean}.",
        basis.multiplies and f"A value of 0.1 multiplies the {basis.multiplies} by about 1.1.",
        "It describes the model, and says nothing about causes.",
    )


def strongest_pair(values: ShapInteractions) -> str:
    if values.pairs.empty:
        scale = values.basis.scale_words
        return f"No pair of features interacts on the {scale}: each SHAP value depends on its own feature alone."
    top = values.pairs.iloc[0]
    size = number(top.mean_abs)
    return f"The strongest pair is {top.feature_1} with {top.feature_2}, at a mean absolute value of {size}."


def pairs_caption(values: ShapInteractions) -> str:
    return paragraph(
        f"SHAP values split into each feature's own effect and the effects of pairs, on "
        f"{counted(values.rows, 'row')}.",
        values.pooled and f"The {values.pooled} least important features are treated as one, (other).",
    )


def chosen_cases(cases: Sequence[Case]) -> str:
    fewer = ", as far as those differ" if len(cases) < 3 else ""
    return paragraph(
        f"These are test rows at the weighted 5%, 50% and 95% quantiles of the predictions{fewer}.",
        "Only their feature values are shown.",
        cases[0].withheld_note,
    )


def waterfall_caption(case: Case, limes: Sequence[Lime]) -> str:
    factors = f", with each feature's factor on the {case.basis.multiplies}" if case.basis.multiplies else ""
    errors = "" if case.basis.exact else "; black lines span two standard errors"
    return paragraph(
        f"From the baseline of {number(case.baseline_prediction)} (dashed) to the prediction in the "
        f"title{factors}{errors}.",
        limes and "On the right, LIME's account of the same features.",
    )


def main_features(cases: Sequence[Case]) -> str:
    """In place of a chart: each case's prediction, and the feature that moves it most."""
    return paragraph(
        *(
            f"{case.case}: {number(case.prediction)}, moved most by {step.feature} ({case.effect_text(step.shap)})."
            for case in cases
            for step in case.steps(12)[:1]
        )
    )


def reach(case: CeterisParibus) -> str:
    """In place of a chart: the feature that could move the case's prediction furthest."""
    widest = max(case.curves, key=lambda curve: max(curve.values) - min(curve.values))
    ends = f"{number(min(widest.values))} to {number(max(widest.values))}"
    return f"{widest.grid.feature} could move this prediction most: from {ends}."


def place(value: str, share: float, percentile: float | None) -> str:
    """Where a case's value lies in the population. A level has no percentile."""
    if value == WITHHELD:
        return "taken as typical"
    if not is_defined(percentile):
        return f"shared by {percent(share, 0 if share >= 0.1 else 1)}"
    return f"percentile {fixed(100 * percentile)}"


def refitting(fit: RefitShapley) -> str:
    top = fit.table.iloc[0]
    return (
        f"With {fit.model} fitted on every subset of the features, {top.feature} accounts for "
        f"{fixed(100 * top.value, 2)} points of a test pseudo R² of {percent(fit.total, 2)}."
    )

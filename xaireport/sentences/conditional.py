"""Whether conditional and interventional SHAP values tell the same story."""

import pandas as pd

from xaireport.evidence.conditional import LEAST_SHIFT, ConditionalShap, strong_pair
from xaireport.evidence.inputs import Associations
from xaireport.evidence.wording import counted, in_words, number, percent
from xaireport.sentences.phrases import paragraph


def conclusion(result: ConditionalShap) -> str:
    shifts = result.shifts
    if shifts.empty:
        return (
            "Allowing for the dependence between features tells much the same story: no feature's credit "
            f"moves clearly by {percent(LEAST_SHIFT, 0)} of the total or more."
        )
    gains, losses = shifts[shifts["shift"] > 0], shifts[shifts["shift"] < 0][::-1]
    return paragraph(
        "Allowing for the dependence between features tells a different story.",
        len(gains) and f"The mean absolute SHAP value rises for {_moves(gains)}.",
        len(losses) and f"{'It' if len(gains) else 'The mean absolute SHAP value'} falls for {_moves(losses)}.",
        len(gains) and "A feature that gains says more about the prediction than the model's own use of it shows.",
    )


def _moves(features: pd.DataFrame) -> str:
    return in_words(
        [
            f"{each.feature} (from {number(each.interventional, 2)} to {number(each.conditional, 2)})"
            for each in features.head(3).itertuples()
        ]
    )


def caption(result: ConditionalShap) -> str:
    return (
        f"The mean absolute SHAP values of {result.model} by both methods, on {counted(result.rows, 'row')}. "
        f"Sampling alone can give a conditional value of about {number(result.table.noise.median(), 1)}."
    )


def not_run(associations: Associations | None) -> str:
    """Why the document has no conditional values, or what it lacks without them."""
    if (pair := strong_pair(associations)) is not None:
        return (
            f"{pair.feature_1} and {pair.feature_2} depend strongly on each other; these values credit the one "
            "that the model uses. Conditional SHAP values, which share that credit, were not computed; the setting "
            "analysis.conditional_shap = true adds them."
        )
    weak = "; no two features depend strongly on each other" if associations else ""
    return f"Conditional SHAP values were not computed{weak}."

"""Whether conditional and interventional SHAP values tell the same story."""

import pandas as pd

from xaireport.evidence.conditional import LEAST_SHIFT, ConditionalShap, strong_pair
from xaireport.evidence.inputs import Associations
from xaireport.evidence.wording import counted, fixed, in_words, percent
from xaireport.sentences.phrases import paragraph


def conclusion(result: ConditionalShap) -> str:
    shifts = result.shifts
    if shifts.empty:
        return (
            "Allowing for the dependence between features tells much the same story: no feature's share of the "
            f"credit moves clearly by {fixed(100 * LEAST_SHIFT)} points or more."
        )
    gains, losses = shifts[shifts["shift"] > 0], shifts[shifts["shift"] < 0][::-1]
    return paragraph(
        "Allowing for the dependence between features tells a different story.",
        len(gains) and f"More of the credit goes to {_moves(gains)}.",
        len(losses) and f"Less of the credit goes to {_moves(losses)}.",
        len(gains) and "A feature that gains says more about the prediction than the model's own use of it shows.",
    )


def _moves(features: pd.DataFrame) -> str:
    return in_words(
        [
            f"{each.feature} (from {percent(each.interventional_share, 0)} to {percent(each.conditional_share, 0)})"
            for each in features.head(3).itertuples()
        ]
    )


def caption(result: ConditionalShap) -> str:
    return (
        f"Each feature's share of the mean absolute SHAP values of {result.model}, on the same "
        f"{counted(result.rows, 'row')}. A conditional share of about {percent(result.table.noise.median(), 0)} "
        "can come from sampling alone."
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

"""What each stored table holds, for the workbook's contents and for the numbers under a chart."""

from collections.abc import Iterable

from xaireport.evidence.wording import is_defined, number, percent
from xaireport.sentences.phrases import Row, upper_first

ABOUT = {
    "adverse_action_reasons": "How often each reason would be given to the declined",
    "associations": "Dependence between pairs of features, from 0 to 1",
    "baseline": "The audited distributions that each monitored period is compared with",
    "calibration": "Outcomes against predictions, by band",
    "cases": "Each feature's contribution to single predictions",
    "ceteris_paribus": "A case's prediction as one feature moves",
    "characteristic_analysis": "Each bin's change of share, and the points by which that moves the mean score",
    "characteristic_stability": "Each variable's stability index, and the points by which it moves the mean score",
    "claim_sizes": "The losses by their size",
    "commentary": "The validator's commentary, by section",
    "comparisons": "Each challenger against the model under review, on the same rows",
    "conditional_shap": "The size of each feature's conditional and interventional SHAP values",
    "confusion": "Decisions at the cut-off against outcomes",
    "cross_validation": "Each fold's score under a model fitted on the others",
    "cutoffs": "Approvals and bad rates at each cut-off",
    "data_dictionary": "Each feature's kind, range and missing values",
    "data_quality": "Missing values, new levels and values out of range, as shares of the weight",
    "decomposition": "The deviance as uncertainty, discrimination and miscalibration",
    "dislocation": "The weight by how far a challenger would move the prediction",
    "distributions": "Each bin's share of the weight",
    "double_lift": "Outcomes in bands of two models' disagreement",
    "drift": "How far each feature's distribution has moved since the audit",
    "drift_bins": "Each bin's share of the weight, in the audit and in the period",
    "duplicates": "Test rows that repeat a training row",
    "effects": "Observed and predicted means, partial dependence and ALE along features",
    "extrapolation": "Test rows outside the range that the model was fitted on",
    "fairness": "Outcomes and predictions by protected group",
    "fairness_gaps": "The gaps between protected groups",
    "findings": "The findings register",
    "gini_by_segment": "The Gini and the level in each vintage or segment of each sample",
    "glm_classes": "The suggested zones and groups of levels, with their evidence",
    "glm_coefficients": "The GLMs' coefficients, with standard errors",
    "glm_diagnosis": "Where the GLM differs from the black box",
    "glm_relativities": "The improved GLM as a rating table",
    "glm_suggestions": "The suggested changes to the GLM, in order",
    "grade_periods": "The portfolio's default rate against its PD, by period",
    "grade_pools": "The thin grades that are tested together",
    "grade_scale": "The master scale",
    "grade_tests": "The tests of the scale as a whole, by sample",
    "grades": "Each grade's defaults against its PD, by sample",
    "h_statistics": "Each feature's interaction with all others, and that of triples",
    "impact": "The change from the incumbent's predictions to the subject's, by level",
    "impact_distribution": "The weight by the size of its change in prediction",
    "impact_segments": "The segments whose predictions change most",
    "impact_total": "The overall change from the incumbent's predictions",
    "importance": "How much each feature matters, by method",
    "importance_shift": "Each feature's importance in the audit and in the period",
    "information_value": "Each bin's outcomes, weight of evidence and information value, by sample",
    "interactions": "The strength of each pair's interaction",
    "large_loss_ranking": "The models' order with losses capped at each threshold",
    "large_losses": "The excess above each cap, and actual / expected with losses capped",
    "leakage_experiment": "Scores under a grouped and under a random split",
    "level_groups": "Effects and outcomes in groups of a factor's many levels",
    "level_members": "Each level's group, weight and credibility",
    "lime": "The local linear model around single cases",
    "lorenz": "Cumulative shares of weight and outcome, from the lowest prediction up",
    "loss_ratios": "Losses over premium, by level",
    "map_areas": "Outcomes against predictions by area of the map",
    "map_effects": "The model's effect at each place on the map",
    "means_by_step": "Observed means, and those predicted before and after each step",
    "migration": "The moves from the previous grade to the present one",
    "mix": "The change in the mean outcome, split into mix and the rest",
    "model_card": "The model card as written",
    "models": "The models and their fingerprints",
    "monotonicity": "Whether predictions follow the declared directions",
    "numbers": "What the chart shows",
    "overrides": "The rows whose final grade differs from the model's",
    "parameter_search": "The settings tried for a built-in model",
    "performance": "Each model's metrics by sample, with 95% intervals",
    "points": "The scorecard's points, by variable and bin",
    "pool_tests": "The tests of all pools together, by sample",
    "pools": "Realised against estimated values, by pool and sample",
    "prediction_drift": "How far the predictions' distribution has moved since the audit",
    "production_scores": "The scores in production against the model's own",
    "proxies": "How well the features reveal each protected attribute",
    "reconciliation": "The data against its control totals",
    "regulatory_index": "Where the report treats each framework's topics",
    "relativities": "Each factor's relativities, with 95% intervals",
    "reliability": "Outcomes along the predictions, by isotonic regression",
    "responses": "The responses to findings",
    "reversals": "Neighbouring bins whose bad rates contradict their points",
    "robustness": "What noise in a feature, or its absence, does to the predictions",
    "sample_shift": "Test against training rows, by feature",
    "score_bands": "Each sample's share in each band of the prediction",
    "score_stability": "The stability index of the predictions between the samples",
    "scorecard_variables": "Each variable's range of points, variance inflation and agreement with the outcomes",
    "scores_by_step": "The model's size and pseudo R² after each step",
    "segments": "Segments whose outcomes stray from the predictions",
    "shap_by_value": "The SHAP values at each of a feature's values",
    "shap_interactions": "Mean absolute SHAP interaction values",
    "shap_summary": "The size of each feature's SHAP values",
    "shapley_by_refitting": "Shapley values from refitted models",
    "single_features": "How much of the outcome each feature gives away by itself",
    "split": "The samples' rows, groups and weight",
    "standing": "The verdict that stands, and since when",
    "surrogate": "The rules of a small tree that imitates the model",
    "swap_sets": "The rows that the model and the incumbent decide alike and differently",
    "tariff_factor": "The factor's relativities by level",
    "trend": "The figures of each period so far",
    "unseen_levels": "Levels of the test rows that the model was not fitted on",
    "verdict": "The period's verdict and its reason",
}

_DIGITS = 6


def about(name: str) -> str:
    """What the table of this name holds, as a sentence."""
    return ABOUT.get(name, upper_first(name.replace("_", " "))) + "."


def extremes(rows: Iterable[Row], column: str, *names: str, as_percent: bool = False) -> str:
    """In place of a chart: where the column is lowest and highest. `names` are the columns that name a row."""
    ordered = sorted((row for row in rows if is_defined(row.get(column))), key=lambda row: row[column])
    written = percent if as_percent else number
    ends = [
        f"{written(row[column])} ({', '.join(str(row[name]) for name in names)})"
        for row in ordered[:1] + ordered[-1:]
    ]
    return f"From {ends[0]} to {ends[1]}." if ends else "No value can be shown."


def cell(value: object) -> str:
    """A stored value as a table under a chart shows it: a number to six digits, without idle zeros."""
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if value != value:
        return ""
    if abs(value) == float("inf"):
        return "∞" if value > 0 else "−∞"
    if 1e-4 <= abs(value) < 999_999:
        return f"{value:,.{_DIGITS}g}".replace("-", "−")
    text = number(value, _DIGITS)
    return text.rstrip("0") if "." in text and "×" not in text else text

"""The audit's steps, in the order in which they run."""

from functools import partial

from xaireport.errors import refuse_if_any, suggestion
from xaireport.pipeline.lending import has_cutoffs, is_lending
from xaireport.pipeline.steps import (
    advice,
    behaviour,
    cases,
    conditional,
    design,
    explanation,
    geography,
    governance,
    grades,
    lending,
    losses,
    performance,
    pricing,
    refitting,
    regulatory,
    samples,
)
from xaireport.pipeline.study import Step, for_each_model, for_explained
from xaireport.spec.audit import Spec

FactorStep = partial(Step, by_factor=True)
"""A step in which a column's bands and groups are part of that column."""


class Stage:
    """Steps that run together, and the sections whose figures can be drawn once they have."""

    def __init__(self, *steps: Step, drawable: tuple[str, ...] = ()) -> None:
        self.steps, self.drawable = steps, drawable


ADVISOR = Stage(Step("advisor", "Suggestions for the GLM", "glm", advice.suggestions))

STAGES = (
    # A supervisor needs every grade, so these tables enter the ledger before all others.
    Stage(
        Step("grades", "Tests of the grades", "grades", grades.back_tests, applies=grades.has_grades),
        Step(
            "grade_periods", "Grades over the periods", "grades", grades.over_vintages, applies=grades.has_vintages
        ),
        Step("pools", "Back-tests by pool", "pools", grades.pools, applies=grades.has_pools),
        drawable=("grades", "pools"),
    ),
    Stage(
        Step("card", "Model card", "card", governance.model_card),
        Step("profile", "Data dictionary", "data", design.dictionary),
        FactorStep("associations", "Dependence between features", "data", design.dependence),
        drawable=("data",),
    ),
    ADVISOR,
    Stage(
        Step("coefficients", "GLM coefficients", "further", for_each_model(refitting.glm_coefficients)),
        Step(
            "glm_importance",
            "Standardised coefficients and drop-one tests",
            "importance",
            for_each_model(refitting.glm_importance),
        ),
    ),
    # Cells that are entered in the ledger first are the last to be pooled.
    Stage(
        Step("protected_groups", "Fairness", "fairness", behaviour.protected_groups),
        Step("metrics", "Performance metrics", "performance", for_each_model(performance.metrics)),
        Step("confusion", "Confusion table", "performance", performance.confusion_table),
        Step("calibration", "Calibration and ranking", "performance", for_each_model(performance.by_prediction)),
        Step("feature_calibration", "Calibration by feature and exposure", "performance", performance.by_column),
        Step("comparison", "Comparison with challengers", "performance", for_each_model(performance.comparison)),
        Step(
            "sample_metrics",
            "Further samples",
            "samples",
            for_each_model(samples.metrics),
            applies=samples.has_further,
        ),
        Step(
            "sample_calibration", "Calibration by sample", "samples", samples.fits, applies=samples.has_calibration
        ),
        Step(
            "score_stability",
            "Stability of the predictions",
            "samples",
            samples.stability,
            applies=samples.has_further,
        ),
        Step(
            "gini_by_segment", "Gini by vintage and segment", "samples", samples.slices, applies=samples.has_slices
        ),
        drawable=("performance", "samples"),
    ),
    Stage(
        Step("bins", "Variables in their bins", "scorecard", lending.variables, applies=is_lending),
        Step("cutoffs", "Cut-offs", "decisions", lending.cutoffs, applies=has_cutoffs),
        Step("swap_sets", "Swap sets", "decisions", lending.swaps, applies=lending.has_swaps),
        Step("reasons", "Adverse-action reasons", "decisions", lending.reasons, applies=lending.has_reasons),
        drawable=("scorecard", "decisions"),
    ),
    Stage(
        FactorStep("permutation", "Permutation importance", "importance", for_explained(explanation.permutation)),
        FactorStep("split_gain", "Split gain", "importance", for_explained(explanation.split_gain)),
        Step("out_of_bag", "Out-of-bag importance", "importance", for_explained(explanation.out_of_bag)),
        FactorStep(
            "surrogate_tree", "Surrogate tree", "surrogate", explanation.surrogate_tree, applies=grades.has_inputs
        ),
        FactorStep("h_statistics", "H statistics", "interactions", explanation.h_statistics),
        FactorStep("pair_effects", "Effects of pairs", "interactions", explanation.pair_effects),
        drawable=("interactions", "surrogate"),
    ),
    Stage(
        FactorStep("observed", "Observed and predicted means", "effects", explanation.observed),
        FactorStep("dependence", "Partial dependence, ALE and ICE", "effects", explanation.dependence),
        drawable=("effects", "further"),
    ),
    Stage(
        FactorStep("shap_values", "SHAP values", "shap", for_explained(cases.shap_summary)),
        FactorStep("conditional_shap", "Conditional SHAP values", "shap", conditional.beside_interventional),
        drawable=("importance",),
    ),
    Stage(
        FactorStep("shap_interactions", "SHAP interaction values", "shap", cases.shap_interactions),
        FactorStep("cases", "Single cases", "shap", cases.single_cases),
        FactorStep("lime", "LIME", "shap", cases.lime_of_cases),
        FactorStep("ceteris_paribus", "Ceteris paribus", "shap", cases.curves_of_cases),
        FactorStep("shap_by_refitting", "Shapley values by refitting", "shap", cases.by_refitting),
        drawable=("shap",),
    ),
    Stage(
        Step("glm_diagnosis", "Differences between GLM and black box", "glm", advice.contrast), drawable=("glm",)
    ),
    # These come late: helpers have most figures to draw meanwhile, and have finished the refits that they took.
    Stage(
        Step("cross_validation", "Cross-validation", "design", refitting.folds),
        Step("leakage_experiment", "Leakage experiment", "design", refitting.grouped_and_random_folds),
        drawable=("design",),
    ),
    Stage(
        Step("baseline", "Baseline for monitoring", "methods", governance.baseline),
        Step("reconciliation", "Reconciliation to control totals", "data", design.control_totals),
        Step("duplicates", "Duplicates across the split", "design", design.repeated_rows),
        Step("single_features", "Target leakage", "design", design.target_leakage),
        Step("sample_shift", "Shift between samples", "design", design.shift),
        Step("new_levels", "Unseen levels", "design", design.new_levels),
        Step("extrapolation", "Extrapolation", "design", design.outside_range),
        Step("segments", "Weakest segments", "performance", performance.weakest_segments),
        Step("production_scores", "Production scores", "performance", performance.production_match),
        Step("proxies", "Proxies", "fairness", behaviour.proxies),
        Step("monotonicity", "Monotonicity", "fairness", behaviour.declared_directions),
        FactorStep("robustness", "Robustness", "fairness", behaviour.disturbed_inputs),
        Step("large_losses", "Large losses", "large_losses", losses.large_losses, applies=losses.has_large_losses),
        Step(
            "level_groups",
            "Factors with many levels",
            "geography",
            geography.level_groups,
            applies=geography.many_levelled,
        ),
        Step("maps", "Maps", "geography", geography.draw_maps, applies=lambda study: study.spec.data.coordinates),
        Step(
            "loss_ratios",
            "Loss ratios",
            "loss_ratios",
            losses.loss_ratios,
            applies=lambda study: study.spec.data.premium,
        ),
        Step("relativities", "Relativities", "tariff", pricing.tariffs, applies=pricing.tariff_models),
        Step("impact", "Impact", "impact", pricing.against_incumbent, applies=lambda study: study.incumbent),
        drawable=("tariff", "impact"),
    ),
    Stage(
        Step("export", "Tables for export", "methods", pricing.export_forms, applies=pricing.glms),
        Step("checks", "Checks", "findings", governance.findings),
        Step("regulatory_index", "Regulatory index", "regulatory", regulatory.indexes),
    ),
)
STEPS = tuple(step for stage in STAGES for step in stage.steps)


def require_known_skips(spec: Spec) -> None:
    keys = dict.fromkeys(key for step in STEPS for key in (step.section, step.key))
    refuse_if_any(
        f'analysis.skip: "{key}" is neither a section nor a step. {suggestion(key, keys)}'
        for key in spec.analysis.skip
        if key not in keys
    )

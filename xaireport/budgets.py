"""The default sample sizes: how many rows, features or predictions each analysis uses where it could use more.

A larger budget buys precision with time, so changing one changes a report's numbers. None depends on the clock.
"Cells" are rows times features. Sizes at which input is refused are in `limits`.
"""

# Rows by task and engine; each engine's `affordable_rows` scales them to the model
PLAIN_ROWS = {
    "permutation": 20_000,
    "effects": 1_000,
    "interactions": 300,
    "shap": 200,
    "shap_background": 50,
    "shap_interactions": 50,
}
PLAIN_FEATURES = 40  # every hybrid row copies all features, so past this many the plain engine takes fewer rows
TERM_ROWS = {
    "permutation": 200_000,
    "effects": 10_000,
    "interactions": 10_000,
    "shap": 10_000,
    "shap_background": 10_000,
    "shap_interactions": 2_000,
}
TERM_ROWS_IF_QUADRATIC = 1_000  # where averaging a term takes every pair of two numbers' values
TREE_ROWS = {  # the fewest and the most
    "permutation": (2_000, 200_000),
    "effects": (200, 2_000),
    "interactions": (200, 20_000),
    "shap": (200, 10_000),
    "shap_background": (50, 1_000),
    "shap_interactions": (20, 2_000),
}
TREE_NANOSECONDS = 2e9  # the work of one task, as estimated from the size of the trees
TREE_INTERACTION_VALUES = 10_000_000  # SHAP interaction values: rows times features squared
COMBINATION_ROWS = {  # for CatBoost trees with splits that read several features
    "interactions": 2_000,
    "shap": 2_000,
    "shap_background": 200,
    "shap_interactions": 500,
}
COMBINATION_STEPS = 2e10  # beyond which their exact SHAP values give way to the library's own

# Reading the data and the model
GIVEAWAY_ROWS = 20_000  # screened for columns that give the target away
WEIGHT_RELATION_ROWS = 5_000  # searched for a column that is the target times or over a weight
IDENTIFIER_ROWS = 2_000  # screened for ids among the columns whose values a report shows
EXPLAINER_CHECK_ROWS = 2_000  # on which an Explainer tests the model's settings
XGBOOST_CHECK_ROWS = 20_000  # searched for signs that an XGBoost model had an offset or a missing marker
PROBE_ROWS = 500  # spread over the table, on which the guard compares the model's own call with ours
PROBE_LEVEL_ROWS = 2_000  # further probes for the rarest levels, shared between the features
PROBE_LOST_ROWS = 30  # further probes for each kind of value that typing could lose
ENGINE_PROBE_ROWS = 500  # with missing values, on which a fast engine must agree with the plain one

# The data and the split
ASSOCIATION_ROWS, ASSOCIATION_CELLS = 50_000, 2_000_000  # for the associations between features
SHIFT_ROWS = 50_000  # of each sample, for the classifier that tells training rows from test rows
LEAKAGE_ROWS = 50_000  # for what each feature predicts by itself
SWAP_ROWS, SWAP_FEATURES = 40_000, 8  # of the test sample, swapped to find how many duplicates chance gives

# Fitting and refitting
BAG_ROWS = 40_000  # drawn for each tree of the built-in forest
REFIT_CELLS, FEWEST_REFIT_ROWS = 250_000, 3_000  # for analyses that fit the model again
DROP_ONE_CELLS = 2_000_000  # cells times coefficients up to which a drop-one test fits the smaller model
STANDARDISING_ROWS = 200_000  # for standardised coefficients
OUT_OF_BAG_ROWS = 20_000  # for a forest's out-of-bag permutation importance

# Effects, interactions and the surrogate
ICE_CURVES, EXPLAINER_ICE_CURVES = 40, 100  # in an audit, and from `Explainer.ice`
PAIR_SCREENING_ROWS = 2_000  # to choose the features whose interactions are measured
QUADRATIC_ROWS = 500  # for H statistics whose cost grows with the square of the rows, as on the response scale
SURROGATE_CELLS = 10_000_000  # on which the surrogate tree is fitted

# SHAP and LIME
SHAP_ALL_SUBSETS = 2**11  # up to this many subsets of the features, all are evaluated
SHAP_SUBSETS, SHAP_SUMMARY_SUBSETS = 900, 256  # sampled otherwise: for one case, and for each row of a summary
SHAP_LEAST_PREDICTIONS = 10_000  # per case, so that a small background gets more subsets
SHAP_PREDICTIONS, SHAP_PREDICTED_CELLS = 1_500_000, 300_000_000  # for a whole summary that needs subsets
SHAP_BACKGROUND_ROWS = 100  # for such a summary
SHAP_POINTS = 1_000  # rows whose values are stored for the charts
SHAP_INTERACTION_FEATURES = 8  # the leading features, where interaction values need subsets
DISGUISED_ROWS = 2_000  # with protected features shuffled, from which the charts' points are then drawn
REFIT_SHAPLEY_ROWS = 50_000  # on which the model is fitted for each subset of the features
REFIT_SHAPLEY_FEATURES, REFIT_SHAPLEY_CASES = 8, 3  # the most features for that; the cases that an audit explains
CONDITIONAL_ROWS, DONOR_ROWS = 200, 10_000  # for conditional SHAP: explained, and from which absent features come
CONDITIONAL_DRAWS = 64  # of those donors, for each row and subset
UNASKED_ROWS, UNASKED_DONOR_ROWS = 100, 2_000  # the same in an audit that does not ask for conditional SHAP
UNASKED_SUBSETS, UNASKED_DRAWS = 64, 16
UNASKED_FEATURES, UNASKED_ENGINE_ROWS = 16, 20_000  # its most features; the fewest permutation rows of its engine
LIME_SAMPLES = 5_000  # drawn around a case

# Segments and behaviour
SEGMENT_ROWS, SEGMENT_FEATURES = 100_000, 10  # searched for weak segments
PROXY_ROWS = 20_000  # for predicting a protected attribute from the features
MONOTONICITY_ROWS = 1_000  # whose curves are tested against a declared direction
ROBUSTNESS_ROWS, ROBUSTNESS_FEATURES, ROBUSTNESS_CELLS = 5_000, 75, 75_000  # that are perturbed

# The search for a better GLM
ADVISOR_ROWS, ADVISOR_CELLS = 1_000_000, 30_000_000  # of the training sample that are searched
ADVISOR_QUIET_ROWS, ADVISOR_QUIET_ROWS_PER_EVENT = 130_000, 6  # without an event; the larger number counts
ADVISOR_PICTURE_ROWS = 80_000  # from which each step's picture is drawn
ADVISOR_MISFIT_ROWS = 30_000  # to find the features along which the GLM errs most
ADVISOR_REJECTION_ROWS = 20_000  # on which a term is compared with those that were struck out
ADVISOR_FEATURES = 16  # among which interactions are sought
ADVISOR_RANKING_ROWS = 5_000  # to find the GLM's strongest features
ADVISOR_SKETCH_ROWS = 10_000  # to estimate how much of a candidate term the GLM already holds
ADVISOR_DIRECTION_ROWS = 40  # along which a term is tested against a declared direction
ADVISOR_RESPELLING_ROWS = 4_000  # on which a formula must reproduce the GLM

# Scorecards and decisions
INFLATION_ROWS = 100_000  # for the variance inflation of a scorecard's variables
REASON_ROWS = 50_000  # declined rows whose adverse-action reasons are counted

# Monitoring
MONITORING_SHAP_ROWS, MONITORING_BACKGROUND_ROWS = 2_000, 32  # for the change in importance
JOINT_DRIFT_FEATURES = 30  # those that move the predictions most, every two of which are compared with the audit

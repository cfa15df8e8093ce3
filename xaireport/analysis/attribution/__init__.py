"""How single predictions are shared out among the features: SHAP and LIME."""

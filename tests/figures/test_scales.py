"""Models on different link scales never share an axis that has a unit."""

import numpy as np

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.feature_effects.interactions import interactions
from xaireport.data.family import IDENTITY, LOG
from xaireport.evidence.effects import Units
from xaireport.evidence.importance import Importance
from xaireport.figures.importance import bars
from xaireport.figures.interactions import strengths


def test_shap_importance_gets_a_panel_per_scale():
    def shap(model, scale):
        return Importance(
            model=model, method="shap", features=("age",), values=(0.1,), unit=f"Mean |SHAP|, {scale}"
        )

    figure = bars(shap("glm", "log scale"), shap("forest", "response scale"), shap("gam", "log scale"))
    assert [panel.get_xlabel() for panel in figure.axes] == [
        "Mean |SHAP|, log scale",
        "Mean |SHAP|, response scale",
    ]


def test_absolute_h_of_another_scale_is_not_drawn():
    sample = sample_of(portfolio(60), FEATURES)

    def measured(function, link):
        engine = engine_of(function, sample, link, link.name)
        return interactions(engine, sample, Units(scale="link", link=link.name), np.random.default_rng(0))

    logged, plain = measured(true_log_rate, LOG), measured(lambda rows: 1e3 * np.exp(true_log_rate(rows)), IDENTITY)
    assert plain.pairs[0].h_abs > 10
    assert strengths(logged, plain).axes[1].get_xlim()[1] < 2 * logged.pairs[0].h_abs

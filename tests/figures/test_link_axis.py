"""Axes on a link scale are labelled in the user's units."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from xaireport import Explainer
from xaireport.figures.canvas import canvas
from xaireport.figures.link_axis import factor_ticks, response_ticks


def labelled(axis):
    """The ticks' places, and the numbers that their labels state."""
    places = axis.get_majorticklocs()
    texts = [text.removeprefix("×").replace(",", "") for text in axis.get_major_formatter().format_ticks(places)]
    return places, [float(text.removesuffix("%")) / (100 if text.endswith("%") else 1) for text in texts]


@given(st.sampled_from(["log", "logit"]), st.floats(-7, 4), st.floats(0.01, 6))
def test_each_label_states_the_prediction_at_its_place(link, low, span):
    _, (panel,) = canvas(1)
    panel.set_xlim(low, low + span)
    response_ticks(panel.xaxis, link)
    places, stated = labelled(panel.xaxis)
    assert 2 <= len(places) <= 8
    assert stated == pytest.approx(np.exp(places) if link == "log" else expit(places), rel=1e-7)


def test_contributions_to_log_odds_are_factors_and_no_effect_is_a_factor_of_one():
    _, (panel,) = canvas(1)
    panel.set_xlim(-0.8, 1.7)
    factor_ticks(panel.xaxis, "logit")
    places, stated = labelled(panel.xaxis)
    assert 1 in stated
    assert stated == pytest.approx(np.exp(places))


@pytest.mark.parametrize("kind", ["waterfall", "force"])
def test_a_premium_is_drawn_in_money(kind):
    book = pd.DataFrame({"age": np.linspace(20, 80, 40), "power": np.tile([1.0, 1.5], 20)})
    explainer = Explainer(lambda rows: 86 * rows.power * 50 / rows.age, book, link="log")
    places, stated = labelled(explainer.shap(book).plot(kind, row=1).axes[0].xaxis)
    assert min(stated) > 50
    assert stated == pytest.approx(np.exp(places))

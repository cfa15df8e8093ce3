"""The sentences on improving a GLM and on its coefficients, from known numbers."""

import pandas as pd
import pytest

from xaireport.evidence.advice import Advice, Diagnosis, Relativities, Score, Suggestion
from xaireport.evidence.coefficients import Coefficients
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Finding, Findings
from xaireport.sentences import further, glm


def around(value, margin=0.005):
    return Estimate(value=value, lower=value - margin, upper=value + margin)


DIAGNOSIS = Diagnosis(model="tariff", black_box="gbm", link="log", gap=around(0.04))


def advice(test_gain=0.02, **changes):
    """Two steps take the test pseudo R² from 10% to 12%. Only what the sentences read is filled in."""
    final = Score(n_coefficients=12, validation_pseudo_r2=0.13, test_pseudo_r2=0.12)
    fields = {
        "model": "tariff",
        "verdict": "improved",
        "own_test_pseudo_r2": 0.1,
        "start": Score(n_coefficients=9, validation_pseudo_r2=0.1, test_pseudo_r2=0.1),
        "suggestions": [
            Suggestion.model_construct(description=text, validation_gain=gain, score=final)
            for text, gain in [("Cap power.", 0.01), ("Bend Age at 25.", 0.02)]
        ],
        "test_gain": around(test_gain),
        "gap": around(0.03),
        "trees": 50,
        "validation_rows": 2000,
    }
    return Advice.model_construct(**fields | changes)


@pytest.mark.parametrize(
    ("gain", "ending"),
    [
        (0.02, " That closes 50% of the gap to gbm."),
        (0.05, " That closes the whole gap to gbm."),
        (0.004, " The test rows are too few or too noisy to confirm the difference."),
        (-0.02, ""),
    ],
)
def test_the_gain_is_claimed_only_as_far_as_the_test_rows_confirm_it(gain, ending):
    opening = (
        "2 changes to tariff take its test pseudo R² from 10.00% to 12.00%, with 12 coefficients in place of 9."
    )
    assert glm.conclusion(advice(gain), DIAGNOSIS) == opening + ending
    assert glm.warning(advice(gain)).endswith("keep tariff.") == (gain < 0)


def test_no_gap_is_closed_where_the_black_box_is_not_better():
    assert "closes" not in glm.conclusion(advice(), DIAGNOSIS.model_copy(update={"gap": around(0.001)}))


def test_the_largest_gain_need_not_be_the_first():
    assert glm.largest_gain(advice()) == "The largest gain: bend Age at 25."


@pytest.mark.parametrize(
    ("verdict", "words"),
    [("good_enough", "gains more than noise"), ("nothing_confirmed", "no single readable term")],
)
def test_nothing_is_suggested_without_a_gain(verdict, words):
    result = advice(verdict=verdict, suggestions=())
    assert words in glm.conclusion(result, DIAGNOSIS)
    assert glm.largest_gain(result) == glm.warning(result) == ""


def test_gaps_are_points_of_pseudo_r2():
    assert glm.performance(advice(gap=Estimate(value=0.03)), DIAGNOSIS) == (
        "On the test rows, the advantage of gbm over tariff is 4.00 points of pseudo R² (95% interval 3.50 to "
        "4.50). On 2,000 held-back training rows, that of trees fitted on top of the GLM is 3.00 points."
    )
    assert "from 8.00% to 10.00%; the search starts" in glm.performance(advice(own_test_pseudo_r2=0.08), None)


def test_the_reading_names_the_steps_within_noise_and_explains_in_all():
    ends = [(0.1, 0.3), (-0.1, 0.3), (None, None), (-0.3, -0.1), (-0.2, 0.01)]
    steps = [Suggestion.model_construct(description="Bend age: in all, ×2.", lower=a, upper=b) for a, b in ends]
    assert "the terms of steps 2 and 5 are within noise." in glm.reading(advice(suggestions=steps), shown=5)
    assert "the term of step 2 is within noise." in glm.reading(advice(suggestions=steps), shown=4)
    assert "“In all” is" in glm.reading(advice(suggestions=steps), shown=1)
    assert "In all" not in glm.reading(advice(), shown=2)


def test_the_reading_says_what_was_left_out_or_held_to_a_direction():
    text = glm.reading(advice(closed=("sex",), directions={"limit": "increasing"}), shown=1)
    assert "The first 1 of 2 steps are shown. The training" in text
    assert "No suggestion uses sex. Terms in limit keep to" in text


@pytest.mark.parametrize(
    ("link", "words"),
    [
        ("log", "Relativities of improved_glm. The base rate of 0.2500 is multiplied by one"),
        ("logit", "Odds ratios of improved_glm. The base odds of 0.2500 is multiplied by one"),
        ("identity", "Additive effects of improved_glm. The base value of 0.2500 is added to one"),
    ],
)
def test_the_rating_table_is_read_by_its_link(link, words):
    rating = Relativities(model="m", link=link, table=pd.DataFrame({"relativity": [0.25, 2.0]}))
    assert glm.rating_caption(rating, abridged=False).startswith(words)


@pytest.mark.parametrize(
    ("link", "value", "unit", "shown"),
    [
        ("log", 0.94 ** (1 / 8000), "per unit", "0.99999227"),
        ("log", 1.0031, "per unit", "1.00310"),
        ("log", 1.25, "per unit", "1.250"),
        ("log", 1.0031, None, "1.00"),
        ("identity", 1.0031, "per unit", "+1.003"),
    ],
)
def test_a_faint_factor_per_unit_is_not_rounded_to_no_effect(link, value, unit, shown):
    rating = Relativities(model="m", link=link, table=pd.DataFrame())
    assert glm.interaction_effect(rating, value, unit) == shown


def coefficients(**fields):
    table = pd.DataFrame({"term": ["a", "b", "s1"], "note": ["separation", "", "not estimated"]})
    return Coefficients(model="m", link="log", table=table, errors="robust", splines=("s1",), **fields)


def test_the_coefficients_caption_says_what_is_left_out_and_what_flatters():
    assert further.coefficients_caption(coefficients(), 2) == (
        "Coefficients of m, on the log scale: 2 of 3, without those of splines. Standard errors: robust."
    )
    assert further.coefficients_caption(coefficients(after_selection=True), 2).endswith("so they are too small.")


def test_only_the_marks_of_readable_coefficients_are_explained():
    text = further.coefficients_reading([coefficients(groups=50, base_levels={"region": "north"})])
    assert text.startswith("Levels of m are measured against region north. A term marked † separates")
    assert "not estimated" not in text
    assert "independent" not in text
    assert "independent" in further.coefficients_reading([coefficients(groups=50), coefficients()])


@pytest.mark.parametrize(("status", "model"), [("warn", "tariff"), ("pass", "tariff"), ("warn", "gbm")])
def test_the_terms_are_not_called_good_enough_against_a_finding(status, model):
    finding = Finding(code="segment-bias", status=status, message="A segment is off.", about="age")
    result, findings = advice(verdict="good_enough", suggestions=()), Findings(model=model, findings=[finding])
    text, contradicted = glm.conclusion(result, None, findings), (status, model) == ("warn", "tariff")
    assert ("good enough" in text, "does not answer" in text) == (not contradicted, contradicted)
    assert "good enough" not in glm.conclusion(result, DIAGNOSIS, findings) + glm.conclusion(result, None)

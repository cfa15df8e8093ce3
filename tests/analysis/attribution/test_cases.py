import numpy as np
import pandas as pd
import pytest

from tests.samples import engine_of, sample_of
from tests.shapley_oracle import wide_table
from xaireport.analysis.attribution.cases import case_of, representative_rows
from xaireport.analysis.attribution.population import population_of
from xaireport.analysis.attribution.shap import shap_values
from xaireport.data.family import IDENTITY, LOG, LOGIT
from xaireport.data.sample import Scored
from xaireport.errors import InputError

FRAME = pd.DataFrame({"age": [20, 30, 40, 50, np.nan], "area": list("abbcc"), "weight": [1.0, 1, 1, 5, 2]})


def explain(function, link=IDENTITY, position=0, frame=FRAME, features=("age", "area"), **options):
    sample = sample_of(frame, features, weight="weight" if "weight" in frame else None)
    engine = engine_of(function, sample, link)
    X = sample.X[[position]]
    contributions = shap_values(engine, X, sample, np.random.default_rng(0), **options)
    return case_of(engine, X, contributions, 0, population_of(sample), "case")


def score(rows):
    return np.log(2) / 0.9 * (rows.age == 20) + np.log(0.75) / 0.9 * (rows.area == "a")


def test_the_table_sets_the_weighted_population_beside_the_case():
    age, area = explain(score, LOG).table.to_dict("records")
    assert (age["value"], age["typical"], area["value"], area["typical"]) == ("20", "50", "a", "c")
    assert (age["percentile"], area["share"]) == pytest.approx((0.5 / 8, 0.1))
    assert np.isnan(area["percentile"])
    missing = explain(score, LOG, position=4).contributions.set_index("feature").loc["age"]
    assert (missing.value, missing.share) == ("(missing)", pytest.approx(0.2))


def test_under_a_log_link_the_factors_lead_from_the_baseline_to_the_prediction():
    case = explain(score, LOG)
    assert case.table.factor.tolist() == pytest.approx([2, 0.75])
    assert case.baseline_prediction * 1.5 == pytest.approx(case.prediction) == np.exp(score(FRAME)[0])
    assert "factor" not in explain(score, LOG, scale="response").table


@pytest.mark.parametrize(
    ("link", "up", "down"),
    [
        (LOG, "raises the prediction by 100%", "lowers the prediction by 25%"),
        (LOGIT, "raises the odds by 100%", "lowers the odds by 25%"),
        (IDENTITY, "raises the prediction by 0.693", "lowers the prediction by 0.288"),
    ],
)
def test_reasons_are_sentences_in_the_unit_of_the_link(link, up, down):
    case = explain(score, link)
    assert case.reasons() == [f"age is 20 (typically 50), which {up}."]
    assert case.reasons("down") == [f"area is a (typically c), which {down}."]
    with pytest.raises(InputError, match="up"):
        case.reasons("sideways")


def test_no_level_is_called_typical_among_many_small_ones():
    frame = pd.DataFrame({"zip": [f"z{number}" for number in range(50)]})
    case = explain(lambda rows: 1.0 * (rows.zip == "z0"), frame=frame, features=["zip"])
    assert case.reasons() == ["zip is z0, which raises the prediction by 0.980."]


def test_rounding_and_sampling_noise_are_never_reasons():
    assert explain(lambda rows: np.full(len(rows), 0.1)).reasons() == []
    case = explain(score)
    unsure = case.model_copy(update={"contributions": case.contributions.assign(std_error=0.2)})
    assert len(unsure.reasons()) == 1 and unsure.reasons("down") == []


def test_waterfall_steps_chain_and_end_at_the_prediction():
    table = wide_table(10, 8)
    case = explain(lambda rows: rows.sum(axis=1), frame=table, features=list(table))
    steps = case.steps(5)
    assert [step.end - step.shap for step in steps] == pytest.approx(
        [case.basis.baseline, *(s.end for s in steps[:-1])]
    )
    assert (steps[-1].feature, steps[-1].end) == ("4 other features", pytest.approx(table.iloc[0].sum()))


def test_representative_rows_follow_the_weights_and_not_the_order_of_rows():
    frame = pd.DataFrame({"x": np.arange(100.0), "weight": np.where(np.arange(100) < 50, 3.0, 1.0)})
    for table in (frame, frame[::-1]):
        sample = sample_of(table, ["x"], weight="weight")
        rows = representative_rows(Scored("model", sample, sample.X[:, 0]))
        assert {origin: row[0] for origin, row in rows.items()} == {"low": 3, "typical": 33, "high": 89}
        constant = representative_rows(Scored("model", sample, np.ones(100)))
        assert {origin: row[0] for origin, row in constant.items()} == {"typical": 50}

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.feature_effects.effects import units_of
from xaireport.analysis.feature_effects.interactions import interactions
from xaireport.data.family import IDENTITY, LOG
from xaireport.errors import NotRun

FRAME = portfolio(40).assign(times=lambda rows: rows["customer"] % 3 + 1)


def strengths(function, frame=FRAME, features=FEATURES, weight=None, link=LOG, scale="link", **options):
    sample = sample_of(frame, features, weight=weight)
    engine = engine_of(function, sample, link)
    return interactions(engine, sample, units_of(engine, scale), np.random.default_rng(0), **options)


def tangled(rows):
    return true_log_rate(rows) + 0.01 * rows["age"] * rows["density"] * (rows["fuel"] == "diesel")


@pytest.mark.parametrize(("scale", "transform"), [("link", np.asarray), ("response", np.exp)])
def test_every_statistic_equals_its_formula(scale, transform):
    n, weight = len(FRAME), FRAME["exposure"].to_numpy()

    def F(*names):
        crossed = FRAME.iloc[np.tile(np.arange(n), n)].assign(
            **{k: np.repeat(FRAME[k].to_numpy(), n) for k in names}
        )
        values = np.average(np.reshape(transform(tangled(crossed).to_numpy()), (n, n)), axis=1, weights=weight)
        return values - np.average(values, weights=weight)

    def check(strength, residual, joint):
        squares = [np.average(each**2, weights=weight) for each in (residual, joint)]
        assert (strength.h2, strength.h_abs) == pytest.approx(
            (squares[0] / squares[1], squares[0] ** 0.5), abs=1e-9
        )

    result, whole = strengths(tangled, weight="exposure", scale=scale), F(*FEATURES)
    assert [len(each) for each in (result.overall, result.pairs, result.triples)] == [5, 10, 4]
    check(result.total, whole - sum(map(F, FEATURES)), whole)
    for each in result.overall:
        check(each, whole - F(*each.features) - F(*set(FEATURES) - set(each.features)), whole)
    for each in result.dependence:
        check(each, whole - F(*set(FEATURES) - set(each.features)), whole)
    for each in result.pairs:
        check(each, F(*each.features) - sum(map(F, each.features)), F(*each.features))
    for each in result.triples:
        pairs = sum(F(*pair) for pair in combinations(each.features, 2))
        check(each, F(*each.features) - pairs + sum(map(F, each.features)), F(*each.features))
    assert result.table["h_abs"].is_monotonic_decreasing


def test_an_additive_model_scores_exactly_zero_and_an_unused_pair_is_undefined():
    result = strengths(lambda rows: 1e4 + np.sqrt(rows["age"]) + 0.3 * rows["density"] + (rows["fuel"] == "diesel"))
    table = result.table.set_index(["feature_1", "feature_2"])
    assert result.additive and not result.interacting and (result.h_statistics["h_abs"] == 0).all()
    assert np.isnan(table.loc[("power", "region"), "h2"]) and table["h2"].isna().sum() == 1


def test_a_constant_model_is_undefined():
    assert strengths(lambda rows: np.full(len(rows), 0.1), weight="exposure").h_statistics["h2"].isna().all()


def test_integer_weights_equal_repeated_rows():
    weighted, repeated = (
        strengths(tangled, weight="times"),
        strengths(tangled, FRAME.loc[FRAME.index.repeat(FRAME["times"])]),
    )
    for name, table in weighted.tables().items():
        pd.testing.assert_frame_equal(table, repeated.tables()[name])


def test_screening_finds_a_pair_without_main_effects_among_many_features():
    frame = pd.DataFrame(np.random.default_rng(1).choice([-1.0, 1.0], (60, 50))).add_prefix("x")

    def model(rows):
        return rows["x44"] * rows["x47"] + 0.3 * rows.iloc[:, :30].sum(axis=1)

    result = strengths(model, frame, list(frame), link=IDENTITY)
    assert result.pairs[0].features == ("x44", "x47") and len(result.pairs) == 45
    assert "20 leading features out of 50" in result.screening


def test_one_feature_has_no_pairs():
    result = strengths(lambda rows: rows["age"], features=["age"])
    assert result.table.empty and result.additive and result.pd_importance.values == (1.0,)


def test_infinite_link_predictions_are_declined():
    with pytest.raises(NotRun, match="infinite"):
        strengths(lambda rows: np.where(rows["age"] < 40, -np.inf, 0))

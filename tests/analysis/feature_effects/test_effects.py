import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.inspection import partial_dependence as sklearn_dependence

from tests.samples import FEATURES, engine_of, portfolio, sample_of, true_log_rate
from xaireport.analysis.feature_effects import effects
from xaireport.analysis.feature_effects.grids import default_grid, given_grid, weights_near
from xaireport.data.family import LOG

FRAME = portfolio(300)
SAMPLE = sample_of(FRAME, FEATURES, "frequency", "exposure", "poisson")
ENGINE = engine_of(true_log_rate, SAMPLE, LOG)
LINK, RESPONSE = (effects.units_of(ENGINE, scale) for scale in ("link", "response"))
POWER, REGION = given_grid(SAMPLE.schema["power"], [12, 4, 9]), default_grid(SAMPLE, "region")


def mean_when(rows, transform, **values):
    return np.average(transform(true_log_rate(rows.assign(**values))), weights=rows["exposure"])


@pytest.mark.parametrize(("units", "transform"), [(LINK, np.asarray), (RESPONSE, np.exp)])
def test_dependence_equals_a_loop_over_its_own_table(units, transform):
    for row in effects.partial_dependence(ENGINE, SAMPLE, POWER, units).table.itertuples():
        assert row.value == pytest.approx(mean_when(FRAME, transform, power=row.x))
    for grids in ((POWER, REGION), (REGION, POWER)):
        table = effects.partial_dependence(ENGINE, SAMPLE, grids[0], units, grids[1]).table
        assert len(table) == 12 and table["weight"].sum() == pytest.approx(SAMPLE.total_weight)
        for row in table.itertuples():
            values = {row.feature: row.x, row.by_feature: row.by_value}
            assert row.value == pytest.approx(mean_when(FRAME, transform, **values))
    for row in effects.stratified_dependence(ENGINE, SAMPLE, POWER, units, "region").table.itertuples():
        assert row.value == pytest.approx(mean_when(FRAME[FRAME["region"] == row.by_value], transform, power=row.x))


def test_dependence_and_ice_equal_scikit_learns():
    X = FRAME[["age", "power", "density"]].astype(float)
    model = GradientBoostingRegressor(n_estimators=10, random_state=0).fit(X, FRAME["frequency"])
    sample = sample_of(X.assign(w=FRAME["exposure"]), list(X), weight="w")
    engine = engine_of(model.predict, sample)
    theirs = sklearn_dependence(model, X, ["age"], sample_weight=sample.weight, kind="both", grid_resolution=7)
    grid = given_grid(sample.schema["age"], theirs["grid_values"][0])
    np.testing.assert_allclose(effects.partial_dependence(engine, sample, grid, LINK).values, theirs["average"])
    np.testing.assert_allclose(effects.ice(engine, sample, grid, LINK).lines, theirs["individual"][0])


def test_integer_weights_equal_repeated_rows():
    frame = FRAME.assign(times=FRAME["customer"] % 3 + 1)
    samples = (
        sample_of(frame, FEATURES, weight="times"),
        sample_of(frame.loc[frame.index.repeat(frame["times"])], FEATURES),
    )
    weighted, repeated = (
        effects.stratified_dependence(ENGINE, each, default_grid(each, "density"), RESPONSE, "age").table
        for each in samples
    )
    pd.testing.assert_frame_equal(weighted, repeated)


def test_ice_variants_equal_direct_predictions():
    rows = SAMPLE.take(np.arange(6))
    for row in effects.ice(ENGINE, rows, POWER, RESPONSE, REGION, anchor=5.0).table.itertuples():
        case = FRAME.iloc[[row.row]].assign(region=row.by_value)
        assert row.value == pytest.approx(mean_when(case, np.exp, power=row.x) - mean_when(case, np.exp, power=5))
    stratified = effects.ice(ENGINE, rows, POWER, LINK, "fuel").table
    assert stratified["by_value"].tolist() == FRAME["fuel"][stratified["row"]].tolist()


def test_ceteris_paribus_passes_through_the_case_even_at_a_missing_value():
    engine = engine_of(lambda rows: true_log_rate(rows.fillna({"density": 9})), SAMPLE, LOG)
    case = FRAME.iloc[[0]].assign(density=np.nan, power=7)
    grids = [POWER, REGION, default_grid(SAMPLE, "density")]
    result = effects.ceteris_paribus(engine, SAMPLE.schema.encode(case)[0], grids, RESPONSE)
    own = result.table.query("own")
    assert own["label"].tolist() == ["7", case["region"].item(), "(missing)"]
    np.testing.assert_allclose([*own["value"], result.prediction], mean_when(case, np.exp, density=9))


def test_a_default_grid_keeps_a_heavy_value_and_missing_and_drops_an_outlier():
    x = np.r_[np.random.default_rng(0).uniform(0, 10, 900), np.full(150, 3.14159), 1e9, np.nan]
    grid = default_grid(sample_of(pd.DataFrame({"x": x}), ["x"]), "x")
    assert 3.14159 in grid.points and np.isnan(grid.points[-1])
    assert grid.points[0] == np.nanmin(x) and 9.9 < grid.points[-2] < 10


def test_a_default_grid_names_only_the_heaviest_levels_of_enough_rows():
    sample = sample_of(pd.DataFrame({"x": ["a"] * 12 + ["b"] * 30 + ["c"] * 20 + ["rare"]}), ["x"])
    assert default_grid(sample, "x", 2).labels == ("b", "c")
    assert default_grid(sample, "x", 9, min_rows=10).labels == ("a", "b", "c")


@given(st.lists(st.one_of(st.just(np.nan), st.floats(-1e6, 1e6, width=32)), min_size=1, max_size=80))
def test_grids_hold_observed_values_with_distinct_labels_and_all_the_weight(values):
    sample = sample_of(pd.DataFrame({"x": values}), ["x"])
    grid = default_grid(sample, "x", 8)
    assert all(np.isnan(point) or point in values for point in grid.points)
    assert len(set(grid.labels)) == len(grid) <= 9
    assert weights_near(grid, sample).sum() == pytest.approx(len(values))

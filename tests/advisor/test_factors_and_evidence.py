"""Zones, groups of levels, shapes, evidence and rejections, on portfolios whose truth is known."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.planted import FEATURES, keywords, simulated
from tests.samples import sample_of
from xaireport import InputError, improve_glm
from xaireport.advisor.likelihood import Likelihood
from xaireport.advisor.path import _cross_validated
from xaireport.advisor.resampling import Resampling
from xaireport.advisor.scope import rows_to_search
from xaireport.advisor.search_rows import Quadratic
from xaireport.advisor.shapes import count_turns
from xaireport.advisor.terms import CandidateTerm, Range
from xaireport.models.linear.glm import Glm, fit_glm

ROWS = 16_000
ROLES = {"target": "claims", "exposure": "years", "split": {"column": "split"}}


def book(log_rate, seed=0, rows=ROWS, **columns):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: draw(rng, rows) for name, draw in columns.items()})
    frame["years"], frame["split"] = rng.uniform(0.3, 1, rows), np.where(np.arange(rows) % 5, "train", "test")
    frame["truth"] = np.exp(log_rate(frame))
    return frame.assign(claims=rng.poisson(frame.years * frame.truth))


def ages(rng, rows):
    return rng.integers(18, 80, rows)


def error(predicted, frame):
    return np.mean(np.log(predicted / frame.truth) ** 2)


def assert_reproduced(result, frame):
    namespace = {"train": frame[frame.split == "train"]}
    exec(result.snippet, namespace)
    predicted = result.model.predict(frame)
    np.testing.assert_allclose(namespace["predict"](frame), predicted, rtol=1e-5)
    np.testing.assert_array_equal(Glm.from_json(result.model.stored().content).predict(frame), predicted)


@cache
def city():
    def log_rate(rows):
        return -1 + 0.9 * np.exp(-((rows.east - 4.4) ** 2 + (rows.north - 50.8) ** 2) / 0.2)

    places = {"east": lambda rng, n: rng.uniform(3, 6, n).round(2), "north": lambda rng, n: rng.uniform(50, 52, n)}
    frame = book(log_rate, **places)
    frame.loc[:99, "east"] = np.nan
    coordinates = {"longitude": "east", "latitude": "north"}
    return frame, improve_glm(frame, **ROLES, features=["east", "north"], coordinates=coordinates)


def test_a_city_becomes_zones_that_end_on_every_side():
    frame, result = city()
    assert result.table.kind.tolist() == ["zones"]
    around = pd.DataFrame({"east": [4.4, 3.2, 5.8, 4.4, 4.4], "north": [50.8, 50.8, 50.8, 50.05, 51.9]})
    centre, *outside = result.model.predict(around)
    assert centre > 1.3 * max(outside)
    assert error(result.model.predict(frame), frame) < 0.5 * np.log(frame.truth).var()
    assert_reproduced(result, frame)


def test_the_zones_evidence_adds_up_and_the_map_shows_them():
    from xaireport.figures.advice import zones

    frame, result = city()
    train, classes = frame[frame.split == "train"], result.advice.tables()["glm_classes"]
    totals = train.groupby(result.model.predict(train))[["claims", "years"]].sum()
    np.testing.assert_allclose(classes.sort_values("effect")[["events", "weight"]], totals)
    drawn = zones(result.advice).axes[0].collections[0].get_array()
    assert set(drawn.compressed()) == set(range(1, len(classes)))


def test_the_zones_are_one_factor_of_the_rating_table():
    frame, result = city()
    train, (base, *_), table = (
        frame[frame.split == "train"],
        result.relativities.relativity,
        result.relativities[1:],
    )
    assert set(zip(table.kind, table.factor, strict=True)) == {("main", "east × north")}
    shares = train.groupby(result.model.predict(train)).years.sum() / train.years.sum()
    ordered = table.sort_values("relativity")
    np.testing.assert_allclose(base * ordered.relativity, shares.index)
    np.testing.assert_allclose(ordered.weight_share, shares)


def test_coordinates_are_known_by_name_and_rejected_zones_stay_out():
    frame, result = city()
    named = frame.rename(columns={"east": "Long", "north": "Lat"})
    assert improve_glm(named, **ROLES, features=["Long", "Lat"]).table.kind.tolist() == ["zones"]
    rejected = result.table.term[0].replace("east", "Long").replace("north", "Lat")
    assert improve_glm(named, **ROLES, features=["Long", "Lat"], advisor={"reject": rejected}).table.empty


@pytest.mark.parametrize("spread", [0.25, 0])
def test_thin_levels_are_grouped_by_credibility_or_dropped(spread):
    effects = np.random.default_rng(1).normal(0, spread, 90)
    frame = book(lambda rows: -1.5 + effects[rows.code], code=lambda rng, n: rng.integers(0, 90, n), age=ages)
    frame["make"] = [f"m{code}" if row else "only one" for row, code in enumerate(frame.code, -1)]
    result = improve_glm(frame, **ROLES, features=["make", "age"])
    assert result.table.kind.tolist() == ["groups" if spread else "drop"]
    train = frame[frame.split == "train"]
    plain = fit_glm(sample_of(train.assign(y=train.claims / train.years), ["make", "age"], "y", "years", "poisson"))
    assert error(result.model.predict(frame), frame) < 0.8 * error(plain.predict(frame), frame)
    assert "only one" not in result.snippet
    assert_reproduced(result, frame)
    if spread:
        # Bühlmann's credibility for a level with this many claims.
        claims = train.claims.sum() / 90
        assert result.table.credibility[0] == pytest.approx(claims / (claims + 1 / effects.var()), abs=0.12)


def test_many_small_bends_are_found_where_none_stands_out():
    def normal(rng, rows):
        return rng.normal(size=rows).round(2)

    columns, gains = {f"x{j}": normal for j in range(8)}, []
    for seed in range(3):
        frame = book(lambda rows: -1.8 + 0.09 * (rows.filter(like="x") ** 2).sum(axis=1), seed, 2500, **columns)
        result = improve_glm(frame, **ROLES, features=list(columns))
        gains.append(error(result.model.predict(frame), frame) / np.log(frame.truth).var())
    assert max(gains) < 0.8
    assert result.table.credibility.min() < 0.9
    assert_reproduced(result, frame)


def test_a_spike_or_a_cliff_needs_strong_evidence():
    def steps(size):
        frame = book(lambda rows: -1 + size * (rows.grade == 7), grade=lambda rng, n: rng.integers(1, 15, n))
        return improve_glm(frame, **ROLES, features=["grade"]).table.term.tolist()

    assert not any("== 7" in term for term in steps(0.28))
    assert "I(grade == 7)" in steps(1)


@cache
def planted():
    frame = simulated("poisson", 12_000, seed=0)
    return frame, improve_glm(frame, **keywords("poisson"))


def test_the_evidence_is_that_of_the_rows_and_of_statsmodels():
    frame, result = planted()
    train = frame[frame.split == "train"]
    fitted = sm.GLM.from_formula(f"y ~ {result.formula}", train, family=sm.families.Poisson(), var_weights=train.w)
    fitted = fitted.fit(scale="X2")
    flag, acts = result.table.set_index("term").loc["I(mileage == 0)"], train[train.mileage == 0]
    assert (flag.events, flag.weight) == pytest.approx(((acts.y * acts.w).sum(), acts.w.sum()))
    assert (flag.lower, flag.upper) == pytest.approx(
        tuple(fitted.conf_int().loc["I(mileage == 0)[T.True]"]), abs=1e-4
    )
    assert flag.returned > 0.95
    (slope,) = result.table[result.table.kind.isin(["hinge", "cap"])].description
    named = list(map(int, re.findall(r"at (\d+) against (\d+)", slope)[0]))
    young, older = result.model.predict(train.iloc[[0, 0]].assign(age=named))
    assert f"×{young / older:.2f} (" in slope
    assert train.age.isin(named[:1]).any()


def test_a_rejected_term_goes_with_its_like_and_the_rest_are_refitted():
    frame, result = planted()
    (term,) = result.table.query("kind == 'interaction'").term
    drops = result.table.query("kind == 'drop'").term.tolist()
    after = improve_glm(frame, **keywords("poisson"), advisor={"reject": [term, *drops]})
    assert ("score", "region") not in [each.features for each in after.advice.suggestions]
    assert not set(after.table.term) & set(drops)
    effects = [each.table.set_index("term").effect["I(mileage == 0)"] for each in (result, after)]
    assert 0 < abs(effects[0] - effects[1]) < 0.1
    with pytest.raises(InputError, match=r"advisor\.reject.*milage"):
        improve_glm(frame, **keywords("poisson"), advisor={"reject": ["I(milage == 0)"]})


def test_a_tariffs_bands_stay_and_their_source_only_splits_them():
    frame = book(lambda rows: -1.2 + 0.9 * (rows.age < 24) + 0.6 * (rows.age >= 50), age=ages)
    frame["band"] = pd.cut(frame.age, [0, 29, 44, 59, 99], labels=["young", "middle", "mature", "old"]).astype(str)
    result = improve_glm(frame, formula="band", **ROLES, features=["band"], columns={"band": {"from": "age"}})
    assert set(result.table.term) == {"I(age < 24)", "I((age >= 50) & (age < 59.5))"}
    assert result.table.description.str.startswith("Split a band of band, for the rows where age is").all()
    assert result.formula.startswith("band + ")


@given(st.lists(st.sampled_from([-1.0, 1.0]), min_size=1, max_size=30), st.floats(0.1, 100))
def test_turns_are_the_changes_of_sign_in_any_unit(steps, unit):
    assert count_turns(unit * np.cumsum([0, *steps])) == np.count_nonzero(np.diff(steps))


def test_every_exchange_is_the_difference_of_two_solutions():
    rng = np.random.default_rng(0)
    design, terms = rng.normal(size=(40, 7)), [CandidateTerm((Range(0, low),)) for low in range(7)]
    near = Quadratic({term: range(i, i + 1) for i, term in enumerate(terms)}, rng.normal(size=7), design.T @ design)
    parts, leaving, joining = terms[:4], terms[2:4], terms[4:]
    expected = [
        [near.explained([each for each in (*parts, new) if each not in (old, None)]) for new in (*joining, None)]
        for old in (*leaving, None)
    ]
    np.testing.assert_allclose(near.exchanges(parts, leaving, joining) + near.explained(parts), expected)


def test_cross_validation_agrees_with_refitting_each_fold():
    sample = sample_of(simulated("poisson", 1500, 0), FEATURES, "y", "w", "poisson")
    design = sm.add_constant((sample.X - sample.X.mean(axis=0)) / sample.X.std(axis=0))
    folds = Resampling(np.arange(1500) / 1500, 5, 0).folds

    def fit(rows):
        return sm.GLM(sample.y[rows], design[rows], sm.families.Poisson(), var_weights=sample.weight[rows]).fit()

    whole, others = fit(slice(None)), [np.delete(np.arange(1500), fold) for fold in folds]
    held_out = np.concatenate([fit(rows).predict(design[fold]) for fold, rows in zip(folds, others, strict=True)])
    information = [design[rows].T * (sample.weight * whole.mu)[rows] @ design[rows] for rows in others]
    likelihood = Likelihood(sample, sample.family.link, np.zeros(1500))
    found = _cross_validated(
        likelihood, design.T.astype(np.float32), whole.params, list(zip(folds, information, strict=True))
    )
    optimism = sample.deviance(held_out) * sample.total_weight - whole.deviance
    assert found - whole.deviance == pytest.approx(optimism, rel=0.05)


def test_thinned_rows_keep_every_event_and_the_weight(monkeypatch):
    monkeypatch.setattr("xaireport.budgets.ADVISOR_QUIET_ROWS", 1000)
    frame = book(lambda rows: -4 + 0.01 * rows.age, rows=40_000, age=ages)
    train = sample_of(frame.assign(y=frame.claims / frame.years), ["age"], "y", "years", "poisson")
    start = fit_glm(train)
    rows = rows_to_search(train, start, start.sum_of_terms(train.schema, train.X), 5, 0)[0].rows
    assert len(rows) < len(train) / 4
    assert rows.weight @ rows.y == pytest.approx(frame.claims.sum())
    assert rows.total_weight == pytest.approx(train.total_weight, rel=0.05)

"""An exported table or query must predict what the model does. The oracle is the model's own `predict`."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.samples import sample_of
from xaireport import InputError, load_model
from xaireport.analysis.pricing import writing
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.domains import book_of, domains
from xaireport.analysis.pricing.factors import RatedModel
from xaireport.analysis.pricing.tabulation import rating_form, tabulated
from xaireport.archive.manifest import now
from xaireport.evidence.export import Domains, RatingForm
from xaireport.models.linear.glm import Glm, fit_glm
from xaireport.render.workbook import Sheet, workbook

AWKWARD = [
    *("missing", "(missing)", "(other)", "*", "default", "all others", "base", "", " a", "a ", "a", "A", "a  b"),
    *("O'Neil", 'say "no"', '"a"', "a,b", "a;b", "a\nb", "a\tb", "\\", "=1+1", "+1", "-x", "@x", "#N/A", "NA"),
    *("18-25", "[1, 2)", "<5", "1,000", "1000", "007", "7", "1.50", "1e3", "-1", "True", "1", "nan", "relativity"),
    *("factor", "Zürich", "Zu\u0308rich", "東京", "'); DROP TABLE policies; --", "/* */", "x\u200b", "50%"),
]
NAMES = ["zone", "base", "my zone", 'a"b', "=zone", "level", "select", "AGE ", "é"]
BANDED = [
    *("{zone}", "flag", "C(seats)", "C(size)", "bands(age, [25, 40, 65])", "bands(value, [0.1, 1.125, 2e1])"),
    *("bands(log(power), [4.1])", "I(age > 30)", "I(gap <= 0.25)", "I(age == 33)", "gap.isna()", "floor(age / 20)"),
    *("age.isin([21, 50])", "I(fuel != 'diesel')", "bands(gap, [0])", "bands(start, [18500])", "I(start > 18400)"),
    *("{zone}:fuel", "bands(age, [30]):fuel", "I((age < 25) & (value > 1) & (fuel == 'petrol'))"),
    "I((age < 25) | ~flag)",
]
CURVED = [
    *("age", "value", "gap", "log(power)", "sqrt(value)", "I(age ** 2 / 1000)", "cr(age, df=4)", "cr(value, df=3)"),
    *("bs(gap, df=5)", "bs(power, df=3, degree=2)", "maximum(30 - age, 0)", "clip(gap, -1, 0.5)", "log1p(value)"),
    *("minimum(power, 80)", "abs(gap)", "where(age < 40, value, 0)", "nan_to_num(gap, nan=3)", "exp(-value)"),
    *("log10(power)", "start", "age:fuel", "{zone}:value", "cr(age, df=2):flag", "I(value * (age > 50))", "seats"),
    "I(age * seats / 100)",
]


def book(levels=("a", "b", "c"), zone="zone", rows=600, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            zone: pd.Series(rng.choice(np.array([*levels, None], dtype=object), rows), dtype="str"),
            "fuel": rng.choice(["diesel", "petrol"], rows),
            "flag": rng.random(rows) < 0.4,
            "seats": rng.choice([2, 4, 5, 7], rows),
            "size": rng.choice([0.5, 1, 2, 2.5], rows),
            "age": rng.integers(18, 80, rows),
            "power": rng.integers(30, 900, rows),
            "value": rng.lognormal(0, 1, rows),
            "gap": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows).round(2)),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 300, rows), unit="D"),
            "exposure": rng.uniform(0.2, 1, rows),
        }
    )
    mean = np.exp(0.5 - 0.01 * (frame.age - 40) + 0.3 * frame.flag + 0.1 * np.log(frame.value))
    return frame.assign(y=rng.gamma(20, mean / 20))


def sample(frame, family="gamma"):
    return sample_of(frame, list(frame.columns.drop(["y", "exposure"])), "y", "exposure", family)


def form_of(model, rows, stored=False):
    """With `stored`, as `export` makes it: from the model's file and the features' domains, without the rows."""
    columns = Book(rows)
    smallest = np.abs(model.predict(rows.frame())).min()
    if stored:
        found = domains(columns, model.features, model.categorical_features())
        kept = Domains.model_validate_json(Domains(domains=found, smallest={}).model_dump_json())
        model, columns = Glm.from_json(model.stored().content), book_of(kept)
    form = rating_form(RatedModel(model, columns), "glm", smallest)
    return RatingForm.model_validate_json(form.model_dump_json())


def read_back(form, folder, suffix=".csv"):
    table, path = writing.rating_table(form), folder / f"table{suffix}"
    if suffix == ".csv":
        table.to_csv(path, index=False, lineterminator="\r\n", encoding="utf-8-sig")
    else:
        path.write_bytes(workbook([Sheet("Rating table", table)], "", now(), {}))
    return load_model(path)


def from_databases(form, frame):
    query = writing.query(form, ["a note\n; DROP TABLE policies"])
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect(config={"threads": 1}) as duck:
        frame.to_sql("policies", lite, index=False)
        duck.register("policies", frame.astype(dict.fromkeys(frame.select_dtypes("str"), object)))
        return [np.array(each.execute(query).fetchall(), dtype=float)[:, 0] for each in (lite, duck)]


def assert_round_trip(model, frame, folder, banded, suffix=".csv", stored=False, family="gamma", exact_sql=True):
    rows = sample(frame, family)
    form, expected = form_of(model, rows, stored), model.predict(frame)
    stated = writing.largest_error(form, as_sql=False)
    assert stated == 0 if banded else stated <= 0.005
    read = read_back(form, folder, suffix).predict(frame)
    np.testing.assert_allclose(read, expected, rtol=stated + 1e-12)
    np.testing.assert_allclose(tabulated(form, rows), read, rtol=1e-12)
    for predicted in from_databases(form, frame):
        np.testing.assert_allclose(predicted, expected if exact_sql else read, rtol=1e-9)
    return form


@settings(max_examples=20)
@given(
    st.lists(
        st.sampled_from(AWKWARD)
        | st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), max_size=4),
        min_size=2,
        max_size=8,
        unique=True,
    ),
    st.sampled_from(NAMES),
    st.lists(st.sampled_from(BANDED), min_size=1, max_size=4, unique=True),
    st.lists(st.sampled_from(CURVED), max_size=2, unique=True),
    st.sampled_from([".csv", ".csv", ".xlsx"]),
    st.booleans(),
)
def test_any_mix_of_terms_and_names_round_trips(tmp_path_factory, levels, zone, banded, curved, suffix, stored):
    frame = book(levels, zone)
    formula = " + ".join(["{zone}", *banded, *curved]).format(zone=f"Q({zone!r})")
    model = fit_glm(sample(frame), formula)
    assert_round_trip(model, frame, tmp_path_factory.mktemp("table"), not curved, suffix, stored)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_every_awkward_level_keeps_its_own_relativity(tmp_path, suffix):
    frame = book(AWKWARD, rows=2500)
    assert_round_trip(fit_glm(sample(frame), "zone + zone:fuel"), frame, tmp_path, True, suffix)


@pytest.mark.parametrize("terms", [BANDED[::2], BANDED[1::2], *(CURVED[start::5] for start in range(5))])
def test_every_kind_of_term_round_trips_from_the_stored_model(tmp_path, terms):
    frame = book(rows=1500)
    model = fit_glm(sample(frame), " + ".join(terms).format(zone="zone"))
    assert_round_trip(model, frame, tmp_path, terms[0] in BANDED, stored=True)


def test_bands_are_exact_on_their_edges_and_for_values_that_the_book_lacks(tmp_path):
    frame = book(["a", "b", "c", "rare", "rarer"])
    frame.loc[frame.zone.isin(["rare", "rarer"]) & (frame.index > 40), "zone"] = "a"
    model = fit_glm(sample(frame), "zone + bands(age, [25, 40]) + I(value > 1.5) + bands(sqrt(power), [10.5])")
    edges = [(25, 1.5, 110.25), (24.999, 1.5000001, 110.2499), (40, -3, 0), (150, 1e9, 1e6), (np.nan,) * 3]
    new = pd.DataFrame(edges, columns=["age", "value", "power"]).assign(zone=["new", "rare", "b", None, "c"])
    form = form_of(model, sample(frame), stored=True)
    for predicted in (read_back(form, tmp_path).predict(new), *from_databases(form, new)):
        np.testing.assert_allclose(predicted, model.predict(new), rtol=1e-12)


def test_a_curve_holds_between_the_values_of_the_book(tmp_path):
    frame = book()
    model = fit_glm(sample(frame), "cr(value, df=5) + log(power) + gap")
    rng = np.random.default_rng(1)
    new = pd.DataFrame({name: rng.uniform(frame[name].min(), frame[name].max(), 20_000) for name in model.features})
    new["power"] = new.power.round()
    form = form_of(model, sample(frame), stored=True)
    errors = read_back(form, tmp_path).predict(new) / model.predict(new) - 1
    assert 0.001 < np.abs(errors).max() <= writing.largest_error(form, as_sql=False) < 0.005


@pytest.mark.parametrize("family", ["binomial", "gaussian"])
def test_the_table_names_its_own_link(tmp_path, family):
    frame = book()
    frame["y"] = 1.0 * (frame.y > 1.7) if family == "binomial" else frame.y + 1
    model = fit_glm(sample(frame, family), "zone + value + bands(age, [30])")
    form = assert_round_trip(model, frame, tmp_path, False, family=family)
    assert read_back(form, tmp_path).link is model.link
    with pytest.raises(InputError, match="its link is not log"):
        load_model(tmp_path / "table.csv", link="log")


def test_the_glms_of_other_libraries_and_their_product_round_trip(tmp_path):
    frame = book().dropna().reset_index(drop=True)
    gamma = sm.families.Gamma(sm.families.links.Log())
    banded = smf.glm(
        "y ~ C(zone) * fuel + pd.cut(age, [0, 25.5, 40, 99]) + I(value >= 1)", frame, family=gamma
    ).fit()
    curved = GeneralizedLinearRegressor(
        family="gamma", alpha=0, formula="y ~ zone + age + np.log(value)", drop_first=True
    )
    curved.fit(frame)
    assert_round_trip(load_model(banded), frame, tmp_path, True)
    assert_round_trip(load_model(curved), frame, tmp_path, False)
    assert_round_trip(load_model((banded, curved)), frame, tmp_path, False, exact_sql=True)
    spline = smf.glm("y ~ bs(value, df=4)", frame, family=gamma).fit()
    assert_round_trip(load_model(spline), frame, tmp_path, False, exact_sql=False)


def test_a_rating_table_keeps_the_rows_that_the_book_does_not_reach(tmp_path):
    text = "factor,level,relativity\nbase,,0.1\nage,18-25,1.5\nage,26-99,1\nage,100-110,3\nzone,a,1\nzone,far,2\n"
    (tmp_path / "own.csv").write_text(text + "zone,*,1.2\n")
    model, frame = load_model(tmp_path / "own.csv"), book()
    form = assert_round_trip(model, frame, tmp_path, True)
    new = pd.DataFrame({"age": [25.5, 105, 110], "zone": ["far", "new", None]})
    np.testing.assert_allclose(read_back(form, tmp_path).predict(new), [0.3, 0.36, 0.36])
    with pytest.raises(InputError, match="no band"):
        read_back(form, tmp_path).predict(new.assign(age=17))
    assert all(np.isnan(each).all() for each in from_databases(form, new.assign(age=17)))


def test_a_term_without_a_table_is_refused_by_name_and_still_has_sql():
    frame = book().dropna().reset_index(drop=True)
    frame["y"] *= np.exp(0.1 * frame.value * frame.gap)
    model = fit_glm(sample(frame), "zone + value:gap")
    form = form_of(model, sample(frame))
    with pytest.raises(InputError, match='The term "value:gap" of "glm" cannot be exported as a table'):
        writing.rating_table(form)
    for predicted in from_databases(form, frame):
        np.testing.assert_allclose(predicted, model.predict(frame), rtol=1e-9)


def test_zones_and_groups_of_levels_are_exact(tmp_path):
    frame = book()
    zones = "zones(value, gap, [0.5, 1.25, 3], [-0.4, 0.7], ['1123', '2133', '4421'])"
    model = fit_glm(sample(frame), f"{zones} + groups(zone, [['a', 'c'], ['b']])")
    assert_round_trip(model, frame, tmp_path, True, stored=True)


def test_a_slanted_edge_has_only_sql():
    frame = book()
    model = fit_glm(sample(frame), "I(value > age / 40)")
    form = form_of(model, sample(frame), stored=True)
    with pytest.raises(InputError, match="value > age / 40"):
        writing.rating_table(form)
    for predicted in from_databases(form, frame):
        np.testing.assert_allclose(predicted, model.predict(frame), rtol=1e-9)

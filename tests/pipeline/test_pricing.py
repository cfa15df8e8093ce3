"""A premium of frequency times severity against a rating table: the steps, the sections, versions and export."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

from tests.commands import xaireport
from tests.samples import portfolio
from tests.studies import render_sections, steps_named, study_of
from xaireport import InputError, audit, export_glm, load_model
from xaireport.archive.stored import open_version
from xaireport.evidence.impact import Impact
from xaireport.evidence.tariff import TariffFactor
from xaireport.evidence.wording import percent, share
from xaireport.figures import tariff as figures
from xaireport.pipeline import plan
from xaireport.pipeline.run import run_steps
from xaireport.pipeline.steps.advice import contrast
from xaireport.sentences import impact as said

CURRENT = (
    "factor,level,relativity\nbase,,200\nage,<25,2\nage,25-49,1.25\nage,50+,1\nfuel,diesel,1.3\nfuel,petrol,1\n"
)
PROPOSED = {
    "fit": "glm",
    "formula": "bands(age, [30, 50]) + region + density",
    "severity": "region",
    "claims": "claims",
}
COMMON = {"target": "cost", "exposure": "exposure", "family": "tweedie", "power": 1.5, "split": {"column": "split"}}
OTHER_STEPS = [step.key for step in plan.STEPS if step.key not in ("export", "impact")]


@pytest.fixture(scope="module")
def frame():
    frame = portfolio(3000)
    sizes = np.random.default_rng(1).gamma(2 * frame.claims.clip(lower=1), 400 + 300 * (frame.region == "hills"))
    return frame.assign(cost=sizes * (frame.claims > 0))


@pytest.fixture(scope="module")
def current(tmp_path_factory):
    (path := tmp_path_factory.mktemp("tariff") / "current.csv").write_text(CURRENT)
    return path


@pytest.fixture(scope="module")
def study(frame, current):
    models = {"current": current, "proposed": PROPOSED}
    prepared = study_of(frame, models, features=["age", "region", "density", "fuel"], incumbent="current", **COMMON)
    return run_steps(prepared, steps_named("tariff", "impact"))


def shown(study, name):
    return study.evidence.find(TariffFactor, features=(name,))


def test_both_parts_are_the_glms_that_statsmodels_fits(study, frame):
    train = frame[frame.split == "train"]
    formula, paid = "claims ~ I(age >= 30) + I(age >= 50) + region + density", train[train.claims > 0]
    counts = smf.glm(formula, train, family=sm.families.Poisson(), exposure=train.exposure).fit()
    gamma = sm.families.Gamma(sm.families.links.Log())
    costs = smf.glm("I(cost / claims) ~ region", paid, family=gamma, var_weights=paid.claims).fit()
    assert study.subject == "proposed"
    expected = counts.predict(frame) * costs.predict(frame)
    np.testing.assert_allclose(study.scored("proposed", study.book).predicted, expected, rtol=1e-5)


def test_observed_and_fitted_are_means_over_all_samples(study, frame):
    rows = shown(study, "region").rows.set_index("level")
    fitted = study.scored("proposed", study.book).predicted * frame.exposure
    sums = frame.assign(fitted=fitted).groupby("region")[["exposure", "cost", "claims", "fitted"]].sum()
    expected = [
        sums.cost / sums.exposure,
        sums.fitted / sums.exposure,
        sums.claims / sums.exposure,
        sums.cost / sums.claims,
    ]
    np.testing.assert_allclose(
        rows[["observed", "fitted", "observed_frequency", "observed_severity"]], np.transpose(expected)
    )


def test_the_incumbent_is_averaged_over_our_bands_and_put_on_our_base(study, frame):
    age = shown(study, "age")
    logs = np.log(np.select([frame.age < 25, frame.age < 50], [2, 1.25], 1)) * frame.exposure
    bands = pd.cut(frame.age, [0, 29, 49, 99])
    means = (
        logs.groupby(bands, observed=True).sum() / frame.exposure.groupby(bands, observed=True).sum()
    ).to_numpy()
    np.testing.assert_allclose(age.rows.incumbent, np.exp(means - means[age.rows.level.tolist().index(age.base)]))
    assert [shown(study, name).standing for name in ("age", "region", "fuel")] == [None, "new", "dropped"]
    assert shown(study, "fuel").rows.incumbent.tolist() == pytest.approx([1.3, 1])


def test_the_chart_plots_the_table(study):
    age = shown(study, "age")
    left, right = figures.factor(age, 1.0, "current", "Relativity", "cost", "exposure").axes
    for panel, column in ((left, "relativity"), (left, "incumbent"), (right, "observed"), (right, "fitted")):
        assert any(np.array_equal(line.get_ydata(), age.rows[column]) for line in panel.lines)


def test_the_sections_and_tables_have_their_names(study):
    html, tables = render_sections(study.evidence, "tariff", "impact"), study.evidence.tables()
    assert "and drops fuel" in html and "Against current, proposed " in html and "Frequency and severity" in html
    assert set(tables["relativities"].model) == {
        "current",
        "proposed",
        "proposed (frequency)",
        "proposed (severity)",
    }
    assert {"model", "factor", "level", "from", "to", "relativity", "lower", "upper", "weight"} <= set(
        tables["relativities"]
    )
    assert {"feature", "level", "weight", "incumbent", "subject", "change"} <= set(tables["impact"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"incumbent": "curent"}, 'report.incumbent "curent" is not one of the models'),
        ({"incumbent": "proposed"}, "is also the model under review"),
        ({"models": {"proposed": PROPOSED | {"claims": None}}}, '"severity" needs'),
        ({"models": {"proposed": PROPOSED | {"claims": "none"}}}, "is 0 beside an amount"),
    ],
)
def test_faulty_settings_are_refused(frame, change, message):
    settings = {"models": {"proposed": PROPOSED}, "features": ["age", "region", "density"], **COMMON, **change}
    with pytest.raises(InputError, match=message):
        study_of(frame.assign(none=0), **settings)


def test_two_rating_tables_multiply_and_meet_the_claims(frame, current, tmp_path):
    (tmp_path / "frequency.csv").write_text("factor,level,relativity\nbase,,0.3\nfuel,diesel,1.1\nfuel,petrol,1\n")
    premium = {"product": [{"path": str(tmp_path / "frequency.csv")}, {"path": str(current)}], "claims": "claims"}
    study = run_steps(study_of(frame, {"premium": premium}, **COMMON), steps_named("tariff"))
    fuel = shown(study, "fuel").rows
    np.testing.assert_allclose(fuel[["frequency", "severity", "relativity"]], [[1.1, 1.3, 1.43], [1, 1, 1]])
    np.testing.assert_allclose(fuel.fitted_frequency, [0.33, 0.3])
    with pytest.raises(InputError, match='"claims" serves a product'):
        study_of(frame, {"table": {"model": load_model(current), "claims": "claims"}}, **COMMON)


def saved(frame, out, model, features):
    analysis = {"add_challengers": False, "skip": OTHER_STEPS}
    report = audit(data=frame, models={"tariff": model}, features=features, analysis=analysis, **COMMON)
    return report.save(out, ["html"]), report


def test_each_version_is_compared_with_the_model_of_the_last(frame, current, tmp_path):
    def since(folder):
        return open_version(folder).info.previous.impact

    saved(frame, tmp_path, current, ["age", "fuel"])
    # The second no longer reads the fuel, which the first needs.
    second, report = saved(frame, tmp_path, PROPOSED, ["age", "region", "density"])
    totals = [frame.exposure @ each.predict(frame) for each in (load_model(current), report.models["tariff"])]
    assert [since(second).impact.incumbent_total, since(second).impact.subject_total] == pytest.approx(totals)
    assert "Against the model of v0001, tariff " in (second / "report.html").read_text()
    assert since(report.save(tmp_path, ["html"])) is None

    fourth, _ = saved(frame, tmp_path, {"model": lambda rows: 5.0 * rows.age, "per": "unit"}, ["age"])
    assert since(fourth).impact.incumbent_total == pytest.approx(totals[1])
    assert "does not store its model" in since(saved(frame, tmp_path, current, ["age", "fuel"])[0]).reason
    sixth, _ = saved(frame.drop(columns="fuel"), tmp_path, {"fit": "glm"}, ["age"])
    assert 'reads "fuel", which the table no longer has' in (sixth / "report.html").read_text().replace(
        "&#34;", '"'
    )


def test_export_needs_only_the_version(frame, tmp_path):
    folder, report = saved(frame, tmp_path, PROPOSED, ["age", "region", "density"])
    result = xaireport("export", folder, "--model", "tariff", "--to", tmp_path / "out" / "tariff.csv")
    assert result.status == 0 and 'tabulates 1 curve ("density")' in result.out
    exported = export_glm(folder, tmp_path / "tariff.xlsx")
    for path in (tmp_path / "out" / "tariff.csv", exported.path):
        errors = load_model(path).predict(frame) / report.models["tariff"].predict(frame) - 1
        assert 0 < np.abs(errors).max() <= exported.error <= 0.005
    assert export_glm(folder, tmp_path / "tariff.sql").error == 0
    for arguments, message in ((("t.json",), "must end in"), (("t.csv", "tarif"), 'no model "tarif"')):
        with pytest.raises(InputError, match=message):
            export_glm(folder, tmp_path / arguments[0], *arguments[1:])
    with pytest.raises(InputError, match="sealed version"):
        export_glm(folder, folder / "tariff.csv")
    assert json.loads(open_version(folder).model_file("tariff").read_text()).keys() == {"xaireport_product"}


def test_a_product_of_glms_is_no_black_box(frame, current):
    product = {"product": [{"path": str(current)}, {"path": str(current)}]}
    study = study_of(frame, {"premium": product}, analysis={"add_challengers": True}, **COMMON)
    assert list(study.entries) == ["premium", "lightgbm"]
    assert next(contrast(run_steps(study, steps_named("performance")))).black_box == "lightgbm"


def test_under_a_cap_the_impact_and_the_export_name_the_loading(frame, current, tmp_path):
    skip = [key for key in OTHER_STEPS if key not in ("large_losses", "metrics", "comparison")]
    report = audit(
        data=frame,
        models={"proposed": PROPOSED, "current": current},
        features=["age", "region", "density", "fuel"],
        incumbent="current",
        large_loss=2000,
        analysis={"add_challengers": False, "skip": skip},
        report={"outline": ["decision"], "appendices": []},
        **COMMON,
    )
    factor, totals = frame.cost.sum() / frame.cost.clip(upper=2000).sum(), report.tables["impact_total"].iloc[0]
    change = percent(factor * totals.subject_total / totals.incumbent_total - 1, sign=True)
    page = ((version := report.save(tmp_path, ["html"])) / "report.html").read_text()
    assert f"the total changes by {change}" in page and "The model in use, current," in page
    assert f"{share(factor - 1)}, has not been added" in export_glm(version, tmp_path / "tariff.sql").statement


def test_segments_cut_a_number_and_not_its_bands_too(frame, current):
    banded = frame.assign(band=np.where(frame.age < 35, "young", "old"))
    models = {"proposed": {"fit": "glm", "formula": "band + fuel"}, "current": current}
    settings = {"features": ["band", "fuel"], "columns": {"band": {"from": "age"}}, "incumbent": "current"}
    found = run_steps(study_of(banded, models, **settings, **COMMON), steps_named("impact")).evidence.find(Impact)
    assert not found.segments.rule.str.contains("band").any()
    assert found.segments.rule.str.contains(f"age is {frame.age.min():.0f} to 24").any()
    assert found.segments.amount.sum() == pytest.approx(found.off_balance)
    assert "grouped" not in said.levels_caption(found, found.features)
    wordy = found.model_copy(update={"segments": found.segments.assign(rule="x" * 150)})
    assert "segment" in said.on_page_one(found, None) and "segment" not in said.on_page_one(wordy, None)


@pytest.mark.parametrize("formula", ["insured + region", "insured * fuel + age"])
def test_a_tariff_against_itself_shows_no_change(frame, formula):
    skewed = frame.assign(insured=np.random.default_rng(2).lognormal(0, 1, len(frame)))
    models = {name: {"fit": "glm", "formula": formula} for name in ("proposed", "current")}
    study = study_of(skewed, models, features=["insured", "region", "fuel", "age"], incumbent="current", **COMMON)
    factors = run_steps(study, steps_named("tariff")).evidence.find_all(TariffFactor, model="proposed")
    tables = [table for each in factors for table in (each.rows, each.curve) if table is not None]
    assert len(tables) > len(factors)
    for table in tables:
        np.testing.assert_allclose(table.incumbent, table.relativity, rtol=1e-9)


def test_an_earlier_curve_is_not_read_beyond_its_table(frame, current, tmp_path):
    fitted = smf.glm("cost ~ age", frame, family=sm.families.Poisson()).fit()
    saved(frame, tmp_path / "first", {"model": fitted, "per": "unit"}, ["age"])

    def since(rows):
        out = shutil.copytree(tmp_path / "first", tmp_path / str(rows.age.max()))
        return open_version(saved(rows, out, current, ["age", "fuel"])[0]).info.previous.impact

    assert since(frame).impact.incumbent_total == pytest.approx(frame.exposure @ fitted.predict(frame))
    beyond = since(frame.assign(age=frame.age + 1))
    assert beyond.impact is None and 'range of "age"' in beyond.reason and "report.incumbent" in beyond.reason


@pytest.mark.parametrize("rows_above", [0, 2])
def test_the_cap_is_named_where_no_loading_is_shown(frame, current, tmp_path, rows_above):
    report = audit(
        data=frame,
        models={"current": current},
        large_loss=float(frame.cost.nlargest(rows_above + 1).iloc[-1] // 1 + 1),
        analysis={"add_challengers": False, "skip": [key for key in OTHER_STEPS if key != "large_losses"]},
        report={"outline": ["decision"], "appendices": []},
        **COMMON,
    )
    version = report.save(tmp_path, ["html"])
    assert "The audit capped each loss at" in export_glm(version, tmp_path / "tariff.sql").statement
    assert ("In all figures, each loss is capped" in (version / "report.html").read_text()) == bool(rows_above)

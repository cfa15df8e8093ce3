import re
from datetime import date

import numpy as np
import pandas as pd
import pytest

from tests.samples import FEATURES, portfolio, true_log_rate
from tests.shapley_oracle import network, wide_table
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport.errors import InputError
from xaireport.evidence.cases import Case, Lime
from xaireport.evidence.document import Evidence
from xaireport.evidence.effects import CeterisParibus
from xaireport.evidence.shap import RefitShapley, ShapSummary
from xaireport.pipeline.named_cases import named_rows
from xaireport.pipeline.run import run_steps

YOUNG = {"age": 19, "power": 11, "density": 0.5, "region": "city", "fuel": "diesel"}
FRAME = portfolio(600).assign(policy=lambda frame: [f"P-{number:05d}" for number in range(len(frame))])
HOLDOUT = {"target": "y", "family": "gaussian", "split": {"holdout": "all"}}


def rate(rows):
    return np.exp(true_log_rate(rows))


def explained(frame, models, **keywords):
    return run_steps(study_of(frame, models, **keywords), steps_named("shap")).evidence


def text_of(evidence):
    html = render_sections(Evidence.from_json(evidence.to_json()), "shap")
    text = " ".join(re.sub(r"<[^>]+>", " ", html).split())
    assert not re.search(r"\b(nan|None|inf)\b|\de[+-]\d", text)
    return text


@pytest.fixture(scope="module")
def evidence():
    cases = [{"name": "<b>Young</b> $driver$", "values": YOUNG}, {"id": "P-00007"}]
    models = {"truth": rate, "glm": {"fit": "glm"}}
    return explained(FRAME, models, id="policy", analysis={"cases": cases}, **PORTFOLIO)


def test_cases_are_the_quantiles_and_the_named_ones(evidence):
    cases = evidence.find_all(Case)
    test = FRAME[FRAME.split == "test"]
    quantiles = np.quantile(rate(test), [0.05, 0.5, 0.95], weights=test.exposure, method="inverted_cdf")
    expected = [*quantiles, rate(pd.DataFrame([YOUNG]))[0], rate(FRAME)[7]]
    assert not evidence.skipped
    assert [case.prediction for case in cases] == pytest.approx(expected)
    assert [np.exp(case.total) for case in cases] == pytest.approx(expected)
    assert [np.exp(each.prediction) for each in evidence.find_all(Lime)] == pytest.approx(expected)
    assert [each.prediction for each in evidence.find_all(CeterisParibus)] == pytest.approx(expected[3:])
    assert {case.basis.baseline for case in cases} == {evidence.find(ShapSummary).basis.baseline}


def test_every_model_has_its_rows_in_the_importance_table(evidence):
    table = evidence.tables()["importance"]
    assert table.groupby(["model", "method"]).size().to_dict() == {("glm", "shap"): 5, ("truth", "shap"): 5}


def test_not_even_the_named_id_is_stored(evidence):
    assert not re.search(r"P-\d{5}", evidence.to_json().decode())


def test_the_section_gives_the_reasons_and_keeps_names_as_text(evidence):
    text = text_of(evidence)
    young = evidence.find(Case, origin="named")
    assert young.reasons()[0].startswith("age is 19") and young.reasons()[0] in text
    assert "&lt;b&gt;Young&lt;/b&gt; $driver$" in text
    assert re.search(r"strongest pair is (power with region)", text)


def test_a_product_with_sampled_orderings_or_apart():
    models = {"premium": (rate, lambda rows: 100.0 * rows.power)}
    small = {"shap_rows": 10, "background_rows": 10, "skip": ["lime", "shap_interactions"]}
    assert "Frequency Severity SHAP value" in text_of(explained(FRAME, models, analysis=small, **PORTFOLIO))
    sampled = explained(FRAME, models, analysis=small | {"shap_method": "permutation"}, **PORTFOLIO)
    assert "Standard error" in (text := text_of(sampled)) and "over the sampled orderings" in text


def test_refitting_is_run_on_request():
    settings = PORTFOLIO | {"features": FEATURES[:3]}
    analysis = {"shap_by_refitting": True, "skip": ["lime", "cases", "shap_values", "shap_interactions"]}
    study = run_steps(study_of(FRAME, {"glm": {"fit": "glm"}}, analysis=analysis, **settings), steps_named("shap"))
    fit, test = study.evidence.find(RefitShapley, case=None), study.test
    constant = test.deviance(np.full(len(test), study.train.mean(study.train.y)))
    assert fit.total == pytest.approx(1 - test.deviance(study.scored("glm", test).predicted) / constant)
    assert "fitted on every subset" in text_of(study.evidence)


def test_a_classifier_that_is_sometimes_certain_is_explained_on_the_response_scale():
    table = wide_table(80, 2).assign(y=np.arange(80) % 2)
    models = {"rule": lambda rows: (0.5 + rows.x0).clip(0, 1)}
    evidence = explained(table, models, **HOLDOUT | {"family": "binomial"})
    assert not evidence.skipped
    assert {each.basis.scale for each in evidence.find_all(Case)} == {
        each.scale for each in evidence.find_all(Lime)
    }
    assert evidence.find(ShapSummary).basis.scale == "response"


def test_a_constant_model_on_awkward_columns():
    table = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=60), "same": 1.0, "y": np.arange(60.0) % 7})
    table = table.assign(empty=np.nan, code=[f"level {number}" for number in range(60)])
    models = {"flat": lambda rows: np.full(len(rows), 0.1)}
    evidence = explained(table, models, features=["day", "same", "empty", "code"], **HOLDOUT)
    assert not evidence.skipped
    assert "No feature moves the predictions." in text_of(evidence)


def test_many_features_are_sampled_and_pooled():
    table = wide_table(100, 40)
    small = {"shap_rows": 10, "background_rows": 10}
    evidence = explained(
        table.assign(y=table.x0), {"net": network(40)}, features=list(table), analysis=small, **HOLDOUT
    )
    text = text_of(evidence)
    assert "Kernel SHAP" in text and "29 other features" in text and "33 least important" in text
    assert len(evidence.find(ShapSummary).points) <= 12 + 8


def test_a_column_of_scores_is_not_explained_but_its_challenger_is_ranked():
    models = {"tariff": {"predictions": "score"}, "truth": rate}
    evidence = explained(FRAME.assign(score=rate(FRAME)), models, **PORTFOLIO)
    assert set(evidence.tables()["importance"].model) == {"truth"}
    assert render_sections(evidence, "shap", "methods").count("only a column of scores") == 1


def named(cases, id_column="customer"):
    study = study_of(FRAME, {"truth": rate}, id=id_column, analysis={"cases": cases}, **PORTFOLIO)
    return {
        label: study.test.schema.decode(row[None]).iloc[0]
        for label, row in named_rows(study.spec, study.data.whole).items()
    }


def test_values_choose_among_the_rows_of_an_id_and_nan_is_missing():
    row = FRAME[FRAME.customer.duplicated()].iloc[0]
    rows = named(
        [{"id": str(row.customer), "values": {"density": row.density}}, {"values": YOUNG | {"fuel": np.nan}}]
    )
    assert rows["Case 1"].tolist() == row[FEATURES].tolist()
    assert rows["Case 2"].isna().tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(
    ("cases", "message"),
    [
        ([{"id": 99999}], 'no row in use has customer "99999"'),
        ([{"id": int(FRAME.customer.mode()[0])}], "rows that differ in"),
        ([{"id": int(FRAME.customer[0]), "values": {"age": 5}}], 'has those "values"'),
        ([{"values": {"age": 19}}], 'lacks "power"'),
        ([{"values": YOUNG | {"agee": 3}}], 'Did you mean "age"'),
        ([{"values": YOUNG | {"region": "cty", "age": "old"}}], '(?s)takes numbers.*Did you mean "city"'),
        ([{"name": "A", "values": YOUNG}] * 2, "case 2: another case"),
        ([{"values": YOUNG}] * 21, "holds 20"),
    ],
)
def test_bad_cases_are_refused_before_the_run(cases, message):
    with pytest.raises(InputError, match=message):
        study_of(FRAME, {"truth": rate}, id="customer", analysis={"cases": cases}, **PORTFOLIO)


def test_a_date_and_nan_in_a_case_survive_the_stored_settings():
    table = pd.DataFrame(
        {"day": pd.date_range("2020-01-01", periods=60), "x": np.arange(60.0), "y": np.arange(60.0) % 7}
    )
    cases = [{"values": {"day": date(2020, 2, 3), "x": np.nan}}]
    study = study_of(
        table, {"day": lambda rows: rows.day.dt.day}, features=["day", "x"], analysis={"cases": cases}, **HOLDOUT
    )
    assert study.engine().predict(named_rows(study.spec, study.test)["Case 1"][None]) == [3]
    assert Evidence.from_json(study.evidence.to_json()).settings == study.evidence.settings


def test_an_id_needs_an_id_column():
    with pytest.raises(InputError, match="names no column"):
        named([{"id": 1}], None)

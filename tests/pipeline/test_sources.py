"""`from` and `label` in a whole audit, and in monitoring."""

import numpy as np
import pandas as pd
import pytest

import xaireport
from tests.samples import portfolio
from tests.studies import PORTFOLIO, render_sections, steps_named, study_of
from xaireport.errors import InputError
from xaireport.evidence.behaviour import Monotonicity
from xaireport.pipeline.run import run_steps

SETTINGS = PORTFOLIO | {"features": ["age_band", "power", "fuel"], "columns": {"age_band": {"from": "age"}}}
TARIFF = {"tariff": {"fit": "glm", "formula": "age_band + power + fuel"}}


def bands_of(age):
    return pd.cut(age, [0, 24.5, 39.5, 200], labels=["young", "middle", "old"]).astype(str).where(age.notna())


@pytest.fixture(scope="module")
def frame():
    rows = portfolio(1500)
    return rows.assign(age_band=bands_of(rows["age"]))


def test_explanations_show_one_factor_and_never_score_a_band_without_its_source(frame):
    mismatches = []

    def model(rows):
        mismatches.append((rows["age_band"].fillna("") != bands_of(rows["age"]).fillna("")).sum())
        return np.exp(-1 + (rows["age_band"] == "young") - 0.01 * rows["age"].fillna(0) + 0.02 * rows["power"])

    case = {"values": {"age": 30, "power": 5, "fuel": "diesel"}}
    analysis = {"pairs": [("age_band", "power")], "cases": [case], "feature_groups": {"all": ["age_band", "fuel"]}}
    columns = {"age_band": {"from": "age", "levels": ["young", "middle", "old"], "monotone": "decreasing"}}
    study = study_of(frame, {"own": model}, **SETTINGS | {"columns": columns}, analysis=analysis)
    sections = (
        "importance",
        "effects",
        "interactions",
        "surrogate",
        "shap",
        "monotonicity",
        "robustness",
        "baseline",
    )
    run_steps(study, steps_named(*sections))
    assert not study.evidence.skipped
    assert len(mismatches) > 20 and not any(mismatches)
    for name, table in study.evidence.tables().items():
        named = set(table.filter(regex="^feature").to_numpy().ravel())
        assert ("age_band" in named) == (name in ("monotonicity", "baseline")), name
    assert study.evidence.find(Monotonicity).table.weight_share.tolist() == [0]


def test_a_direction_of_the_source_is_tested_through_the_bands(frame):
    columns = SETTINGS["columns"] | {"age": {"monotone": "increasing"}}
    study = run_steps(study_of(frame, TARIFF, **SETTINGS | {"columns": columns}), steps_named("monotonicity"))
    found = study.evidence.find(Monotonicity).table.iloc[0]
    assert (found.weight_share, found.from_value) == (pytest.approx(1), "24")


def test_a_glm_s_tests_take_a_factor_s_terms_together(frame):
    frame = frame.assign(customer=frame.index)
    models = {"tariff": {"fit": "glm", "formula": "age_band + age + power"}}
    table = run_steps(study_of(frame, models, **SETTINGS), steps_named("glm_importance")).evidence.tables()
    spelled_out = {"tariff": {"fit": "glm", "formula": "I(age < 25) + I(25 <= age < 40) + age + power"}}
    plain = study_of(frame, spelled_out, **PORTFOLIO | {"features": ["power", "fuel", "age"]})
    expected = run_steps(plain, steps_named("glm_importance")).evidence.tables()
    pd.testing.assert_frame_equal(table["importance"], expected["importance"], rtol=1e-5)


def test_built_in_models_read_a_factor_once(frame):
    models = {"trees": {"fit": "lightgbm", "params": {"num_iterations": 3}}, "plain": {"fit": "glm"}}
    entries = study_of(frame, models, **SETTINGS).entries
    assert set(entries["trees"].model.features) == {"age", "power", "fuel"}
    assert set(entries["plain"].model.features) == {"age_band", "power", "fuel"}
    both = study_of(frame, {"plain": {"fit": "glm"}}, **SETTINGS | {"features": ["age_band", "age"]})
    assert both.entries["plain"].model.features == ("age",)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"columns": {"age_band": {"from": "power"}}},
            r'not bands or groups of "power"\. Where power is \d+, it is',
        ),
        ({"columns": {"age_band": {"from": "noise"}}}, "back and forth"),
        ({"columns": {"age_band": {"from": "agee"}}}, 'no column "agee"'),
        ({"columns": {"age_band": {"from": "age"}, "age": {"from": "age_band"}}}, "back to itself"),
        ({"columns": {"age_band": {"source": "age"}}}, 'the key "source" is unknown'),
        ({"columns": {"fuel": {"label": "power"}}}, "the name of another feature"),
        ({"features": ["power", "fuel"]}, 'neither "age_band" nor "age" is a feature'),
        ({"analysis": {"pairs": [("age", "age_band")]}}, "its own bands"),
        (
            {"analysis": {"cases": [{"values": {"age": 20, "age_band": "old", "power": 5, "fuel": "diesel"}}]}},
            "its age makes it young",
        ),
    ],
)
def test_refusals(frame, changes, message):
    noisy = frame.assign(noise=np.random.default_rng(0).normal(size=len(frame)))
    with pytest.raises(InputError, match=message):
        study_of(noisy, TARIFF, **SETTINGS | changes)


def test_labels_reach_the_document_and_not_the_tables(frame):
    columns = {"age_band": {"from": "age", "label": "Driver <age>"}, "power": {"label": "Engine size"}}
    study = study_of(frame, TARIFF, **SETTINGS | {"columns": columns})
    run_steps(study, steps_named("permutation", "effects", "surrogate"))
    for key in ("importance", "surrogate"):
        page = render_sections(study.evidence, key)
        assert "Driver &lt;age&gt; (age)" in page and "power" not in page
    assert "Engine size" not in "".join(table.to_csv() for table in study.evidence.tables().values())


def test_monitoring_follows_the_factor_and_says_when_the_bands_were_redrawn(frame, tmp_path):
    frame.to_parquet(tmp_path / "book.parquet")
    (tmp_path / "audit.toml").write_text(
        'report.id = "m"\nsplit.column = "split"\nanalysis.add_challengers = false\n'
        'analysis.skip = ["glm", "design", "shap", "effects", "interactions", "importance", "surrogate"]\n'
        'models.tariff = { fit = "glm", formula = "age_band + power" }\n'
        '[data]\npath = "book.parquet"\ntarget = "claims"\nexposure = "exposure"\n'
        'features = ["age_band", "power"]\ncolumns.age_band.from = "age"\n'
    )
    xaireport.audit(tmp_path / "audit.toml").save(formats=["html"])
    later = xaireport.monitor(tmp_path / "audit.toml", frame, "2031")
    shift = next(each for each in later.evidence.results if each.stored_as == "importance_shift").table
    assert shift.feature.tolist() == ["age", "power"]
    assert shift.after.tolist() == pytest.approx(shift.before.tolist(), rel=0.25)
    redrawn = xaireport.monitor(tmp_path / "audit.toml", frame.assign(age_band=bands_of(frame.age - 10)), "2032")
    assert any('no longer follows from "age"' in each.reason for each in redrawn.evidence.skipped)


def test_a_label_passes_between_a_number_and_its_bands_but_not_to_finer_levels(frame):
    columns = {"age_band": {"from": "age"}, "age": {"label": "Age"}, "zone": {"from": "region", "label": "Zone"}}
    zoned = frame.assign(zone=frame["region"] == "hills")
    study = study_of(
        zoned, TARIFF, **SETTINGS | {"columns": columns, "features": [*SETTINGS["features"], "region"]}
    )
    assert study.evidence.look.labels == {"age": "Age", "age_band": "Age (age_band)", "zone": "Zone"}

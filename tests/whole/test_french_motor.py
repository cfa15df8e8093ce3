"""The French motor example, run as a user runs it, against the course's published figures."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import statsmodels.api as sm

from tests.commands import xaireport
from tests.pages import assert_reads_well

EXAMPLE = Path(__file__).parents[2] / "examples" / "french_motor"


def prepare(folder, *arguments):
    shutil.copy(EXAMPLE / "audit.toml", folder)
    subprocess.run([sys.executable, EXAMPLE / "prepare.py", *arguments, "--to", folder], check=True)


@pytest.fixture(scope="module")
def version(reference_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("motor")
    prepare(folder, reference_data / "french_motor.parquet", "--model", reference_data / "french_motor_lgb.txt")
    ran = xaireport("run", folder / "audit.toml")
    assert ran.status == 0, ran.err
    return ran.folder


def table(version, name):
    return pd.read_csv(version / "tables" / f"{name}.csv")


def errors_by_group(train, features):
    """The course's standard errors take the rows to be independent, and the example names their groups."""
    design = sm.add_constant(pd.get_dummies(train[features], drop_first=True, dtype=float))
    counts = sm.GLM(train.Freq * train.Exposure, design, sm.families.Poisson(), exposure=train.Exposure)
    return counts.fit(method="newton", cov_type="cluster", cov_kwds={"groups": train.group_id}).bse


def test_the_tables_agree_with_the_course(version, motor, motor_reference):
    published = motor_reference["published"]
    assert table(version, "split")["rows"].tolist() == [published["rows"]["train"], published["rows"]["test"]]
    scores = table(version, "performance").set_index(["model", "sample", "metric"])["value"]
    for model in ("lgb", "glm"):
        for sample in ("train", "test"):
            for metric, value in published[sample][model].items():
                assert scores[model, sample, metric] == pytest.approx(value, abs=1e-7)
    assert scores["gam", "test", "pseudo_r2"] >= 0.021
    assert scores["improved_glm", "test", "pseudo_r2"] >= 0.046

    coefficients = table(version, "glm_coefficients").query("model == 'glm'").set_index("term")
    robust = errors_by_group(motor.query("split == 'train'"), motor_reference["features"])
    for term, (printed, _) in published["glm"]["estimate_and_std_error"].items():
        assert float(f"{coefficients.estimate[term]:.4g}") == printed
        assert coefficients.std_error[term] == pytest.approx(robust[term], rel=1e-3)
    strongest = table(version, "interactions").query("model == 'lgb'").iloc[0]
    assert {strongest["feature_1"], strongest["feature_2"]} == {"VehAge", "VehBrand"}
    assert table(version, "surrogate")["r2"].iloc[0] >= 0.698


def test_the_document_is_whole_and_small(version):
    assert_reads_well((version / "report.html").read_text(encoding="utf-8"))
    assert all((version / name).stat().st_size < 6e6 for name in ("report.html", "report.pdf"))


def test_raw_policies_are_split_by_group_and_given_a_model(motor, tmp_path):
    raw = motor.drop(columns=["group_id", "split", "Freq", "logDensity", "PolicyRegion"]).iloc[:5000]
    raw.assign(VehGas="'" + raw["VehGas"] + "'").to_csv(tmp_path / "raw.csv", index=False)
    prepare(tmp_path, tmp_path / "raw.csv")
    policies = pd.read_parquet(tmp_path / "policies.parquet")
    pd.testing.assert_frame_equal(policies[["Freq", "PolicyRegion"]], motor[["Freq", "PolicyRegion"]].iloc[:5000])
    assert policies.groupby("group_id")["split"].nunique().max() == 1
    assert xaireport("check", tmp_path / "audit.toml").status == 0

import re

import pytest
from audits import steps_under

from tests.studies import steps_named, study_of
from xaireport.checks.register import checks_of
from xaireport.evidence.design import Duplicates
from xaireport.evidence.findings import Findings
from xaireport.pipeline.run import run_steps

TESTS = [check.code for check in checks_of("audit") if check.rule.tested]


@pytest.fixture(scope="module")
def audit_of(motor, motor_reference, reference_data):
    models = {
        "lgb": {"path": reference_data / "french_motor_lgb.txt", "codes": motor_reference["codes"]},
        "glm": {"fit": "glm"},
    }

    def run(subject, codes):
        study = study_of(
            motor,
            models,
            subject=subject,
            target="Freq",
            weight="Exposure",
            family="poisson",
            features=motor_reference["features"],
            controls={"outcome": int(motor["ClaimNb"].sum())},
            split={"column": "split", "group": "group_id"},
        )
        return run_steps(study, steps_named("checks", *steps_under(codes))).evidence

    return run


def test_the_published_model_is_faulted_for_exposure_alone(audit_of):
    evidence = audit_of("lgb", [*TESTS, "reconciliation"])
    findings = evidence.find(Findings)
    assert [each.code for each in findings.attention if each.code in TESTS] == ["exposure-bias"]
    for code in ("global-bias", "miscalibration", "group-leakage", "duplicate-leakage", "segment-bias"):
        assert findings.status_of(code) == "pass"
    assert "where Exposure is 1, 21% below the prediction." in findings.of("exposure-bias")[0].message
    assert evidence.find(Duplicates).share == pytest.approx(0.15, abs=0.005)
    assert "A/E on the test rows is 1.022 instead of 0.994" in findings.of("reconciliation")[0].message


def test_the_plain_glm_misprices_young_drivers_and_new_cars(audit_of):
    findings = audit_of("glm", ["segment-bias", "challenger-better"]).find(Findings)
    raised = {each.key: each.message for each in findings.attention}
    assert re.search(r"DrivAge is \d+ or less", raised["segment-bias:DrivAge"])
    assert "Where VehAge is 0 " in raised["segment-bias:VehAge"]
    assert "challenger-better:lgb" in raised

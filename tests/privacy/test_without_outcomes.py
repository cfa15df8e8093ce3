"""Results of monitoring that are listed as holding no totals of outcomes do not depend on the outcomes."""

from tests.monitoring.conftest import OTHER_STEPS, saved_briefly
from tests.privacy.test_versions import COMMON, book
from xaireport import audit, monitor
from xaireport.evidence.outlook import JointDrift, Treatment


def test_joint_drift_and_treatment_ignore_the_outcomes_and_a_call_only_repeats_its_decision(tmp_path):
    report = audit(
        data=book(0),
        family="tweedie",
        power=1.5,
        features=["age", "region"],
        models={"own": {"predictions": "score"}},
        analysis={"add_challengers": False, "skip": [key for key in OTHER_STEPS if key != "protected_groups"]},
        **COMMON,
    )
    audited, rows = saved_briefly(report, tmp_path), book(1).eval("y = 20 * y")
    known, unknown = (monitor(audited, each, "2030") for each in (rows, rows.drop(columns="y")))
    for kind in (JointDrift, Treatment):
        assert known.evidence.find(kind).model_dump_json() == unknown.evidence.find(kind).model_dump_json()
    assert known.standing.reason == known.decision.reason

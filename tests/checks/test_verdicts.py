import pytest

from xaireport.checks import verdicts
from xaireport.checks.register import CHECKS, checks_of, significance

RULE = CHECKS["global-bias"].rule


@pytest.mark.parametrize(
    ("value", "p_value", "worst", "status"),
    [
        (0.07, 0.0001, 0.09, "warn"),
        (0.12, 0.0001, 0.15, "fail"),
        (0.01, 1e-12, 0.012, "pass"),
        (0.06, 0.02, 0.095, "not_enough_data"),
        (0.052, 0.06, 0.099, "pass"),
        (0.30, 0.2, 0.9, "not_enough_data"),
        (0.0, 1.0, 0.4, "not_enough_data"),
        (0.0, float("nan"), 0.0, "not_enough_data"),
        (None, None, None, "not_enough_data"),
    ],
)
def test_a_deviation_is_raised_only_if_material_and_beyond_noise(value, p_value, worst, status):
    assert verdicts.tested(RULE, value, p_value, 0.005, worst) == status


@pytest.mark.parametrize("kind", ["audit", "monitoring"])
def test_the_tests_shares_add_up_to_the_budget(kind):
    assert sum(significance(check.code) for check in checks_of(kind) if check.rule.tested) == pytest.approx(0.05)


def test_a_pass_above_the_threshold_says_why():
    assert "within noise" in verdicts.finding(RULE, "pass", "A/E is 1.06.", 0.06).message
    assert "within noise" not in verdicts.finding(RULE, "pass", "A/E is 1.01.", 0.01).message

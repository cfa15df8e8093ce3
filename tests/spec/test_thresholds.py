import pytest

from xaireport.checks.register import require_sound_thresholds, rule_for
from xaireport.errors import InputError
from xaireport.spec.audit import parse_spec


def rule(code, given):
    settings = {"report": {"id": "a"}, "data": {"target": "y"}, "thresholds": {code: given}}
    thresholds = parse_spec(settings, "audit.toml").thresholds
    require_sound_thresholds(thresholds)
    return rule_for(code, thresholds)


@pytest.mark.parametrize(
    ("code", "given", "expected"),
    [
        ("global-bias", 0.03, (0.03, 0.10)),
        ("global-bias", 0.2, (0.2, 0.2)),
        ("global-bias", {"fail": 0.02}, (0.02, 0.02)),
        ("fairness-gap", {"fail": 0.6}, (0.8, 0.6)),
    ],
)
def test_an_override_keeps_the_thresholds_in_order_and_remembers_the_convention(code, given, expected):
    found = rule(code, given)
    assert (found.warn, found.fail) == expected
    assert found.convention == (rule_for(code, {}).warn, rule_for(code, {}).fail)


@pytest.mark.parametrize(
    ("code", "given", "message"),
    [
        ("global_bias", 0.1, 'Did you mean "global-bias"'),
        ("global-bias", {"warm": 0.1}, 'Did you mean "warn"'),
        ("global-bias", {"warn": 0.2, "fail": 0.1}, "before it warns"),
        ("fairness-gap", {"warn": 0.6, "fail": 0.8}, "before it warns"),
        ("global-bias", float("nan"), "finite"),
    ],
)
def test_a_wrong_override_is_refused(code, given, message):
    with pytest.raises(InputError, match=message):
        rule(code, given)

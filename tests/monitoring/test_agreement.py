"""The same rows get the same statuses in an audit and in monitoring, and `keep` needs evidence."""

import numpy as np
import pytest
from audits import FEATURES, portfolio, true_mean

from xaireport import audit, monitor
from xaireport.checks.register import checks_of
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.findings import Findings
from xaireport.monitoring import partitions
from xaireport.pipeline import plan

OTHER_STEPS = [step.key for step in plan.STEPS if step.key not in ("metrics", "baseline", "checks")]
SHARED = [check.code for check in checks_of("monitoring") if "audit" in check.bases]
OUTCOME_CHECKS = [check.code for check in checks_of("monitoring") if "outcomes" in check.bases["monitoring"].steps]


def scored(family, rows, error=0.0, seed=0, offset=0):
    """Its scores are off by `error`: a share of the mean or, for gaussian outcomes, of their spread."""
    frame = portfolio(family, rows, np.random.default_rng(seed))
    mean = true_mean(family, frame)
    if family == "gaussian":
        return frame.assign(y=frame["y"] + offset, score=mean + offset + error * frame["y"].std())
    return frame.assign(score=mean * (1 - error))


def audited(folder, family, frame, **keywords):
    settings = {"target": "y", "weight": "weight", "family": family, "power": 1.5 if family == "tweedie" else None}
    settings |= {"features": FEATURES, "split": {"column": "split", "group": "customer"}}
    analysis = {"add_challengers": False, "skip": OTHER_STEPS, **keywords.pop("analysis", {})}
    report = audit(data=frame, models={"m": {"predictions": "score"}}, analysis=analysis, **settings | keywords)
    return report.evidence.find(Findings), report.save(folder, formats=["html"])


@pytest.mark.parametrize(
    ("family", "offset"),
    [("poisson", 0), ("gamma", 0), ("tweedie", 0), ("binomial", 0), ("gaussian", 0), ("gaussian", 500)],
)
def test_an_audits_own_test_rows_get_the_audits_findings(tmp_path, family, offset):
    seen = set()
    splits = ({"holdout": "all"}, {"column": "split", "group": "customer"}, {"column": "split"})
    for (rows, error), split in zip(((40_000, 0.0), (12_000, 0.25), (300, 0.07)), splits, strict=True):
        frame = scored(family, rows, error, offset=offset)
        before, version = audited(tmp_path / str(rows), family, frame, split=split)
        period = monitor(version, frame[frame["split"] == "test"] if "column" in split else frame, "same")
        now = period.evidence.find(Findings)
        assert {each.code for each in before.findings} & {each.code for each in now.findings} == set(SHARED)
        for code in SHARED:
            [first], [second] = before.of(code), now.of(code)
            assert (second.status, second.suspect) == (first.status, first.suspect)
            assert (second.value, second.p_value) == pytest.approx((first.value, first.p_value), rel=1e-6)
            seen.add(first.status)
        # Nothing has changed, so no check of change may be raised.
        assert {each.code for each in now.attention if now.rule(each.code).tested} <= set(SHARED)
    assert seen == {"pass", "fail", "not_enough_data"}


def test_keep_needs_every_test_of_the_outcomes_to_pass(tmp_path):
    _, version = audited(tmp_path, "binomial", scored("binomial", 100_000))
    verdicts = []
    for seed, rows in enumerate((1000, 8000, 12_000, 16_000, 80_000), 1):
        period = monitor(version, scored("binomial", rows, seed=seed), "p")
        findings = period.evidence.find(Findings)
        assert (period.verdict == "keep") == all(findings.status_of(code) == "pass" for code in OUTCOME_CHECKS)
        verdicts.append(period.verdict)
    assert (verdicts[0], verdicts[-1]) == ("not_enough_data", "keep")
    # One of the audit's bins has no event, so its expected rate is 0 but for rounding. The error stays small.
    ranking = period.evidence.find(Deterioration).ranking
    assert ranking.found - ranking.lowest < 0.03


def test_a_flat_tariff_can_be_kept_and_an_absent_segment_is_named(tmp_path):
    frame, later = (scored("gaussian", 8000, seed=seed) for seed in (0, 1))
    level = frame["score"].mean()
    _, version = audited(tmp_path, "gaussian", frame.assign(score=level), analysis={"segments": ["sex"]})
    period = monitor(version, later.assign(score=level).drop(columns="sex"), "p")
    findings = period.evidence.find(Findings)
    assert period.verdict == "keep" and "ranking" not in period.decision.reason
    assert [each.key for each in findings.not_run] == [
        "ranking-loss",
        "calibration-loss",
        "segment-change:absent columns",
    ]


def test_checks_of_change_follow_the_thresholds_of_the_audits_checks(tmp_path):
    thresholds = {"miscalibration": 0.02, "segment-bias": 0.2, "segment-change": 0.3, "unseen-level": 0.01}
    frame = scored("gamma", 500)
    _, version = audited(tmp_path, "gamma", frame, thresholds=thresholds)
    overrides = monitor(version, frame, "p").evidence.find(Findings).overrides
    assert {rule.code: rule.warn for rule in overrides} == {
        "calibration-loss": 0.02,
        "segment-change": 0.3,
        "new-level": 0.01,
    }


def test_ungrouped_rows_in_many_files_get_about_the_errors_of_one_table(tmp_path):
    frame = scored("poisson", 20_000).assign(unique=np.arange(20_000.0))
    (tmp_path / "parts").mkdir()
    for part in range(20):
        frame[1000 * part : 1000 * (part + 1)].to_parquet(tmp_path / f"parts/{part:02}.parquet")
    for features, tolerance in ((["fuel"], 0.2), (["unique"], 1e-9)):
        _, version = audited(tmp_path / features[0], "poisson", frame, features=features, split={"holdout": "all"})
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(partitions, "BATCH_ROWS", 1000)
            tables = [monitor(version, data, "p").tables["performance"] for data in (frame, tmp_path / "parts")]
        whole, parts = (each.query("sample == 'current' and metric == 'actual_to_expected'") for each in tables)
        assert parts["std_error"].item() == pytest.approx(whole["std_error"].item(), rel=tolerance)

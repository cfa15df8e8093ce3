"""The back-tests of a fraction against SciPy and naive sums, with ties, weights and values beyond 0 and 1."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.studies import render_sections, steps_named, study_of
from xaireport.analysis.grades.pools import CLASS_EDGES, generalised_auc
from xaireport.errors import InputError
from xaireport.evidence.findings import Findings
from xaireport.pipeline.run import run_steps


def losses(rows=1500, short=0.0):
    rng = np.random.default_rng(0)
    pool = rng.choice(["home", "car", "card"], rows)
    estimate = pd.Series(pool).map({"home": 0.15, "car": 0.4, "card": 0.7})
    lgd = rng.beta(2 * estimate, 2 * (1 - estimate)) + rng.normal(0, 0.03, rows) + short * (pool == "car")
    ead, sample = rng.lognormal(9, 1, rows), rng.choice(["train", "test"], rows)
    return pd.DataFrame({"pool": pool, "estimate": estimate, "lgd": lgd, "ead": ead, "sample": sample, "w": 1.0})


def audited(frame, steps=("pools",), models=None, **keywords):
    keywords = {
        "target": "lgd",
        "family": "fraction",
        "features": ["pool"],
        "split": {"column": "sample"},
    } | keywords
    study = study_of(frame, models or {"m": {"predictions": "estimate"}}, **keywords)
    return run_steps(study, steps_named(*steps)).evidence


def somers(rows):
    """The generalised AUC from all pairs of rows."""
    classes, w = np.digitize(rows.lgd, CLASS_EDGES), rows.w.to_numpy()
    by_estimate, by_outcome = (
        np.sign(np.subtract.outer(*[np.array(each)] * 2)) for each in (rows.estimate, classes)
    )
    return (w @ (by_estimate * by_outcome) @ w / (w @ np.abs(by_estimate) @ w) + 1) / 2


@pytest.mark.parametrize("weighted", [False, True])
def test_the_tests_of_each_pool_and_of_all(weighted):
    frame = losses().assign(w=np.random.default_rng(1).uniform(1, 3, 1500) if weighted else 1.0)
    tables = audited(frame, weight="w", grades={"column": "pool", "amount": "ead"}).tables()
    train, rows = (frame[frame["sample"] == name] for name in ("train", "test"))
    found = tables["pools"].query("sample == 'test'").set_index("pool")
    assert list(found.index) == ["home", "car", "card", "all"]
    for name, own in [*rows.groupby("pool"), ("all", rows)]:
        expected = stats.ttest_rel(own.lgd, own.estimate, alternative="greater").pvalue
        if weighted:
            error, n = own.lgd - own.estimate, own.w.sum() ** 2 / np.sum(own.w**2)
            mean = np.average(error, weights=own.w)
            expected = stats.t.sf(
                mean / np.linalg.norm(own.w / own.w.sum() * (error - mean)) * (1 - 1 / n) ** 0.5, n - 1
            )
        assert found.t_test_p[name] == pytest.approx(expected)
        exposure = own.w * own.ead
        assert found.loss_shortfall[name] == pytest.approx(1 - exposure @ own.estimate / (exposure @ own.lgd))
    tests = tables["pool_tests"].query("sample == 'test'").set_index("test").value
    assert (tests["gauc"], tests["gauc_change"]) == pytest.approx((somers(rows), somers(rows) - somers(train)))


def test_the_generalised_auc_is_scipys_and_its_error_that_of_repeated_samples():
    chances = np.array([[5, 2, 1, 0], [0, 0, 0, 0], [2, 4, 3, 1], [1, 1, 3, 4]]) / 27
    tables = np.random.default_rng(0).multinomial(500, chances.ravel(), 2000).reshape(-1, 4, 4).astype(float)
    areas, errors = np.array([generalised_auc(each, each) for each in tables]).T
    assert areas[0] == pytest.approx((stats.somersd(tables[0].astype(int)).statistic + 1) / 2)
    assert errors.mean() == pytest.approx(areas.std(), rel=0.05)


@pytest.mark.parametrize(("short", "status"), [(0.0, "pass"), (0.1, "warn")])
def test_a_pool_whose_estimate_is_too_low_is_found(short, status):
    evidence = audited(losses(3000, short), ("pools", "metrics", "checks"))
    (finding,) = evidence.find(Findings).of("pool-estimate")
    assert (finding.status, "pool 40%" in finding.message) == (status, bool(short))
    html = render_sections(evidence, "pools", "performance")
    assert "Generalised AUC" in html
    assert "Brier" not in html


def test_built_in_models_fit_a_fraction_that_passes_beyond_0_and_1():
    frame = losses()
    assert frame.lgd.min() < 0 < 1 < frame.lgd.max()
    evidence = audited(frame, ("metrics",), {kind: {"fit": kind} for kind in ("glm", "lightgbm", "forest")})
    assert evidence.tables()["performance"].query("sample == 'test' and metric == 'pseudo_r2'").value.min() > 0.3


@pytest.mark.parametrize(
    ("scale", "keywords", "message"),
    [
        (100, {}, "Divide percentages by 100"),
        (1, {"grades": {"previous": "pool"}}, "belongs to the grades of a PD"),
    ],
)
def test_refusals(scale, keywords, message):
    with pytest.raises(InputError, match=message):
        audited(losses().assign(lgd=lambda frame: frame.lgd * scale), **keywords)

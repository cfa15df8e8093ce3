"""A scorecard's variables against pandas, statsmodels and optbinning."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.outliers_influence import variance_inflation_factor
from statsmodels.stats.proportion import proportions_ztest

from tests.credit.books import CARD, KEYS, SCALING, card_file, loan_book, points_by_variable
from tests.studies import render_sections, steps_named, study_of
from xaireport import audit, monitor
from xaireport.analysis.lending.variables import variance_inflation, weights_of_evidence
from xaireport.evidence.findings import Findings
from xaireport.pipeline.plan import STEPS
from xaireport.pipeline.run import run_steps

BOOK = loan_book()
LABELS = {"train": "dev", "test": "test", "oot": "oot"}


def audited(folder, rows=BOOK, table=CARD, **keys):
    study = study_of(rows, {"card": {"path": card_file(folder, table), "points": SCALING}}, **{**KEYS, **keys})
    return run_steps(study, steps_named("scorecard", "checks")).evidence


@pytest.fixture(scope="module")
def weighted(tmp_path_factory):
    return audited(tmp_path_factory.mktemp("card"), weight="weight")


def test_weights_of_evidence_are_those_of_a_grouped_sum(weighted):
    points = weighted.tables()["points"].set_index(["feature", "bin"]).points
    for (sample, feature), table in weighted.tables()["information_value"].groupby(["sample", "feature"]):
        rows = BOOK[BOOK["sample"] == LABELS[sample]]
        by_bin, order = points_by_variable(rows)[feature], points[feature][table.bin]
        shares = pd.crosstab(by_bin, rows.bad, rows.weight, aggfunc="sum", normalize="columns").loc[order]
        woe = np.log(shares[0] / shares[1])
        assert table.woe.tolist() == pytest.approx(woe.tolist())
        assert table.iv.tolist() == pytest.approx(((shares[0] - shares[1]) * woe).tolist())
        assert table.events.tolist() == rows.bad.groupby(by_bin).sum()[order].tolist()
        assert table.rows.sum() == len(rows)


@pytest.mark.filterwarnings("ignore:Setting an item of incompatible dtype")
def test_the_information_value_is_optbinnings(tmp_path):
    optbinning, rows = pytest.importorskip("optbinning"), BOOK[BOOK["sample"] == "dev"]
    binning = optbinning.OptimalBinning(user_splits=[20, 35], user_splits_fixed=[True, True], monotonic_trend=None)
    own = audited(tmp_path).tables()["information_value"].query("sample == 'train' and feature == 'income'")
    assert own.iv.sum() == pytest.approx(binning.fit(rows.income, rows.bad).binning_table.build().IV["Totals"])


def test_a_bin_of_one_outcome_has_no_weight_of_evidence():
    woe, iv = weights_of_evidence(np.array([10.0, 10, 10, 0]), np.array([0.0, 5, 10, 0]))
    assert np.isnan(woe[[0, 2, 3]]).all() and woe[1] == 0 and not iv.any()


def test_the_moves_add_up_to_the_change_in_the_mean_score(weighted):
    means = {name: np.average(rows.score, weights=rows.weight) for name, rows in BOOK.groupby("sample")}
    moved = weighted.tables()["characteristic_stability"].set_index(["sample", "feature"]).points_moved
    assert moved["oot"].sum() == pytest.approx(means["oot"] - means["dev"])
    assert moved["oot"].idxmin() == "income"
    assert "The largest move is that of income" in render_sections(weighted, "scorecard")


def test_monitoring_moves_the_audited_mean_score_to_the_periods(tmp_path):
    card, later = {"path": card_file(tmp_path), "points": SCALING}, BOOK[BOOK["sample"] == "oot"]
    needed = ("metrics", "baseline")
    analysis = {"add_challengers": False, "skip": [step.key for step in STEPS if step.key not in needed]}
    version = audit(data=BOOK, models={"card": card}, weight="weight", analysis=analysis, **KEYS).save(
        tmp_path, ["html"]
    )
    period = monitor(version, later.drop(columns="bad"), "2030", model=card["path"])
    before, after = (np.average(rows.score, weights=rows.weight) for rows in (BOOK.drop(later.index), later))
    assert period.tables["characteristic_analysis"].points_moved.sum() == pytest.approx(after - before)
    assert period.tables["drift_bins"].query("feature == 'arrears'").bin.tolist()[:3] == ["0", "1-2", "3+"]


def test_variance_inflation_is_statsmodels_on_rows_repeated_by_weight():
    points, repeats = points_by_variable(BOOK[:500]).astype(float), np.arange(500) % 3 + 1
    repeated = points.loc[points.index.repeat(repeats)].assign(constant=1.0).to_numpy()
    columns = [*points.to_numpy().T, np.ones(500)]
    found = variance_inflation(columns, repeats.astype(float))
    assert found[:3] == pytest.approx([variance_inflation_factor(repeated, each) for each in range(3)])
    assert np.isnan(found[3]) and variance_inflation([*columns[:2], -2 * columns[0]], np.ones(500))[0] > 1e6


def test_a_sound_scorecard_passes(weighted):
    codes = ("bin-reversal", "points-direction", "variance-inflation")
    assert {weighted.find(Findings).status_of(code) for code in codes} == {"pass"}


def test_swapped_points_are_a_reversal_with_the_two_sample_test(tmp_path):
    table = CARD.assign(points=CARD.points.replace({12: -30, -12: 30}))
    evidence, rows = audited(tmp_path, table=table), BOOK[BOOK["sample"] == "test"]
    [found] = evidence.tables()["reversals"].query("sample == 'test' and feature == 'home'").itertuples()
    counts = rows.bad.groupby(rows.home != "rent").agg(["sum", "size"])
    assert (found.safer, found.riskier) == ("rent", "own, mortgage")
    assert found.p_value == pytest.approx(proportions_ztest(counts["sum"], counts["size"], alternative="larger")[1])
    assert {"bin-reversal:home", "points-direction:home"} <= {
        each.key for each in evidence.find(Findings).attention
    }


def test_a_column_of_points_gets_the_audits_own_bins():
    study = run_steps(study_of(BOOK, {"card": {"predictions": "score"}}, **KEYS), steps_named("scorecard"))
    assert study.evidence.tables()["information_value"].query("feature == 'income'").bin.nunique() > 8
    assert "no bins of its own" in render_sections(study.evidence, "scorecard")


def test_the_share_of_a_thin_bin_does_not_tell_its_bads(tmp_path):
    tables = []
    for bads in ([1, 0, 0, 0], [0, 0, 0, 1]):
        rows = BOOK.assign(arrears=BOOK.arrears.clip(upper=2))
        four = rows.index[(rows["sample"] == "oot") & (rows.arrears == 2)][:4]
        rows.loc[four, "arrears"], rows.loc[four, "bad"] = [3, 3, 3, 2], bads
        found = audited(tmp_path, rows.assign(weight=10 - 9 * rows.bad), weight="weight").tables()
        tables.append(found["characteristic_analysis"].query("feature == 'arrears' and sample == 'oot'"))
    assert tables[0].share.iloc[-1] > 0 and tables[0].share.sum() == pytest.approx(1)
    pd.testing.assert_frame_equal(*tables)

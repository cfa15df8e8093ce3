"""Impact against a direct calculation in pandas."""

import numpy as np
import pandas as pd
import pytest

from tests.samples import portfolio
from xaireport import Explainer, InputError, NotRun
from xaireport.sentences import impact as say


def old(rows):
    return 0.1 + rows.age / 500 + 0.02 * (rows.fuel == "diesel")


def new(rows):
    young_in_town = (rows.age < 30) & (rows.region == "city")
    return (0.1 + rows.age / 500) * np.where(young_in_town, 1.6, 1.05) + 0.0001 * rows.zone.fillna("z0").str[
        1:
    ].astype(int)


@pytest.fixture(scope="module")
def frame():
    frame = portfolio(3000)
    frame["zone"] = (
        ("z" + (frame.customer**2 % 97).astype(str)).mask(frame.index % 100 == 0).mask(frame.index < 4, "z99")
    )
    return frame.assign(old=frame.exposure * old(frame), new=frame.exposure * new(frame))


def impact_of(frame, subject=new, incumbent=old, own=("age", "region", "zone")):
    def explainer(model, features, name):
        return Explainer(model, frame, features, weight="exposure", family="poisson", name=name)

    return explainer(subject, own, "new").impact(explainer(incumbent, ["age", "fuel"], "old"))


@pytest.fixture(scope="module")
def found(frame):
    return impact_of(frame)


def test_the_change_by_level_is_the_ratio_of_weighted_totals(frame, found):
    table, rebalancing = found.table.set_index(["feature", "level"]).sort_index(), frame.old.sum() / frame.new.sum()
    zones = frame.zone.fillna("(missing)").replace("z99", "(other)")
    for name, levels in {"region": frame.region, "fuel": frame.fuel, "zone": zones}.items():
        sums = frame.groupby(levels)[["exposure", "old", "new"]].sum()
        ratio = sums.new / sums.old
        expected = [
            sums.exposure,
            sums.old / sums.exposure,
            sums.new / sums.exposure,
            ratio - 1,
            ratio * rebalancing - 1,
        ]
        own = table.loc[name].loc[sums.index, ["weight", "incumbent", "subject", "change", "rebalanced"]]
        np.testing.assert_allclose(own, np.transpose(expected), rtol=1e-9)
    for row in found.table.query("feature == 'age'").to_dict("records"):
        inside = frame[frame.age.between(row["from"], row["to"])]
        assert row["change"] == pytest.approx(inside.new.sum() / inside.old.sum() - 1)


def test_every_table_adds_up_to_the_off_balance(frame, found):
    assert found.off_balance == pytest.approx(frame.new.sum() - frame.old.sum())
    for table in (found.table, found.shown, found.segments.assign(feature="")):
        sums = table.groupby("feature")[["amount", "weight", "rows"]].sum()
        np.testing.assert_allclose(sums, [[found.off_balance, frame.exposure.sum(), len(frame)]] * len(sums))
    assert found.shown.groupby("feature").size().max() <= 30


def test_the_distribution_is_by_weight_before_and_after_rebalancing(frame, found):
    edges = [-1, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, np.inf]
    for moves, column, factor in (
        (found.moves, "weight_share", 1),
        (found.rebalanced, "rebalanced_share", found.rebalancing),
    ):
        change, shares = (factor * frame.new / frame.old - 1).round(10), frame.exposure / frame.exposure.sum()
        bands = np.sign(change) * pd.cut(change.abs(), edges, labels=False)
        expected = shares.groupby(bands).sum().reindex(range(-6, 7), fill_value=0)
        np.testing.assert_allclose(found.distribution[column], expected)
        assert (moves.up, moves.down) == pytest.approx((shares[change > 0.1].sum(), shares[change < -0.1].sum()))
        assert moves.median == pytest.approx(np.quantile(change, 0.5, weights=shares, method="inverted_cdf"))


def test_the_planted_segment_is_found_and_named_truly(frame):
    found = impact_of(
        frame,
        lambda rows: old(rows) * np.where((rows.age < 30) & (rows.region == "city"), 1.6, 1),
        own=("age", "region", "fuel"),
    )
    top = found.segments.iloc[0]
    assert set(top.rule.split(" and ")) == {"age is 18 to 29", "region is city"}
    assert (top.change, top.rows) == (pytest.approx(0.6), len(frame.query("age < 30 and region == 'city'")))
    assert "rises most (+60%" in say.conclusion(found)


def test_a_flat_rise_of_ten_percent_moves_nobody_after_rebalancing(frame):
    found = impact_of(frame, lambda rows: 1.1 * old(rows), own=("age", "fuel"))
    assert (found.moves.moved, found.moves.up, found.rebalanced.moved, len(found.segments)) == (1, 0, 0, 1)
    assert "by 10.0%" in say.headline(found) and "differ only in their level" in say.rebalancing(found)


def test_predictions_of_both_signs_have_no_change_in_percent(frame):
    first, second = (Explainer(lambda rows, by=by: rows.age - by, frame, ["age"]) for by in (30, 35))
    with pytest.raises(NotRun, match="negative"):
        first.impact(second)


def test_other_rows_are_refused(frame):
    first, second = (Explainer(old, each, ["age", "fuel"], family="poisson") for each in (frame, frame[::-1]))
    with pytest.raises(InputError, match="different rows"):
        first.impact(second)


@pytest.mark.parametrize(
    ("change", "words"),
    [(0, "does not change."), (-1e-16, "does not change."), (1e-4, "under 0.05%."), (0.003, "least (+0.3%")],
)
def test_no_segment_rises_or_falls_by_nothing(found, change, words):
    segments = found.segments.assign(change=np.linspace(0.2, change, len(found.segments)))
    text = say.conclusion(found.model_copy(update={"segments": segments}))
    assert words in text and "falls most" not in text

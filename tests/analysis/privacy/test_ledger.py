from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from tests.samples import sample_of
from xaireport.analysis.privacy.disclosure import roughly
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.data.sample import Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.calibration import Calibration


def summer_of(y, weight=1.0, family="tweedie", group=None):
    frame = pd.DataFrame({"x": 0.0, "y": y, "w": weight, "g": np.arange(len(y)) if group is None else group})
    return CellSummer(Scored("m", sample_of(frame, ["x"], "y", "w", family, "g"), np.full(len(y), 0.1)))


def book(kind, rows, rng):
    """Outcomes, weights and the family."""
    weight, happens = rng.uniform(0.1, 1, rows), rng.random(rows) < rng.choice([0.05, 0.3])
    return {
        "amounts": (happens * rng.gamma(1, 1000, rows), weight, "tweedie"),
        "counts": (happens * rng.integers(1, 3, rows) / weight, weight, "poisson"),
        "measurements": (rng.normal(size=rows), weight, "gaussian"),
        "defaults": (1.0 * happens, np.ones(rows), "binomial"),
        "weighted defaults": (1.0 * happens, weight, "binomial"),
        "survivals": (1.0 - happens, np.ones(rows), "binomial"),
    }[kind]


def gives_away(first, second, y, weight, binary):
    """The rule, from the rows themselves."""
    sign = first.astype(int) - second
    if abs(sign @ weight) < 1e-9 and abs(sign @ (weight * y)) < 1e-9:
        return False
    if np.count_nonzero(sign) < 3:
        return True
    for amount in (weight * y, weight * (1 - y))[: 1 + binary]:
        signs, total = sign[amount != 0], sign @ amount
        if np.count_nonzero(signs) < 3 and min(abs(total), abs(total - signs.sum())) > 1e-9:
            return True
    return binary and not sign[y == (y.mean() > 0.5)].any()


@pytest.mark.parametrize("groups", [None, 3, 60])
@pytest.mark.parametrize(
    "kind", ["amounts", "counts", "measurements", "defaults", "weighted defaults", "survivals"]
)
def test_no_two_figures_give_a_row_away_and_no_row_is_lost(kind, groups):
    for seed in range(3):
        rng, rows = np.random.default_rng(seed), 240
        y, weight, family = book(kind, rows, rng)
        summer = summer_of(y, weight, family, groups and rng.integers(groups, size=rows))
        ledger, figures = Ledger(summer.whole()), [np.zeros(rows, dtype=bool)]
        score = rng.random(rows) + 0.3 * (y > 0)
        for table, count in enumerate((4, 8, 8, 5, 16)):
            # Nearly the same order each time, so that cuts miss each other by a row or two.
            codes = ((score + rng.normal(0, 0.004, rows)).argsort().argsort() * count) // rows
            ordered = table != 3
            cell_of = ledger.pool(summer(codes, count + 1), ordered)[codes]
            assert np.bincount(cell_of).min() >= 10
            for cell in range(cell_of.max() + 1):
                figures += [cell_of == cell, cell_of != cell] + [cell_of <= cell, cell_of > cell] * ordered
        distinct = np.unique(figures, axis=0)
        assert len(distinct) > 2
        assert not any(gives_away(*pair, y, weight, family == "binomial") for pair in combinations(distinct, 2))


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_a_large_book_keeps_every_cell(unit):
    rng, rows = np.random.default_rng(0), 50_000
    y, weight, _ = book("amounts", rows, rng)
    summer, score = summer_of(y * unit, weight), rng.random(rows)
    ledger = Ledger(summer.whole())
    for noise, count in ((0, 10), (0, 100), (0.05, 10), (0.05, 100), (9, 20)):
        codes = ((score + rng.normal(0, noise, rows)).argsort().argsort() * count) // rows
        assert ledger.pool(summer(codes, count)).tolist() == list(range(count))


def test_grades_with_no_default_or_one_are_shown():
    grade = np.arange(400) // 100
    summer = summer_of(1.0 * np.isin(np.arange(400), [150, 250, 251, 390]), family="binomial")
    assert Ledger().shown_cells(summer(grade, 4), "ABCD").events.tolist() == [0, 1, 2, 1]


def test_a_lone_claim_joins_a_neighbour_and_thin_levels_join_each_other():
    claims = {0: 5, 1: 1, 2: 4, 3: 2, 4: 0}
    codes = np.arange(250) // 50
    summer = summer_of((np.arange(250) % 50 < pd.Series(codes).map(claims)) * (100.0 + np.arange(250)))
    assert Ledger().shown_cells(summer(codes, 5), "abcde").label.tolist() == ["a", "b, c, d", "e"]
    assert Ledger().shown_cells(summer(codes, 5), "abcde", False).label.tolist() == ["a", "b, d", "c", "e"]


def test_a_table_is_refused_whole_or_entered_whole():
    rows = np.arange(200)
    summer = summer_of(np.random.default_rng(0).normal(size=200), family="gaussian")
    ledger = Ledger(summer.whole())
    assert [ledger.admits(summer(1 * (rows >= cut), 2)) for cut in (100, 101, 103, 100, 105, 195)] == [
        *(True, False, True, True, False, False)
    ]
    with pytest.raises(TooLittleData):
        ledger.pool(summer_of(np.ones(5), family="gaussian").whole())


def test_cells_that_went_round_the_ledger_are_a_fault():
    summer = summer_of(np.random.default_rng(0).normal(size=200), family="gaussian")
    ledger, sums = Ledger(summer.whole()), summer(np.arange(200) // 50, 4)
    result = Calibration(
        model="m", sample="test", by="feature", relative=False, cells=Ledger().shown_cells(sums, "abcd")
    )
    with pytest.raises(RuntimeError, match="did not pass the ledger"):
        ledger.require(result)
    ledger.pool(sums)
    ledger.require(result)


def test_rough_figures_keep_their_sign_and_their_side_of_a_threshold():
    values = np.array([0.1, -0.49, 0.5, 37.0])
    assert roughly(values).tolist() == [0.1, -0.2, 0.5, 20]
    assert roughly(values, up=True).tolist() == [0.1, -0.5, 0.5, 50]


def test_one_default_is_shown_only_if_its_weight_cannot_name_it():
    grade, y = np.arange(400) // 100, 1.0 * np.isin(np.arange(400), [50, 150, 250, 251, 390])
    own = np.random.default_rng(0).uniform(1, 2, 400)

    def events(weight):
        return Ledger().shown_cells(summer_of(y, weight, "binomial")(grade, 4), "ABCD").events.tolist()

    assert events(np.where(y, 2.5, own)) == events(np.where(y, 1, own)) == [1, 1, 2, 1]
    assert events(own) == events(np.where(np.arange(400) == 150, 2.6, 2.5)) == [5]

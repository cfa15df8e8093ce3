"""The kernels on trees of shapes that libraries seldom grow, against sums over each leaf's own conditions."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from xaireport.engines.trees.background_shap import background_shap
from xaireport.engines.trees.bins import bin_of
from xaireport.engines.trees.layout import lay_out
from xaireport.engines.trees.masks import Masks
from xaireport.engines.trees.path_shap import path_shap
from xaireport.engines.trees.walks import Walks
from xaireport.models.trees.structure import LEAF, Ensemble, Tree, code_pairs

VALUES = 400


@dataclass(frozen=True)
class Shape:
    """`chained` is the chance that the newest leaf is split next. Every third feature is split by sets."""

    features: int
    splits: tuple[int, ...]
    chained: float
    rows: int
    others: int
    players: int = 0


SHAPES = {
    "stumps and constants": Shape(2, (0, 1, 1, 0, 1), 0, 65, 1),
    "one feature of many bins": Shape(1, (500,), 0, 257, 129),
    "a deep chain on few features": Shape(5, (150, 2), 1, 63, 130),
    "a deep chain on many features": Shape(130, (110,), 0.98, 5, 3),
    "bushes": Shape(20, (40, 31, 32, 0), 0.7, 131, 191),
    "columns that share a player": Shape(9, (30,) * 9, 0.5, 1, 64, players=4),
}


def grown(shape, splits, rng):
    size = 2 * splits + 1
    left, right, leaves = np.full(size, LEAF), np.full(size, LEAF), [0]
    for child in range(1, size, 2):
        node = leaves.pop(-1 if rng.random() < shape.chained else rng.integers(len(leaves)))
        left[node], right[node] = child, child + 1
        leaves += [child, child + 1]
    # In a chain few rows go left, so that some get to its end.
    reach = 0.03 if shape.chained > 0.9 else 1.0
    feature = rng.integers(shape.features, size=size)
    by_set = (feature % 3 == 1) & (left != LEAF)
    sets = [(node, np.flatnonzero(rng.random(VALUES) < reach / 2)) for node in np.flatnonzero(by_set)]
    threshold, missing_left = np.floor(rng.random(size) * reach * VALUES), rng.random(size) < reach / 2
    value, cover = rng.integers(-3, 4, size) / 3, rng.integers(4, size=size).astype(float)
    return Tree(left, right, feature, threshold, missing_left, value, cover, cover, by_set, code_pairs(sets))


class Drawn:
    def __init__(self, shape, seed=0):
        rng = self.rng = np.random.default_rng(seed)
        self.trees = tuple(grown(shape, splits, rng) for splits in shape.splits)
        self.players = np.arange(shape.features) % (shape.players or shape.features)
        self.layout = lay_out(Ensemble(self.trees), range(shape.features), self.players)
        cells = rng.integers(VALUES, size=(shape.rows + shape.others, shape.features)).astype(float)
        cells[rng.random(cells.shape) < 0.1] = np.nan
        self.X, self.others = np.split(cells, [shape.rows])
        weight = np.append(1.0, rng.choice([0, 1e-300, 1e-9, 0.3, 1], shape.others - 1))
        self.share = weight / weight.sum()

    def bins(self, X):
        cuts = (self.layout.cuts.get(j, np.array([np.inf])) for j in range(X.shape[1]))
        return np.column_stack([bin_of(each, column) for each, column in zip(cuts, X.T, strict=True)])

    def leaves(self, X):
        """Each leaf's value, the features whose conditions each row fails, and the cover that meets them."""
        for tree in self.trees:
            waiting = [(0, np.zeros(X.shape, dtype=bool), np.ones(X.shape[1]))]
            while waiting:
                node, fails, covered = waiting.pop()
                if tree.left[node] == LEAF:
                    yield tree.value[node], fails, covered
                    continue
                j, children = tree.feature[node], [tree.left[node], tree.right[node]]
                left, total = tree.goes_left(np.array([node]), X[:, j])[0], tree.cover[children].sum()
                for child, failing in zip(children, (~left, left), strict=True):
                    own, kept = fails.copy(), covered.copy()
                    own[:, j] |= failing
                    kept[j] *= tree.cover[child] / total if total else 0.5
                    waiting.append((child, own, kept))

    def predict(self, X):
        return sum(value * ~fails.any(axis=1) for value, fails, _ in self.leaves(X)) - self.layout.intercept

    def by_player(self, flags):
        return flags @ (self.players[:, None] == np.arange(len(self.players)))


@pytest.fixture(scope="module", params=SHAPES)
def drawn(request):
    return Drawn(SHAPES[request.param])


@pytest.mark.parametrize("lines", [None, 1], ids=["per row", "for all rows"])
def test_hybrids_are_the_changed_rows_predictions(drawn, lines):
    X, last = drawn.X, drawn.X.shape[1] - 1
    changes = [(columns, drawn.rng.permutation(X)[:lines]) for columns in [(0,), (0,), tuple({last, 0}), (last,)]]
    expected = [drawn.predict(np.where(np.isin(range(last + 1), columns), new, X)) for columns, new in changes]
    binned = [(columns, drawn.bins(new)[:, columns]) for columns, new in changes]
    for trees in (Walks(drawn.layout), Masks(drawn.layout)):
        assert_allclose(trees.predict(drawn.bins(X)), drawn.predict(X), atol=1e-12)
        assert_allclose(trees.hybrids(drawn.bins(X), binned).T, expected, atol=1e-12)


def test_averages_weigh_each_leaf_by_the_background_that_reaches_it(drawn):
    features, count = drawn.X.shape[1], len(drawn.X)
    subsets = np.vstack(
        [np.eye(features, dtype=bool)[:2], drawn.rng.random((4, features)) < np.c_[[0, 0.3, 0.7, 1]]]
    )
    expected = sum(
        value * ~(subsets @ fails[:count].T) * (~(~subsets @ fails[count:].T) @ drawn.share)[:, None]
        for value, fails, _ in drawn.leaves(np.vstack([drawn.X, drawn.others]))
    )
    for trees in (Walks(drawn.layout), Masks(drawn.layout)):
        found = trees.averages(drawn.bins(drawn.X), subsets, drawn.bins(drawn.others), drawn.share)
        assert_allclose(found + drawn.layout.intercept, expected, atol=1e-12)


def test_interventional_values_are_those_of_each_leafs_own_game(drawn):
    """For a pair of rows, a leaf pays if the coalition holds the `needed` players and none of the `barred`."""
    features, checked = drawn.X.shape[1], sorted({0, len(drawn.X) - 1})
    values, pairs = np.zeros((len(checked), features)), np.zeros((len(checked), features, features))
    for value, fails, _ in drawn.leaves(np.vstack([drawn.X[checked], drawn.others])):
        barred, needed = np.split(drawn.by_player(fails), [len(checked)])
        for row, other in np.argwhere(~(barred @ needed.T)):
            sign, worth = needed[other].astype(int) - barred[row], value * drawn.share[other]
            count, u = np.count_nonzero(sign), np.count_nonzero(needed[other])
            for j in np.flatnonzero(sign):
                values[row, j] += worth * sign[j] / count / comb(count - 1, u - int(sign[j] > 0))
            for j, k in combinations(np.flatnonzero(sign), 2):
                orderings = (count - 1) * comb(count - 2, u - int(sign[j] > 0) - int(sign[k] > 0))
                pairs[row, j, k] += worth * sign[j] * sign[k] / 2 / orderings
    given = (drawn.layout, drawn.bins(drawn.X), drawn.bins(drawn.others), drawn.share)
    assert_allclose(background_shap(*given, 1)[checked], values, atol=1e-12)
    cells = background_shap(*given, 2)[checked]
    assert_allclose(np.triu(cells, 1), pairs, atol=1e-12)
    assert_allclose(cells.sum(axis=2), values, atol=1e-12)


def test_tree_path_values_add_up_from_the_mean_under_the_covers(drawn):
    values, baseline = path_shap(drawn.layout, drawn.bins(drawn.X), 1)
    assert baseline == pytest.approx(sum(value * kept.prod() for value, _, kept in drawn.leaves(drawn.X[:1])))
    assert_allclose(values.sum(axis=1) + baseline - drawn.layout.intercept, drawn.predict(drawn.X), atol=1e-11)


def test_any_number_of_threads_gives_the_same_bytes(monkeypatch):
    drawn = Drawn(Shape(6, (20,) * 20, 0.3, 300, 200))
    rows, others, subsets = drawn.bins(drawn.X), drawn.bins(drawn.others), np.tri(6, dtype=bool)

    def answers(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return [
            *(trees(drawn.layout).averages(rows, subsets, others, drawn.share) for trees in (Walks, Masks)),
            *(background_shap(drawn.layout, rows, others, drawn.share, order) for order in (1, 2)),
            path_shap(drawn.layout, rows, 1)[0],
        ]

    for alone, shared in zip(answers(1), answers(3), strict=True):
        assert_array_equal(alone, shared)

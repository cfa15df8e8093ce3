"""Shapley's formula for any game, exactly and by sampling. Nothing here knows a model.

A game takes subsets (one row of booleans each) and returns their values, rows by subsets, for several rows at once.
"""

from collections.abc import Callable
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from xaireport.arrays import BoolArray, FloatArray, IntArray

Game = Callable[[BoolArray], FloatArray]


class ShapleyValues(NamedTuple):
    """Shapley values and their sampling variances, rows by players."""

    values: FloatArray
    variances: FloatArray


def all_subsets(players: int) -> BoolArray:
    """Subset i holds the players whose bit is set in i."""
    return (np.arange(2**players)[:, None] >> np.arange(players) & 1).astype(bool)


def exact_values(worth: FloatArray) -> FloatArray:
    """Shapley values, rows by players, from the values of `all_subsets`."""
    players = worth.shape[1].bit_length() - 1
    subsets = all_subsets(players)
    weight = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    values = np.empty((len(worth), players))
    for player in range(players):
        without = np.flatnonzero(~subsets[:, player])
        gains = worth[:, without + (1 << player)] - worth[:, without]
        values[:, player] = np.einsum("is,s->i", gains, weight[subsets[without].sum(axis=1)])
    return values


def exact_credit(players: int) -> FloatArray:
    """`all_subsets` by players: what each subset's value counts in each player's Shapley value."""
    subsets = all_subsets(players)
    weight = np.array([*(1 / (players * comb(players - 1, size)) for size in range(players)), 0])
    size = subsets.sum(axis=1, keepdims=True)
    return np.where(subsets, weight[size - 1], -weight[size])


def exact_interactions(worth: FloatArray) -> FloatArray:
    """Shapley interaction values, rows by players by players, from the values of `all_subsets`.

    A pair's effect is halved between its two cells, and the diagonal holds what is left of each Shapley value.
    """
    players = worth.shape[1].bit_length() - 1
    subsets = all_subsets(players)
    weight = np.array([1 / (2 * (players - 1) * comb(players - 2, size)) for size in range(players - 1)])
    values = np.zeros((len(worth), players, players))
    for j, k in combinations(range(players), 2):
        without, a, b = np.flatnonzero(~subsets[:, j] & ~subsets[:, k]), 1 << j, 1 << k
        gains = (worth[:, without + a + b] - worth[:, without + a]) - (worth[:, without + b] - worth[:, without])
        values[:, j, k] = values[:, k, j] = np.einsum("is,s->i", gains, weight[subsets[without].sum(axis=1)])
    values[:, range(players), range(players)] = exact_values(worth) - values.sum(axis=2)
    return values


class KernelRegression:
    """Kernel SHAP on about `pairs` random subsets and their complements; `pairs` is at least twice `players`.

    Pairing makes the estimate exact where no more than two players interact. The variances are the jackknife's,
    in closed form; subsets of a size that was listed in full add none.
    """

    def __init__(self, players: int, pairs: int, rng: np.random.Generator) -> None:
        drawn, weight, self._unseen = _kernel_design(players, pairs, rng)
        self.subsets: BoolArray = np.concatenate([np.repeat([[False], [True]], players, axis=1), drawn, ~drawn])
        signs = np.where(drawn, 1.0, -1.0)
        self._balance = signs.mean(axis=1)
        # The regression is for the departures from equal shares. They sum to 0, so the values add up exactly.
        self._design = signs - self._balance[:, None]
        weighted = self._design.T * weight
        self._influence = np.linalg.solve(weighted @ self._design + 1 / players, weighted)
        self._kept = np.maximum(1 - np.einsum("sp,ps->s", self._design, self._influence), 1e-6)

    @property
    def credit(self) -> FloatArray:
        """`subsets` by players: what each subset's value counts in each player's estimate."""
        whole = 1 / self._design.shape[1] - self._influence @ self._balance
        return np.vstack([-whole, whole, self._influence.T, -self._influence.T])

    def estimate(self, worth: FloatArray) -> ShapleyValues:
        """From the values of `subsets`, a row per game."""
        pairs, players = self._design.shape
        total = worth[:, 1:2] - worth[:, :1]
        response = worth[:, 2 : 2 + pairs] - worth[:, 2 + pairs :] - total * self._balance
        departures = response @ self._influence.T
        left_out = (response - departures @ self._design.T) / self._kept
        return ShapleyValues(total / players + departures, (left_out**2 * self._unseen) @ (self._influence**2).T)


def _kernel_design(players: int, pairs: int, rng: np.random.Generator) -> tuple[BoolArray, FloatArray, FloatArray]:
    """One subset of each pair, its kernel weight, and the share of its size's pairs that were not drawn."""
    sizes = np.arange(1, players // 2 + 1)
    middle = 2 * sizes == players
    mass = np.where(middle, 0.5, 1) / (sizes * (players - sizes))
    available = np.array([float(min(comb(players, size), 10**18)) for size in sizes.tolist()]) / (1 + middle)
    counts = _allocate(mass, available, pairs)
    subsets = np.concatenate(
        [_distinct_subsets(players, *each, rng) for each in zip(sizes.tolist(), counts.tolist(), strict=True)]
    )
    return subsets, np.repeat(mass / counts, counts), np.repeat(1 - counts / available, counts)


def _allocate(mass: FloatArray, available: FloatArray, pairs: int) -> IntArray:
    """How many pairs of each size: all single players, and the rest by the root of each size's weight."""
    counts = np.ones(len(mass))
    counts[0] = available[0]
    while (spare := pairs - counts.sum()) >= 1 and (room := counts < available).any():
        share = np.sqrt(mass) * room
        more = np.minimum(np.floor(spare * share / share.sum()), available - counts)
        counts += more if more.any() else room & (np.cumsum(room) <= spare)
    return counts.astype(np.int64)


def _distinct_subsets(players: int, size: int, count: int, rng: np.random.Generator) -> BoolArray:
    """A uniform draw without replacement, in which a subset and its complement count as one."""
    if size == 1:
        return np.eye(players, dtype=bool)[:count]
    found: dict[bytes, None] = {}
    while len(found) < count:
        drawn = rng.permuted(np.tile(np.arange(players) < size, (2 * count, 1)), axis=1)
        if 2 * size == players:
            drawn ^= drawn[:, :1].copy()
        found |= dict.fromkeys(drawn.view(f"V{players}").ravel().tolist())
    return np.frombuffer(b"".join(list(found)[:count]), dtype=bool).reshape(count, players)


def ordering_gains(game: Game, players: int, pairs: int, rng: np.random.Generator) -> FloatArray:
    """Rows by pairs by 2 by players: each player's gain on joining, in random orderings and in their reverses."""
    places = rng.permuted(np.tile(np.arange(players), (pairs, 1)), axis=1)
    places = np.stack([places, players - 1 - places], axis=1)
    subsets = places[:, :, None, :] < np.arange(players + 1)[:, None]
    worth = game(subsets.reshape(-1, players)).reshape(-1, pairs, 2, players + 1)
    return np.take_along_axis(np.diff(worth), places[None], axis=3)


def ordering_estimate(gains: FloatArray) -> ShapleyValues:
    """The mean of `ordering_gains`. An ordering and its reverse count as one draw."""
    draws = gains.mean(axis=2)
    return ShapleyValues(draws.mean(axis=1), draws.var(axis=1, ddof=1) / draws.shape[1])

"""Test rows that repeat training rows, and how many of them chance explains."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtr

from xaireport import budgets
from xaireport.arrays import BoolArray, FloatArray, HashArray, IntArray
from xaireport.data.features import Schema
from xaireport.data.hashing import combine, feature_hashes
from xaireport.data.sample import Sample
from xaireport.errors import NotRun
from xaireport.evidence.design import Duplicates

_DEALS = 20
_MIN_SWAP_SHARE = 0.2


def duplicates(train: Sample, test: Sample, grouped: bool, rng: np.random.Generator) -> Duplicates:
    """The share of test rows whose features equal a training row's, and the share that chance gives.

    Coarse features repeat innocently, so the share alone says nothing. With groups, chance is the share after
    dealing whole groups out at random. Without, rows that were copied look like groups of one and would be dealt
    apart again, so chance is instead the share that still repeats once one feature is swapped between test rows.
    """
    if grouped:
        return _against_dealt_groups(train, test, rng)
    if found := _against_swaps(train, test, rng):
        return found
    raise NotRun("Without groups, it needs a feature with more than two values to tell a copy from chance.")


def whole_copies(train: Sample, test: Sample, rng: np.random.Generator) -> Duplicates | None:
    """The same for test rows that equal a training row in outcome and weight too, with chance by swaps.

    Dealing groups out cannot see copies that were given groups of their own before the split.
    """
    return _against_swaps(train, test, rng, whole=True)


def _row_hashes(sample: Sample, whole: bool = False) -> HashArray:
    """One hash per row, a feature at a time, so that memory does not grow with their number.

    That of a `whole` row takes in its outcome and weight.
    """
    total = np.zeros(len(sample), np.uint64)
    if whole:
        total += combine(pd.util.hash_array(each) for each in (sample.y, sample.weight))
    for column in range(len(sample.schema)):
        total += _feature_term(sample, column)
    return total


def _feature_term(sample: Sample, column: int) -> HashArray:
    """A feature's part of the row's hash. The parts are added, so that one can be exchanged."""
    alone = Schema((sample.schema[column],))
    [hashes] = feature_hashes(alone, sample.X[:, [column]])
    return combine([hashes, np.full(1, column, np.uint64)])


def _against_dealt_groups(train: Sample, test: Sample, rng: np.random.Generator) -> Duplicates:
    kinds = pd.factorize(np.concatenate([_row_hashes(train), _row_hashes(test)]))[0]
    groups, distinct = pd.factorize(np.concatenate([train.group, test.group]))
    repeated = np.flatnonzero(np.bincount(kinds)[kinds] > 1)
    kinds, sizes, groups = kinds[repeated], np.bincount(groups), groups[repeated]

    def repeats(held_out: BoolArray) -> int:
        return int(np.count_nonzero(np.bincount(kinds, ~held_out)[kinds[held_out]]))

    share, dealt = repeats(repeated >= len(train)) / len(test), []
    for _ in range(_DEALS):
        held_out = rng.random(len(distinct)) < len(test) / (len(train) + len(test))
        dealt.append(repeats(held_out[groups]) / max(1, sizes[held_out].sum()))
    chance = float(np.mean(dealt))
    std_error = float(np.hypot(np.std(dealt, ddof=1) * np.sqrt(1 + 1 / _DEALS), 1 / len(test)))
    p_value = float(stdtr(_DEALS - 1, (chance - share) / std_error))
    return Duplicates(
        method="groups", rows=len(test), share=share, chance=chance, std_error=std_error, p_value=p_value
    )


def _against_swaps(train: Sample, test: Sample, rng: np.random.Generator, whole: bool = False) -> Duplicates | None:
    """Duplicates, with chance measured as the matches that survive swapping one feature between similar rows.

    A feature that the others determine loses its matches without any copying, so the feature that loses the fewest
    counts. None if rows repeat, and no feature has enough values to be swapped.
    """
    test = test.at_most(budgets.SWAP_ROWS, rng)
    known, hashes = pd.Index(pd.unique(_row_hashes(train, whole))), _row_hashes(test, whole)
    matched = known.get_indexer(hashes) >= 0
    variety = np.array([len(pd.unique(values)) for values in test.X.T])
    columns = [j for j in np.argsort(-variety, kind="stable")[: budgets.SWAP_FEATURES] if variety[j] > 2]
    excesses = []
    for column in columns if matched.any() else ():
        others = test.X[:, [j for j in columns if j != column]]
        term, partner = _feature_term(test, column), _partners(others, rng)
        swapped = term != term[partner]
        if swapped.mean() >= _MIN_SWAP_SHARE:
            still = known.get_indexer(hashes - term + term[partner]) >= 0
            excesses.append(_excess(matched[swapped] * 1.0 - still[swapped], hashes[swapped]))
    share = float(matched.mean())
    if share and not excesses:
        return None
    least, std_error = min(excesses, key=lambda each: each[0], default=(0.0, 1 / len(test)))
    return Duplicates(
        method="copies" if whole else "swaps",
        rows=len(test),
        share=share,
        chance=float(np.clip(share - least, 0, 1)),
        std_error=std_error,
        p_value=max((float(ndtr(-excess / error)) for excess, error in excesses), default=0.5),
    )


def _partners(others: FloatArray, rng: np.random.Generator) -> IntArray:
    """Pairs each row with its neighbour in the order of the other features, which keeps their dependence."""
    order = np.lexsort([rng.random(len(others)), *others.T])
    partner = np.empty(len(order), np.int64)
    partner[order] = order[np.minimum(np.arange(len(order)) ^ 1, len(order) - 1)]
    return partner


def _excess(lost: FloatArray, hashes: HashArray) -> tuple[float, float]:
    """The mean loss of matches, and its standard error.

    Equal test rows count as one observation, and so at worst do partners.
    """
    by_kind = np.bincount(pd.factorize(hashes)[0], lost - lost.mean())
    return float(lost.mean()), float(np.sqrt(2 * np.sum(by_kind**2) + 1) / len(lost))

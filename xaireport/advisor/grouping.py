"""One factor of a few classes, from many levels or from coordinates.

Each level or cell of the map gets an effect that credibility has shrunk, and those with like effects form a class.
The factor is judged by cross-fitting: each fold is scored with classes and effects from the other folds.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xaireport.advisor.likelihood import Likelihood
from xaireport.advisor.resampling import Resampling
from xaireport.advisor.search_rows import GroupedTerm
from xaireport.advisor.selection import MIN_EVENTS
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import heaviest
from xaireport.data.credibility import credibility, groups_by_value
from xaireport.data.family import Family
from xaireport.data.features import level_codes, level_label
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.models.linear.expressions import quoted
from xaireport.models.linear.formula import terms_of

MANY_LEVELS = 12
MOST_CLASSES = 8

_NAMED_LEVELS = 2_000
_PIECES = 40
_LEAST_CLASS_SHARE = 0.02
_CLASS_PRICE = 4.0
"""The chi-square that a further class must gain."""

Smoother = Callable[[Sample, IntArray], FloatArray]
"""From rows, with effects as outcomes and information as weights, and from their cells, to the cells' effects."""


@dataclass(frozen=True, eq=False)
class Cells:
    """Each row's cell, or -1. `formula` writes the factor, given each cell's class and the class of no effect."""

    codes: IntArray
    smoother: Smoother
    formula: Callable[[IntArray, int], str]


@dataclass(frozen=True, eq=False)
class Grouping:
    """A factor, or None if the cells do not differ. `effects` holds its value in each row, on the link scale.

    `gains` is each row's fall in deviance from the model that the factor would replace, cross-fitted.
    """

    part: GroupedTerm | None
    effects: FloatArray
    gains: FloatArray


def level_cells(rows: Sample, j: int) -> Cells:
    """A cell for each level. Those too rare to be named have no effect."""
    feature, codes = rows.schema[j], level_codes(rows.X[:, j])
    sizes = np.bincount(codes + 1, minlength=len(feature.levels) + 1)[1:]
    named = heaviest(sizes.astype(np.float64), _NAMED_LEVELS, sizes >= MIN_CELL_ROWS)
    cell_of = np.full(len(feature.levels) + 1, -1)
    cell_of[named] = np.arange(len(named))

    def smoother(working: Sample, cells: IntArray) -> FloatArray:
        return credibility(Scored.constant(working), cells, len(named)).effect

    def formula(classes: IntArray, neutral: int) -> str:
        values = [feature.values[code] for code in named]
        values = [each if isinstance(each, str | int | float) else level_label(each) for each in values]
        lists = [[values[i] for i in np.flatnonzero(classes == each)] for each in range(classes.max() + 1)]
        lists[neutral] = []
        return f"groups({quoted(feature.name)}, {lists!r})"

    return Cells(cell_of[codes], smoother, formula)


@dataclass(frozen=True, eq=False)
class Grouper:
    """Forms factors on the search's rows. A class holds at least `min_share` of the weight."""

    train: Sample
    resampling: Resampling
    dispersion: float
    min_share: float

    def grouping(self, without: Likelihood, rival: FloatArray, cells: Cells, most: int) -> Grouping:
        """The factor of up to `most` classes for the model `without`. `rival` holds the deviances to beat."""
        rows, codes, effects = without.rows, cells.codes, np.zeros(len(without.rows))
        for _ in range(2):
            # Under a link the residuals are linear only near the effects, so these are found twice.
            score, information = without.derivatives(effects)
            information = np.maximum(information, 1e-9 * information.mean())
            working = replace(
                rows, family=Family.named("gaussian"), y=effects + score / information, weight=information
            )
            by_cell = cells.smoother(working, codes)
            effects = np.append(by_cell, 0)[codes]
            effects += working.mean(working.y - effects)
        level = working.mean(working.y - np.append(by_cell, 0)[codes])
        classes, values = self._classes(by_cell, working, rows, codes, most)
        effects = level + np.append(values[classes], 0)[codes]
        held_out = np.full(len(rows), level)
        for fold in self.resampling.folds if len(values) > 1 else ():
            others = codes.copy()
            others[fold] = -1
            found, means = self._classes(cells.smoother(working, others), working, rows, others, most)
            held_out[fold] += np.append(means[found], 0)[codes[fold]]
        deviances = without.deviances(held_out)
        gains = rival - deviances
        if len(values) < 2:
            return Grouping(None, held_out, gains)
        (term,) = terms_of(cells.formula(classes, int(np.argmin(np.abs(values)))), self.train)
        # The ridge takes each class from what its own rows say to what credibility left of that.
        centred = effects - working.mean(effects)
        kept = np.clip(working.mean(centred**2) / working.mean(centred * working.y), 0.1, 1)
        sizes = np.bincount(np.add(term.codes(rows.schema, rows.X), 1), information, len(term.labels) + 1)[1:]  # type: ignore[arg-type]
        part = GroupedTerm(
            term,
            rows.schema,
            estimated=np.ones(len(term.labels), dtype=bool),
            shrinkage=sizes * (1 / kept - 1),
            credibility=float(kept),
            optimism=float(deviances.sum() - without.deviance(effects)),
            returned=self.returned(gains),
        )
        return Grouping(part, effects, gains)

    def returned(self, gains: FloatArray) -> float:
        return float(np.mean(self.resampling.totals(gains) > 0))

    def _classes(
        self, effects: FloatArray, working: Sample, rows: Sample, codes: IntArray, most: int
    ) -> tuple[IntArray, FloatArray]:
        """Each cell's class and each class's effect, from low to high, by joining the closest neighbours."""
        information, weight, events = (
            sum_by(codes + 1, each, len(effects) + 1)[1:]
            for each in (working.weight, rows.weight, 1.0 * (rows.y != 0))
        )
        if not information.sum() > 0:
            return np.zeros(len(effects), np.int64), np.zeros(1)
        classes = groups_by_value(effects, information, _PIECES)
        least = max(self.min_share, _LEAST_CLASS_SHARE) * weight.sum()
        while True:
            size, total, share, count = (
                np.bincount(classes, each) for each in (information, information * effects, weight, events)
            )
            values = total / size
            loss = np.diff(values) ** 2 / (1 / size[:-1] + 1 / size[1:])
            thin = (share < least) | (count < MIN_EVENTS)
            if len(loss) and thin.any():
                loss[~(thin[:-1] | thin[1:])] = np.inf
            elif not len(loss) or (len(values) <= most and loss.min() > _CLASS_PRICE * self.dispersion):
                return classes, values
            classes = classes - (classes > np.argmin(loss))


def has_many_levels(rows: Sample, features: Sequence[int]) -> list[int]:
    levels = (j for j in features if len(rows.schema[j].levels) > MANY_LEVELS)
    return [j for j in levels if np.count_nonzero(np.bincount(level_codes(rows.X[:, j]) + 1)[1:]) > MANY_LEVELS]

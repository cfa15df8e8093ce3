"""All that the tests of grades need of some rows, as sums that merge. Their size does not depend on the rows."""

from dataclasses import dataclass, replace

import numpy as np

from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums
from xaireport.arrays import FloatArray, IntArray, as_floats
from xaireport.data.grading import Grading
from xaireport.data.sample import Scored

DIRECTIONS = ("upgraded", "unchanged", "downgraded")


@dataclass(frozen=True)
class OverrideSums:
    """By direction: `cells` against the final grade's PD, and `totals` of the model grade's PD and notches."""

    cells: CellSums
    totals: FloatArray

    def __add__(self, other: "OverrideSums") -> "OverrideSums":
        return OverrideSums(self.cells + other.cells, self.totals + other.totals)


@dataclass(frozen=True)
class GradeSums:
    """Sums by final grade. Those of two batches of rows merge with `+`.

    `cells` has the outcomes against the scale's PDs. `squares` has the squared weights of the defaults and of the
    others. `totals` has the weighted amount and the weighted PD of the model; NaN without them. `shares` counts the
    rows whose outcome lies between 0 and 1, and so stands for several obligors.
    `moves` is (rows, weight, squared weight) by previous grade by grade. Its last previous grade is "none".
    """

    cells: CellSums
    squares: FloatArray
    totals: FloatArray
    shares: int
    moves: FloatArray | None
    overrides: OverrideSums | None

    def __add__(self, other: "GradeSums") -> "GradeSums":
        return GradeSums(
            self.cells + other.cells,
            self.squares + other.squares,
            self.totals + other.totals,
            self.shares + other.shares,
            None if self.moves is None or other.moves is None else self.moves + other.moves,
            self.overrides + other.overrides if self.overrides and other.overrides else None,
        )

    @property
    def classes(self) -> FloatArray:
        """The weight of the defaults and of the others, by grade."""
        weight, actual, _ = self.cells.totals
        return np.array([actual, np.maximum(weight - actual, 0)])

    @property
    def class_squares(self) -> FloatArray:
        """`squares`, unless the weights count obligors, each of whom then weighs 1."""
        return self.classes if self.shares else self.squares

    @property
    def weighted(self) -> bool:
        """Whether the rows are obligors of unequal weight."""
        return not self.shares and not _alike(self.cells.rows.sum(), self.classes.sum(), self.squares.sum())

    @property
    def weights_tell(self) -> bool:
        """Whether all defaults share a weight of their own, so that a thin cell's weight tells its outcomes."""
        defaults = self.cells.by_cell[1].sum()
        return self.weighted and defaults > 0 and _alike(defaults, self.classes[0].sum(), self.squares[0].sum())


def _alike(rows: float, weight: float, square: float) -> bool:
    """Whether rows with these sums of weights and of squared weights all weigh the same."""
    return bool(np.isclose(rows * square, weight**2, rtol=1e-9, atol=0))


def grade_sums(scored: Scored, grading: Grading, states_pd: bool) -> GradeSums:
    """The sums of some rows. Absent outcomes count as 0.

    `states_pd` says that the predictions are the model's own PDs: neither a mere ranking, nor those of the scale.
    """
    sample, settings, pds = scored.sample, grading.settings, grading.pds
    count, weight, y = len(pds), sample.weight, np.nan_to_num(sample.y)
    by_model = grading.cut(scored.predicted) if states_pd and grading.scale.uppers else None
    if settings.model:
        by_model = grading.positions(sample.extra[settings.model])
    final = grading.final(scored)
    summer = CellSummer(Scored(scored.model, replace(sample, y=y), pds[final]))

    totals, square = np.full((2, count), np.nan), weight**2
    if settings.amount:
        totals[0] = sum_by(final, weight * as_floats(sample.extra[settings.amount]), count)
    if states_pd:
        totals[1] = sum_by(final, weight * scored.predicted, count)
    moves = overrides = None
    if settings.previous:
        moves = _moves(grading.positions(sample.extra[settings.previous]), final, weight, count)
    if settings.column and by_model is not None:
        direction = np.sign(final - by_model) + 1
        parts = [sum_by(direction, each, 3) for each in (weight * pds[by_model], np.abs(final - by_model))]
        overrides = OverrideSums(summer(direction, 3), np.array(parts))
    squares = np.array([sum_by(final, square * part, count) for part in (y, 1 - y)])
    return GradeSums(summer(final, count), squares, totals, int(np.count_nonzero(y % 1)), moves, overrides)


def _moves(previous: IntArray, final: IntArray, weight: FloatArray, count: int) -> FloatArray:
    places = np.where(previous < 0, count, previous) * count + final
    sums = [sum_by(places, each, (count + 1) * count) for each in (None, weight, weight**2)]
    return np.array(sums).reshape(3, count + 1, count)

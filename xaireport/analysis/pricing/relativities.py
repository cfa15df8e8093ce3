"""A model's factors as a tariff lists them: each against its base level, with intervals from the covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse, special

from xaireport.analysis.pricing.axes import Course
from xaireport.analysis.pricing.classes import Classes, classes_along
from xaireport.analysis.pricing.factors import Piece, RatedModel, RatingFactor
from xaireport.analysis.uncertainty.buckets import sum_by
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import quantile_positions
from xaireport.data.distinct import first_of_each
from xaireport.evidence.estimates import CONFIDENCE
from xaireport.models.linear.base import Inference
from xaireport.models.linear.rating import RatingTable

_BATCH_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Listed:
    """A factor with its rows. `cells` holds each row's class on each of `axes`, and `of_row` each book row's row.

    `base` is the row that the others are measured against, if there is one.
    """

    factor: RatingFactor
    axes: tuple[Classes, ...]
    cells: IntArray
    of_row: IntArray
    weights: FloatArray
    base: int | None = None

    @cached_property
    def points(self) -> FloatArray:
        return np.column_stack([axis.points[each] for axis, each in zip(self.axes, self.cells.T, strict=True)])

    @cached_property
    def effects(self) -> FloatArray:
        """Each row's value on the link scale."""
        return self.factor.effect(self.points)

    @cached_property
    def labels(self) -> list[str]:
        return [
            " × ".join(axis.labels[at] for axis, at in zip(self.axes, cell, strict=True))
            for cell in self.cells.tolist()
        ]

    @cached_property
    def spread(self) -> float:
        mean = np.average(self.effects, weights=self.weights)
        return float(np.sqrt(np.average((self.effects - mean) ** 2, weights=self.weights)))


@dataclass(frozen=True, eq=False)
class Listing:
    """On the link scale, the model is the sum of `bases`, one for each of its parts, and of the `factors`."""

    rated: RatedModel
    bases: tuple[float, ...]
    factors: tuple[Listed, ...]

    def shown(self, effects: FloatArray) -> FloatArray:
        """Effects on the link scale as relativities, where the link has them."""
        with np.errstate(over="ignore"):
            return np.exp(effects) if self.rated.link.has_relativities else effects


def listing(rated: RatedModel, centred: bool = True) -> Listing:
    """The model's factors, each against its base.

    The base is the model's own, and for a curve the median. A rating table stays as it is written. Where an
    interaction holds a curve, the main effects would depend on where that number's 0 lies. If `centred`, they are
    then read with the other features at their bases, and the interaction is what remains.
    """
    mains = {each.features[0]: listed(rated, each) for each in rated.factors if len(each.features) == 1}
    joint, constants = list[Listed](), list[Piece]()
    moved: dict[str, list[Piece]] = {}
    for factor in (each for each in rated.factors if len(each.features) > 1):
        rows = listed(rated, factor)
        if centred and any(axis.kind == "curve" for axis in rows.axes):
            for name in (name for name in factor.features if name not in mains):
                mains[name] = listed(rated, RatingFactor((name,), ()), like=factor)
            bases = {name: _base_point(mains[name]) for name in factor.features}
            taken = list(factor.held_at(bases))
            constants += taken
            for name in factor.features:
                others = {other: value for other, value in bases.items() if other != name}
                part = (*factor.held_at(others), *factor.held_at(bases, -1))
                moved.setdefault(name, []).extend(part)
                taken += part
            rows = replace(rows, factor=replace(factor, pieces=(*factor.pieces, *_negated(taken))))
        joint.append(rows)
    as_written, factors = all(isinstance(part, RatingTable) for part in rated.parts), list[Listed]()
    for name, rows in mains.items():
        point = _base_point(rows)
        if name in moved:
            rows = listed(rated, replace(rows.factor, pieces=(*rows.factor.pieces, *moved[name])))
        base = _row_at(rows, point)
        if as_written and len(rated.parts) == 1:
            factors.append(replace(rows, base=None if rows.effects[base] else base))
            continue
        at_base = rows.factor.held_at({name: point})
        constants += at_base
        factor = replace(rows.factor, pieces=(*rows.factor.pieces, *_negated(at_base)))
        factors.append(replace(rows, factor=factor, base=base))
    constant, nowhere = RatingFactor((), tuple(constants)), np.empty((1, 0))
    totals = (part.intercept + constant.of_part(at).effect(nowhere)[0] for at, part in enumerate(rated.parts))
    return Listing(rated, tuple(map(float, totals)), (*factors, *joint))


def _negated(pieces: Sequence[Piece]) -> tuple[Piece, ...]:
    return tuple(replace(piece, sign=-piece.sign) for piece in pieces)


def listed(rated: RatedModel, factor: RatingFactor, like: RatingFactor | None = None) -> Listed:
    """A factor's rows. An interaction lists the cells that occur. With `like`, the classes are that factor's."""
    axes = tuple(
        classes_along(Course(rated, like or factor, name), len(factor.features) > 1) for name in factor.features
    )
    positions, of_row = rated.book.combinations(factor.features)
    classes = [axis.of_value[each] for axis, each in zip(axes, positions.T, strict=True)]
    if len(axes) == 1:
        (cell,), cells = classes, np.arange(len(axes[0]))[:, None]
        # A rating table may leave gaps between its bands, and need not go on for ever.
        kept = ~np.isnan(factor.effect(axes[0].points[:, None]))
        kept[cell] = True
        cell, cells = (np.cumsum(kept) - 1)[cell], cells[kept]
    else:
        cell = np.zeros(len(positions), dtype=np.int64)
        for axis, each in zip(axes, classes, strict=True):
            cell = pd.factorize(cell * len(axis) + each, sort=True)[0]
        cells = np.column_stack(classes)[first_of_each(cell)]
    of_row = cell[of_row]
    return Listed(factor, axes, cells, of_row, sum_by(of_row, rated.book.sample.weight, len(cells)))


def _base_point(rows: Listed) -> float:
    """The median of a curve; else the heaviest of the classes that have no coefficient, or of all."""
    points, weights = rows.points[:, 0], rows.weights
    if rows.axes[0].kind == "curve" and (known := ~np.isnan(points)).sum() > 2:
        return float(points[known][quantile_positions(weights[known], [0.5])[0]])
    return float(points[np.argmax(weights + (rows.effects == 0) * 2 * weights.sum())])


def _row_at(rows: Listed, point: float) -> int:
    """The row that holds a value."""
    axis, points = rows.axes[0], rows.points[:, 0]
    if np.isnan(point):
        return int(np.flatnonzero(np.isnan(points))[0])
    if axis.kind == "levels" or point in points:
        return int(np.flatnonzero(points == point)[0])
    return int(np.nanargmin(np.fmax(axis.low - point, point - axis.high)[rows.cells[:, 0]]))


class Precision:
    """The covariance of all coefficients of a model. Its parts, such as frequency and severity, are independent."""

    def __init__(self, rated: RatedModel, inferences: Sequence[Inference | None]) -> None:
        self._width, self._blocks = rated.width, list[tuple[slice, Inference | None]]()
        start = 0
        for part, inference in zip(rated.parts, inferences, strict=True):
            self._blocks.append((slice(start, start := start + len(part.labels)), inference))

    def margins(
        self, factor: RatingFactor, points: FloatArray, means: sparse.csr_array | None = None
    ) -> FloatArray:
        """Half the width of the interval at each point, or of each row of `means` of them, on the link scale.

        It is 0 at the base, and NaN where a coefficient has no standard error.
        """
        count = len(points) if means is None else means.shape[0]
        if any(self._blocks[piece.part][1] is None for piece in factor.pieces) or not factor.pieces:
            return np.full(count, np.nan)
        design = factor.design(points, self._width)
        design = design if means is None else means @ design
        variance, df = np.zeros(count), np.full(count, np.inf)
        for span, inference in self._blocks:
            if inference:
                own, degrees = _variances(sparse.csr_array(design[:, span]), inference)
                variance, df = variance + own, np.minimum(df, degrees)
        return special.stdtrit(df, (1 + CONFIDENCE) / 2) * np.sqrt(np.maximum(variance, 0))


def _variances(design: sparse.csr_array, inference: Inference) -> tuple[FloatArray, FloatArray]:
    """The variance of each row's sum of coefficients, and the fewest degrees of freedom among them.

    A coefficient that was not estimated counts as fixed, unless the row rests on no other.
    """
    estimated, covariance = np.isfinite(np.diag(inference.covariance)), np.nan_to_num(inference.covariance)
    step = max(1, _BATCH_CELLS // len(covariance))
    batches = (design[start : start + step] for start in range(0, design.shape[0], step))
    variance = np.concatenate([each.multiply(each @ covariance).sum(axis=1) for each in batches])
    used = design.tocoo()
    rows, columns = used.row[np.abs(used.data) > 1e-12], used.col[np.abs(used.data) > 1e-12]
    variance[np.setdiff1d(rows, rows[estimated[columns]])] = np.nan
    df = np.full(len(variance), inference.residual_df or np.inf, dtype=float)
    if inference.clustering:
        df[:] = np.inf
        with np.errstate(invalid="ignore"):
            np.minimum.at(df, rows, np.where(estimated, inference.clustering.df, np.inf)[columns])
    return variance, df

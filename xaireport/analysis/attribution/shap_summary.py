"""From many rows' SHAP values to what may be stored: their sizes, and points that cannot be joined into rows."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.attribution.shap import Contributions
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import bin_feature, distinct_values, weighted_quantiles
from xaireport.data.conditions import bin_words
from xaireport.data.level_groups import MANY_LEVELS, LevelGrouping, grouped
from xaireport.data.sample import Sample
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.importance import Importance
from xaireport.evidence.shap import ShapPoints, ShapSummary

LEADING = 12
_LEVELS = 12
_PARTNERS = 30
_LEAST_SHARE = 0.002


def mean_absolute(model: str, sample: Sample, contributions: Contributions) -> Importance:
    """Each feature's weighted mean |SHAP|. Its standard error is from the draw of rows, by group."""
    sizes, groups, basis = np.abs(contributions.values.T), sample.group_count, contributions.basis
    means = [sample.mean(each) for each in sizes]
    squares = [
        np.sum(np.bincount(sample.group_codes, sample.weight * (each - mean) / sample.total_weight) ** 2)
        for each, mean in zip(sizes, means, strict=True)
    ]
    return Importance(
        model=model,
        method="shap",
        features=sample.schema.names,
        values=tuple(means),
        std_errors=tuple(np.sqrt(np.array(squares) * groups / (groups - 1))) if groups > 1 else (),
        unit=f"Mean |SHAP|, {basis.scale_words}",
        rows=len(sample),
        note=basis.description,
    )


def summarise(
    model: str,
    sample: Sample,
    contributions: Contributions,
    rng: np.random.Generator,
    also: Collection[str] = (),
    min_rows: int = MIN_CELL_ROWS,
    groupings: Sequence[LevelGrouping] = (),
) -> ShapSummary:
    """The summary of the sample's contributions, with points for the leading features and for those in `also`.

    Levels with fewer than `min_rows` rows are pooled. A feature among the `groupings` is shown by its groups.
    """
    quantiles = [weighted_quantiles(each, sample.weight, (0.05, 0.95)) for each in contributions.values.T]
    low, high = np.transpose(quantiles)
    sizes = mean_absolute(model, sample, contributions)
    columns = {"mean_abs": sizes.values, "std_error": sizes.std_errors or np.nan, "low": low, "high": high}
    table = pd.DataFrame({"model": model, "feature": sample.schema.names, **columns})
    table = table.sort_values("mean_abs", ascending=False, kind="stable")
    order = table.index.tolist()
    partners = [_Partner(sample, column, min_rows) for column in order[:_PARTNERS]]
    shown = grouped(sample, groupings)
    points = tuple(
        _points(sample, shown, column, contributions.values[:, column], partners, rng, min_rows)
        for place, column in enumerate(order)
        if place < LEADING or sample.schema.names[column] in also
    )
    return ShapSummary(model=model, basis=contributions.basis, rows=len(sample), table=table, points=points)


class _Partner:
    """A feature in a few bins, as a candidate for colouring another's dependence plot."""

    def __init__(self, sample: Sample, column: int, min_rows: int) -> None:
        self.column = column
        self.bins, self.of_row = bin_feature(sample, sample.schema.names[column], 8, min_rows)

    def cuts(self) -> BoolArray:
        """The ways to part the bins in two: a level or missing against the rest, or up to an edge."""
        single = np.eye(len(self.bins), dtype=bool)
        if self.bins.kind == "categorical":
            return np.delete(single, -2, axis=0)
        return np.concatenate([np.tri(len(self.bins.edges), len(self.bins), dtype=bool), single[-1:]])

    def sides(self, sample: Sample, cut: BoolArray) -> tuple[str, str]:
        last = int(np.flatnonzero(cut)[-1])
        if self.bins.kind == "categorical" or cut[-1]:
            rest = np.unique(self.of_row[~cut[self.of_row]])
            return self.bins.labels[last], self.bins.labels[rest[0]] if len(rest) == 1 else "other"
        values, edge = distinct_values(sample.X[:, self.column], sample.weight)[0], self.bins.edges[last]
        below, above = (
            bin_words(values, *ends, self.bins.kind == "date") for ends in ((-np.inf, edge), (edge, np.inf))
        )
        return below, "other" if (self.of_row == len(cut) - 1).any() else above


def _points(
    sample: Sample,
    shown: Sample,
    column: int,
    shap: FloatArray,
    partners: list[_Partner],
    rng: np.random.Generator,
    min_rows: int,
) -> ShapPoints:
    """The points stand at the values of `shown`. Interactions are sought within the levels of `sample` itself."""
    feature, values = sample.schema[column], sample.X[:, column]
    levels: tuple[str, ...] = ()
    if feature.categorical:
        most = _LEVELS if shown.schema[column] is feature else MANY_LEVELS + 1
        bins, codes = bin_feature(shown, feature.name, most, min_rows)
        present, positions = np.unique(codes, return_inverse=True)
        levels, x = tuple(bins.labels[each] for each in present), positions.astype(np.float64)
    else:
        x = _coarse(values, 50)
    # Rows are drawn by weight, so that the density of points shows the portfolio and not its records.
    drawn = np.argsort(-sample.weight / rng.exponential(size=len(sample)), kind="stable")[: budgets.SHAP_POINTS]
    height, marked = _coarse(shap, 200), np.zeros(len(sample), dtype=bool)
    colouring = {}
    if found := _strongest_partner(sample, column, shap, partners, min_rows):
        partner, cut = found
        marked = cut[partner.of_row]
        colouring = {"partner": partner.bins.feature, "sides": partner.sides(sample, cut)}
    drawn = drawn[np.lexsort((marked[drawn], height[drawn], x[drawn]))]
    return ShapPoints(
        feature=feature.name,
        kind=feature.kind,
        levels=levels,
        x=tuple(None if np.isnan(each) else each for each in x[drawn].tolist()),
        shap=tuple(height[drawn].tolist()),
        marked=tuple(marked[drawn].tolist()) if found else (),
        **colouring,
    )


def _coarse(values: FloatArray, steps: int) -> FloatArray:
    """The values rounded to a power of ten that leaves their central range at least this many steps."""
    finite = values[np.isfinite(values)]
    spread = len(finite) and (np.ptp(np.quantile(finite, (0.02, 0.98))) or np.ptp(finite))
    return np.round(values, -int(np.floor(np.log10(spread / steps)))) + 0.0 if spread > 1e-100 else values


def _strongest_partner(
    sample: Sample, column: int, shap: FloatArray, partners: list[_Partner], min_rows: int
) -> tuple[_Partner, BoolArray] | None:
    """The feature that explains most of the scatter among rows with the same value, and its best cut.

    A feature that interacts with no other has no such scatter. A partner must explain 0.2% of the variance of the
    SHAP values beyond three times what chance would.
    """
    weight = sample.weight
    group, scatter = _scatter(sample, column, shap)
    total = np.sum(weight * (shap - sample.mean(shap)) ** 2)
    if total <= 1e-24 * np.sum(weight * shap**2):
        return None
    best, least = None, _LEAST_SHARE * total
    for partner in partners:
        if partner.column == column:
            continue
        shape = (group.max() + 1, len(partner.bins))
        cell = group * shape[1] + partner.of_row
        sums, weights, squares = (
            np.bincount(cell, each, shape[0] * shape[1]).reshape(shape)
            for each in (weight * scatter, weight, (weight * scatter) ** 2)
        )
        by_chance = _over(squares, weights).sum() - _over(squares.sum(axis=1), weights.sum(axis=1)).sum()
        explained = _over(sums**2, weights).sum()
        rows = partner.cuts() @ np.bincount(partner.of_row, minlength=shape[1])
        cuts = partner.cuts()[np.minimum(rows, len(sample) - rows) >= min_rows]
        if len(cuts) and explained - by_chance > least and explained - 3 * by_chance > _LEAST_SHARE * total:
            gains = sum(_over((sums @ side.T) ** 2, weights @ side.T).sum(axis=0) for side in (cuts, ~cuts))
            best, least = (partner, cuts[np.argmax(gains)]), explained - by_chance
    return best


def _scatter(sample: Sample, column: int, shap: FloatArray) -> tuple[IntArray, FloatArray]:
    """Groups of rows with nearly the same value, and what a line within each group leaves of the SHAP values."""
    feature, values, weight = sample.schema[column], sample.X[:, column], sample.weight
    if feature.categorical:
        group = pd.factorize(values, use_na_sentinel=False)[0]
    else:
        group = bin_feature(sample, feature.name, int(np.clip(len(sample) // 40, 3, 60)), min_rows=1)[1]

    def centred(each: FloatArray) -> FloatArray:
        return each - _over(np.bincount(group, weight * each), np.bincount(group, weight))[group]

    y, x = centred(shap), centred(np.where(np.isfinite(values), values, 0))
    slopes = _over(np.bincount(group, weight * x * y), np.bincount(group, weight * x * x))
    return group, y - slopes[group] * x


def _over(numerator: np.ndarray, denominator: np.ndarray) -> FloatArray:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)

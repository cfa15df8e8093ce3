"""Freezes what later periods are compared with, and subdivides its bins to show drift that stays within one."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from xaireport import limits
from xaireport.analysis.accuracy import calibration
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.samples.drift_bins import Parts, level_shares, mass_points
from xaireport.analysis.samples.stability import shares
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, cell_statistics, quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import bin_codes, bin_feature, extent_of
from xaireport.data.evening import evened_shares
from xaireport.data.features import level_label
from xaireport.data.sample import Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.baseline import Baseline, Column, Predictions, StoredLevel
from xaireport.evidence.bins import Bins
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.stability import Leeway, Shares
from xaireport.models.linear.scorecard import Scorecard
from xaireport.monitoring.deviations import best_correction, frozen_errors
from xaireport.monitoring.expectation import freeze_losses
from xaireport.monitoring.joint import freeze_joint

_CLOSEST_FIT = 0.8
"""Below this ratio of training to test deviance, training residuals hide the model's errors."""


def freeze(
    test: Scored,
    train: Scored | None,
    features: Sequence[str],
    constant: float,
    group: tuple[str, ...] = (),
    grouped_by_features: bool = False,
    out_of_time: bool = False,
    ledger: Ledger | None = None,
    scorecard: Scorecard | None = None,
    scaling: Scaling | None = None,
) -> Baseline:
    """Distributions of the columns over all rows; errors, and the distribution of predictions, over the test rows.

    The samples' columns that are not among `features` are segments. Errors by column also draw on the training
    rows, unless those are of an earlier time or fitted closely. A model that follows their noise in a bin is off by
    as much on new rows, so their variance stays right, and the larger sample shows a change sooner.
    """
    if len(test.sample) < MIN_CELL_ROWS:
        raise TooLittleData(f"A baseline for monitoring needs at least {MIN_CELL_ROWS} test rows.")
    bins = calibration.fine_bins(test)
    fine = calibration.fine_sums(test, bins)
    band_of = calibration.bands_of(fine)
    bands, unit = fine.merged(band_of), test.sample.spread(test.sample.y) or 1.0
    kind = best_correction(bands, unit).kind
    ledger = ledger or Ledger()
    errors = frozen_errors(bands, ledger.pool(bands), kind, unit)
    residuals, variances = _residuals(fine, ledger.pool(fine))
    predictions = Predictions(
        bins=bins,
        residuals=tuple(residuals),
        variances=tuple(variances),
        band_of=tuple(band_of.tolist()),
        shares=shares(bands),
        errors=errors,
        extent=extent_of(test.predicted),
        mass_points=mass_points(
            band_bins(bins, band_of), test.predicted, test.sample.weight, test.sample.weights_tell
        ),
        weights=tuple(fine.totals[0] / test.sample.total_weight),
        losses=freeze_losses(test, bins.assign(test.predicted), fine.totals[0]),
    )
    parts = [(each.sample, CellSummer(each)) for each in (test, train) if each]
    pooled = train is not None and not out_of_time and _deviance(train) >= _CLOSEST_FIT * _deviance(test)
    columns, weight = [], np.concatenate([sample.weight for sample, _ in parts])
    codes, even = {}, any(sample.weights_tell for sample, _ in parts)
    for feature in test.sample.schema:
        term = next((each for each in scorecard.terms if each.name == feature.name), None) if scorecard else None
        bins = term.binning(feature)[0] if term else bin_feature(test.sample, feature.name)[0]
        binned = [bin_codes(sample, bins) for sample, _ in parts]
        sums = [summer(each, len(bins)) for each, (_, summer) in zip(binned, parts, strict=True)]
        codes[feature.name] = np.concatenate(binned).astype(np.min_scalar_type(len(bins)))
        whole = sum(sums[1:], sums[0])
        means = np.where(whole.rows >= MIN_CELL_ROWS, quotient(whole.totals[2], whole.totals[0]), None)  # type: ignore[call-overload]
        column = np.concatenate([sample.column(feature.name) for sample, _ in parts])
        by_level = feature.categorical and feature.name in features
        judged = whole if pooled else sums[0]
        columns.append(
            Column(
                bins=bins,
                is_feature=feature.name in features,
                shares=_evened(whole, weight) if even else shares(whole),
                predicted=tuple(means),
                errors=frozen_errors(judged, ledger.pool(judged, not feature.categorical), kind, unit),
                levels=tuple(map(_storable, feature.values)) if feature.name in features else bins.levels,
                level_shares=tuple(level_shares(feature, column, weight, even).values()) if by_level else (),
                extent=None if feature.categorical else extent_of(column),
                mass_points=() if feature.categorical else mass_points(bins, column, weight, even),
                points=tuple(term.points_by_bin(feature).tolist()) if term else (),
            )
        )
    return Baseline(
        model=test.model,
        rows=sum(len(sample) for sample, _ in parts),
        constant=constant,
        spread=unit,
        group=group,
        grouped_by_features=grouped_by_features,
        columns=tuple(columns),
        predictions=predictions,
        scaling=scaling,
        joint=freeze_joint(columns, codes, weight, even),
    )


def _evened(sums: CellSums, weight: FloatArray) -> Shares:
    """The shares with thin cells evened, and with how far from the truth those may then be."""
    mean = weight.mean()
    return Shares(
        shares=tuple(evened_shares(sums.totals[0], sums.rows).tolist()),
        effective_rows=shares(sums).effective_rows,
        leeway=Leeway(below=MIN_CELL_ROWS / len(weight), low=weight.min() / mean, high=weight.max() / mean),
    )


def _deviance(scored: Scored) -> float:
    return scored.sample.deviance(scored.predicted)


def _residuals(fine: CellSums, into: IntArray) -> tuple[FloatArray, FloatArray]:
    """Each fine bin's mean residual and its variance. Bins pooled `into` one cell share out the cell's."""
    pooled = fine.merged(into)
    weight, _, expected = fine.totals
    mass = expected if not fine.family.is_signed and np.all(expected > 0) else weight
    share = mass / np.bincount(into, mass)[into]
    cell_weight, cell_actual, cell_expected = pooled.totals
    variance = np.nan_to_num(cell_statistics(pooled).std_error.to_numpy() * cell_weight) ** 2
    residual = (cell_actual - cell_expected)[into] * share / weight
    return residual, variance[into] * share / weight**2 * _dependence_between(pooled)


def _dependence_between(fine: CellSums) -> float:
    """By how much groups that span several bins raise the variance of a sum over the bins."""
    tables = cell_statistics(fine.whole()), cell_statistics(fine)
    together, apart = (np.nansum((table.std_error * table.weight) ** 2) for table in tables)
    return max(1.0, together / apart) if apart > 0 else 1.0


def _storable(level: object) -> StoredLevel:
    level = level.item() if isinstance(level, np.generic) else level
    return level if isinstance(level, StoredLevel) else level_label(level)


def band_bins(fine: Bins, band_of: Sequence[int] | IntArray) -> Bins:
    """The bands of the prediction as bins, numbered from the lowest. Predictions are never missing."""
    edges = [fine.edges[index] for index in np.flatnonzero(np.diff(band_of))]
    labels = tuple(str(band + 1) for band in range(len(edges) + 1))
    return Bins(feature="Prediction", kind="numeric", labels=labels, edges=tuple(edges))


@lru_cache(maxsize=1)
def prediction_parts(predictions: Predictions) -> Parts:
    bands = band_bins(predictions.bins, predictions.band_of)
    return Parts.of_numbers(bands, predictions.extent, predictions.mass_points)


@lru_cache(maxsize=limits.FEATURES)
def column_parts(column: Column) -> Parts:
    """The parts of a column's bins, which every batch and period shares.

    Older baselines lack each level's share. A pooled level then held at most the share of the lightest bin.
    """
    if column.bins.kind != "categorical":
        return Parts.of_numbers(column.bins, column.extent, column.mass_points)
    levels = list(map(level_label, column.levels))
    if column.level_shares:
        return Parts.of_levels(column.bins, dict(zip(levels, column.level_shares, strict=True)))
    return Parts.of_levels(column.bins, dict.fromkeys(levels, min(column.shares.shares[:-1])), at_most=True)

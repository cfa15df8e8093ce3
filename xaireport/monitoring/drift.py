"""How a period's features and predictions differ from the baseline's."""

import numpy as np
import pandas as pd

from xaireport.analysis.samples import stability
from xaireport.analysis.samples.characteristics import Mix, characteristic_analysis
from xaireport.analysis.samples.drift_bins import Parts, Refined
from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.evening import evened_share, evened_shares
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.baseline import Baseline, Column
from xaireport.evidence.bins import Bins
from xaireport.evidence.monitoring import CURRENT, Drift, Quality, Shift
from xaireport.evidence.performance import Performance
from xaireport.evidence.scorecard import CharacteristicAnalysis
from xaireport.evidence.stability import Shares
from xaireport.evidence.wording import counted, in_words
from xaireport.monitoring.baseline import column_parts, prediction_parts
from xaireport.monitoring.sums import LEVELS_COUNTED, PeriodSums, Strays

_LEVELS_NAMED = 5


def drift(sums: PeriodSums, baseline: Baseline, audited: Performance) -> Drift:
    """Every feature's shift, and the predictions', as yet without a status."""
    relative = audited.estimate("actual_to_expected").value is not None
    unit = audited.predicted if relative else 1.0
    features, weight = [], sums.every.fine.totals[0].sum()

    def refined(parts: Parts, name: str | None, before: Shares, binned: CellSums) -> Refined:
        rows, weights, _ = sums.parts[name]
        return parts.refined(before, stability.shares(binned), rows, weights / weight)

    def shown(cells: Refined, name: str | None, binned: CellSums) -> FloatArray:
        in_parts = np.array([sums.parts[name][0, members].sum() for members in cells.members])
        rests = (binned.rows - np.bincount(cells.bins, in_parts, len(binned)))[cells.bins]
        return _shown(sums, cells.after, np.where(list(map(bool, cells.members)), in_parts, rests))

    for column in baseline.features:
        binned = sums.every.columns[column.name]
        cells = refined(column_parts(column), column.name, column.shares, binned)
        effect = _effect(column, binned, cells, sums.parts[column.name]) / unit
        features.append(_shift(column.bins, cells, effect, shown(cells, column.name, binned)))
    bands = sums.every.fine.merged(np.array(baseline.predictions.band_of))
    parts = prediction_parts(baseline.predictions)
    effect = (bands.totals[2].sum() / weight - audited.predicted) / unit
    cells = refined(parts, None, baseline.predictions.shares, bands)
    return Drift(
        relative=relative,
        features=tuple(sorted(features, key=lambda shift: (-round(abs(shift.effect), 12), -shift.psi))),
        prediction=_shift(parts.bins, cells, effect, shown(cells, None, bands)),
    )


def _shown(sums: PeriodSums, shares: Shares, rows: FloatArray | IntArray) -> FloatArray:
    """The period's shares of cells of so many rows, as they may be stored."""
    return evened_shares(shares.array, rows) if sums.class_weights.tell else shares.array


def characteristics(sums: PeriodSums, baseline: Baseline) -> list[CharacteristicAnalysis]:
    """What each variable's drift does to the mean score, if the baseline holds a scorecard's points."""
    mixes = [
        Mix(
            CURRENT,
            each.name,
            each.bins.labels,
            np.array(each.points),
            each.shares.array,
            _shown(sums, stability.shares(sums.every.columns[each.name]), sums.every.columns[each.name].rows),
        )
        for each in baseline.features
        if each.points
    ]
    if not (mixes and baseline.scaling):
        return []
    return [characteristic_analysis(baseline.model, "audited", baseline.scaling.safer, mixes)]


def _shift(bins: Bins, cells: Refined, effect: float, shown: FloatArray) -> Shift:
    """The tests use the period's true shares, and only the `shown` ones are stored."""
    before, after, tick = (
        cells.before.towards(cells.after),
        cells.after,
        dict(zip(bins.labels, bins.ticks, strict=False)),
    )
    return Shift(
        name=bins.feature,
        labels=cells.labels,
        ordered=bins.kind != "categorical",
        before=cells.before.shares,
        after=tuple(shown.tolist()),
        psi=stability.psi(before, after),
        psi_upper=stability.psi_upper(before, after),
        p_value=stability.shift_p_value(before, after),
        effect=effect,
        ticks=tuple(tick.get(label, label) for label in cells.labels) if tick else (),
    )


def _effect(column: Column, binned: CellSums, cells: Refined, parts: FloatArray) -> float:
    """The change in each cell's share, times how far its mean prediction lay from the overall mean.

    A bin that the baseline hardly held, and a part of a bin that has grown, is valued at its current mean.
    """
    before, now = np.array(column.predicted, dtype=float), quotient(binned.totals[2], binned.totals[0])
    known, change = ~np.isnan(before), cells.after.array - cells.before.array
    means = np.where(known, before, now)[cells.bins]
    for cell, members in enumerate(cells.members):
        if members and change[cell] > 0:
            means[cell] = parts[2, members].sum() / parts[1, members].sum()
    centre = np.average(before[known], weights=column.shares.array[known]) if known.any() else np.nanmean(now)
    return float(np.nansum(change * (means - centre)))


def quality(sums: PeriodSums, baseline: Baseline) -> Quality:
    """Each feature's missing values, new levels and values out of range, and the breaches of declared rules."""
    every, (unlabelled, share) = sums.every.fine, sums.unlabelled
    total, rows = every.totals[0].sum(), []
    for column in baseline.features:
        binned, strays = sums.every.columns[column.name], sums.strays[column.name]
        now = stability.shares(binned.merged((np.arange(len(binned)) == len(binned) - 1).astype(np.int64)))
        missing = column.shares.shares[-1]
        before = column.shares.model_copy(update={"shares": (1 - missing, missing)}).towards(now)
        levels, gaps, stray = column.bins.kind == "categorical", now.shares[1], strays.weight / total
        if sums.class_weights.tell:
            gaps = evened_share(gaps, binned.rows[-1], binned.rows.sum())
            stray = evened_share(stray, strays.rows, binned.rows.sum())
        rows.append(
            {
                "feature": column.name,
                "missing_before": missing,
                "missing": gaps,
                "missing_p_value": stability.shift_p_value(before, now),
                "new_level_share": stray if levels else np.nan,
                "new_level_rows": strays.rows * levels,
                "new_levels": _new_levels(strays),
                "outside_share": np.nan if levels else stray,
            }
        )
    breaches = [(*rule, count) for rule, count in sorted(sums.breaches.items()) if count]
    return Quality(
        table=pd.DataFrame(rows),
        breaches=pd.DataFrame(breaches, columns=["column", "rule", "rows"]),
        rows=int(every.rows.sum()),
        unlabelled_rows=unlabelled,
        unlabelled_share=share,
    )


def _new_levels(strays: Strays) -> str:
    """The new levels in words: how many, unless all are named. One of a few rows is never named."""
    named, count = [level for level, rows in strays.levels.items() if rows >= MIN_CELL_ROWS], len(strays.hashes)
    if len(named) == count <= _LEVELS_NAMED:
        return in_words(named)
    number = ("at least " if count >= LEVELS_COUNTED else "") + counted(count, "level")
    return f"{number}, most often {in_words(named[:_LEVELS_NAMED])}" if named else number

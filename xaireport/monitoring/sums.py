"""All that monitoring needs of a period's rows, as sums that merge. Their size does not depend on the rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy.performance import LossSums, loss_sums
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import Feature, level_label
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.baseline import Baseline, Column
from xaireport.monitoring.baseline import column_parts, prediction_parts

_LEVELS_KEPT = 200


@dataclass(frozen=True)
class Binned:
    """Sums by fine bin of the prediction, and by bin of each column."""

    fine: CellSums
    columns: dict[str, CellSums]

    def __add__(self, other: "Binned") -> "Binned":
        fine = self.fine + other.fine
        # All are sums of the same rows, so one copy of the slots serves them all.
        columns = {
            name: replace(sums + other.columns[name], by_slot=fine.by_slot) for name, sums in self.columns.items()
        }
        return Binned(fine, columns)


@dataclass(frozen=True)
class Strays:
    """The rows and weight at new levels, or beyond the audited range. `levels` counts the commonest new ones."""

    rows: int
    weight: float
    levels: Counter[str]

    def __add__(self, other: "Strays") -> "Strays":
        return Strays(self.rows + other.rows, self.weight + other.weight, _commonest(self.levels + other.levels))


def _commonest(counts: Mapping[str, int]) -> Counter[str]:
    return Counter(dict(sorted(counts.items(), key=lambda item: (-item[1], item[0]))[:_LEVELS_KEPT]))


@dataclass(frozen=True)
class Draw:
    """The `size` rows with the lowest lottery tickets: the same uniform draw, however the rows were cut up.

    `originals` holds, as they came, the features that the model takes in that form.
    """

    size: int
    features: pd.DataFrame
    originals: pd.DataFrame
    tickets: FloatArray
    weight: FloatArray
    group: np.ndarray

    @classmethod
    def of(cls, sample: Sample, tickets: FloatArray, size: int) -> "Draw":
        rows = np.argpartition(tickets, size)[:size] if size < len(tickets) else np.arange(len(tickets))
        drawn = sample.take(rows[np.argsort(tickets[rows])])
        originals = drawn.schema.restore(drawn.X)[list(drawn.schema.originals)]
        return cls(size, drawn.frame(), originals, np.sort(tickets[rows]), drawn.weight, drawn.group)

    def __add__(self, other: "Draw") -> "Draw":
        tickets = np.append(self.tickets, other.tickets)
        rows = np.argsort(tickets)[: self.size]
        features, originals = (
            pd.concat(pair, ignore_index=True).take(rows).reset_index(drop=True)
            for pair in ((self.features, other.features), (self.originals, other.originals))
        )
        weight, group = np.append(self.weight, other.weight), np.append(self.group, other.group)
        return Draw(self.size, features, originals, tickets[rows], weight[rows], group[rows])


@dataclass(frozen=True)
class PeriodSums:
    """The sums of one period's rows, or of one batch of them. They merge with `+`.

    `every` sums all rows, for drift. `labelled` and `losses` sum those with an outcome.
    `breaches` counts the rows that break each (column, rule). `rows_read` includes those of weight zero.
    `parts` holds the rows, weight and expected total of each part of a feature's bins, and under None of the bands.
    `notes` say what was inferred in reading the rows.
    """

    every: Binned
    labelled: Binned
    losses: LossSums
    strays: dict[str, Strays]
    parts: dict[str | None, FloatArray]
    draw: Draw | None = None
    breaches: Counter[tuple[str, str]] = field(default_factory=Counter)
    rows_read: int = 0
    notes: tuple[str, ...] = ()

    def __add__(self, other: "PeriodSums") -> "PeriodSums":
        return PeriodSums(
            self.every + other.every,
            self.labelled + other.labelled,
            self.losses + other.losses,
            {name: each + other.strays[name] for name, each in self.strays.items()},
            {name: each + other.parts[name] for name, each in self.parts.items()},
            self.draw + other.draw if self.draw and other.draw else self.draw or other.draw,
            self.breaches + other.breaches,
            self.rows_read + other.rows_read,
            tuple(dict.fromkeys(self.notes + other.notes)),
        )


def period_sums(scored: Scored, baseline: Baseline) -> PeriodSums:
    """The sums of one batch. A column to segment by is summed if `sample.extra` holds it."""
    sample = scored.sample
    fine = baseline.predictions.bins.assign(scored.predicted)
    totals = sample.weight, sample.weight * scored.predicted
    codes, strays, parts = {}, {}, dict[str | None, FloatArray]()
    parts[None] = prediction_parts(baseline.predictions).sums(scored.predicted, (), *totals)
    for column in baseline.columns:
        if column.is_feature:
            feature, values = sample.schema[column.name], np.ascontiguousarray(sample.column(column.name))
            strays[column.name] = _strays(column, feature, values, sample.weight)
            parts[column.name] = column_parts(column).sums(values, feature.levels, *totals)
        elif column.name in sample.extra:
            feature = Feature.of(column.name, sample.extra[column.name], column.bins.kind == "categorical")
            values = feature.encode(sample.extra[column.name])
        else:
            continue
        codes[column.name] = column.bins.assign(values, feature.levels), len(column.bins)

    def binned(part: Scored, rows: IntArray | slice) -> Binned:
        summer = CellSummer(part)
        columns = {name: summer(each[rows], count) for name, (each, count) in codes.items()}
        return Binned(summer(fine[rows], len(baseline.predictions.bins) - 1), columns)

    known = np.flatnonzero(~np.isnan(sample.y))
    if len(known) == len(sample):
        labelled = scored
        every = with_outcomes = binned(scored, slice(None))
    else:
        labelled = scored.take(known)
        every = binned(replace(scored, sample=replace(sample, y=np.zeros(len(sample)))), slice(None))
        with_outcomes = binned(labelled, known)
    losses = loss_sums(labelled, baseline.constant)
    return PeriodSums(every, with_outcomes, losses, strays, parts, rows_read=len(sample))


def _strays(column: Column, feature: Feature, values: FloatArray, weight: FloatArray) -> Strays:
    if not feature.categorical:
        low, high = column.extent or (np.inf, -np.inf)
        outside = (values < low) | (values > high)
        return Strays(int(outside.sum()), float(weight[outside].sum()), Counter())
    known = set(map(level_label, column.levels))
    new = [code for code, level in enumerate(feature.levels) if level not in known]
    rows = np.isin(values, new)
    counts = feature.totals(values[rows])
    levels = {feature.levels[code]: int(counts[code]) for code in new if counts[code]}
    return Strays(int(rows.sum()), float(weight[rows].sum()), _commonest(levels))

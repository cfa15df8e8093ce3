"""All that monitoring needs of a period's rows, as sums that merge. Their size does not depend on the rows."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from xaireport.analysis.accuracy.comparison import RivalSums, rival_sums
from xaireport.analysis.accuracy.performance import LossSums, loss_sums
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums
from xaireport.arrays import FloatArray, HashArray, IntArray
from xaireport.data.evening import ClassWeights
from xaireport.data.features import Feature, level_label
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.baseline import Baseline, Column
from xaireport.evidence.bins import Bins
from xaireport.monitoring.baseline import column_parts, prediction_parts
from xaireport.monitoring.credit import CreditSums
from xaireport.monitoring.expectation import prediction_sums
from xaireport.monitoring.groups import Selections, selection_sums
from xaireport.monitoring.joint import period_pair_sums
from xaireport.monitoring.ordering import Days

_LEVELS_KEPT = 200

LEVELS_COUNTED = 100_000
"""New levels are counted up to this number."""


@dataclass(frozen=True)
class Binned:
    """Sums by fine bin of the prediction, by bin of each column, and by group of each protected attribute."""

    fine: CellSums
    columns: dict[str, CellSums]
    groups: dict[str, CellSums]

    def __add__(self, other: "Binned") -> "Binned":
        fine = self.fine + other.fine
        # All are sums of the same rows, so one copy of the slots serves them all.
        columns, groups = (
            {name: replace(sums + others[name], by_slot=fine.by_slot) for name, sums in own.items()}
            for own, others in ((self.columns, other.columns), (self.groups, other.groups))
        )
        return Binned(fine, columns, groups)


@dataclass(frozen=True)
class Strays:
    """The rows and weight at new levels, or beyond the audited range.

    `levels` counts the rows of the commonest new levels, and `hashes` holds all of them.
    """

    rows: int
    weight: float
    levels: Counter[str] = field(default_factory=Counter)
    hashes: HashArray = field(default_factory=lambda: np.zeros(0, np.uint64))

    def __add__(self, other: "Strays") -> "Strays":
        levels, hashes = _commonest(self.levels + other.levels), np.union1d(self.hashes, other.hashes)
        return Strays(self.rows + other.rows, self.weight + other.weight, levels, hashes[:LEVELS_COUNTED])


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
    `breaches` counts the rows that break each (column, rule). `rows_read` includes those of weight zero, and
    the `filtered` ones that data.filter leaves out.
    `parts` holds the rows, weight and expected total of each part of a feature's bins, and under None of the bands.
    `steps` are the `prediction_sums`, `pairs` the `period_pair_sums`, and `rival` the challenger's sums.
    `days` are the first and the last date. `notes` say what was inferred in reading the rows.
    `credit` has the sums by grade or by pool. `class_weights` say whether the weights tell the outcome.
    """

    every: Binned
    labelled: Binned
    losses: LossSums
    strays: dict[str, Strays]
    parts: dict[str | None, FloatArray]
    steps: FloatArray
    pairs: FloatArray
    selections: Selections
    rival: RivalSums | None
    days: Days | None = None
    draw: Draw | None = None
    breaches: Counter[tuple[str, str]] = field(default_factory=Counter)
    rows_read: int = 0
    notes: tuple[str, ...] = ()
    filtered: int = 0
    credit: CreditSums = None
    class_weights: ClassWeights = field(default_factory=ClassWeights)

    @property
    def unlabelled(self) -> tuple[int, float]:
        """The rows without an outcome, and their share of the weight."""
        every, labelled = self.every.fine, self.labelled.fine
        rows = int(every.rows.sum() - labelled.rows.sum())
        return rows, float(1 - labelled.totals[0].sum() / every.totals[0].sum()) if rows else 0.0

    def __add__(self, other: "PeriodSums") -> "PeriodSums":
        days = [*(self.days or ()), *(other.days or ())]
        return PeriodSums(
            self.every + other.every,
            self.labelled + other.labelled,
            self.losses + other.losses,
            {name: each + other.strays[name] for name, each in self.strays.items()},
            {name: each + other.parts[name] for name, each in self.parts.items()},
            self.steps + other.steps,
            self.pairs + other.pairs,
            {key: each + other.selections[key] for key, each in self.selections.items()},
            self.rival + other.rival if self.rival and other.rival else None,
            (min(days), max(days)) if days else None,
            self.draw + other.draw if self.draw and other.draw else self.draw or other.draw,
            self.breaches + other.breaches,
            self.rows_read + other.rows_read,
            tuple(dict.fromkeys(self.notes + other.notes)),
            self.filtered + other.filtered,
            self.credit and self.credit + other.credit,
            self.class_weights + other.class_weights,
        )


def period_sums(scored: Scored, baseline: Baseline, rival: Scored | None = None) -> PeriodSums:
    """The sums of one batch. A segment or a protected attribute is summed if `sample.extra` holds it.

    `rival` holds a challenger's predictions for the same rows.
    """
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
            codes[column.name] = column.bins.assign(values, feature.levels), len(column.bins)
        elif column.name in sample.extra:
            codes[column.name] = _codes(sample, column.bins)
    held = (*sample.schema.names, *sample.extra)
    groups = {bins.feature: _codes(sample, bins) for bins in baseline.protected if bins.feature in held}

    def binned(part: Scored, rows: IntArray | slice) -> Binned:
        summer = CellSummer(part)
        columns, protected = (
            {name: summer(each[rows], count) for name, (each, count) in named.items()} for named in (codes, groups)
        )
        return Binned(summer(fine[rows], len(baseline.predictions.bins) - 1), columns, protected)

    known = np.flatnonzero(~np.isnan(sample.y))
    if len(known) == len(sample):
        labelled = scored
        every = with_outcomes = binned(scored, slice(None))
    else:
        labelled = scored.take(known)
        every = binned(replace(scored, sample=replace(sample, y=np.zeros(len(sample)))), slice(None))
        with_outcomes = binned(labelled, known)
    bins = {name: each for name, (each, _) in codes.items()}
    return PeriodSums(
        every=every,
        labelled=with_outcomes,
        losses=loss_sums(labelled, baseline.constant),
        strays=strays,
        parts=parts,
        steps=prediction_sums(scored, baseline.predictions),
        pairs=period_pair_sums(baseline, baseline.joint, bins, sample.weight) if baseline.joint else np.zeros(0),
        selections=selection_sums(scored, baseline, groups),
        rival=rival_sums(labelled, Scored(rival.model, labelled.sample, rival.predicted[known])) if rival else None,
        rows_read=len(sample),
        class_weights=sample.class_weights,
    )


def _codes(sample: Sample, bins: Bins) -> tuple[IntArray, int]:
    """Each row's bin of a feature or of a carried column, and the number of bins."""
    if (name := bins.feature) in sample.schema.names:
        return bins.assign(sample.column(name), sample.schema[name].levels), len(bins)
    feature = Feature.of(name, sample.extra[name], bins.kind == "categorical")
    return bins.assign(feature.encode(sample.extra[name]), feature.levels), len(bins)


def _strays(column: Column, feature: Feature, values: FloatArray, weight: FloatArray) -> Strays:
    if not feature.categorical:
        low, high = column.extent or (np.inf, -np.inf)
        outside = (values < low) | (values > high)
        return Strays(int(outside.sum()), float(weight[outside].sum()))
    known = set(map(level_label, column.levels))
    new = [code for code, level in enumerate(feature.levels) if level not in known]
    rows = np.isin(values, new)
    counts = feature.totals(values[rows])
    levels = {feature.levels[code]: int(counts[code]) for code in new if counts[code]}
    hashes = np.sort(pd.util.hash_array(np.array(list(levels), dtype=object)))[:LEVELS_COUNTED]
    return Strays(int(rows.sum()), float(weight[rows].sum()), _commonest(levels), hashes)

"""From a partition to the sums of its periods: the function that runs on one machine and on a cluster alike."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.arrays import IntArray
from xaireport.data import validation
from xaireport.data.features import Feature, Schema
from xaireport.data.hashing import combine, feature_hashes
from xaireport.data.layout import Layout
from xaireport.data.preparation import Checked, check_rows, encode
from xaireport.data.probes import probes_of
from xaireport.data.sample import Sample, Scored
from xaireport.data.source import Source, first_rows
from xaireport.data.splitting import separately_numbered
from xaireport.engines.guard import guarded_engine
from xaireport.errors import InputError, refuse_if_any
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.wording import counted
from xaireport.models.base import Model
from xaireport.monitoring.partitions import Partition
from xaireport.monitoring.periods import Dating
from xaireport.monitoring.sums import Draw, PeriodSums, period_sums
from xaireport.randomness import lottery
from xaireport.spec.monitoring import MonitoringSpec

MOST_PERIODS = 120

_ROW_NUMBER = "\0row"
_KIND_NAMES = {"numeric": "numbers", "date": "dates", "categorical": "text or levels"}

Tally = dict[str, PeriodSums]
"""The sums of each period, by its label."""


@dataclass(frozen=True)
class Scan:
    """Checks, scores and sums up one partition when called. It is sent to a cluster's workers as it is.

    Without a `model`, the layout's one column of scores holds the predictions. Without a `period`, the settings'
    date column gives each row its own. Breaches of the layout's rules are counted for a finding, and not refused.
    """

    baseline: Baseline
    layout: Layout
    settings: MonitoringSpec
    period: str | None
    model: Model | None
    scores_per_row: bool
    draw_size: int
    seed: int

    @property
    def date(self) -> str | None:
        """The date column, if it is needed."""
        return self.settings.date if self.period is None or self.settings.mature_until else None

    @property
    def columns(self) -> list[str]:
        return [*self.layout.columns, *filter(None, [self.date])]

    def __call__(self, partition: Partition) -> Tally:
        batches = enumerate(partition.batches())
        return merged(self._batch(source, partition.first_row == 1 and not index) for index, source in batches)

    def _batch(self, source: Source, is_first: bool) -> Tally:
        scaling = self.baseline.scaling
        points = frozenset(self.layout.scores if scaling and scaling.of == "points" else ())
        checked = check_rows(source, replace(self.layout, rules={}, points=points))
        frame = checked.frame
        dates = Dating(source, self.date) if self.date else None
        labels = None if dates is None or self.period else dates.labels(self.settings)
        sample = self._sample(frame, source.name, is_first)
        if dates is not None and self.settings.mature_until:
            immature = dates.after(self.settings.mature_until).loc[frame.index]
            sample = replace(sample, y=np.where(immature, np.nan, sample.y))
        scored = self._scored(sample, checked, source)
        tickets = lottery(pd.util.hash_array(frame.index.to_numpy()), self.seed, "monitoring")
        broken = {
            (rule.column, rule.demand): rule.marks(frame[rule.column]).to_numpy()
            for name, rules in self.layout.rules.items()
            for rule in validation.declared_rules(name, rules)
        }

        def sums_of(rows: np.ndarray | None, rows_read: int) -> PeriodSums:
            part, chosen = (scored, slice(None)) if rows is None else (scored.take(rows), rows)
            drawn = self.draw_size and len(part.sample)
            return replace(
                period_sums(part, self.baseline),
                draw=Draw.of(part.sample, tickets[chosen], self.draw_size) if drawn else None,
                breaches=Counter({rule: int(marks[chosen].sum()) for rule, marks in broken.items()}),
                rows_read=rows_read,
                notes=tuple(dict.fromkeys(checked.notes + (dates.notes if dates else ()))),
            )

        if labels is None:
            return {str(self.period): sums_of(None, checked.rows_read)}
        used, counts = labels.loc[frame.index], labels.value_counts(sort=False)
        _require_few(len(counts))
        return {label: sums_of((used == label).to_numpy(), int(count)) for label, count in counts.items()}

    def _sample(self, frame: pd.DataFrame, source: str, is_first: bool) -> Sample:
        layout = self.layout
        _require_kinds(frame, self.baseline, source)
        if not layout.group:
            frame, layout = frame.assign(**{_ROW_NUMBER: frame.index}), replace(layout, group=(_ROW_NUMBER,))
        sample = encode(frame, layout, "current", schema_of(frame, self.baseline))
        if self.baseline.grouped_by_features:
            return replace(sample, group=combine(feature_hashes(sample.schema, sample.X)))
        return sample if self.baseline.group else _as_in_the_audit(sample, frame.index.to_numpy(), is_first)

    def _scored(self, sample: Sample, checked: Checked, source: Source) -> Scored:
        """The sample with its predictions, under the schema that restores its columns as the model takes them."""
        name, model = self.baseline.model, self.model
        if model is None:
            scores = sample.extra[self.layout.scores[0]].to_numpy(np.float64)
            if self.baseline.scaling:
                scores = self.baseline.scaling.probability(scores)
            return Scored(name, sample, scores / sample.weight if self.scores_per_row else scores)
        if not len(sample):
            return Scored(name, sample, np.empty(0))
        probes = probes_of(sample, checked.frame, checked.loaded, source, self.layout, model.takes_original_types)
        engine = guarded_engine(model, sample, probes, name)
        predicted = engine.predict(sample.X, "response")
        if len(unscored := checked.frame.index[~np.isfinite(predicted)]):
            raise InputError(
                f"{source.name}: the model gives no finite prediction for {counted(len(unscored), 'row')} "
                f"({first_rows(unscored)}). Check them for missing values or levels that it cannot take."
            )
        return Scored(name, replace(sample, schema=engine.schema), predicted)


def _as_in_the_audit(sample: Sample, row_numbers: IntArray, is_first: bool) -> Sample:
    """Gives ungrouped rows the group hashes that an audit would, so the same rows get the same standard errors.

    An audit numbers equal rows to tell them apart. A later batch cannot continue that count, so its equal rows keep
    the hash of their row number. So do all rows past the first half million, where the hashes hardly matter.
    """
    chosen = np.flatnonzero(row_numbers <= budgets.MONITORING_AS_AUDITED_ROWS)
    if not is_first:
        chosen = chosen[~pd.DataFrame(sample.X[chosen]).duplicated(keep=False).to_numpy()]
    group = sample.group.copy()
    group[chosen] = separately_numbered(sample.take(chosen), np.ones(len(chosen), bool)).group
    return replace(sample, group=group)


def merged(tallies: Iterable[Tally]) -> Tally:
    """The tallies added up in their order, which keeps the result the same to the last digit."""
    total: Tally = {}
    for tally in tallies:
        for period, sums in tally.items():
            total[period] = total[period] + sums if period in total else sums
        _require_few(len(total))
    return total


def schema_of(frame: pd.DataFrame, baseline: Baseline) -> Schema:
    """The frame's features, of the audited kinds. A column without any value has no type of its own."""
    return Schema(
        tuple(
            Feature.of(column.name, frame[column.name], column.bins.kind == "categorical")
            if frame[column.name].notna().any()
            else Feature(column.name, column.bins.kind)
            for column in baseline.features
        )
    )


def _require_kinds(frame: pd.DataFrame, baseline: Baseline, source: str) -> None:
    problems = []
    for column in baseline.columns:
        if column.name in frame and column.bins.kind != "categorical" and frame[column.name].notna().any():
            kind = Feature.of(column.name, frame[column.name].head(0)).kind
            if kind != column.bins.kind:
                problems.append(
                    f'{source}: column "{column.name}" holds {_KIND_NAMES[kind]}, where the audit had '
                    f"{_KIND_NAMES[column.bins.kind]}. Export it as it was for the audit."
                )
    refuse_if_any(problems)


def _require_few(periods: int) -> None:
    if periods > MOST_PERIODS:
        raise InputError(
            f"The date column cuts the data into more than {MOST_PERIODS} periods. Use longer periods, a column of "
            "dates or years, or fewer rows at a time."
        )

"""From a partition to the sums of its periods: the function that runs on one machine and on a cluster alike."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray
from xaireport.data import validation
from xaireport.data.features import Feature, Schema
from xaireport.data.hashing import combine, feature_hashes
from xaireport.data.layout import Layout
from xaireport.data.preparation import Checked, check_rows, encode
from xaireport.data.probes import probes_of
from xaireport.data.sample import Sample, Scored
from xaireport.data.source import RowFilter, Source, first_rows
from xaireport.data.splitting import separately_numbered
from xaireport.engines.guard import guarded_engine
from xaireport.errors import InputError, raise_if_fatal, refuse_if_any
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.wording import counted
from xaireport.models.base import Model
from xaireport.monitoring.credit import Watched
from xaireport.monitoring.maturity import Maturity
from xaireport.monitoring.partitions import Partition
from xaireport.monitoring.periods import Dating
from xaireport.monitoring.sums import Draw, PeriodSums, period_sums
from xaireport.randomness import lottery

MOST_PERIODS = 120

_ROW_NUMBER = "\0row"
_KIND_NAMES = {"numeric": "numbers", "date": "dates", "categorical": "text or levels"}

Tally = dict[str, PeriodSums]
"""The sums of each period, by its label."""


@dataclass(frozen=True)
class Scorer:
    """Gives one model's predictions: from the `model` itself, or else from the `column` of its scores."""

    name: str
    model: Model | None
    column: str | None = None
    per_row: bool = False
    scaling: Scaling | None = None

    def __call__(self, sample: Sample, checked: Checked, source: Source, layout: Layout) -> Scored:
        """The sample with its predictions, under the schema that restores its columns as the model takes them."""
        name, model = self.name, self.model
        if layout.grading and self.column in layout.grading.settings.grade_columns:
            predicted = layout.grading.predicted(sample.extra[self.column], self.scaling)
        elif model is None:
            scores = pd.to_numeric(sample.extra[self.column], errors="coerce").to_numpy(np.float64, na_value=np.nan)
            scores = self.scaling.probability(scores) if self.scaling else scores
            predicted = scores / sample.weight if self.per_row else scores
        elif not len(sample):
            predicted = np.empty(0)
        else:
            probes = probes_of(sample, checked.frame, checked.loaded, source, layout, model.takes_original_types)
            engine = guarded_engine(model, sample, probes, name)
            sample, predicted = replace(sample, schema=engine.schema), engine.predict(sample.X, "response")
        if len(unscored := checked.frame.index[~np.isfinite(predicted)]):
            raise InputError(
                f"{source.name}: the model gives no finite prediction for {counted(len(unscored), 'row')} "
                f"({first_rows(unscored)}). Check them for missing values or levels that it cannot take."
            )
        return Scored(name, sample, predicted)


@dataclass(frozen=True)
class Scan:
    """Checks, scores and sums up one partition when called. It is sent to a cluster's workers as it is.

    Without a `period`, the column `date` gives each row its own. Breaches of the layout's rules are counted for a
    finding, and not refused. `first_rows` is the size of a whole batch.
    """

    baseline: Baseline
    layout: Layout
    maturity: Maturity
    date: str | None
    period: str | None
    subject: Scorer
    challenger: Scorer | None
    draw_size: int
    seed: int
    first_rows: int = 0
    filter: RowFilter | None = None
    watched: Watched | None = None

    @property
    def columns(self) -> list[str]:
        tested = self.filter.columns if self.filter else ()
        return list(dict.fromkeys([*self.layout.columns, *tested, *filter(None, [self.date])]))

    def __call__(self, partition: Partition) -> Tally:
        return merged(map(self._batch, partition.batches()))

    def _batch(self, source: Source) -> Tally:
        scaling = self.baseline.scaling
        points = frozenset(self.layout.scores if scaling and scaling.of == "points" else ())
        checked = check_rows(replace(source, filter=self.filter), replace(self.layout, rules={}, points=points))
        frame, dates = checked.frame, self._dates(source)
        sample = self._sample(frame, source.name)
        if dates is not None and (last := self.maturity.last_mature):
            factors = dates.by_row(self.maturity.factors(dates.days("end"))).mask(dates.after(last))
            sample = replace(sample, y=sample.y * factors.loc[frame.index].to_numpy())
        scored, notes = self.subject(sample, checked, source, self.layout), checked.notes
        try:
            rival = self._rival(sample, checked, source)
        except InputError as error:
            raise_if_fatal(error)
            rival = None
        tickets = lottery(pd.util.hash_array(frame.index.to_numpy()), self.seed, "monitoring")
        broken = {
            (rule.column, rule.demand): rule.marks(frame[rule.column]).to_numpy()
            for name, rules in self.layout.rules.items()
            for rule in validation.declared_rules(name, rules)
        }
        labels = None if dates is None or self.period else dates.labels(self.maturity.settings)
        if dates is not None and labels is not None and (as_of := self.maturity.as_of):
            labels = labels.mask(dates.after(as_of, "start")).cat.remove_unused_categories()
            notes += (f"Any rows dated after {as_of} are left out.",)

        def sums_of(rows: np.ndarray | None, rows_read: int, filtered: int) -> PeriodSums:
            part, chosen = (scored, slice(None)) if rows is None else (scored.take(rows), rows)
            drawn = self.draw_size and len(part.sample)
            other = rival and Scored(rival.model, part.sample, rival.predicted[chosen])
            return replace(
                period_sums(part, self.baseline, other),
                days=dates.extent(frame.index[chosen]) if dates else None,
                draw=Draw.of(part.sample, tickets[chosen], self.draw_size) if drawn else None,
                breaches=Counter({rule: int(marks[chosen].sum()) for rule, marks in broken.items()}),
                rows_read=rows_read,
                filtered=filtered,
                credit=self.watched.sums(part) if self.watched else None,
                notes=tuple(dict.fromkeys(notes + (dates.notes if dates else ()))),
            )

        if labels is None:
            return {str(self.period): sums_of(None, checked.rows_read, len(checked.filtered))}
        used, counts = labels.loc[frame.index], labels.value_counts(sort=False)
        _require_few(len(counts))
        filtered = labels.loc[checked.filtered.index].value_counts()
        return {
            label: sums_of((used == label).to_numpy(), int(count), int(filtered[label]))
            for label, count in counts.items()
        }

    def _dates(self, source: Source) -> Dating | None:
        """The rows' dates. Where they only tell which periods overlap, faulty ones are done without."""
        try:
            return Dating(source, self.date) if self.date else None
        except InputError as error:
            raise_if_fatal(error)
            if self.period is None or self.maturity.last_mature:
                raise
            return None

    def _rival(self, sample: Sample, checked: Checked, source: Source) -> Scored | None:
        """The challenger's predictions, which only rows with outcomes need."""
        if self.challenger is None:
            return None
        if np.isnan(sample.y).all():
            return replace(Scored.constant(sample), model=self.challenger.name)
        return self.challenger(sample, checked, source, self.layout)

    def _sample(self, frame: pd.DataFrame, source: str) -> Sample:
        layout = self.layout
        _require_kinds(frame, self.baseline, source)
        if not layout.group:
            frame, layout = frame.assign(**{_ROW_NUMBER: frame.index}), replace(layout, group=(_ROW_NUMBER,))
        sample = encode(frame, layout, "current", schema_of(frame, self.baseline))
        if self.baseline.grouped_by_features:
            return replace(sample, group=combine(feature_hashes(sample.schema, sample.X)))
        return (
            sample if self.baseline.group else _as_in_the_audit(sample, frame.index.to_numpy() <= self.first_rows)
        )


def _as_in_the_audit(sample: Sample, chosen: BoolArray) -> Sample:
    """Gives ungrouped rows the group hashes that an audit would, so the same rows get the same standard errors.

    An audit numbers equal rows to tell them apart, which takes them all at once. So only the `chosen` rows of the
    first batch are hashed so. The others keep the hash of their row number, however the files are cut.
    """
    group = sample.group.copy()
    if chosen.any():
        group[chosen] = separately_numbered(sample.take(chosen), np.ones(chosen.sum(), bool)).group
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
    for name, bins in {
        each.feature: each for each in (*baseline.protected, *(x.bins for x in baseline.columns))
    }.items():
        if name in frame and bins.kind != "categorical" and frame[name].notna().any():
            kind = Feature.of(name, frame[name].head(0)).kind
            if kind != bins.kind:
                problems.append(
                    f'{source}: column "{name}" holds {_KIND_NAMES[kind]}, where the audit had '
                    f"{_KIND_NAMES[bins.kind]}. Export it as it was for the audit."
                )
    refuse_if_any(problems)


def _require_few(periods: int) -> None:
    if periods > MOST_PERIODS:
        raise InputError(
            f"The date column cuts the data into more than {MOST_PERIODS} periods. Use longer periods, a column of "
            "dates or years, or fewer rows at a time."
        )

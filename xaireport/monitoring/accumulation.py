"""Adds up the periods since the audit: the level, ranking, calibration, segments, fairness and the challenger."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from xaireport.analysis.accuracy.level import corrected_means
from xaireport.arrays import FloatArray
from xaireport.checks.cumulative import skill_scale
from xaireport.checks.register import rule_for
from xaireport.data.family import CorrectionKind, Family
from xaireport.evidence import baseline as frozen
from xaireport.evidence.accumulation import Accumulated, Backtest, CellGaps, Gap, Run
from xaireport.evidence.findings import Rule
from xaireport.evidence.monitoring import SHOWN_PERIODS, Correction
from xaireport.evidence.performance import Performance
from xaireport.monitoring.backtest import level_gap, level_unit
from xaireport.monitoring.deviations import FEWEST_EVENTS, LARGEST_VARIANCE
from xaireport.monitoring.history import counted_once
from xaireport.monitoring.sequential import (
    Errors,
    Null,
    Series,
    Size,
    bent,
    drifting_level,
    follow,
    reach,
    shifted,
    shifted_level,
)
from xaireport.monitoring.sizes import USUAL_REACH, grave, interval, largest, least, typical, widest_gap
from xaireport.spec.thresholds import Threshold

# A period with only one or two amounts cannot be shown. Where that is common, those that can be are too high.
_FEWEST_AMOUNTS = 8
# A model is taken to be fitted on this many times its test rows, as under the usual split.
_FITTED_ON = 4


@dataclass(frozen=True)
class Accumulator:
    """Adds up back-tests against one audit. `own` is the back-test that the report shows, if it shows one."""

    baseline: frozen.Baseline
    audited: Performance
    family: Family
    thresholds: Mapping[str, Threshold]
    own: Backtest | None

    def __call__(self, backtests: Sequence[Backtest], kind: CorrectionKind) -> Accumulated:
        """The evidence of the back-tests, of which the later counts if two overlap. `kind` corrects the level."""
        kept, overlapping = counted_once(backtests)
        thin, counted = [each for each in kept if self._is_thin(each)], [x for x in kept if not self._is_thin(x)]
        series = self._level_series(counted)
        level = self._level(series) if series and self._adds(series) else None
        since = [each for each in counted if each.level]
        since = since[[each.period for each in since].index(level.since) :] if level else []
        correction, factor = self._correction(since, kind)
        columns = {each.name: self._column(counted, each) for each in self.baseline.columns}
        groups = {
            each.feature: self._groups(counted, each.feature, each.labels) for each in self.baseline.protected
        }
        rivals = {name: self._challenger(counted, name) for name in (counted[-1].challengers if counted else ())}
        return Accumulated(
            model=self.baseline.model,
            unit=level_unit(self.audited),
            is_signed=self.family.is_signed,
            look=max(1, len(backtests)),
            periods=len(counted),
            events=sum(each.events for each in counted),
            overlapping=tuple(each.period for each in overlapping[-SHOWN_PERIODS:]),
            thin=tuple(each.period for each in thin[-SHOWN_PERIODS:]),
            level_only=sum(not each.band_weights for each in counted),
            path=self._path(series),
            level=level,
            ranking=self._ranking(counted),
            bands=self._bands(counted),
            columns={name: run for name, run in columns.items() if run},
            groups={name: run for name, run in groups.items() if run},
            challengers={name: run for name, run in rivals.items() if run},
            correction=correction,
            factor=factor,
            latest_p_value=_latest(series) if series and level and not self.family.counts_events else None,
        )

    def _is_thin(self, backtest: Backtest) -> bool:
        has_amounts = not self.family.counts_events and not self.family.is_continuous
        return has_amounts and backtest.weight * self.audited.events / self.audited.weight < _FEWEST_AMOUNTS

    def _adds(self, series: Series) -> bool:
        """Whether the series holds more than the tests of the report's own back-test see."""
        return list(series.periods) != [self.own and self.own.period]

    def _rule(self, code: str) -> Rule:
        return rule_for(code, self.thresholds)

    def _level_series(self, counted: list[Backtest]) -> Series | None:
        unit = level_unit(self.audited)
        if (series := _series(counted, lambda each: each.level)) is None:
            return None
        before = level_gap(self.audited, unit)
        if unit is not None:
            return replace(series, usual=(min(before.above, before.below), before.base) if before else (0, 0))
        # A period without events still has a variance, of about one event's worth.
        mass = np.maximum(series.base + series.total, np.sqrt(np.minimum(series.above, series.below)))
        usual = (min(before.above, before.below), before.base + before.total) if before else (0, 0)
        return replace(series, mass=mass, are_ratios=True, usual=usual)

    def _level(self, series: Series) -> Run:
        rule = self._rule("cumulative-level")

        def size_of(errors: list[Errors]) -> Size:
            [found] = errors
            ends = interval(series, found.found, found.above, found.below, rule)
            return Size(float(found.found[0]), float(np.abs(ends).max()))

        before = level_gap(self.audited, level_unit(self.audited))
        fit_variance = min(before.above, before.below) / before.base**2 / _FITTED_ON if before else np.inf
        steps, drift = (each(least(rule), fit_variance) for each in (shifted_level, drifting_level))
        run = follow(series, steps, size_of, lambda size: rule.is_material(abs(size)), gradual=drift)
        return run.model_copy(update={"is_signed": True})

    def _path(self, series: Series | None) -> pd.DataFrame:
        names = ["level", "since_audit", "lower", "upper"]
        if series is None:
            return pd.DataFrame({"period": pd.Series(dtype="str")} | dict.fromkeys(names, np.zeros(0)))
        found, above, below = series.up_to_each()
        ends = interval(series, found, above, below, self._rule("cumulative-level"))
        errors, unit = np.hstack([series.total / series.base, found, *ends]), level_unit(self.audited)
        table = pd.DataFrame(errors + 1 if unit is None else errors * unit, columns=names)
        table.insert(0, "period", pd.array(series.periods, dtype="str"))
        return table.tail(SHOWN_PERIODS)

    def _correction(self, since: list[Backtest], kind: CorrectionKind) -> tuple[Correction | None, float | None]:
        """The change of level that makes these periods' predictions add up to their outcomes, and their A/E."""
        if sum(each.events for each in since) < FEWEST_EVENTS:
            return None, None
        weight = np.concatenate([each.band_weights or [each.weight] for each in since])
        means = np.concatenate([each.band_means or [each.predicted] for each in since])
        actual = sum(each.weight * each.observed for each in since)
        value = corrected_means(self.family, kind, means, weight, actual)[1]
        has_ratio = self.audited.estimate("actual_to_expected").value is not None and weight @ means > 0
        return Correction(kind=kind, value=value), actual / (weight @ means) if has_ratio else None

    def _ranking(self, counted: list[Backtest]) -> Run | None:
        """The Gini must fall short both of the audit's, under the present mix, and of that of right predictions."""
        series, rule = _series(counted, lambda each: each.ranking), self._rule("cumulative-ranking")
        if series is None or not self._adds(series) or series.base.sum() <= 0:
            return None
        gaps = [(each.ranking.inherited, each.ranking.unclaimed) for each in counted if each.ranking]
        inherited, unclaimed = np.sum(gaps, axis=0) / series.base.sum()

        def size_of(errors: list[Errors]) -> Size:
            changed, now = (float(each.found[0]) for each in errors)
            # The audit's noise is drawn once, so it needs no allowance for looking again.
            own = float(reach(errors[1].above, grave(rule))[0])
            return Size(min(changed, now), min(changed + np.hypot(own, USUAL_REACH * inherited), now + own))

        nulls = [Null(0.0, inherited**2), Null(unclaimed)]
        return follow(series, shifted(least(rule), (1,)), size_of, rule.is_material, nulls)

    def _challenger(self, counted: list[Backtest], name: str) -> Run | None:
        """The challenger's gain in pseudo R², as a share of the model's in the audit, or of what that left."""
        series, rule = (
            _series(counted, lambda each: each.challengers.get(name)),
            self._rule("cumulative-challenger"),
        )
        if series is None:
            return None
        base = series.base * skill_scale(self.audited)[0]

        def size_of(errors: list[Errors]) -> Size:
            [found] = errors
            return Size(float(found.found[0]), float((found.found + reach(found.above, grave(rule)))[0]))

        return follow(replace(series, base=base, mass=base), shifted(least(rule), (1,)), size_of, rule.is_material)

    def _bands(self, counted: list[Backtest]) -> Run | None:
        before, rule = self.baseline.predictions.errors, self._rule("cumulative-calibration")
        scores = np.arange(len(before.deviations), dtype=float)
        return self._cells(counted, lambda each: each.bands, before, scores, partial(typical, rule), rule)

    def _column(self, counted: list[Backtest], column: frozen.Column) -> Run | None:
        cell_of, shares, rule = (
            np.array(column.errors.cell_of),
            column.shares.array,
            self._rule("cumulative-segments"),
        )
        means = np.nan_to_num(np.array(column.predicted, dtype=float), nan=self.audited.predicted)
        cells = [np.flatnonzero(cell_of == cell) for cell in range(len(column.errors.deviations))]
        heaviest = [int(each[np.argmax(shares[each])]) if len(each) else 0 for each in cells]
        size_of = partial(largest, rule, [column.bins.labels[each] for each in heaviest])
        scores = self.family.link_values(means[heaviest])
        return self._cells(
            counted, lambda each: each.columns.get(column.name), column.errors, scores, size_of, rule
        )

    def _cells(
        self,
        counted: list[Backtest],
        part: Callable[[Backtest], CellGaps | None],
        before: frozen.Errors,
        scores: FloatArray,
        size_of: Callable[[list[Errors]], Size],
        rule: Rule,
    ) -> Run | None:
        """Cells must be off both from the predictions and from where they stood in the audit, noise allowed for."""
        series = self._cell_series(counted, part, len(scores))
        if series is None or not self._adds(series):
            return None
        nulls = [Null(), Null(np.array(before.deviations), np.array(before.variances))]
        return follow(series, bent(scores), size_of, rule.is_material, nulls)

    def _groups(self, counted: list[Backtest], attribute: str, labels: Sequence[str]) -> Run | None:
        series = self._cell_series(counted, lambda each: each.groups.get(attribute), len(labels))
        if series is None:
            return None
        size_of = partial(widest_gap, labels, series.are_ratios)
        return follow(series, bent(np.zeros(len(labels))), size_of, self._rule("cumulative-fairness").is_material)

    def _cell_series(
        self, counted: list[Backtest], part: Callable[[Backtest], CellGaps | None], count: int
    ) -> Series | None:
        """None unless two cells can be tested, on enough events in all."""
        found = {i: gaps for i, each in enumerate(counted) if (gaps := part(each)) and len(gaps.totals) == count}
        if sum(counted[i].events for i in found) < FEWEST_EVENTS:
            return None
        total, base, variance = np.array([(x.totals, x.bases, x.variances) for x in found.values()]).swapaxes(0, 1)
        are_ratios, names = not self.family.is_signed, [counted[i].period for i in found]
        mass = base + total / 2 if are_ratios else base
        series = Series(names, np.array(list(found)), total, base, variance, variance, mass, are_ratios)
        return series if np.count_nonzero(series.from_each_start()[1][0] <= LARGEST_VARIANCE) > 1 else None


def _series(counted: list[Backtest], part: Callable[[Backtest], Gap | None]) -> Series | None:
    found = {index: gap for index, each in enumerate(counted) if (gap := part(each))}
    if not found:
        return None
    total, base, above, below = np.array([(x.total, x.base, x.above, x.below) for x in found.values()]).T[..., None]
    # Each period's allowance for unseen large amounts is an upper bound on one and the same tail, and a very rough
    # one.
    ordinary, size = np.minimum(above, below), np.abs(base) + np.finfo(float).tiny
    above, below = (
        ordinary + size * np.quantile((x - ordinary) / size, 0.4, method="higher") for x in (above, below)
    )
    return Series([counted[i].period for i in found], np.array(list(found)), total, base, above, below, base, False)


def _latest(series: Series) -> float:
    errors = Null().errors(series)[-1]
    return float(2 * ndtr(-abs(errors.steady[0]) / np.sqrt(errors.variance[0])))

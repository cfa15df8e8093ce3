"""Which reports a run writes, and whose outcomes each of them judges."""

import math
from dataclasses import dataclass
from functools import reduce
from operator import add

from xaireport.monitoring.assessment import Matured, Standard, awaits_outcomes
from xaireport.monitoring.ordering import in_order
from xaireport.monitoring.scanning import Tally
from xaireport.monitoring.sums import PeriodSums
from xaireport.monitoring_run.past import Past


@dataclass(frozen=True)
class Due:
    """One report to write."""

    period: str
    sums: PeriodSums
    matured: Matured | None = None


def with_late_outcomes(
    cohorts: Tally, period: str | None, past: Past, standard: Standard, reads_outcomes: bool
) -> list[Due]:
    """The reports on an extract whose latest cohorts still await their outcomes.

    The newest report judges the outcomes that matured last. With a `period`, there is just that one report.
    """
    names = in_order(list(cohorts))
    if period in cohorts:
        names = names[: names.index(period) + 1]
    mature = [name for name in names if not awaits_outcomes(cohorts[name], standard)]
    if period is None:
        again = _to_write(cohorts, names[:-1], mature, past, standard, reads_outcomes)
        joined = mature and names[-1] not in mature
        matured = Matured(mature[-1], cohorts[mature[-1]], counted_elsewhere=True) if joined else None
        return [*(Due(name, cohorts[name]) for name in again), Due(names[-1], cohorts[names[-1]], matured)]
    own = [period] if period in cohorts else [name for name in names if name not in mature] or names
    if not mature or own[-1] in mature:
        return [Due(period, _together(cohorts, own))]
    counting = {name: past.counting(cohorts[name].days) for name in mature}
    counted = [name for name in mature if counting[name] - {period}]
    fresh = mature[mature.index(counted[-1]) + 1 :] if counted else mature
    # A period that is monitored again keeps its cohorts, though later reports have counted others since.
    if (held := [name for name in mature if counting[name] == {period}]) and held[-1] not in fresh:
        fresh = held
    judged = fresh or mature[-1:]
    name = " to ".join(dict.fromkeys((judged[0], judged[-1])))
    return [Due(period, _together(cohorts, own), Matured(name, _together(cohorts, judged), not fresh))]


def _to_write(
    cohorts: Tally, names: list[str], mature: list[str], past: Past, standard: Standard, reads_outcomes: bool
) -> list[str]:
    """Those of the earlier cohorts that are new or have changed, and the mature ones whose verdicts rest on them.

    Outcomes that were judged against an earlier audit stay with it, since the present model may be fitted on them;
    only the latest are needed for a verdict. Nor does an extract without outcomes replace a report that had them.
    """
    due: list[str] = []
    for name in names:
        counting = past.counting(cohorts[name].days)
        if (counting & set(past.spent) and name not in mature[-1:]) or (counting and not reads_outcomes):
            continue
        if (due and name in mature) or _has_news(name, cohorts[name], past, standard):
            due.append(name)
    return due


def _together(cohorts: Tally, names: list[str]) -> PeriodSums:
    return reduce(add, (cohorts[name] for name in names))


def _has_news(name: str, sums: PeriodSums, past: Past, standard: Standard) -> bool:
    """Whether a cohort's rows or outcomes differ from its stored report, or that is of an earlier release."""
    if (stored := past.periods.get(name)) is None or not stored.is_of_this_audit:
        return True
    if stored.backtest and not stored.backtest.band_weights:
        return True
    point, (weight, _, expected) = stored.point, sums.every.fine.totals.sum(axis=1)
    if (
        point.judged
        or point.rows != sums.every.fine.rows.sum()
        or not math.isclose(point.predicted, expected / weight)
    ):
        return not (point.judged and awaits_outcomes(sums, standard))
    if awaits_outcomes(sums, standard) or point.verdict == "await_labels":
        return awaits_outcomes(sums, standard) != (point.verdict == "await_labels")
    known, actual, _ = sums.labelled.fine.totals.sum(axis=1)
    return point.observed is not None and not math.isclose(point.observed, actual / known)

"""A period's grades or pools: their sums, and the supervisor's tests on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from xaireport.analysis.grades.back_test import grade_results, over_periods
from xaireport.analysis.grades.pools import PoolSums, pool_sums, pool_table
from xaireport.analysis.grades.sums import GradeSums, grade_sums
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.data.grading import Grading
from xaireport.data.sample import Scored
from xaireport.evidence.accumulation import Backtest
from xaireport.evidence.base import Result
from xaireport.evidence.findings import Findings
from xaireport.evidence.grades import ALL, GradeTable, Initial
from xaireport.evidence.monitoring import CURRENT, Verdict
from xaireport.evidence.pools import Pools
from xaireport.monitoring.history import counted_once

_CALLING = {"grade-pd": "PD of a grade", "pool-estimate": "estimate of a pool"}
_FIRST_CALL = 0.001
"""In the k-th period, such a finding decides the verdict at this p-value over k², so that a sound model's chance
of ever drawing such a call stays below 0.2%."""


@dataclass(frozen=True)
class GradedRows:
    """The sums by grade of `every` row, and of those that are `labelled` with an outcome. They merge with `+`."""

    every: GradeSums
    labelled: GradeSums

    def __add__(self, other: "GradedRows") -> "GradedRows":
        return GradedRows(self.every + other.every, self.labelled + other.labelled)


CreditSums = Any
"""`GradedRows` or `PoolSums`, as what is watched makes them."""


def _labelled(scored: Scored) -> Scored:
    known = ~np.isnan(scored.sample.y)
    return scored if known.all() else scored.take(known)


@dataclass(frozen=True)
class WatchedGrades:
    """The audit's scale, with the columns that the period has. `states_pd` is as in `grade_sums`."""

    model: str
    grading: Grading
    states_pd: bool
    initial: Initial | None
    grouped: bool

    def sums(self, scored: Scored) -> GradedRows:
        every, known = grade_sums(scored, self.grading, self.states_pd), _labelled(scored)
        return GradedRows(every, every if known is scored else grade_sums(known, self.grading, self.states_pd))

    def results(self, own: GradedRows, judged: GradedRows, name: str, ledger: Ledger | None) -> list[Result]:
        """The tests on the `judged` rows if there is a `ledger`, and the spread of the period's `own` otherwise.

        If the judged rows are an earlier period's, it has the `name`, and both are shown.
        """
        parts = [(CURRENT if judged is own else name, judged.labelled, ledger)] if ledger else []
        spread = [(CURRENT, own.every, None)] if not ledger or judged is not own else []
        found: list[Result] = [self.grading.scale]
        for sample, sums, entered_in in (*parts, *spread):
            table, others = grade_results(
                self.model, sample, sums, self.grading, entered_in, self.initial, self.grouped
            )
            found += [table, *others]
        return found

    def over_time(self, backtests: Sequence[Backtest]) -> list[Result]:
        """The normal test on the periods so far, if they are enough."""
        lines = [
            (each.period, each.observed, each.scale_pd) for each in counted_once(backtests)[0] if each.scale_pd
        ]
        test = over_periods(ALL, pd.DataFrame(lines, columns=["period", "default_rate", "pd"]), self.grading.lights)
        return [test] if test else []


@dataclass(frozen=True)
class WatchedPools:
    """The audit's pools. `initial` is the generalised AUC of its test rows."""

    model: str
    pools: Pools
    initial: float | None

    def sums(self, scored: Scored) -> PoolSums:
        return pool_sums(_labelled(scored), self.pools)

    def results(self, own: PoolSums, judged: PoolSums, name: str, ledger: Ledger | None) -> list[Result]:
        if ledger is None:
            return []
        sample = CURRENT if judged is own else name
        return [self.pools, pool_table(self.model, sample, judged, self.pools, ledger, self.initial)]

    def over_time(self, backtests: Sequence[Backtest]) -> list[Result]:
        return []


Watched = WatchedGrades | WatchedPools


def scale_pd(results: Sequence[Result]) -> float | None:
    """The mean PD of the grades of the rows whose outcomes are judged."""
    tables = (each for each in results if isinstance(each, GradeTable) and each.judged and each.has_pds)
    return next((each.grades.pd.iloc[-1] for each in tables), None)


def with_grade_findings(verdict: Verdict, reason: str, findings: Findings, look: int) -> tuple[Verdict, str]:
    """The verdict once it allows for a grade or a pool that is too low, in the period that is the `look`-th."""
    found = next((each for each in findings.attention if each.code in _CALLING), None)
    if found is None or verdict not in ("keep", "not_enough_data"):
        return verdict, reason
    if (found.p_value or 0) <= _FIRST_CALL / max(1, look) ** 2:
        return "recalibrate", f"The {_CALLING[found.code]} is too low. {found.recommendation}"
    return verdict, f"{reason} There is a finding on the {_CALLING[found.code]}, too weak to decide the verdict."

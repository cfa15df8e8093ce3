"""Approvals over cut-offs, and the applicants that two models decide differently."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import CellSummer, quotient
from xaireport.analysis.uncertainty.rates import Rates
from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.binning import distinct_values
from xaireport.data.sample import Scored
from xaireport.evidence.decisions import SwapSets

APPROVAL_RATES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SETS = ("both", "swap_in", "swap_out", "neither")


@dataclass(frozen=True)
class Risks:
    """A number for each row that rises with its risk: its probability, or its points with the sign to match.

    As lenders state their cut-offs, a probability at the limit is declined, and a score at the limit is approved.
    """

    scored: Scored
    values: FloatArray
    in_points: bool = False

    def approved(self, limit: float) -> BoolArray:
        return self.values <= limit if self.in_points else self.values < limit

    def limits(self, rates: Sequence[float], rounded: bool = True) -> FloatArray:
        """For each approval rate, the limit that comes nearest to it, in few digits if `rounded`.

        Each approves some rows and declines some, so there are none if all rows have one risk.
        """
        distinct, weights, _ = distinct_values(self.values, self.scored.sample.weight)
        reached = np.cumsum(weights)[:-1] / weights.sum()
        if not len(reached):
            return reached
        nearest = np.unique([np.abs(reached - rate).argmin() for rate in rates])
        limits = distinct[nearest + (not self.in_points)]
        if not rounded:
            return limits
        size = np.full(len(limits), np.ptp(distinct) / 3) if self.in_points else limits
        unit = 10 ** (np.floor(np.log10(size)) - (1 if self.in_points else 2))
        unit = np.minimum(unit, 1) if self.in_points else unit
        steps = (limits / unit).round(6)
        return np.unique(
            [float(f"{each:.12g}") for each in (np.ceil if self.in_points else np.floor)(steps) * unit]
        )


def strategy(risks: Risks, limits: FloatArray, chosen: float | None, ledger: Ledger) -> pd.DataFrame:
    """A row for each limit, in ascending order, whose totals may be shown. The `chosen` one has the first claim."""
    summer, sample = CellSummer(risks.scored), risks.scored.sample
    sides = summer((~risks.approved(chosen)).astype(np.int64), 2) if chosen is not None else None
    parts = []
    if sides is not None and ledger.admits(sides):
        parts.append((chosen, sides.rows[0], *sides.totals[:2, 0]))
    cells = summer(np.searchsorted(limits, risks.values, "left" if risks.in_points else "right"), len(limits) + 1)
    into, rows, totals = ledger.pool(cells), np.cumsum(cells.rows), np.cumsum(cells.totals[:2], axis=1)
    # An empty cell joins the next, so a limit stands if the filled cells on its two sides are shown apart.
    for index, limit in enumerate(limits.tolist()):
        below = np.flatnonzero(cells.rows[: index + 1])
        if limit != chosen and len(below) and into[below[-1]] != into[index + 1]:
            parts.append((limit, rows[index], *totals[:, index]))
    limit, count, weight, bad = np.array(sorted(parts), dtype=np.float64).reshape(-1, 4).T
    all_weight, all_bad = totals[:, -1]
    declined = np.where(count < len(sample), all_weight - weight, 0)
    table = pd.DataFrame(
        {"sample": sample.name, "limit": limit, "approved": weight / all_weight, "rows": count.astype(np.int64)}
    )
    return table.assign(
        bad_rate_approved=quotient(bad, weight),
        bad_rate_declined=quotient(all_bad - bad, declined),
        bads_declined=(all_bad - bad) / (all_bad or np.nan),
        chosen=limit == chosen,
    )


def swap_sets(subject: Scored, approved: BoolArray, incumbent: Risks, chosen: bool, ledger: Ledger) -> SwapSets:
    """The incumbent gets the cut-off at which it approves as nearly the subject's share as its ties allow."""
    sample = subject.sample
    limits = incumbent.limits([sample.mean(approved.astype(np.float64))], rounded=False)
    before = incumbent.approved(limits[0]) if len(limits) else np.ones(len(sample), np.bool_)
    codes = 2 * ~approved + ~before
    sums = CellSummer(subject)(codes, len(SETS))
    (weight, bad, _), shown = sums.totals, ledger.admits(sums)
    if not shown and np.ptp(sample.weight):
        weight = sums.evened_weights(ledger.pool(sums))
    table = pd.DataFrame({"set": SETS, "rows": sums.rows, "weight": weight, "share": weight / weight.sum()})
    table["observed"] = quotient(bad, weight) if shown else np.nan
    p_value = None
    if shown and sums.rows[1:3].all():
        rates = Rates.of(sample, sample.y, codes, len(SETS))
        p_value = min(1.0, 2 * min(rates.p_above(1, 2), rates.p_above(2, 1)))
    return SwapSets(
        model=subject.model, incumbent=incumbent.scored.model, chosen=chosen, table=table, p_value=p_value
    )

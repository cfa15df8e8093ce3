"""A period's protected groups: how the model treats them, and how well it predicts them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, quotient
from xaireport.analysis.uncertainty.gaps import GAP_COLUMNS, Measure
from xaireport.arrays import IntArray
from xaireport.data.family import Family
from xaireport.data.sample import Scored
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.baseline import Baseline
from xaireport.evidence.bins import Bins
from xaireport.evidence.monitoring import GroupRatios
from xaireport.evidence.outlook import Treatment
from xaireport.evidence.segments import Fairness

Selections = dict[tuple[str, str], CellSums]
"""By attribute and side of the cut-off, each group's sums with "is on that side" as the outcome."""


def selection_sums(scored: Scored, baseline: Baseline, groups: Mapping[str, tuple[IntArray, int]]) -> Selections:
    """A lender's groups are compared by their approvals alone, as in the audit."""
    if baseline.cutoff is None or not groups:
        return {}
    found: Selections = {}
    above = scored.predicted >= baseline.cutoff
    sides = {"approved": ~above} if baseline.approves else {"selected": above, "not_selected": ~above}
    for side, marks in sides.items():
        rows = replace(scored.sample, family=Family.named("poisson"), y=marks.astype(np.float64))
        summer = CellSummer(Scored.constant(rows, 1.0))
        found |= {(name, side): summer(codes, count) for name, (codes, count) in groups.items()}
    return found


def treatment(bins: Bins, sums: CellSums, selections: Selections, baseline: Baseline) -> Treatment:
    """Each group's mean prediction and share at or above the cut-off. Groups of a few rows are left out."""
    weight, _, expected = sums.totals
    groups = pd.DataFrame(
        {"label": bins.labels, "weight_share": weight / weight.sum(), "predicted": quotient(expected, weight)}
    )
    sides = {side: Measure.of_sums(each, 1.0) for (name, side), each in selections.items() if name == bins.feature}
    gaps = [gap for side, measure in sides.items() for gap in measure.gaps(side, bins.labels)]
    groups["predicted"] *= np.nan if baseline.ranks_only else 1
    return Treatment(
        model=baseline.model,
        attribute=bins.feature,
        cutoff=baseline.cutoff,
        approves=baseline.approves,
        groups=groups.assign(selected=next(iter(sides.values())).values if sides else np.nan)[
            sums.rows >= MIN_CELL_ROWS
        ],
        gaps=pd.DataFrame(gaps, columns=GAP_COLUMNS),
    )


def group_calibration(bins: Bins, sums: CellSums, baseline: Baseline, ledger: Ledger) -> Fairness:
    """Each group's outcomes against its predictions. One that cannot be shown alone is pooled with others."""
    groups = ledger.shown_cells(sums, bins.labels, ordered=False)
    measure = Measure.of_sums(sums.merged(ledger.pool(sums, ordered=False)), baseline.spread)
    return Fairness(
        model=baseline.model,
        attribute=bins.feature,
        relative=not sums.family.is_signed,
        cutoff=None,
        groups=groups.assign(weight_share=groups.weight / groups.weight.sum()),
        gaps=pd.DataFrame(list(measure.gaps("calibration", list(groups.label))), columns=GAP_COLUMNS),
    )


def ratios_of(treated: Treatment, calibrated: Fairness | None) -> GroupRatios:
    """The widest gap in each measure, for the trend."""

    def least(gaps: pd.DataFrame) -> float | None:
        return float(gaps.ratio.min()) if gaps.ratio.notna().any() else None

    means = treated.groups.predicted
    return GroupRatios(
        attribute=treated.attribute,
        prediction=means.min() / means.max() if len(means) > 1 and means.min() > 0 else None,
        selection=least(treated.gaps),
        calibration=least(calibrated.gaps) if calibrated else None,
    )

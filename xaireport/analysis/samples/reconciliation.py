"""The table's totals against those from the books."""

import numpy as np

from xaireport.analysis.privacy.disclosure import roughly
from xaireport.data.left_out import LeftOut
from xaireport.evidence.base import MIN_DIFFERENCE
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.reconciliation import ControlTotal, Reconciliation
from xaireport.spec.data import ControlTotals

_MATCH = 1e-4


def reconciliation(summary: DataSummary, controls: ControlTotals, left_out: LeftOut) -> Reconciliation:
    """Each control total that is given, beside that of the table as delivered: before the filter and the cap.

    A control total that matches the rows which the filter keeps is taken to be theirs.
    """
    outcome = summary.outcome
    weighted = outcome.weight and not outcome.is_exposure
    summed = f"{outcome.target} × {outcome.weight}" if weighted else outcome.target
    weight = controls.exposure or controls.weight
    candidates = (
        ("rows", "Rows", controls.rows, summary.rows_read - left_out.rows, left_out.rows),
        ("weight", outcome.weight or "Weight", weight, summary.total_weight, left_out.weight),
        ("outcome", summed, controls.outcome, summary.total_outcome + left_out.excess, left_out.outcome),
    )
    totals = []
    for kind, name, control, kept, filtered in candidates:
        if control is None:
            continue
        of_kept = abs(kept - control) < min(_MATCH * abs(control), abs(kept + filtered - control))
        found = kept if of_kept else kept + filtered
        words = [f"{'after' if of_kept else 'before'} the filter"] * bool(filtered)
        if kind == "outcome":
            words += ["before the cap"] * bool(left_out.capped)
            # The audited total is stored too, and the two must not differ by one or two rows' amounts.
            if any(0 < rows < MIN_DIFFERENCE for rows in (left_out.capped, left_out.amounts * (not of_kept))):
                size = abs(control) or 1
                found = control + size * float(roughly(np.array((found - control) / size)))
                words.append("rounded for privacy")
        title = f"{name} ({', '.join(words)})" if words else name
        totals.append(ControlTotal(kind=kind, name=title, control=control, found=found))  # type: ignore[arg-type]
    return Reconciliation(totals=tuple(totals))

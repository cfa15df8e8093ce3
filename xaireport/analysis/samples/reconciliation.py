"""The table's totals against those from the books."""

from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.reconciliation import ControlTotal, Reconciliation
from xaireport.spec.data import ControlTotals


def reconciliation(summary: DataSummary, controls: ControlTotals) -> Reconciliation:
    """Each control total that is given, beside the table's: rows as read, and weight and outcomes as used."""
    outcome = summary.outcome
    weighted = outcome.weight and not outcome.is_exposure
    summed = f"{outcome.target} × {outcome.weight}" if weighted else outcome.target
    candidates = (
        ("rows", "Rows", controls.rows, summary.rows_read),
        ("weight", outcome.weight or "Weight", controls.exposure or controls.weight, summary.total_weight),
        ("outcome", summed, controls.outcome, summary.total_outcome),
    )
    totals = [
        ControlTotal(kind=kind, name=name, control=control, found=found)  # type: ignore[arg-type]
        for kind, name, control, found in candidates
        if control is not None
    ]
    return Reconciliation(totals=tuple(totals))

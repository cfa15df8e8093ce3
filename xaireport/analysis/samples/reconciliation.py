"""The table's totals against those from the books."""

from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.reconciliation import ControlTotal, Reconciliation
from xaireport.spec.data import ControlTotals


def reconciliation(summary: DataSummary, controls: ControlTotals) -> Reconciliation:
    """Rows as read, and weight and outcomes as used: only rows without weight are ever left out."""
    outcome = summary.outcome
    weighted = outcome.weight and not outcome.is_exposure
    candidates = (
        ("rows", "Rows", controls.rows, summary.rows_read),
        ("weight", outcome.weight or "Weight", controls.exposure or controls.weight, summary.total_weight),
        (
            "outcome",
            f"{outcome.target} × {outcome.weight}" if weighted else outcome.target,
            controls.outcome,
            summary.total_outcome,
        ),
    )
    return Reconciliation(
        totals=tuple(
            ControlTotal(kind=kind, name=name, control=control, found=found)  # type: ignore[arg-type]
            for kind, name, control, found in candidates
            if control is not None
        )
    )

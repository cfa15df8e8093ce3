"""A column of scores from production against the model's own."""

import numpy as np

from xaireport.arrays import FloatArray
from xaireport.evidence.reconciliation import ProductionScores

_SINGLE_PRECISION = 1e-5
"""The relative error that adding up a few thousand terms in single precision can reach."""


def production_scores(
    model: str, column: str, stored: FloatArray, own: FloatArray, in_points: bool = False
) -> ProductionScores:
    """`stored` scores against the model's `own`, both in the unit in which they were stored."""
    present = np.isfinite(stored)
    theirs, ours = stored[present], own[present]
    gap, size = np.abs(theirs - ours), np.maximum(np.abs(theirs), np.abs(ours))
    typical = float(np.mean(np.abs(own)))
    # Rounding that is coarse for the scores' size, such as probabilities stored as 0 or 1, is a mismatch.
    tolerance = min(_half_step(theirs), typical / 20) + _SINGLE_PRECISION * np.maximum(size, typical / 10)
    differs = gap > tolerance
    return ProductionScores(
        model=model,
        column=column,
        rows=len(stored),
        differing_rows=int(differs.sum() + (~present).sum()),
        missing_rows=int((~present).sum()),
        largest_gap=float(np.max(gap[differs] / size[differs])) if differs.any() else None,
        ratio=float(theirs.sum() / ours.sum()) if ours.sum() else None,
        largest_points=float(gap.max()) if in_points and differs.any() else None,
    )


def _half_step(scores: FloatArray) -> float:
    """Half a unit of the last decimal that the scores were stored with; 0 if they were not rounded."""
    rounded = (d for d in range(9) if np.allclose(scores, scores.round(d), rtol=2e-7, atol=0))
    return 0.5 * 10.0 ** -next(rounded, np.inf)

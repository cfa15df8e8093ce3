"""How grades change: from the previous grade to the present one, and from the model's grade to the final one."""

import numpy as np
import pandas as pd

from xaireport.analysis.grades import formulas
from xaireport.analysis.grades.sums import DIRECTIONS, GradeSums
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import quotient
from xaireport.arrays import BoolArray, FloatArray
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.grades import Lights, Migration, Overrides
from xaireport.evidence.wording import is_defined


def migration(
    sample: str,
    sums: GradeSums,
    names: tuple[str, ...],
    grade_weights: FloatArray,
    pooled: BoolArray,
    lights: Lights,
    show_thin: bool,
) -> Migration | None:
    """The migration matrix with its tests, if any row has a previous grade.

    `grade_weights` are the grades' weights as they are shown, and `pooled` marks those whose outcomes are not.
    """
    if sums.moves is None or not sums.moves[0, :-1].any():
        return None
    rows, weight, square = sums.moves
    if sums.weights_tell and not show_thin:
        weight = _evened(rows, weight, grade_weights, pooled)
    new_rows, rows, weight, square = int(rows[-1].sum()), rows[:-1], weight[:-1], square[:-1]
    totals = weight.sum(axis=1)
    shares = quotient(weight, totals[:, None])
    effective = totals if sums.shares else quotient(totals**2, square.sum(axis=1))
    moves = pd.DataFrame(
        {
            "previous": np.repeat(names, len(names)),
            "grade": np.tile(names, len(names)),
            "rows": rows.ravel().astype(np.int64),
            "share": shares.ravel(),
            "p_value": formulas.stability_p(shares, effective).ravel(),
        }
    )
    upper, lower = (each if is_defined(each) else None for each in formulas.bandwidths(weight))
    return Migration(
        sample=sample,
        grades=names,
        moves=moves,
        new_rows=new_rows,
        upgraded=np.tril(weight, -1).sum() / totals.sum(),
        downgraded=np.triu(weight, 1).sum() / totals.sum(),
        upper=upper,
        lower=lower,
        lights=lights,
    )


def _evened(rows: FloatArray, weight: FloatArray, grade_weights: FloatArray, pooled: BoolArray) -> FloatArray:
    """The cells' weights, with the thin cells of each grade sharing theirs evenly among at least ten rows.

    Where defaults have a weight of their own, the weight of a thin cell would tell its outcomes.
    """
    evened = weight.copy()
    for grade, (counts, weights) in enumerate(zip(rows.T, weight.T, strict=True)):
        order = np.argsort(counts, kind="stable")
        thin_rows = counts[counts < MIN_CELL_ROWS].sum()
        if thin_rows or pooled[grade]:
            count = np.count_nonzero(counts < MIN_CELL_ROWS) + (thin_rows < MIN_CELL_ROWS)
            sharing, others = np.split(order, [len(order) if pooled[grade] else count])
            left = grade_weights[grade] - weights[others].sum()
            evened[sharing, grade] = counts[sharing] * left / counts[sharing].sum()
    return evened


def overrides(sample: str, sums: GradeSums, ledger: Ledger | None, show_thin: bool) -> Overrides | None:
    """The overrides by direction, if a model grade is known. Their outcomes need a `ledger` that admits them."""
    if sums.overrides is None:
        return None
    cells, (by_model, notches) = sums.overrides.cells, sums.overrides.totals
    rows, (weight, actual, by_final) = cells.rows, cells.totals
    table = pd.DataFrame(
        {
            "direction": DIRECTIONS,
            "rows": rows,
            "row_share": rows / rows.sum(),
            "notches": quotient(notches, cells.by_cell[0]),
        }
    )
    outcomes = {
        "weight": weight,
        "defaults": actual if sums.shares else cells.by_cell[1],
        "default_rate": quotient(actual, weight),
        "model_pd": quotient(by_model, weight),
        "final_pd": quotient(by_final, weight),
    }
    shown = ledger is not None and (ledger.admits(cells) or show_thin)
    return Overrides(
        sample=sample, directions=table.assign(**(outcomes if shown else dict.fromkeys(outcomes, np.nan)))
    )

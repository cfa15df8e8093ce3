"""Keeps the fit stable for products and powers of a number far from zero, such as 202304 or a timestamp.

Such a column is nearly a linear combination of its lower-order terms (its margins), so it would pass for collinear
or separated. What remains after subtracting them spans the same models and is well conditioned.
"""

from collections.abc import Mapping

import numpy as np

from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import Schema
from xaireport.models.linear.base import Term

_FAR_FROM_ZERO = 100
"""In standard deviations."""
_NEARLY_EXPLAINED = 1e-3
_ROUNDING = 1e-13
_WIDEST_MARGINS = 200


def remainders(
    term: Term, places: Mapping[Term, IntArray], schema: Schema, rows: FloatArray, shares: FloatArray
) -> tuple[FloatArray, dict[tuple[int, int], float]]:
    """The term's design on these rows, and the multiple of each earlier column that was taken off each of its own.

    `places` holds the positions of all terms' columns, by which the multiples are keyed as (earlier, own). Only
    terms that read no further feature are taken off, so dropping a feature's terms still drops it entirely.
    """
    design = np.concatenate(list(term.batches(schema, rows)))
    if not any(_is_far(rows[:, j]) for j in term.columns(schema) if not schema[j].categorical):
        return design, {}
    earlier = (each for each in places if places[each][0] < places[term][0])
    margins = [each for each in earlier if {*each.features} <= {*term.features}]
    if not 0 < sum(len(each.labels) for each in margins) <= _WIDEST_MARGINS:
        return design, {}
    lower = np.hstack([np.concatenate(list(each.batches(schema, rows))) for each in margins])
    positions = np.concatenate([places[each] for each in margins])
    varies = np.ptp(lower, axis=0) > 0
    lower, positions, root = lower[:, varies], positions[varies], np.sqrt(shares)[:, None]
    basis, centred = (root * (each - shares @ each) for each in (lower, design))
    sizes = np.linalg.norm(basis, axis=0)
    multiples = np.linalg.lstsq(basis / sizes, centred, rcond=1e-13)[0] / sizes[:, None]
    left, whole, raw = (
        np.linalg.norm(each, axis=0) for each in (centred - basis @ multiples, centred, root * design)
    )
    taken: dict[tuple[int, int], float] = {}
    for j in np.flatnonzero((left < _NEARLY_EXPLAINED * whole) & (left > _ROUNDING * raw)):
        design[:, j] -= lower @ multiples[:, j]
        taken |= {(int(k), int(places[term][j])): float(m) for k, m in zip(positions, multiples[:, j], strict=True)}
    return design, taken


def _is_far(values: FloatArray) -> bool:
    known = values[~np.isnan(values)]
    return len(known) > 0 and bool(abs(known.mean()) > _FAR_FROM_ZERO * known.std() > 0)

"""Calibration apart from the level, and whether it has worsened since the audit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, ndtr

from xaireport.analysis.accuracy.level import corrected_means
from xaireport.analysis.samples.stability import noncentrality_upper
from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.family import CorrectionKind
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.baseline import Errors
from xaireport.evidence.monitoring import Correction

FEWEST_EVENTS = 20
"""With fewer, a period's dispersion is too uncertain to test its ranking or its cells, or to correct its level."""

# A cell is tested if it expects at least two independent events.
LARGEST_VARIANCE = 0.5
# A lighter cell adds to the test, but cannot make the error material by itself.
LIGHTEST_SHARE = 0.01
# A grave error must be ruled out in every cell this heavy before the check passes.
HEAVY_SHARE = 0.05
# The family's own correction gives way only to one whose chi-squared is this much lower, or the advice would waver.
_CLEARLY_BETTER = 4.0


def best_correction(bands: CellSums, spread: float) -> Correction:
    """Of the changes of level that suit the family, the one that leaves the bands best calibrated.

    A shift in a probability may be proportional or on the odds, and one in a mean may be proportional or by a
    constant. Neither is a loss of calibration apart from the level.
    """
    weight, actual, expected = bands.totals.sum(axis=1)
    means = quotient(bands.totals[2], bands.totals[0])
    kinds: list[CorrectionKind] = ["shift"] if bands.family.is_signed or expected <= 0 else []
    if bands.family.is_bounded and 0 < actual < weight * (1 - 1e-9):
        kinds.append("odds")
    overshoots = "odds" in kinds and np.nanmax(means) * actual > expected
    if expected > 0 and (bands.relative or not kinds) and not overshoots:
        kinds.append("factor")

    def misfit(kind: CorrectionKind) -> float:
        found = deviations(bands, kind, spread)
        return float(np.sum(found.values[found.usable] ** 2 / found.variances[found.usable]))

    kind = min(kinds, key=lambda kind: misfit(kind) + _CLEARLY_BETTER * (kind != bands.family.correction))
    return Correction(kind=kind, value=corrected_means(bands.family, kind, means, bands.totals[0], actual)[1])


@dataclass(frozen=True)
class Deviations:
    """Each cell's deviation from its corrected prediction, with its variance, its share and its link-scale mean."""

    values: FloatArray
    variances: FloatArray
    shares: FloatArray
    scores: FloatArray
    usable: BoolArray


def deviations(sums: CellSums, kind: CorrectionKind, spread: float) -> Deviations:
    """How far each cell is off once the overall level is corrected in the way `kind`.

    For outcomes that cannot be negative it is 2 (sqrt(A/E) - 1), which is near normal even for few events. For
    others it is the mean residual over `spread`, the outcome's standard deviation.
    """
    weight, actual, expected = sums.totals
    means = quotient(expected, weight)
    corrected = weight * corrected_means(sums.family, kind, means, weight, actual.sum())[0]
    with np.errstate(all="ignore"):
        variance = np.maximum(*sums.variances[:2])
        if sums.family.is_signed:
            values, variances = (actual - corrected) / weight / spread, variance / (weight * spread) ** 2
            mass, enough = weight, np.isfinite(variances)
        else:
            # A quarter of an event takes out the square root's bias.
            values, variances = 2 * (np.sqrt((actual + variance / 4) / corrected) - 1), variance / corrected
            mass, enough = corrected, variances <= LARGEST_VARIANCE
        usable = enough & (variances > 0) & np.isfinite(values) & (sums.rows >= MIN_CELL_ROWS)
        scores = sums.family.link_values(np.nan_to_num(means))
        return Deviations(values, variances, mass / mass.sum(), scores, usable)


def frozen_errors(sums: CellSums, into: IntArray, kind: CorrectionKind, spread: float) -> Errors:
    """The audit's deviations, with the bins pooled `into` cells. An empty bin keeps a cell of its own."""
    cell_of, empty = into.copy(), sums.rows == 0
    cell_of[empty] = into.max() + 1 + np.arange(empty.sum())
    found = deviations(sums.merged(cell_of), kind, spread)
    known = np.isfinite(found.values) & np.isfinite(found.variances)
    values, variances = (tuple(np.where(known, each, 0).tolist()) for each in (found.values, found.variances))
    return Errors(cell_of=tuple(cell_of.tolist()), deviations=values, variances=variances)


@dataclass(frozen=True)
class LocalError:
    """How far cells are off both from the predictions and from how they stood in the audit, noise apart.

    `typical` is the root mean square and `largest` the error of the bin `worst_bin`. `typical_upper` and
    `largest_upper` are about the upper ends of their 95% intervals.
    """

    p_value: float
    typical: float
    typical_upper: float
    largest: float
    largest_upper: float
    worst_bin: int


def local_error(sums: CellSums, before: Errors, kind: CorrectionKind, spread: float) -> LocalError | None:
    """The cells' new error. None if the events are too few, or fewer than two cells can be tested.

    An error that the audit already showed is no deterioration, and a change towards the predictions is none either.
    So the cells must fail both tests, and the larger p-value counts.
    """
    cell_of = np.array(before.cell_of)
    found = deviations(sums.merged(cell_of), kind, spread)
    used = found.usable
    if used.sum() < 2 or sums.events.sum() < FEWEST_EVENTS:
        return None
    values, variances, shares = found.values[used], found.variances[used], found.shares[used]
    scores = found.scores[used]
    now = _Misfit(values, variances, shares, scores)
    change = values - np.array(before.deviations)[used]
    changed = _Misfit(change, variances + np.array(before.variances)[used], shares, scores)
    sizes = np.minimum(now.sizes, changed.sizes) * (shares >= LIGHTEST_SHARE)
    members = np.flatnonzero(cell_of == np.flatnonzero(used)[np.argmax(sizes)])
    heavy = shares >= min(HEAVY_SHARE, shares.max())
    return LocalError(
        p_value=max(now.p_value, changed.p_value),
        typical=min(now.typical, changed.typical),
        typical_upper=min(now.typical_upper, changed.typical_upper),
        largest=float(sizes.max()),
        largest_upper=float(np.minimum(now.reach, changed.reach)[heavy].max()),
        worst_bin=int(members[np.argmax(sums.rows[members])]),
    )


class _Misfit:
    """How far cells are off: a test, the typical size with its upper bound, and each cell's least and most size."""

    def __init__(self, values: FloatArray, variances: FloatArray, shares: FloatArray, scores: FloatArray) -> None:
        """Combines two tests by Bonferroni: of all cells, and of their trend along the model's own effect.

        The second has most of the power against an effect that has faded or turned.
        """
        precision, errors = 1 / variances, np.sqrt(variances)
        values = values - np.average(values, weights=precision)
        scores = scores - np.average(scores, weights=precision)
        statistic, dof = float(precision @ values**2), len(values) - 1
        p_value = float(chdtrc(dof, statistic))
        if dof > 1 and (length := np.sqrt(precision @ scores**2)) > 0:
            p_value = min(1.0, 2 * min(p_value, 2 * float(ndtr(-abs((precision * scores) @ values) / length))))
        self.p_value = p_value
        self.typical = float(np.sqrt(max(0.0, np.average(values**2 - variances, weights=shares))))
        upper = float(np.sqrt(noncentrality_upper(statistic, dof) / precision.sum()))
        self.typical_upper = max(self.typical, upper)
        self.sizes, self.reach = np.maximum(np.abs(values) - errors, 0), np.abs(values) + 2 * errors

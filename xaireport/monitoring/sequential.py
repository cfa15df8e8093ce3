"""Tests and intervals over a growing run of periods, which stay valid however often they are looked at.

For each possible start, the periods from then on give a likelihood ratio of "changed" to "sound". Averaged over the
starts with fixed weights, the ratios make an e-process: for a sound model, the chance that it ever reaches 1 / a is
at most a (Ville's inequality). So its inverse is a p-value for all looks together. The sums are taken to be normal.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import xlogy

from xaireport.analysis.uncertainty.cells import quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.checks.verdicts import ERROR_BUDGET
from xaireport.evidence.accumulation import Run
from xaireport.evidence.estimates import CONFIDENCE

# The weight of "off from the first period". The rest falls so slowly that a start in any later year keeps some.
_FROM_THE_START, _PATIENCE = 0.4, 10
# The changes looked for, as multiples of the least material one. Evidence grows only if the error is nearer to one
# of them than to none, so the small errors that any fitted model has never add up to a call.
_SIZES, _SIZE_WEIGHTS = np.array([2, 3, 5, 10]), np.array([0.3, 0.4, 0.2, 0.1])
# Every fit misses the level a little, which the least of those changes is most easily taken for.
_LEVEL_WEIGHTS = np.array([0.04, 0.43, 0.1, 0.03])
# That miss multiplies false calls by about exp(_FIT_GROWTH * its variance / the least material change squared), and
# the bound has room for a factor of _SPARE. benchmarks/level_chance.py works out the chance. Past the largest
# allowance, the miss is often material.
_FIT_GROWTH, _SPARE, _LARGEST_ALLOWANCE = 12, 2, 6
# The rest of the level's weight is for a drift. It starts at the least material change, and grows by this share of
# that with each period.
_DRIFT_GROWTH = 0.2
# However exact the fit, a drift must stand out from a constant error with this share as its standard deviation.
_HARMLESS = 1 / 3
# The standard deviations of a change in all cells, in one cell, and along the model's own effect.
_SPREAD_OF_ALL, _SPREAD_OF_ONE, _SPREAD_ALONG = 0.15, 0.5, 0.2
# The mean overshoot of a normal random walk, in steps' standard deviations.
_OVERSHOOT = 0.583
_LIKELY = np.log(50)
# A change is over once the later periods lie this many standard errors nearer to sound.
_ENDED = 3.0


@dataclass(frozen=True)
class Series:
    """Errors by period and cell, each `total` over `base`. `positions` count the periods since the audit from 0.

    `above` and `below` are the totals' variances towards either side, which grow with `mass`. With `are_ratios`,
    an error is A/E less 1. `usual` is a further variance and mass, of the audit, that informs on the dispersion.
    """

    periods: Sequence[str]
    positions: IntArray
    total: FloatArray
    base: FloatArray
    above: FloatArray
    below: FloatArray
    mass: FloatArray
    are_ratios: bool
    usual: tuple[float, float] = (0.0, 0.0)

    def __getitem__(self, rows: slice) -> "Series":
        names = ("periods", "positions", "total", "base", "above", "below", "mass")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    def from_each_start(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The error of the periods from each one on, and its variances towards above and below."""
        return self._summed(lambda values: np.cumsum(values[::-1], axis=0)[::-1])

    def up_to_each(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The same for the periods up to each one."""
        return self._summed(lambda values: np.cumsum(values, axis=0))

    def _summed(self, sums: Callable[[FloatArray], FloatArray]) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Periods that lack large amounts look both low and precise. So they count by their size, not by their own
        precision, and none is taken to be less dispersed than all are together."""
        base, mass = sums(self.base), sums(self.mass)

        def variance(own: FloatArray) -> FloatArray:
            overall = quotient(own.sum(axis=0) + self.usual[0], self.mass.sum(axis=0) + self.usual[1])
            found = quotient(np.fmax(quotient(sums(own), mass), overall), base)
            return np.where(found > 0, found, np.inf)

        return np.nan_to_num(quotient(sums(self.total), base)), variance(self.above), variance(self.below)

    def steadied(self, error: FloatArray) -> FloatArray:
        """Ratios as signed roots of the deviance, which are near normal in both tails even for few events."""
        if not self.are_ratios:
            return error
        error = np.maximum(error, -1)
        return np.sign(error) * np.sqrt(2 * np.maximum(xlogy(1 + error, 1 + error) - error, 0))


@dataclass(frozen=True)
class Errors:
    """The errors of the periods from one start on, by cell: as found, and steadied with their variances."""

    found: FloatArray
    steady: FloatArray
    above: FloatArray
    below: FloatArray
    shares: FloatArray

    @property
    def variance(self) -> FloatArray:
        """Towards no error."""
        return np.where(self.steady < 0, self.above, self.below)

    def __getitem__(self, start: int) -> "Errors":
        return Errors(*(each[start] for each in (self.found, self.steady, self.above, self.below, self.shares)))


LogRatios = Callable[[Errors], FloatArray]
"""The log likelihood ratio of a change to none, for each start."""


@dataclass(frozen=True)
class Null:
    """What a sound model's errors are by cell: `mean`, but for noise of this `variance` that all periods share."""

    mean: FloatArray | float = 0.0
    variance: FloatArray | float = 0.0

    def errors(self, series: Series) -> Errors:
        """The errors beyond the null, from each start on. The periods before a start tell of the shared noise."""
        found, above, below = series.from_each_start()
        earlier, _, noise = (np.roll(each, 1, axis=0) for each in series.up_to_each())
        noise[0] = np.inf
        trust = self.variance / (self.variance + noise)
        mean, left = self.mean + trust * (series.steadied(earlier) - self.mean), self.variance * (1 - trust)
        base = np.cumsum(series.base[::-1], axis=0)[::-1]
        shares = np.nan_to_num(quotient(base, base.sum(axis=1, keepdims=True) + 0 * base))
        return Errors(found - mean, series.steadied(found) - mean, above + left, below + left, shares)


@dataclass(frozen=True)
class Size:
    """How large some errors are, the unfavourable end of that, and the cell that is furthest off."""

    value: float
    worst: float
    cell: int = 0
    where: str = ""


def follow(
    series: Series,
    log_ratios: LogRatios,
    size_of: Callable[[list[Errors]], Size],
    is_material: Callable[[float], bool],
    nulls: Sequence[Null] = (Null(),),
    gradual: LogRatios | None = None,
) -> Run:
    """The evidence of a series against all of `nulls`. A change that is over is left behind.

    The ratios for a `gradual` change add to the evidence. They would date a step too early, so they date none.
    """
    ended = None
    while True:
        errors = [null.errors(series) for null in nulls]
        ratios = np.array([log_ratios(each).ravel() for each in errors])
        weights = np.log(start_weights(series.positions))
        start = int(np.argmax(ratios.min(axis=0) + weights))
        weighted = weights + (np.logaddexp(ratios, [gradual(x).ravel() for x in errors]) if gradual else ratios)
        recent = size_of([each[start] for each in errors])
        log_evidence = max(0.0, np.logaddexp.reduce(weighted, axis=1).min())
        likely = bool(
            (ratios[:, start].min() >= _LIKELY or log_evidence >= -np.log(ERROR_BUDGET))
            and is_material(recent.value)
        )
        if not likely or (end := _end_of(series[start:], recent.cell)) is None:
            break
        ended, series = (series.periods[start], series.periods[start + end - 1]), series[start + end :]
    whole = size_of([each[0] for each in errors])
    return Run(
        first=series.periods[0],
        periods=len(series.periods),
        value=whole.value,
        worst=whole.worst,
        since=series.periods[start],
        recent=recent.value,
        where=recent.where if likely else whole.where,
        p_value=float(np.exp(-log_evidence)),
        likely=likely,
        ended=ended,
    )


def start_weights(positions: IntArray) -> FloatArray:
    """Each start's share of the error budget. Those of all positions add up to 1."""
    later = (1 + _PATIENCE) / ((positions + _PATIENCE) * (positions + _PATIENCE + 1.0))
    return np.where(positions == 0, _FROM_THE_START, (1 - _FROM_THE_START) * later)


def _end_of(run: Series, cell: int) -> int | None:
    """How many periods a change in this cell lasted, if the later ones are about sound and clearly unlike them."""
    during, _, early_noise = (each[:-1, cell] for each in run.up_to_each())
    after, *late_noises = (each[1:, cell] for each in run.from_each_start())
    scores = (np.abs(run.steadied(during)) - np.sign(during) * run.steadied(after)) / np.sqrt(
        early_noise + np.maximum(*late_noises)
    )
    scores[np.sign(during) * after > np.abs(during) / 4] = 0
    return int(np.argmax(scores)) + 1 if len(scores) and scores.max() >= _ENDED else None


def shifted_level(least: float, fit_variance: float) -> LogRatios:
    """The log likelihood ratios for a step in the level, which a sound fit misses with this variance."""
    allowance = np.clip(_FIT_GROWTH * fit_variance / least**2 - np.log(_SPARE), 0, np.log(_LARGEST_ALLOWANCE))
    return shifted(least, (-1, 1), _LEVEL_WEIGHTS / np.exp(allowance))


def drifting_level(least: float, fit_variance: float) -> LogRatios:
    """The same for a drift, with the weight that the steps leave."""
    shared = max(fit_variance, (_HARMLESS * least) ** 2)

    def log_ratios(errors: Errors) -> FloatArray:
        sides = (drifting(errors, first, first * _DRIFT_GROWTH, shared) for first in (-least, least))
        return np.logaddexp(*sides) + np.log((1 - _LEVEL_WEIGHTS.sum()) / 2)

    return log_ratios


def shifted(least: float, sides: Sequence[int], size_weights: FloatArray = _SIZE_WEIGHTS) -> LogRatios:
    """Each cell's log likelihood ratios for a step, of which `least` is material, to these sides."""
    changes = np.outer(sides, least * _SIZES).reshape(-1, 1, 1)
    weights = np.log(np.tile(size_weights, len(sides)) / len(sides)).reshape(-1, 1, 1)

    def log_ratios(errors: Errors) -> FloatArray:
        each = changes * (errors.steady - changes / 2) / errors.variance
        return np.logaddexp.reduce(each + weights + _overshoot(changes, errors.variance[-1]))

    return log_ratios


def drifting(errors: Errors, first: float, growth: float, shared: float) -> FloatArray:
    """Each cell's log likelihood ratios for a change that is `first` at its start, and grows with each period.

    That is a sum of steps, one from each period on, so it takes only the errors from each start. An error that all
    periods share, with the variance `shared`, is integrated out: a drift outgrows it, which a step need not.
    """
    variance = errors.below if first > 0 else errors.above
    age = np.arange(len(variance)) - np.arange(len(variance))[:, None]
    size, score = np.where(age >= 0, first + growth * age, 0), errors.steady / variance

    def summed(sizes: FloatArray, from_each_start: FloatArray) -> FloatArray:
        return np.einsum("sk,kc->sc", np.diff(sizes, prepend=0), from_each_start)

    overlap = summed(size, 1 / variance)
    explained = np.nan_to_num(quotient(overlap * (score[0] - overlap / 2), 1 / shared + 1 / variance[0]))
    return (
        summed(size, score) - summed(size**2, 0.5 / variance) - explained + _overshoot(size[:, -1:], variance[-1])
    )


def _overshoot(change: FloatArray, variance: FloatArray) -> FloatArray:
    """The logarithm of what a ratio is credited with, for coming in whole periods of this variance.

    Ville's bound is reached by evidence that grows continuously. That of whole periods jumps past the threshold,
    and so crosses it less often, by a factor that renewal theory gives (Siegmund). Up to a factor of 3 is credited.
    """
    return np.minimum(_OVERSHOOT * np.abs(change) / np.sqrt(variance), np.log(3))


def bent(scores: FloatArray) -> LogRatios:
    """The log likelihood ratios for a change in all cells, in any one, or along `scores`, with the level apart."""

    def normal(score: FloatArray, information: FloatArray, spread: float) -> FloatArray:
        return (score**2 / (information + spread**-2) - np.log1p(information * spread**2)) / 2

    def log_ratios(errors: Errors) -> FloatArray:
        precision = 1 / errors.variance
        score, along = precision * centred(errors.steady, precision), centred(scores + 0 * precision, precision)
        along /= np.sqrt(np.maximum(np.sum(errors.shares * along**2, axis=1, keepdims=True), 1e-12))
        kinds = [
            normal(score, precision, _SPREAD_OF_ALL).sum(axis=1),
            np.logaddexp.reduce(normal(score, precision, _SPREAD_OF_ONE), axis=1) - np.log(len(scores)),
            normal(np.sum(score * along, axis=1), np.sum(precision * along**2, axis=1), _SPREAD_ALONG),
        ]
        return np.logaddexp.reduce(kinds, axis=0) - np.log(len(kinds))

    return log_ratios


def centred(values: FloatArray, precision: FloatArray) -> FloatArray:
    """The values less their precision-weighted mean over the cells."""
    total = np.maximum(precision.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    return values - np.sum(values * precision, axis=-1, keepdims=True) / total


def reach(variance: FloatArray, tuned_to: float, tests: int = 1) -> FloatArray:
    """The half-width of a 95% confidence sequence (Robbins's normal mixture): about three standard errors.

    It is narrowest where it is about `tuned_to`, and holds for so many `tests` together.
    """
    grown, chance = 1 + tuned_to**2 / variance, (1 - CONFIDENCE) / tests
    with np.errstate(divide="ignore"):
        return np.sqrt(variance * (1 + variance / tuned_to**2) * (np.log(grown) - 2 * np.log(chance)))

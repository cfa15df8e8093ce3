"""The performance to expect on a period's mix before its outcomes arrive.

The assumption is that a prediction still means what it did on the audit's test rows: the same mean outcome, and the
same spread around it. Only the predictions' distribution and the weights are the period's own.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy.special import gammaln, softmax, xlog1py, xlogy

from xaireport.analysis.accuracy.ranking import average_precision, gini, kolmogorov_smirnov
from xaireport.analysis.uncertainty.buckets import sum_by, within
from xaireport.analysis.uncertainty.cells import quotient
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.family import Family
from xaireport.data.sample import Scored
from xaireport.evidence.baseline import Baseline, Losses, Predictions
from xaireport.evidence.estimates import METRICS, Estimate
from xaireport.evidence.outlook import Expected
from xaireport.evidence.performance import Performance

_STEPS = 4096
_BUMPS = np.linspace(-1, 1, 7)
# The prior on the calibration curve: for its level, its slope and its bumps, the standard deviations on the link
# scale that are tried. The first is 0 and the likeliest, so that a model which looks calibrated is taken at its
# word.
_SPREADS = np.array([[0, 0.1, 1.0], [0, 0.1, 0.5], [0, 0.1, 0.5]])
_CHANCES = np.array([0.8, 0.1, 0.1])
_NEWTON_STEPS = 25
_RANGES = {"gini": (-1, 1), "pseudo_r2": (-np.inf, 1), "mean_residual": (-np.inf, np.inf)}
_SHARES = ("auc", "ks", "average_precision", "brier")


def freeze_losses(test: Scored, fine: IntArray, shares: FloatArray) -> Losses | None:
    """How the test rows' deviance compares with the nominal one, as a smooth curve along the predictions."""
    sample, family = test.sample, test.sample.family
    losses = sum_by(fine, sample.weight * family.unit_deviance(sample.y, test.predicted), len(shares))
    if family.is_binary or not np.isfinite(losses).all() or not losses.sum() > 0:
        return None
    events = 1.0
    if not family.counts_events and not family.is_continuous:
        events = np.count_nonzero(sample.y) / _events(test, 1.0).sum()
    nominal, terms = sum_by(fine, _nominal_losses(test, events), len(shares)), _powers(_ranks(shares))
    overall = losses.sum() / nominal.sum()
    curve, scale = np.zeros(3), len(sample) / losses.sum()
    for _ in range(_NEWTON_STEPS):
        fitted, ridge = overall * nominal * np.exp(terms @ curve), np.array([0, 1.0, 1.0])
        information = scale * (terms.T * fitted) @ terms + np.diag(ridge)
        curve += np.clip(np.linalg.solve(information, scale * terms.T @ (losses - fitted) - ridge * curve), -1, 1)
    return Losses(events=events, curve=(curve[0] + np.log(overall), curve[1], curve[2]))


def _events(scored: Scored, scale: float) -> FloatArray:
    """Each row's expected number of events, for counts and compound amounts."""
    return scale * scored.sample.weight * np.maximum(scored.predicted, 0) ** (2 - (scored.sample.family.power or 0))


def _nominal_losses(scored: Scored, scale: float) -> FloatArray:
    """Each row's expected weighted deviance, up to the dispersion. It is less where events are rare."""
    if scored.sample.family.is_continuous:
        return np.ones(len(scored.sample))
    return np.interp(np.log(np.maximum(_events(scored, scale), 1e-300)), *_poisson_deviances())


@cache
def _poisson_deviances() -> tuple[FloatArray, FloatArray]:
    """The expected deviance of a Poisson count, by the logarithm of its mean."""
    logs, counts = np.linspace(-16, 4, 401), np.arange(150)[:, None]
    chances = np.exp(counts * logs - np.exp(logs) - gammaln(counts + 1))
    return logs, 2 * np.sum(chances * (xlogy(counts, counts) - counts * logs), axis=0)


def _ranks(shares: FloatArray) -> FloatArray:
    return 2 * (np.cumsum(shares) - shares / 2) / shares.sum() - 1


def _powers(ranks: FloatArray) -> FloatArray:
    return np.vander(ranks, 3, increasing=True)


def _centres(before: Predictions) -> FloatArray:
    return np.array(before.bins.centres[: len(before.residuals)])


def prediction_sums(scored: Scored, before: Predictions) -> FloatArray:
    """The weight, expected total, nominal deviance and weight beyond the audited range, in fine steps of the link.

    The steps reach past the audit's bins on both sides, so that a mix which moves there is still ranked.
    """
    family, weight, predicted = scored.sample.family, scored.sample.weight, scored.predicted
    low, high = family.link_values(_centres(before)[[0, -1]])
    width = (high - low) or 1.0
    steps = ((family.link_values(predicted) - low) / width + 1) * _STEPS / 3
    codes, (least, most) = np.clip(steps, 0, _STEPS - 1).astype(np.int64), before.extent or (-np.inf, np.inf)
    nominal = _nominal_losses(scored, before.losses.events) if before.losses else 0 * weight
    parts = weight, weight * predicted, nominal, weight * ((predicted < least) | (predicted > most))
    return np.array([sum_by(codes, each, _STEPS) for each in parts])


class CalibrationCurve:
    """The mean outcome by prediction, from the audit's test rows.

    The errors of a hundred bins are mostly noise. So curves of several degrees of freedom are fitted to them, from
    none at all upwards, and averaged by how well the audit supports each.
    """

    def __init__(self, before: Predictions, family: Family, spread: float) -> None:
        self._family, self._unit, centres = family, spread if family.is_signed else 1.0, _centres(before)
        band_of = np.array(before.band_of)
        shares = np.array(before.weights or before.shares.array[band_of] / np.bincount(band_of)[band_of])
        self._scores, self._ranks = family.link_values(centres), _ranks(shares)
        self._mean = np.average(self._scores, weights=shares)
        self._deviation = np.sqrt(np.average((self._scores - self._mean) ** 2, weights=shares)) or np.inf
        terms, outcomes = self._terms(self._scores), centres + np.array(before.residuals)
        usual = family.variance(family.link.inverse(self._scores) * self._level(shares, centres, outcomes))
        dispersion = np.sum(shares**2 * np.array(before.variances)) / np.sum(shares * usual)
        self._coefficients = np.zeros(terms.shape[1])
        if dispersion > 0:
            self._coefficients = self._averaged(terms, *self._linearised(terms, outcomes, shares / dispersion))

    def _level(self, shares: FloatArray, centres: FloatArray, outcomes: FloatArray) -> float | FloatArray:
        """The factor that gives the predictions about the outcomes' level, within the family's range."""
        if self._family.is_signed or shares @ centres <= 0:
            return 1.0
        factor = shares @ outcomes / (shares @ centres)
        return factor / (1 + (factor - 1) * centres) if self._family.is_bounded else factor

    def _terms(self, scores: FloatArray) -> FloatArray:
        bumps = np.exp(-(((self.rank(scores)[:, None] - _BUMPS) / (_BUMPS[1] - _BUMPS[0])) ** 2) / 2)
        return self._unit * np.column_stack([np.ones(len(scores)), (scores - self._mean) / self._deviation, bumps])

    def rank(self, scores: FloatArray) -> FloatArray:
        """Where link-scale predictions lie among the audited ones, from -1 to 1."""
        return np.interp(scores, self._scores, self._ranks)

    def _linearised(
        self, terms: FloatArray, outcomes: FloatArray, weight: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """The score and the information of the coefficients at 0, from the likelihood around a free curve."""
        family, found = self._family, np.zeros(terms.shape[1])
        ridge = np.diag(_by_term(_SPREADS[:, -1]) ** -2.0)
        for _ in range(_NEWTON_STEPS):
            mean = family.link.inverse(self._scores + terms @ found)
            factor, precision = family.newton_weights(family.link, mean, weight)
            information = (terms.T * precision) @ terms
            score = terms.T @ (factor * (outcomes - mean)) + information @ found
            step = np.linalg.solve(information + ridge, score) - found
            found = found + step / max(1.0, 0.0 if family.is_signed else np.abs(terms @ step).max())
        return score, information

    def _averaged(self, terms: FloatArray, score: FloatArray, information: FloatArray) -> FloatArray:
        fits, support = [], []
        for choice in product(range(len(_CHANCES)), repeat=len(_SPREADS)):
            spreads = _by_term(_SPREADS[np.arange(len(_SPREADS)), choice])
            precision = np.eye(len(spreads)) + spreads * information * spreads[:, None]
            fits.append(spreads * np.linalg.solve(precision, spreads * score))
            evidence = (score @ fits[-1] - np.linalg.slogdet(precision)[1]) / 2
            support.append(evidence + np.log(_CHANCES[list(choice)]).sum())
        return softmax(support) @ np.array(fits)

    def __call__(self, predicted: FloatArray) -> FloatArray:
        scores = self._family.link_values(predicted)
        return self._family.link.inverse(scores + self._terms(scores) @ self._coefficients)


def _by_term(spreads: FloatArray) -> FloatArray:
    return np.repeat(spreads, [1, 1, len(_BUMPS)])


def expected(sums: FloatArray, family: Family, baseline: Baseline, audited: Performance) -> Expected:
    """The metrics to expect, from a period's `prediction_sums`. One that the baseline cannot give is absent."""
    before, total = baseline.predictions, sums[0].sum()
    weight, predicted, nominal, _ = sums[:, sums[0] > 0]
    predicted, curve = quotient(predicted, weight), CalibrationCurve(before, family, baseline.spread)
    means = curve(predicted)
    actual, mean, mean_predicted = weight * means, weight @ means / total, weight @ predicted / total
    values = {"mean_residual": mean - mean_predicted}
    if audited.estimate("gini").value is not None and min(mean, mean_predicted) > 0:
        values |= {
            "actual_to_expected": mean / mean_predicted,
            "gini": gini(weight, actual, family.is_binary).value,
        }
    deviance, inside = np.nan, family.link.inverse(family.link_values(predicted))
    if family.is_binary and "gini" in values:
        values["auc"], values["ks"] = (values["gini"] + 1) / 2, kolmogorov_smirnov(weight, actual).value
        values["average_precision"] = average_precision(weight, actual).value
        values["brier"] = weight @ ((means - predicted) ** 2 + means * (1 - means)) / total
        values["log_loss"] = -weight @ (xlogy(means, inside) + xlog1py(1 - means, -inside)) / total
        # Outcomes that are shares have a log loss even under a perfect prediction, which the deviance leaves out.
        losses = np.array([audited.estimate(name).value for name in ("log_loss", "deviance")], dtype=float)
        deviance = 2 * values["log_loss"] - np.nan_to_num(2 * losses[0] - losses[1])
    elif before.losses:
        ranks = curve.rank(family.link_values(predicted))
        deviance = nominal @ np.exp(_powers(ranks) @ np.array(before.losses.curve)) / total
    # A difference of two deviances is linear in the outcome, so its mean follows from the mean outcome.
    gain = family.unit_deviance(means, np.full(len(means), baseline.constant)) - family.unit_deviance(means, inside)
    values |= {"deviance": deviance, "pseudo_r2": 1 - deviance / (deviance + weight @ gain / total)}
    values |= {"rmse": np.sqrt(deviance)} if family.is_signed else {}
    size = (
        total / audited.weight * (1 if family.is_continuous or audited.observed <= 0 else mean / audited.observed)
    )
    # Many events on each row make a deviance no surer. Its noise goes by its total.
    total_then = audited.weight * (audited.estimate("deviance").value or np.nan)
    sizes = dict.fromkeys(("deviance", "rmse", "pseudo_r2"), float(np.fmin(size, total * deviance / total_then)))
    return Expected(
        model=baseline.model,
        metrics={
            name: _with_noise(name, values[name], audited.estimate(name), sizes.get(name, size))
            for name in METRICS
            if name in audited.metrics and np.isfinite(values.get(name, np.nan))
        },
        mean_outcome=mean,
        outside_share=sums[3].sum() / total,
    )


def _with_noise(metric: str, value: float, audited: Estimate, size: float) -> Estimate:
    """The value with the audit's noise, and that of a period with `size` times the audit's events."""
    if audited.value is None or audited.lower is None or audited.upper is None or audited.std_error is None:
        return Estimate(value=value)
    factor = np.sqrt(1 + 1 / size)
    if metric in ("deviance", "log_loss", "brier", "rmse") and audited.value > 0:
        factor *= value / audited.value
    reach = factor * max(audited.upper - audited.value, audited.value - audited.lower)
    figure = Estimate(
        value=value, std_error=factor * audited.std_error, lower=value - reach, upper=value + reach, dof=audited.dof
    )
    return within(figure, *_RANGES.get(metric, (0, 1 if metric in _SHARES else np.inf)))

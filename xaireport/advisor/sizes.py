"""How large each suggestion's effect is in the final model, over values that the training rows have."""

from collections.abc import Sequence
from functools import cached_property
from math import exp, isfinite

import numpy as np
from scipy.special import ndtri

from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rounding import roundest
from xaireport.advisor.terms import CandidateTerm, Curve, Ramp
from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.binning import distinct_values, quantile_positions
from xaireport.evidence.advice import FactorClass
from xaireport.evidence.estimates import CONFIDENCE, Estimate
from xaireport.evidence.wording import fixed, number
from xaireport.models.linear.base import Term
from xaireport.models.linear.glm import Glm

IN_ALL = "in all, "

_TAIL = 0.05
_ROWS, _CONTEXTS = 50_000, 2_000


class Sizes:
    """Effects of `model`, with intervals from its covariance. They take the choice of its terms as given."""

    def __init__(self, model: Glm, phrases: Phrases) -> None:
        assert model.inference is not None
        self.model, self._phrases, self._covariance = model, phrases, np.nan_to_num(model.inference.covariance)
        ends = np.cumsum([1, *(len(term.labels) for term in model.terms)]).tolist()
        self._places = dict(zip(model.terms, map(slice, ends, ends[1:]), strict=True))

    def coefficients(self, term: Term, base: int | None = None) -> list[Estimate]:
        """The term's coefficients on the link scale, with 0 at the position `base`."""
        found = [self._estimate({term: row}) for row in np.eye(len(term.labels))]
        return found if base is None else [*found[:base], Estimate(value=0.0), *found[base:]]

    def of_term(self, term: CandidateTerm, written: Term, acts: BoolArray) -> str:
        """A flag's effect, or what a curve comes to between values at which it `acts`.

        A curve of one feature is told together with all other terms that read the feature, as they may offset it.
        Interactions among them are averaged over the training rows.
        """
        if (curve := term.curve) is None:
            return self._words(self.coefficients(written)[0])
        j, train = curve.feature, self._phrases.train
        points = self._points(curve, acts if isinstance(curve, Ramp) else ~np.isnan(train.X[:, j]))
        one = np.argmax(acts, keepdims=True)
        if term.conditions:
            designs = {written: self._mean_design(written, j, points, one)}
        else:
            reading = (each for each in self.model.terms if written.features[0] in each.features)
            designs = {
                each: self._mean_design(each, j, points, one if len(each.features) == 1 else self._contexts)
                for each in reading
            }
        contrasts = ({each: at[i] - at[0] for each, at in designs.items()} for i in range(1, len(points)))
        reference, *values = (self._phrases.value(j, point) for point in points)
        sizes = (f"{self._words(self._estimate(each))} at {at}" for each, at in zip(contrasts, values, strict=True))
        together = sum(not each.name.endswith(".isna()") for each in designs) > 1
        return f"{IN_ALL * together}{' and '.join(sizes)} against {reference}"

    def _mean_design(self, term: Term, j: int, points: Sequence[float], rows: IntArray) -> FloatArray:
        """The term's columns at each point of the feature, as the mean over some rows."""
        train = self._phrases.train
        X = np.tile(train.X[rows], (len(points), 1))
        X[:, j] = np.repeat(points, len(rows))
        return term.design(train.schema, X).reshape(len(points), len(rows), -1).mean(axis=1)

    @cached_property
    def _contexts(self) -> IntArray:
        """Rows at even steps of the training weight."""
        return quantile_positions(self._phrases.train.weight, (np.arange(_CONTEXTS) + 0.5) / _CONTEXTS)

    def of_classes(self, classes: Sequence[FactorClass], base: str) -> str:
        ordered = sorted((each.effect for each in classes), key=lambda effect: effect.value or 0)
        return f"from {self._words(ordered[0])} to {self._words(ordered[-1])} against {base}"

    def _points(self, curve: Curve, acts: BoolArray) -> list[float]:
        """The value to compare with, and then the others: a slope's ends, or a curve's middle and tails."""
        train, rows = self._phrases.train, np.flatnonzero(acts)
        rows = rows[:: -(-len(rows) // _ROWS)]
        values, weights, _ = distinct_values(train.X[rows, curve.feature], train.weight[rows])
        is_date = train.schema[curve.feature].kind == "date"

        def near(share: float) -> float:
            low, middle, high = values[quantile_positions(weights, share + _TAIL * np.array([-0.6, 0, 0.6]))]
            whole = len(values) < 3 or low == high
            return float(middle) if whole else roundest(np.nextafter(low, -np.inf), high, middle, is_date)

        if not isinstance(curve, Ramp):
            return list(dict.fromkeys([near(0.5), near(_TAIL), near(1 - _TAIL), *values[[0, -1]]]))[:3]
        if not isfinite(curve.low):
            return [curve.high, near(_TAIL)]
        low = float(max(curve.low, float(np.nanmin(train.X[:, curve.feature]))))
        return [low, min(curve.high, near(1 - _TAIL))]

    def _estimate(self, weights: dict[Term, FloatArray]) -> Estimate:
        """A weighted sum of some terms' coefficients."""
        contrast = np.zeros(len(self._covariance))
        for term, each in weights.items():
            contrast[self._places[term]] = each
        value, error = (
            contrast @ self.model.estimates,
            max(0.0, float(contrast @ self._covariance @ contrast)) ** 0.5,
        )
        if not error:
            return Estimate(value=value)
        margin = ndtri((1 + CONFIDENCE) / 2) * error
        return Estimate(value=value, std_error=error, lower=value - margin, upper=value + margin)

    def _words(self, effect: Estimate) -> str:
        link, ends = self.model.link, [effect.value or 0.0, effect.lower, effect.upper]

        def written(value: float) -> str:
            if link.adds:
                return number(value, 3, sign=True)
            factor = exp(min(value, 700))
            return (
                fixed(factor, 3 if 0 < abs(ends[0] or 0) < 0.03 else 2) if 0.1 < factor < 100 else number(factor, 2)
            )

        value, *interval = (written(each) for each in ends if each is not None)
        sign = "" if link.adds else "odds ×" if link.name == "logit" else "×"
        return f"{sign}{value}" + f" ({' to '.join(interval)})" * bool(interval)

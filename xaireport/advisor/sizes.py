"""How large each suggestion's effect is in the final model, over values that the training rows have."""

from collections.abc import Sequence
from math import exp, isfinite

import numpy as np
from scipy.special import ndtri

from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rounding import roundest
from xaireport.advisor.terms import CandidateTerm, Curve, Ramp
from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.binning import distinct_values, quantile_positions
from xaireport.evidence.advice import FactorClass
from xaireport.evidence.estimates import CONFIDENCE, Estimate
from xaireport.evidence.wording import fixed, number
from xaireport.models.linear.base import Term
from xaireport.models.linear.glm import Glm

_TAIL = 0.05
_ROWS = 50_000


class Sizes:
    """Effects of `model`, with intervals from its covariance. They take the choice of its terms as given."""

    def __init__(self, model: Glm, phrases: Phrases) -> None:
        assert model.inference is not None
        self._model, self._phrases, self._covariance = model, phrases, np.nan_to_num(model.inference.covariance)
        self.features = model.features
        ends = np.cumsum([1, *(len(term.labels) for term in model.terms)]).tolist()
        self._places = dict(zip(model.terms, map(slice, ends, ends[1:]), strict=True))

    def coefficients(self, term: Term, base: int | None = None) -> list[Estimate]:
        """The term's coefficients on the link scale, with 0 at the position `base`."""
        found = [self._estimate({term: row}) for row in np.eye(len(term.labels))]
        return found if base is None else [*found[:base], Estimate(value=0.0), *found[base:]]

    def of_term(self, term: CandidateTerm, written: Term, acts: BoolArray) -> str:
        """A flag's effect, or what a curve comes to between values at which it `acts`.

        A curve of one feature is told together with that feature's other main effects, which may offset it.
        """
        if (curve := term.curve) is None:
            return self._words(self.coefficients(written)[0])
        j, train = curve.feature, self._phrases.train
        points = self._points(curve, acts if isinstance(curve, Ramp) else ~np.isnan(train.X[:, j]))
        X = np.repeat(train.X[[np.argmax(acts)]], len(points), axis=0)
        X[:, j] = points
        mains = [each for each in self._model.terms if each.features == written.features]
        designs = {each: each.design(train.schema, X) for each in ([written] if term.conditions else mains)}
        contrasts = ({each: design[i] - design[0] for each, design in designs.items()} for i in range(1, len(X)))
        reference, *values = (self._phrases.value(j, point) for point in points)
        sizes = (f"{self._words(self._estimate(each))} at {at}" for each, at in zip(contrasts, values, strict=True))
        together = sum(not each.name.endswith(".isna()") for each in designs) > 1
        return f"{'in all, ' * together}{' and '.join(sizes)} against {reference}"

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
            contrast @ self._model.estimates,
            max(0.0, float(contrast @ self._covariance @ contrast)) ** 0.5,
        )
        if not error:
            return Estimate(value=value)
        margin = ndtri((1 + CONFIDENCE) / 2) * error
        return Estimate(value=value, std_error=error, lower=value - margin, upper=value + margin)

    def _words(self, effect: Estimate) -> str:
        link, ends = self._model.link, [effect.value or 0.0, effect.lower, effect.upper]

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

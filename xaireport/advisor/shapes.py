"""Each number's whole effect in a model: how often it turns, and whether it keeps to a declared direction."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from xaireport import budgets
from xaireport.advisor.grid import CutPoints
from xaireport.advisor.search_rows import ModelPart, PartCoefficients, SearchRows
from xaireport.advisor.terms import CandidateTerm
from xaireport.arrays import FloatArray

_TOLERANCE = 1e-9
_LEAST_TURN = 0.02
"""As a share of the curve's height; a smaller reversal cannot be seen in a chart."""


def count_turns(curve: FloatArray, least_share: float = _LEAST_TURN) -> int:
    """How often a curve changes from rising to falling or back."""
    values = curve.tolist()
    least, turns, way = least_share * (max(values) - min(values)), 0, 0
    low = high = values[0]
    for value in values:
        if value < low:
            low = value
        elif value > high:
            high = value
        if (way <= 0 and value - low > least) or (way >= 0 and high - value > least):
            turns, way = turns + abs(way), -way or (1 if value - low > least else -1)
            low = high = value
    return turns


class Shapes:
    """Judges models feature by feature. `signs` is 1 for a feature declared increasing, and -1 for a decreasing.

    A feature's main effects and the starting GLM's interactions must be monotone together, on a sample of rows. A
    suggested interaction must be monotone by itself, which then holds for every possible row. Bands that are made
    from a feature count as part of it.
    """

    def __init__(self, search_rows: SearchRows, signs: Mapping[int, int], grids: Mapping[int, CutPoints]) -> None:
        self._search_rows, self.signs, self._schema = search_rows, signs, search_rows.rows.schema
        X = search_rows.rows.X
        self._contexts = X[np.linspace(0, len(X) - 1, budgets.ADVISOR_DIRECTION_ROWS).astype(np.int64)]
        self._points = {feature: _points(X[:, feature], grids.get(feature)) for feature in signs}
        numbers = (j for j in grids if not self._schema[j].categorical)
        self._centres = {j: grids[j].centres[:-1][grids[j].shares[:-1] > 0] for j in numbers}
        self._rises: dict[tuple[ModelPart, int], FloatArray] = {}
        self._curves: dict[ModelPart, list[tuple[int, FloatArray]]] = {}
        self._factors: dict[ModelPart, frozenset[int]] = {}

    def factors_of(self, part: ModelPart) -> frozenset[int]:
        """The features that the part reads, with the sources of those that are bands."""
        if part not in self._factors:
            self._factors[part] = frozenset(self._schema.source_columns[list(part.features)].tolist())
        return self._factors[part]

    def turns(self, model: PartCoefficients, features: Iterable[int]) -> dict[int, int]:
        """How often the partial dependence on each number among the features changes direction."""
        return {j: count_turns(curve) for j, curve in self._curves_of(model, features).items()}

    def zigzags(self, before: PartCoefficients, after: PartCoefficients, features: Sequence[int]) -> bool:
        """Whether a feature gains a turn beyond its first, even a faint one that later terms might deepen."""
        old, new = self._curves_of(before, features), self._curves_of(after, features)
        shares = _LEAST_TURN, _LEAST_TURN / 4
        return any(count_turns(new[j], s) > max(1, count_turns(old[j], s)) for j in new for s in shares)

    def _curves_of(self, model: PartCoefficients, features: Iterable[int]) -> dict[int, FloatArray]:
        curves = {j: np.zeros(len(self._centres[j])) for j in features if j in self._centres}
        for part, values in model.items():
            for j, curve in self._dependences(part):
                if j in curves:
                    curves[j] += values.dot(curve)
        return curves

    def _dependences(self, part: ModelPart) -> list[tuple[int, FloatArray]]:
        if (found := self._curves.get(part)) is None:
            numbers = self.factors_of(part) & self._centres.keys()
            found = self._curves[part] = [(j, self._dependence(part, j)) for j in numbers]
        return found

    def _dependence(self, part: ModelPart, j: int) -> FloatArray:
        """The mean of the part's columns at the centre of each of the feature's bins."""
        centres = self._centres[j]
        if isinstance(part, CandidateTerm) and (factor := part.on(j)):
            rest = part.without(j).at(self._search_rows.rows.X[: budgets.ADVISOR_RANKING_ROWS]).mean()
            return np.outer(rest / self._search_rows.scale(part), factor.at(centres))
        contexts = self._contexts[: 1 if len(part.features) == 1 else None]
        return self._along(part, j, centres, contexts).reshape(-1, len(contexts), len(centres)).mean(axis=1)

    def broken(self, model: PartCoefficients) -> list[int]:
        """The features along which the model moves the wrong way somewhere."""
        return [feature for feature in self.signs if not self._holds(model, feature)]

    def reads(self, part: ModelPart, feature: int) -> bool:
        return feature in part.features or feature in self.factors_of(part)

    def _holds(self, model: PartCoefficients, feature: int) -> bool:
        together = np.zeros(1)
        for part in (part for part in model if self.reads(part, feature)):
            if isinstance(part, CandidateTerm) and len(part.factors) > 1 and (factor := part.on(feature)):
                rises = np.diff(factor.at(self._points[feature]).astype(np.float64))
                if np.any(self.signs[feature] * model[part][0] * rises < 0):
                    return False
            else:
                together = together + model[part] @ self._rises_of(part, feature)
        return bool(np.all(self.signs[feature] * together >= -_TOLERANCE * np.abs(together).max(initial=0)))

    def _rises_of(self, part: ModelPart, feature: int) -> FloatArray:
        if (part, feature) not in self._rises:
            points = self._points[feature]
            curves = self._along(part, feature, points, self._contexts)
            self._rises[part, feature] = np.diff(curves.reshape(len(curves), -1, len(points))).reshape(
                len(curves), -1
            )
        return self._rises[part, feature]

    def _along(self, part: ModelPart, feature: int, points: FloatArray, contexts: FloatArray) -> FloatArray:
        """The part's columns in each of some rows, with the feature set to each of the points."""
        probes = np.repeat(contexts, len(points), axis=0)
        probes[:, feature] = np.tile(points, len(contexts))
        is_band = self._schema[feature].name in self._schema.sources
        return self._search_rows.at(part, probes if is_band else self._schema.follow(probes))


def _points(x: FloatArray, grid: CutPoints | None) -> FloatArray:
    """Values spread over the feature's range, with both ends of each of the grid's bins."""
    values, first = np.unique(x, return_index=True)
    values, first = values[~np.isnan(values)], first[~np.isnan(values)]
    changes = np.flatnonzero(np.diff(grid.bins[first])) if grid else np.empty(0, dtype=np.int64)
    spread = np.linspace(0, len(values) - 1, 200).astype(np.int64)
    return values[np.unique(np.concatenate([spread, changes, changes + 1]))]

"""Whether a model keeps to the directions that were declared for its features."""

from collections.abc import Mapping

import numpy as np

from xaireport import budgets
from xaireport.advisor.grid import CutPoints
from xaireport.advisor.search_rows import ModelPart, PartCoefficients, SearchRows
from xaireport.advisor.terms import CandidateTerm
from xaireport.arrays import FloatArray

_TOLERANCE = 1e-9


class Directions:
    """Tests models against the declared directions. `signs` is 1 for an increasing feature, -1 for a decreasing.

    A feature's main effects and the starting GLM's interactions must be monotone together, on a sample of rows. A
    suggested interaction must be monotone by itself, which then holds for every possible row.
    """

    def __init__(self, search_rows: SearchRows, signs: Mapping[int, int], grids: Mapping[int, CutPoints]) -> None:
        self._search_rows, self.signs = search_rows, signs
        X = search_rows.fitting.rows.X
        self._contexts = X[np.linspace(0, len(X) - 1, budgets.ADVISOR_DIRECTION_ROWS).astype(np.int64)]
        self._points = {feature: _points(X[:, feature], grids.get(feature)) for feature in signs}
        self._rises: dict[tuple[ModelPart, int], FloatArray] = {}

    def broken(self, model: PartCoefficients) -> list[int]:
        """The features along which the model moves the wrong way somewhere."""
        return [feature for feature in self.signs if not self._holds(model, feature)]

    def _holds(self, model: PartCoefficients, feature: int) -> bool:
        together = np.zeros(1)
        for part in (part for part in model if feature in part.features):
            if isinstance(part, CandidateTerm) and len(part.factors) > 1:
                (factor,) = (each for each in part.factors if each.feature == feature)
                rises = np.diff(factor.at(self._points[feature]).astype(np.float64))
                if np.any(self.signs[feature] * model[part][0] * rises < 0):
                    return False
            else:
                together = together + model[part] @ self._rises_of(part, feature)
        return bool(np.all(self.signs[feature] * together >= -_TOLERANCE * np.abs(together).max(initial=0)))

    def _rises_of(self, part: ModelPart, feature: int) -> FloatArray:
        if (part, feature) not in self._rises:
            points = self._points[feature]
            probes = np.repeat(self._contexts, len(points), axis=0)
            probes[:, feature] = np.tile(points, budgets.ADVISOR_DIRECTION_ROWS)
            curves = self._search_rows.at(part, probes).reshape(-1, budgets.ADVISOR_DIRECTION_ROWS, len(points))
            self._rises[part, feature] = np.diff(curves).reshape(len(curves), -1)
        return self._rises[part, feature]


def _points(x: FloatArray, grid: CutPoints | None) -> FloatArray:
    """Values spread over the feature's range, with both ends of each of the grid's bins."""
    values, first = np.unique(x, return_index=True)
    values, first = values[~np.isnan(values)], first[~np.isnan(values)]
    changes = np.flatnonzero(np.diff(grid.bins[first])) if grid else np.empty(0, dtype=np.int64)
    spread = np.linspace(0, len(values) - 1, 200).astype(np.int64)
    return values[np.unique(np.concatenate([spread, changes, changes + 1]))]

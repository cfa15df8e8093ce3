"""The cells of a map, and their effects by kriging: credibility in which neighbours speak for each other."""

import re

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from xaireport.advisor.grouping import Cells
from xaireport.advisor.rounding import roundest
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.binning import distinct_values, quantile_positions
from xaireport.data.sample import Sample
from xaireport.models.linear.expressions import quoted
from xaireport.spec.data import DataSpec

STRIPS = 20
_REACHES = (0.15, 0.5, 1.5)
"""The distances over which effects may be alike, in standard deviations of the rows' places."""
_NAMES = ("lon|long|lng|longitude", "lat|latitude")


def coordinates_of(train: Sample, data: DataSpec) -> tuple[str, ...]:
    """The features that hold longitude and latitude: as the settings say, or else by their names and ranges."""
    numbers = [feature.name for feature in train.schema if feature.kind == "numeric"]
    if data.coordinates:
        pair = [data.coordinates.longitude, data.coordinates.latitude]
        return tuple(pair) if set(pair) <= set(numbers) else ()
    found = [[name for name in numbers if re.fullmatch(names, name, re.IGNORECASE)] for names in _NAMES]
    if any(len(each) != 1 for each in found):
        return ()
    pair = [each[0] for each in found]
    in_range = (not np.any(np.abs(train.column(name)) > most) for name, most in zip(pair, (360, 90), strict=True))
    return tuple(pair) if all(in_range) else ()


def map_cells(rows: Sample, features: tuple[int, ...], dispersion: float) -> Cells:
    """A grid of strips that hold like weights, so that its cells are small where the rows are dense."""
    x, y = (rows.X[:, j] for j in features)
    (x_edges, x_centres), (y_edges, y_centres) = (_strips(each, rows.weight) for each in (x, y))
    codes = np.digitize(y, y_edges) * len(x_centres) + np.digitize(x, x_edges)
    codes[np.isnan(x) | np.isnan(y)] = -1
    if np.abs(y_centres).max() <= 90:
        x_centres = x_centres * np.cos(np.radians(y_centres.mean()))
    east, north = (each.ravel() for each in np.meshgrid(x_centres, y_centres))
    distances = np.hypot(east - east[:, None], north - north[:, None]) / (np.hypot(east.std(), north.std()) or 1)

    def formula(classes: IntArray, _: int) -> str:
        cells = ["".join(map(str, row)) for row in classes.reshape(len(y_centres), -1)[::-1] + 1]
        return f"zones({', '.join(quoted(rows.schema[j].name) for j in features)}, {x_edges}, {y_edges}, {cells})"

    return Cells(codes, _Kriging(distances, dispersion), formula)


def _strips(values: FloatArray, weight: FloatArray) -> tuple[list[float], FloatArray]:
    """Round edges, and the middle of each strip. Sparse ends count for more than their weight."""
    distinct, weights, _ = distinct_values(values, weight)
    if len(distinct) < 2:
        return [], np.append(distinct, 0)[:1]
    low, high = distinct[quantile_positions(weights, (0.002, 0.998))]
    lengths = np.gradient(np.clip(distinct, low, high))
    mass = weights / weights.sum() + lengths / (lengths.sum() or 1)
    steps = np.arange(1, STRIPS)
    first, near, last = (quantile_positions(mass, (steps + shift) / STRIPS) for shift in (-0.25, 0, 0.25))
    top = len(distinct) - 1
    spans = zip(np.minimum(first, top - 1), np.minimum(near + 1, top), np.minimum(last + 1, top), strict=True)
    rounded = {roundest(distinct[a], distinct[c], distinct[b]) for a, b, c in spans}
    edges = sorted({int(np.searchsorted(distinct, edge)): float(edge) for edge in sorted(rounded)}.values())
    strips = np.digitize(distinct, edges)
    return edges, np.bincount(strips, weights * distinct) / np.bincount(strips, weights)


class _Kriging:
    """Effects have an exponential covariance. Its reach and size are those most likely on the first rows given."""

    def __init__(self, distances: FloatArray, dispersion: float) -> None:
        self._distances, self._dispersion = distances, dispersion
        self._covariance: FloatArray | None = None

    def __call__(self, working: Sample, cells: IntArray) -> FloatArray:
        size, total = (
            np.bincount(cells + 1, each, len(self._distances) + 1)[1:]
            for each in (working.weight, working.weight * working.y)
        )
        seen = np.flatnonzero(size > 0)
        if len(seen) < 2:
            return np.zeros(len(size))
        root = np.sqrt(size[seen] / self._dispersion)
        standardised = (total[seen] / size[seen] - total.sum() / size.sum()) * root
        if self._covariance is None:
            self._covariance = self._most_likely(seen, root, standardised)
        across = self._covariance[:, seen] * root
        system = cho_factor(np.eye(len(seen)) + across[seen] * root[:, None])
        return across @ cho_solve(system, standardised)

    def _most_likely(self, seen: IntArray, root: FloatArray, standardised: FloatArray) -> FloatArray:
        variances, fits = np.append(0, np.geomspace(1, 1e7, 57)) / (root @ root), []
        for reach in _REACHES:
            alike = np.exp(-self._distances / reach)
            sizes, axes = np.linalg.eigh(alike[np.ix_(seen, seen)] * np.outer(root, root))
            spread = 1 + np.outer(variances, np.maximum(sizes, 0))
            loss = np.sum(np.log(spread) + (standardised @ axes) ** 2 / spread, axis=1)
            fits.append((loss.min(), variances[loss.argmin()] * alike))
        return min(fits, key=lambda fit: fit[0])[1]

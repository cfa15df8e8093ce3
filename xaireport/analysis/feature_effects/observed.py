"""Observed and predicted means along a feature. It needs only predictions, so it serves a column of scores too."""

from collections.abc import Iterator, Sequence

import numpy as np

from xaireport.analysis.feature_effects.grids import bands
from xaireport.analysis.privacy.ledger import Ledger, pooled_labels
from xaireport.analysis.uncertainty.cells import CellSummer, CellSums, cell_columns
from xaireport.arrays import IntArray
from xaireport.data.binning import bin_codes
from xaireport.data.sample import Sample, Scored
from xaireport.errors import NotRun
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.effects import Grid, Profile, Units

_HALVED_FROM = 3_000


def outcome_bands(sample: Sample, name: str) -> tuple[Bins, Grid]:
    """The bins in which the calibration tables show outcomes, or in a large sample their halves.

    Bins that overlapped those otherwise would often miss them by a row or two, and have to be pooled.
    """
    return bands(sample, name, halved=len(sample) >= _HALVED_FROM)


def profiles(
    scored: Scored, binned: Sequence[tuple[Bins, Grid]], unit: str, ledger: Ledger | None = None
) -> Iterator[Profile]:
    """One profile for each feature's bins, as `grids.bands` gives them. Empty bins are left out.

    The intervals allow for groups and dispersion, and take the predictions as given.
    """
    scored.sample.require_outcomes()
    sample, summer, ledger = scored.sample, CellSummer(scored), ledger or Ledger()
    if len(sample) < MIN_CELL_ROWS:
        raise NotRun(f"Outcomes are shown only for {MIN_CELL_ROWS} rows or more.")
    for bins, grid in binned:
        sums = summer(bin_codes(sample, bins), len(bins))
        into = ledger.pool(sums, bins.kind != "categorical")
        cells = cell_columns(sums.merged(into))
        yield Profile(
            model=scored.model,
            sample=sample.name,
            units=Units(scale="response", link="identity", response=unit),
            grid=_pooled_grid(grid, sums, into),
            observed=cells["observed"].tolist(),
            lower=cells["observed_lower"].tolist(),
            upper=cells["observed_upper"].tolist(),
            predicted=cells["predicted"].tolist(),
            weights=cells["weight"].tolist(),
        )


def _pooled_grid(grid: Grid, sums: CellSums, into: IntArray) -> Grid:
    """Pooled ranges span their members and stand at their mean. Pooled levels stand at the largest."""
    ordered, points, spans = grid.kind != "categorical", [], []
    for cell in range(into.max() + 1):
        members = np.flatnonzero((into == cell) & (sums.rows > 0))
        ranges = members[np.isfinite(grid.array[members])]
        if ordered and len(ranges) > 1:
            points.append(float(np.average(grid.array[ranges], weights=sums.totals[0, ranges])))
        else:
            ranges = ranges if ordered and len(ranges) else members[[np.argmax(sums.rows[members])]]
            points.append(grid.points[ranges[0]])
        if grid.spans:
            spans.append((grid.spans[ranges[0]][0], grid.spans[ranges[-1]][1]))
    labels = pooled_labels(grid.labels, sums.rows, into, ordered)
    return grid.model_copy(update={"points": tuple(points), "spans": tuple(spans), "labels": tuple(labels)})

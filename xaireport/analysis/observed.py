"""Observed and predicted means along a feature. It needs only predictions, so it serves a column of scores too."""

from collections.abc import Iterator, Sequence

import numpy as np

from xaireport.analysis.cells import CellSummer, cell_statistics
from xaireport.analysis.disclosure import pool_small
from xaireport.analysis.grids import bands
from xaireport.analysis.performance import require_outcomes
from xaireport.data.sample import Sample, Scored
from xaireport.errors import NotRun
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.bins import Bins
from xaireport.evidence.effects import Grid, Profile, Units

_HALVED_FROM = 3_000


def outcome_bands(sample: Sample, name: str) -> tuple[Bins, Grid]:
    """The bins in which the calibration tables show outcomes, or in a large sample their halves.

    Bins that overlapped those otherwise would let a reader subtract the two tables and get a few rows' outcomes.
    So would halves, if a few missing values had to be pooled with one of them.
    """
    missing = np.isnan(sample.column(name)).sum()
    return bands(sample, name, halved=len(sample) >= _HALVED_FROM and not 0 < missing < MIN_CELL_ROWS)


def profiles(scored: Scored, binned: Sequence[tuple[Bins, Grid]], unit: str) -> Iterator[Profile]:
    """One profile for each feature's bins, as `grids.bands` gives them. Empty bins are left out.

    The intervals allow for groups and dispersion, and take the predictions as given.
    """
    require_outcomes(scored)
    sample, summer = scored.sample, CellSummer(scored)
    if len(sample) < MIN_CELL_ROWS:
        raise NotRun(f"Outcomes are shown only for {MIN_CELL_ROWS} rows or more.")
    for bins, grid in binned:
        sums = summer(bins.assign(sample.column(bins.feature), sample.schema[bins.feature].levels), len(bins))
        into, labels = pool_small(sums.rows, bins.labels)
        cells = cell_statistics(sums.merged(into))
        largest = np.array([np.argmax(sums.rows * (into == cell)) for cell in range(len(labels))])
        yield Profile(
            model=scored.model,
            sample=sample.name,
            units=Units(scale="response", link="identity", response=unit),
            grid=grid.part(largest).model_copy(update={"labels": tuple(labels)}),
            observed=cells["observed"].tolist(),
            lower=cells["observed_lower"].tolist(),
            upper=cells["observed_upper"].tolist(),
            predicted=cells["predicted"].tolist(),
            weights=cells["weight"].tolist(),
        )

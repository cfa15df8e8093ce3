"""The constant that skill is measured against."""

import numpy as np

from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.data.sample import Sample, Scored

_LEVEL = 0.01
_MOST_FLATTERY = 0.01


def null_prediction(sample: Sample, train: Sample | None) -> float:
    """The training mean, unless the sample's outcomes reject it at the 1% level, or their own mean would have a
    pseudo R² above 1% against it; then that own mean.

    A constant that is off, as after down-sampling, is beaten by any model that merely has the level right. One
    giant claim in training puts it off too, and under a heavy tail no test could reject it.
    """
    own = sample.mean(sample.y)
    if train is None:
        return own
    constant = train.mean(train.y)
    level = cell_statistics(CellSummer(Scored("", sample, np.full(len(sample), constant))).whole())
    best, given = (sample.deviance(np.full(len(sample), each)) for each in (own, constant))
    return constant if level.p_value.iloc[0] > _LEVEL and best >= (1 - _MOST_FLATTERY) * given else own

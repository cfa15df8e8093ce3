"""The constant that skill is measured against."""

import numpy as np

from xaireport.analysis.uncertainty.cells import CellSummer, cell_statistics
from xaireport.data.sample import Sample, Scored

_LEVEL = 0.01
_MOST_FLATTERY = 0.01


def null_prediction(sample: Sample, train: Sample | None) -> float:
    """The constant prediction that pseudo R² on `sample` is measured against: as a rule, the training mean.

    It is the sample's own mean if the outcomes reject the training mean at the 1% level, or if the own mean has a
    pseudo R² above 1% against it. Otherwise any model with the right level would seem skilful, as after down-
    sampling. The second condition catches one giant training claim, which no test could reject.
    """
    own = sample.mean(sample.y)
    if train is None:
        return own
    constant = train.mean(train.y)
    level = cell_statistics(CellSummer(Scored("", sample, np.full(len(sample), constant))).whole())
    best, given = (sample.deviance(np.full(len(sample), each)) for each in (own, constant))
    return constant if level.p_value.iloc[0] > _LEVEL and best >= (1 - _MOST_FLATTERY) * given else own

"""What is left of the results of a model that ranks the rows and states no probabilities.

The audit fits such a model a scaling, so that every method can run. Whatever would judge that scaling is left out.
"""

import numpy as np
import pandas as pd

from xaireport.evidence.base import Result
from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.document import Evidence
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.performance import Comparison, Disagreement, Performance
from xaireport.evidence.scaling import ranks_only
from xaireport.evidence.segments import Segments

NO_PROBABILITIES = "The model only ranks: it states no probabilities to test."

_OF_THE_RANKING = ("gini", "auc", "ks", "average_precision")
_OF_THE_LEVEL = ("predicted", "actual_to_expected", "lower", "upper", "p_value", "jeffreys_p")


def as_claimed(result: Result, evidence: Evidence) -> Result | None:
    """The result without the figures that rest on an assumed scaling; None if that leaves nothing."""
    if not isinstance(result, Performance | Comparison | Disagreement | Calibration | Reliability | Segments):
        return result
    if not any(ranks_only(evidence, name) for name in (result.model, getattr(result, "challenger", result.model))):
        return result
    if isinstance(result, Performance):
        metrics = {name: each for name, each in result.metrics.items() if name in _OF_THE_RANKING}
        return result.model_copy(update={"metrics": metrics, "level_p_value": None})
    if isinstance(result, Comparison):
        undefined = dict.fromkeys(("deviance", "relative_deviance", "pseudo_r2"), Estimate())
        return result.model_copy(update={**undefined, "p_value": None})
    if isinstance(result, Calibration) and result.by == "prediction":
        return result.model_copy(update={"cells": without_level(result.cells)})
    return None


def without_level(cells: pd.DataFrame) -> pd.DataFrame:
    """A table of cells in which the predictions, and all that compares the outcomes with them, are undefined."""
    return cells.assign(**{name: np.nan for name in _OF_THE_LEVEL if name in cells})

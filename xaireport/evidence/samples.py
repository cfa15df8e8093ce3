"""The samples side by side: calibration on each, the stability of the predictions, and ranking by vintage."""

import pandas as pd

from xaireport.evidence.base import Frame, Result
from xaireport.evidence.calibration import Calibration, Reliability


class SampleFit(Result):
    """The subject's calibration on a sample other than the test rows."""

    stored_as = "sample_fit"

    model: str
    sample: str
    bands: Calibration
    reliability: Reliability

    @property
    def table(self) -> pd.DataFrame:
        return self.bands.table

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"calibration": self.table, "decomposition": self.reliability.table}


class ScoreStability(Result):
    """How far the distribution of the predictions differs between the samples.

    `shares` has sample, band and share, in about ten bands of equal weight on the first sample. `pairs` has sample,
    reference, psi (the population stability index), upper (of its 95% interval) and p_value. `scale` says
    whether the bands are of points or of the prediction.
    """

    stored_as = "score_stability"
    figure = "samples.stability"

    model: str
    scale: str
    shares: Frame
    pairs: Frame

    @property
    def table(self) -> pd.DataFrame:
        return self.shares

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"score_bands": self.shares, "score_stability": self.pairs}


class Slices(Result):
    """The subject's Gini and level in each vintage or segment of each sample.

    `cells` has sample, label, place (the label's position in the column's order), rows, events, weight, observed,
    predicted, actual_to_expected, gini, lower and upper. A cell with too few events has no Gini.
    """

    stored_as = "slices"
    csv = "gini_by_segment"
    figure = "samples.gini"

    model: str
    feature: str
    is_vintage: bool
    cells: Frame

    @property
    def table(self) -> pd.DataFrame:
        return self._labelled(self.cells.drop(columns="place"), "feature")

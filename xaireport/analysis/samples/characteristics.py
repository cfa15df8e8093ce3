"""Characteristic analysis: what the change in a scorecard's mix of bins does to its mean score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from xaireport.analysis.samples.stability import psi
from xaireport.arrays import FloatArray
from xaireport.evidence.scorecard import CharacteristicAnalysis
from xaireport.evidence.stability import Shares


@dataclass(frozen=True)
class Mix:
    """One variable's bins with their points, and their shares in the reference rows and in a later sample."""

    sample: str
    feature: str
    labels: Sequence[str]
    points: FloatArray
    before: FloatArray
    after: FloatArray


def characteristic_analysis(model: str, reference: str, safer: int, mixes: Iterable[Mix]) -> CharacteristicAnalysis:
    tables, totals = [], []
    for mix in mixes:
        moved = (mix.after - mix.before) * mix.points
        columns = {"points": mix.points, "reference_share": mix.before, "share": mix.after, "points_moved": moved}
        table = pd.DataFrame({"sample": mix.sample, "feature": mix.feature, "bin": mix.labels, **columns})
        tables.append(table[np.maximum(mix.before, mix.after) > 0])
        index = psi(*(Shares(shares=tuple(each), effective_rows=1) for each in (mix.before, mix.after)))
        totals.append((mix.sample, mix.feature, index, moved.sum()))
    by_variable = pd.DataFrame(totals, columns=["sample", "feature", "psi", "points_moved"])
    return CharacteristicAnalysis(
        model=model, reference=reference, safer=safer, bins=pd.concat(tables), table=by_variable
    )

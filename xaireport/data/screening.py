"""Tells the columns that nobody would want as features: identifiers, and those that give the target away."""

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport import budgets
from xaireport.arrays import FloatArray
from xaireport.data.binning import make_bins
from xaireport.data.features import Feature, is_quantity
from xaireport.data.parsing import words_of
from xaireport.data.sample import Sample
from xaireport.randomness import lottery

_ID_WORDS = {"id", "key", "uuid", "guid", "nr", "ref", "index", "idx", "unnamed", "rownames", "rowid"}
_ID_ENDINGS = {"no", "number", "num"}
_ENTITIES = {"policy", "customer", "client", "account", "contract", "member", "person", "household", "group"}
_GIVEAWAY = 0.97


def named_like_id(name: str) -> bool:
    words = words_of(name)
    if not words:
        return not name.strip()
    fused = len(words) == 1 and words[0].removesuffix("id") in _ENTITIES | {"loan", "claim", "user", "pol"}
    return (
        bool(_ID_WORDS & set(words))
        or (len(words) > 1 and words[-1] in _ID_ENDINGS)
        or (fused and words[0] not in ("loan", "claim", "user", "pol"))
    )


def looks_like_id(name: str, column: pd.Series) -> bool:
    """Whether whole numbers or labels are too varied to describe a row, or are named as an id and many."""
    present = column.dropna()
    numeric = is_quantity(present)
    if types.is_datetime64_any_dtype(present) or (numeric and not (present.astype(float) % 1 == 0).all()):
        return False
    distinct = present.nunique()
    if distinct < 20:
        return False
    if named_like_id(name) and distinct >= 0.05 * len(present):
        return True
    if not numeric:
        return distinct > 0.6 * len(present)
    in_order = present.is_monotonic_increasing or present.is_monotonic_decreasing
    return distinct == len(present) and (in_order or present.max() - present.min() < 2 * distinct)


def giveaways(sample: Sample) -> list[str]:
    """The features that by themselves explain nearly all of the target's ranks, on rows held out from binning."""
    tickets = lottery(sample.group, 0, "screening")
    sample = sample.take(np.sort(np.argsort(tickets, kind="stable")[: budgets.GIVEAWAY_ROWS]))
    learn = np.arange(len(sample)) % 2 == 0
    also_totals = np.ptp(sample.weight) and (sample.y == 0).any()
    targets = (sample.y, sample.y * sample.weight) if also_totals else (sample.y,)
    ranks = [pd.Series(each).rank().to_numpy() for each in targets]
    return [
        feature.name
        for feature, values in zip(sample.schema, sample.X.T, strict=True)
        if _explained_share(feature, values, ranks, learn) > _GIVEAWAY
    ]


def _explained_share(feature: Feature, values: FloatArray, targets: list[FloatArray], learn: np.ndarray) -> float:
    """The largest R² of any of the targets on the feature: by bins fitted on the `learn` rows, or by ranks."""
    bins = make_bins(feature, values[learn], np.ones(learn.sum()), count=100, min_rows=2)
    cells = bins.assign(values, feature.levels)
    counts = np.bincount(cells[learn], minlength=len(bins))
    shares = [0.0]
    for ranks in targets:
        centred = ranks - ranks.mean()
        if np.ptp(centred[~learn]):
            means = np.bincount(cells[learn], centred[learn], len(bins)) / np.maximum(counts, 1)
            shares.append(1 - np.mean((centred - means[cells])[~learn] ** 2) / np.var(centred[~learn]))
        if not feature.categorical and np.ptp(ranks) and len(np.unique(values)) > 1:
            shares.append(pd.Series(values).rank(na_option="top").corr(pd.Series(ranks)) ** 2)
    return max(shares)

"""Whether a model's features reveal a protected attribute."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from xaireport.analysis.accuracy.ranking import Ranks, ranking_metrics
from xaireport.analysis.behaviour.fairness import groups_of
from xaireport.analysis.samples.leakage import predictions_from
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.columns import with_columns
from xaireport.data.family import Family
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.segments import Proxy

_PROXY_GROUPS = 5
_PROXY_GROUP_ROWS = 100
"""The largest few groups are tried, and every other one with this many rows."""


def proxy(sample: Sample, attribute: str, features: Sequence[str], seed: int) -> Proxy:
    """How well `features` tell each of the attribute's largest groups from the rest; the best is kept."""
    is_feature = attribute in features
    others = [name for name in features if name != attribute]
    if not others:
        return Proxy(attribute=attribute, is_feature=True)
    codes, labels = groups_of(sample, attribute)
    halves = sample.folds(2, seed, "proxies")
    [rows] = with_columns([sample], others)
    scores = []
    sizes = np.bincount(codes)
    largest = np.argsort(-sizes, kind="stable")[: max(_PROXY_GROUPS, np.sum(sizes >= _PROXY_GROUP_ROWS))]
    for group in largest[1:] if np.sum(sizes >= MIN_CELL_ROWS) == 2 else largest:
        members = replace(rows, family=Family.named("binomial"), y=1.0 * (codes == group))
        if np.bincount(2 * halves + (codes == group), minlength=4).min() >= MIN_CELL_ROWS:
            scores.append((_boosted_auc(members, halves), labels[group], members))
    if not scores:
        return Proxy(attribute=attribute, is_feature=is_feature)
    auc, label, members = max(scores, key=lambda score: score[0].value or 0)
    alone = {name: _auc(members, predictions_from(members, name, halves)) for name in others}
    leading = dict(sorted(((name, each.value or 0) for name, each in alone.items()), key=lambda item: -item[1])[:3])
    # Small trees cannot read a feature with hundreds of levels, such as a postcode, and its own means can.
    auc = max(auc, *alone.values(), key=lambda each: each.lower or 0)
    return Proxy(attribute=attribute, is_feature=is_feature, group=label, auc=auc, leading=leading, rows=len(rows))


def _boosted_auc(members: Sample, halves: IntArray) -> Estimate:
    import lightgbm

    fitted, scored = members.take(halves == 0), members.take(halves == 1)
    levels = [j for j, feature in enumerate(members.schema) if feature.categorical]
    weight = fitted.weight / fitted.weight.mean()
    table = lightgbm.Dataset(fitted.X, fitted.y, weight=weight, categorical_feature=levels)
    settings = {"objective": "binary", "learning_rate": 0.2, "num_leaves": 8, "max_bin": 63, "min_data_in_leaf": 10}
    repeatable = {"deterministic": True, "force_row_wise": True, "num_threads": 1, "verbosity": -1}
    booster = lightgbm.train(settings | repeatable, table, num_boost_round=40)
    return _auc(scored, np.asarray(booster.predict(scored.X, num_threads=1)))


def _auc(members: Sample, predicted: FloatArray) -> Estimate:
    return ranking_metrics(Ranks.of_rows(Scored("", members, predicted)), binary=True)["auc"]

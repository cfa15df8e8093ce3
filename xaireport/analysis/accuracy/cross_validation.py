"""Fitting a model again on folds: grouped cross-validation, and what a random split would have claimed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from xaireport.analysis.uncertainty.buckets import buckets_of, jackknife, sum_by
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.hashing import combine
from xaireport.data.sample import Sample
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.refitting import CrossValidation, FoldScore, LeakageExperiment
from xaireport.models.base import Fit
from xaireport.randomness import lottery

LEAKAGE_FOLDS = 3


def whole_groups(sample: Sample, max_rows: int | None, seed: int) -> Sample:
    """About `max_rows` rows, drawn by group; the same ones in any order of the rows."""
    if max_rows is None or max_rows >= len(sample):
        return sample
    draw = lottery(sample.group, seed, "refitting")
    return sample.take(draw <= np.partition(draw, max_rows - 1)[max_rows - 1])


def _balanced_folds(sample: Sample, count: int, seed: int) -> IntArray:
    """Groups are dealt out in turn, in a random order, so that few groups still fill every fold."""
    return np.unique(lottery(sample.group, seed, "cross-validation"), return_inverse=True)[1] % count


def _held_out_deviances(fit: Fit, sample: Sample, fold: IntArray) -> tuple[FloatArray, FloatArray]:
    """Each row's deviance under the model of the other folds, and under their mean; NaN in a fold left unscored."""
    sample.require_outcomes()
    deviances = np.full((2, len(sample)), np.nan)
    for index in np.unique(fold):
        held, others = sample.take(fold == index), sample.take(fold != index)
        if min(len(held), len(others)) >= MIN_CELL_ROWS and np.ptp(others.y) > 0:
            predictions = fit(others).predict(held.frame()), np.full(len(held), others.mean(others.y))
            deviances[:, fold == index] = [sample.family.unit_deviance(held.y, each) for each in predictions]
    if len(np.unique(fold[~np.isnan(deviances[1])])) < 2:
        raise TooLittleData(f"It needs two folds of {MIN_CELL_ROWS} rows or more, with outcomes that vary.")
    return deviances[0], deviances[1]


def cross_validation(
    fit: Fit, used: Sample, folds: int, seed: int, name: str, available: int | None = None
) -> CrossValidation:
    """Scores each grouped fold of `used` with a fit on the others. `used` was drawn from `available` rows."""
    fold = _balanced_folds(used, folds, seed)
    own, constant = _held_out_deviances(fit, used, fold)
    scores = [
        FoldScore(
            fold=index + 1,
            rows=inside.sum(),
            weight=used.weight[inside].sum(),
            deviance=np.average(own[inside], weights=used.weight[inside]),
            constant_deviance=np.average(constant[inside], weights=used.weight[inside]),
        )
        for index in range(folds)
        if (inside := (fold == index) & ~np.isnan(constant)).any()
    ]
    return CrossValidation(model=name, rows=len(used), available=available or len(used), scores=tuple(scores))


def require_groups(sample: Sample) -> None:
    if sample.group_count == len(sample):
        raise NotRun("No group has more than one row, so a random split is a grouped one.")


def leakage_experiment(
    fit: Fit, used: Sample, seed: int, name: str, available: int | None = None
) -> LeakageExperiment:
    """Scores every row twice: with its whole group held out, and under folds that ignore the groups."""
    require_groups(used)
    place = pd.Series(used.group).groupby(used.group).cumcount().to_numpy()
    loose = replace(used, group=combine([used.group, pd.util.hash_array(place)]))
    runs = [_held_out_deviances(fit, each, _balanced_folds(each, LEAKAGE_FOLDS, seed)) for each in (used, loose)]
    deviances = np.concatenate(runs)
    scored = ~np.isnan(deviances[[1, 3]]).any(axis=0)
    buckets, weight = buckets_of(used)[scored], used.weight[scored]
    sums = [sum_by(buckets, weight), *(sum_by(buckets, weight * each) for each in deviances[:, scored])]

    def skill(own: FloatArray, constant: FloatArray) -> Estimate:
        return jackknife(lambda _, a, b: 1 - a / b, sums[0], own, constant)

    return LeakageExperiment(
        model=name,
        rows=len(used),
        available=available or len(used),
        folds=LEAKAGE_FOLDS,
        grouped=skill(*sums[1:3]),
        random=skill(*sums[3:]),
        optimism=jackknife(lambda _, a, b, c, d: a / b - c / d, *sums),
    )

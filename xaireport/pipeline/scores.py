"""The audit's models that come as points or from a down-sampled fit: their scalings, and the rows' weights."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import logit

from xaireport.arrays import as_floats
from xaireport.data.assembly import Dataset
from xaireport.data.grading import Grading
from xaireport.errors import InputError
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.wording import number, percent
from xaireport.models.base import Model, ModelContext
from xaireport.models.linear.scorecard import Scorecard
from xaireport.models.questions import is_clearly_inverted
from xaireport.models.scores import fit_scaling, holds_points, require_right_way, scaling_of_column
from xaireport.pipeline.audit_models import about_model
from xaireport.spec.models import ModelSpec

_SAME_RATE = 0.25
"""Rows are taken to be the down-sampled ones if their log odds lie within this share of the correction of those."""


def stated_scalings(
    listed: Mapping[str, ModelSpec], given: Mapping[str, Model], context: ModelContext
) -> dict[str, Scaling]:
    """The scaling of each scorecard, and of each column that holds points or needs a correction."""
    scalings = {name: model.scaling for name, model in given.items() if isinstance(model, Scorecard)}
    for name, spec in listed.items():
        with about_model(name):
            if spec.predictions and (scaling := scaling_of_column(spec, context)):
                scalings[name] = scaling
    return scalings


def columns_of_points(
    listed: Mapping[str, ModelSpec], scalings: Mapping[str, Scaling], context: ModelContext
) -> frozenset[str]:
    """The columns of scores, a model's own or production's, that hold points and not probabilities."""
    pointed = [listed[name] for name, scaling in scalings.items() if scaling.of == "points"]
    stored = (each.production for each in pointed if each.production and holds_points(each.production, context))
    return frozenset((*(each.predictions for each in pointed if each.predictions), *stored))


def settled_scalings(
    stated: Mapping[str, Scaling], listed: Mapping[str, ModelSpec], given: Mapping[str, Model], dataset: Dataset
) -> tuple[dict[str, Scaling], dict[str, Model]]:
    """The scalings with the assumed ones fitted, and the given models under them."""
    scalings, models = {}, dict(given)
    for name, scaling in stated.items():
        card = model if isinstance(model := given.get(name), Scorecard) else None
        with about_model(name):
            scalings[name] = _settled(scaling, listed[name], card, dataset)
        if card and scaling.assumed:
            models[name] = card.scaled_by(scalings[name])
    return scalings, models


def _settled(scaling: Scaling, spec: ModelSpec, model: Scorecard | None, dataset: Dataset) -> Scaling:
    """The scaling, checked against the outcomes; an assumed one is fitted to the first sample."""
    if scaling.of != "points":
        return scaling
    if model:
        model.require_settings(dataset.whole)
    rows = dataset.samples[0]
    points = model.points_of(rows.schema, rows.X) if model else as_floats(rows.extra[str(spec.predictions)])
    if scaling.assumed and not np.ptp(points):
        raise InputError(
            f"Every {rows.name} row has {number(points[0], 4)} points. Check the scores and the columns."
        )
    # An optbinning object knows its own direction, and which class it predicts is settled as for any classifier.
    if not (model and model.fitted_elsewhere and not spec.points):
        require_right_way(points, rows, scaling, spec)
    return fit_scaling(points, rows, scaling) if scaling.assumed else scaling


def scalings_of_grades(
    listed: Mapping[str, ModelSpec], grading: Grading | None, dataset: Dataset
) -> dict[str, Scaling]:
    """An assumed scaling for each model that is a column of grades without PDs, fitted to the first sample."""
    if grading is None or grading.scale.pds:
        return {}
    rows, scalings, worse_is_riskier = dataset.samples[0], {}, Scaling(intercept=0, slope=1)
    for name, spec in listed.items():
        if spec.predictions in grading.settings.grade_columns:
            positions = grading.positions(rows.extra[spec.predictions]).astype(np.float64)
            if is_clearly_inverted(positions, rows):
                raise InputError(
                    f'grades.scale runs the wrong way: the grades towards "{grading.scale.grades[0]}" default '
                    'more. List the best grade first. Else check that "positive" names the default.'
                )
            scalings[name] = fit_scaling(positions, rows, worse_is_riskier).model_copy(update={"of": "grades"})
    return scalings


def with_goods_restored(dataset: Dataset, listed: Mapping[str, ModelSpec]) -> tuple[Dataset, str]:
    """The dataset whose down-sampled training rows stand for the population again, and a sentence if it changed.

    Otherwise a corrected model would look wrong on its own training rows, and challengers would learn the wrong
    level. Held-out rows are never touched: their event rate is what is being tested.
    """
    prior, train = next((each.prior for each in listed.values() if each.prior), None), dataset.train
    if prior is None or train is None or not np.isin(train.y, (0, 1)).all():
        return dataset, ""
    rate, tested = train.mean(train.y), dataset.test.mean(dataset.test.y)

    def is_near(found: float, stated: float) -> bool:
        return bool(abs(logit(found) - logit(stated)) < _SAME_RATE * abs(prior.shift))

    if is_near(rate, prior.population) and is_near(tested, prior.fitted):
        raise InputError(
            f'"prior" looks swapped: the training rows have an event rate of {percent(rate)}, and the test rows of '
            f'{percent(tested)}. Give the down-sampled rate as "fitted", and the book\'s as "population".'
        )
    if not is_near(rate, prior.fitted):
        return dataset, ""
    factor, whole = float(np.exp(-prior.shift)), dataset.whole
    train = replace(train, weight=train.weight * np.where(train.y == 0, factor, 1))
    whole = replace(whole, weight=whole.weight * np.where((whole.y == 0) & (dataset.membership == 0), factor, 1))
    summary = dataset.summary.model_copy(update={"goods_weight": factor})
    return replace(dataset, train=train, whole=whole, summary=summary), (
        f"The training rows have an event rate of {percent(rate)}, so they are taken to be the down-sampled ones "
        f'that "prior" describes. Each of them without an event counts {number(factor)} times in the analyses.'
    )

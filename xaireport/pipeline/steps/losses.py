"""The steps on large losses and on loss ratios."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from xaireport.analysis.accuracy.large_losses import by_cap, claim_sizes, holds_amounts, is_heavy_tailed
from xaireport.analysis.accuracy.loss_ratios import LossRatioTables
from xaireport.data.assembly import Dataset
from xaireport.data.level_groups import has_many_levels
from xaireport.data.sample import Scored
from xaireport.errors import InputError
from xaireport.evidence.base import Result
from xaireport.evidence.importance import by_importance
from xaireport.pipeline.steps.geography import tested_by_groups
from xaireport.pipeline.study import Study
from xaireport.spec.data import DataSpec

_FEATURES = 12


def require_losses(data: DataSpec, dataset: Dataset) -> None:
    """Refuses a cap or a premium for outcomes that are not losses, and a premium without the claim-free rows."""
    whole, left_out = dataset.whole, dataset.left_out
    if data.large_loss and (whole.family.is_binary or whole.family.is_fraction or whole.y.min() < 0):
        raise InputError(
            f'data.large_loss caps amounts that cannot be negative, and "{data.target}" holds none. Remove it.'
        )
    if data.premium and not holds_amounts(whole):
        raise InputError(
            f'data.premium gives loss ratios, which need the cost of claims, and "{data.target}" holds no such '
            "amounts. Remove it, or audit the cost."
        )
    if data.premium and left_out.rows and not left_out.outcome and whole.y.all():
        raise InputError(
            "data.filter leaves out the rows without a loss, and loss ratios need their premium too. Remove "
            "data.premium, or audit the cost of all rows."
        )


def has_large_losses(study: Study) -> bool:
    return study.outcome.cap is not None or is_heavy_tailed(study.book, study.outcome)


def large_losses(study: Study) -> Iterator[Result]:
    is_test = study.data.membership == 1
    sizes = claim_sizes(study.book, is_test, study.outcome, study.ledger)
    yield sizes
    yield by_cap(
        [study.tested(name) for name in study.entries], study.book, is_test, sizes, study.outcome, study.ledger
    )


def loss_ratios(study: Study) -> Iterator[Result]:
    """What the model or the training outcomes have a hand in is shown on the test rows, and the rest on all."""

    def tables(scored: Scored) -> LossRatioTables:
        return LossRatioTables(
            scored, scored.sample.extra[str(study.spec.data.premium)].to_numpy(np.float64), study.ledger
        )

    tested, every = tables(tested_by_groups(study)), study.scored(study.subject, study.book)
    yield tested.by_band()
    whole, schema = tables(replace(every, sample=replace(every.sample, name="all"))), study.test.schema
    for factor in by_importance(study.evidence, schema.factors)[:_FEATURES]:
        bands = (name for name, source in schema.sources.items() if source == factor and schema[name].categorical)
        name = next(bands, factor)
        yield (tested if has_many_levels(schema[name]) else whole).by_feature(name)

"""The improved GLM in one short table, with its interactions in the advisor's own words."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.terms import CandidateTerm
from xaireport.analysis.pricing.book import Book
from xaireport.analysis.pricing.factors import RatedModel
from xaireport.analysis.pricing.relativities import Listed, listing
from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.binning import heaviest, quantile_positions
from xaireport.data.sample import Sample
from xaireport.evidence.advice import Relativities
from xaireport.models.linear import base
from xaireport.models.linear.factors import Zones
from xaireport.models.linear.formula import FormulaTerm
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm

_SHOWN_LEVELS = 12
_SHOWN_SHARES = (0, 0.01, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99)
_Row = tuple[str, str, str, float, str | None, float, bool]


def relativities(
    name: str, model: Glm, suggested: Mapping[base.Term, CandidateTerm], train: Sample
) -> Relativities:
    """Each feature's own terms against its base, and each term of several features by itself."""
    found, phrases = listing(RatedModel(model, Book(train)), centred=False), Phrases(train)
    rows: list[_Row] = [("base", "base", "", found.bases[0], None, 1.0, True)]
    for own in (each for each in found.factors if len(each.axes) == 1):
        shares = train.shown_shares(own.of_row, len(own.weights))
        cells = zip(own.labels, own.effects, shares, _shown(own).tolist(), strict=True)
        rows += [
            ("main", own.factor.name, label, effect, None, share, show) for label, effect, share, show in cells
        ]
    for term, values in zip(model.terms, model.coefficients, strict=True):
        if isinstance(term, FormulaTerm) and len(term.factors) == 1 and isinstance(term.factors[0], Zones):
            rows += _zones(term.factors[0], values, train)
        elif len(term.features) > 1:
            rows += _interaction(term, values, suggested.get(term), model, phrases)
    table = pd.DataFrame(rows, columns=["kind", "factor", "level", "relativity", "unit", "weight_share", "shown"])
    table["relativity"] = found.shown(table["relativity"].to_numpy())
    return Relativities(model=name, link=model.link.name, table=table)


def _shown(rows: Listed) -> BoolArray:
    """The heaviest levels, or some values from one end of a number to the other; the base; and missing."""
    chosen = heaviest(rows.weights, _SHOWN_LEVELS, rows.weights > 0)
    if rows.axes[0].kind != "levels" and len(rows.weights) > _SHOWN_LEVELS:
        chosen = quantile_positions(rows.weights, _SHOWN_SHARES)
    return np.isin(np.arange(len(rows.weights)), [*chosen, rows.base or 0]) | np.isnan(rows.points[:, 0])


def _zones(zones: Zones, values: FloatArray, train: Sample) -> Iterator[_Row]:
    """A map is one factor, with a row for each zone and its base among them."""
    classes, factor = zones.class_of(train.schema, train.X), " × ".join(zones.expression.features)
    effects = values if zones.base is None else np.insert(values, zones.base, 0.0)
    for position, ((label, _), effect) in enumerate(zip(zones.classes(), effects, strict=True)):
        share = train.weight[classes == position].sum() / train.total_weight
        yield "main", factor, label, effect, None, share, True


def _interaction(
    term: base.Term, values: FloatArray, suggested: CandidateTerm | None, model: Glm, phrases: Phrases
) -> Iterator[_Row]:
    factor, train = ":".join(term.features), phrases.train
    if suggested:
        unit = phrases.unit(suggested.curve) if suggested.curve else None
        yield "interaction", factor, phrases.label(suggested), values[0], unit, phrases.share(suggested), True
        return
    marks_classes = term.codes(train.schema, train.X[:1]) is not None
    for position, (label, value) in enumerate(zip(term.labels, values, strict=True)):
        if model.remarks.get(label) not in NOT_ESTIMATED:
            unit = None if marks_classes else "per unit of the term"
            yield "interaction", factor, label, value, unit, np.nan, position < _SHOWN_LEVELS

"""A GLM as a rating table."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rounding import is_round, roundest
from xaireport.advisor.terms import CandidateTerm, Equals, Ramp, Range
from xaireport.arrays import FloatArray
from xaireport.data.binning import distinct_values, weighted_quantiles
from xaireport.data.sample import Sample
from xaireport.evidence.advice import Relativities
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.models.linear import base
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm

_LISTED_VALUES = 120
_SHOWN_LEVELS = 12
_Row = tuple[str, str, str, float, str | None, float, bool]


def relativities(
    name: str, model: Glm, suggested: Mapping[base.Term, CandidateTerm], train: Sample
) -> Relativities:
    """Each feature's main effect against its heaviest level or its median, and each interaction by itself."""
    phrases, rows, baseline = Phrases(train), list[_Row](), model.intercept
    terms = dict(zip(model.terms, model.coefficients, strict=True))
    for feature in (each for each in train.schema.names if any(term.features == (each,) for term in terms)):
        own = {term: values for term, values in terms.items() if term.features == (feature,)}
        marks = [value for term in own if term in suggested for value in _thresholds(suggested[term])]
        points, shares, shown, reference = _points(train, feature, marks)
        X = np.full((len(points), len(train.schema)), np.nan)
        X[:, train.schema.index(feature)] = points
        effects = np.sum([term.values(train.schema, X, values) for term, values in own.items()], axis=0)
        baseline += effects[reference]
        labels = [_label(phrases, feature, point) for point in points]
        for label, effect, share, show in zip(labels, effects - effects[reference], shares, shown, strict=True):
            rows.append(("main", feature, label, effect, None, share, bool(show)))
    for term, values in terms.items():
        if len(term.features) > 1:
            rows += _interaction(term, values, suggested.get(term), model, phrases)
    columns = ["kind", "factor", "level", "relativity", "unit", "weight_share", "shown"]
    table = pd.DataFrame([("base", "base", "", baseline, None, 1.0, True), *rows], columns=columns)
    if not model.link.adds:
        table["relativity"] = np.exp(table["relativity"])
    return Relativities(model=name, link=model.link.name, table=table)


def _label(phrases: Phrases, name: str, point: float) -> str:
    schema = phrases.train.schema
    plain = schema[name].categorical or np.isnan(point)
    return schema[name].label(point) if plain else phrases.value(schema.index(name), point)


def _thresholds(term: CandidateTerm) -> list[float]:
    match term.factors:
        case (Range(_, low, high) | Ramp(_, low, high),):
            return [end for end in (low, high) if np.isfinite(end)]
        case (Equals(_, value),):
            return [value]
    return []


def _points(train: Sample, name: str, marks: Sequence[float]) -> tuple[FloatArray, FloatArray, np.ndarray, int]:
    """The values to list, each one's share of the weight, which to show, and the position of the base."""
    feature, column = train.schema[name], train.column(name)
    values, weights, counts = distinct_values(column, train.weight)
    shares = weights / train.total_weight
    if feature.categorical or not len(values):
        # A rarer level could name a person, and the built-in GLM pools it.
        listed = counts >= min(MIN_CELL_ROWS, counts.max(initial=0))
        points, shares = values[listed], shares[listed]
        order = np.argsort(-shares, kind="stable")
        shown, reference = np.isin(np.arange(len(points)), order[:_SHOWN_LEVELS]), int(order[:1].sum())
    else:
        levels = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
        low, near, high = (
            weighted_quantiles(column, train.weight, levels + side * np.minimum(levels, 1 - levels) / 5)
            for side in (-1, 0, 1)
        )
        is_date = feature.kind == "date"
        typical = [
            roundest(a, c, b, is_date) if a < c else float(f"{b:.3g}" if not is_round(b) else b)
            for a, b, c in zip(low, near, high, strict=True)
        ]
        if len(values) <= _LISTED_VALUES:
            points = values
            chosen = np.minimum(np.searchsorted(values, [*typical, *marks]), len(values) - 1)
            shown = np.isin(np.arange(len(values)), chosen) | (len(values) <= _SHOWN_LEVELS)
            reference = int(chosen[3])
        else:
            points = np.unique([*typical, *marks])
            shown, shares = np.ones(len(points), dtype=bool), np.full(len(points), np.nan)
            reference = int(np.searchsorted(points, typical[3]))
    if (missing := np.isnan(column)).any():
        points, shown = np.append(points, np.nan), np.append(shown, True)
        shares = np.append(shares, train.mean(missing * 1.0))
    return points, shares, shown, reference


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

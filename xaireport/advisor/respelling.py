"""A GLM from another library or a rating table, with its terms in our own formula language.

Only such terms can be stored and exported. A term is respelled if the new columns reproduce its effect.
"""

from collections.abc import Sequence

import numpy as np

from xaireport import budgets
from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rounding import roundest
from xaireport.advisor.terms import CandidateTerm as Flag
from xaireport.advisor.terms import Condition, InLevels, Missing, Range
from xaireport.analysis.pricing.factors import linear_parts
from xaireport.arrays import FloatArray
from xaireport.data.distinct import distinct_rows
from xaireport.data.family import LINKS
from xaireport.data.sample import Sample
from xaireport.errors import InputError
from xaireport.models.base import Model
from xaireport.models.linear.base import Term
from xaireport.models.linear.expressions import quoted
from xaireport.models.linear.factors import Bands
from xaireport.models.linear.formula import FormulaTerm, Pooling, terms_of
from xaireport.models.linear.glm import Glm, fit_terms

_LEAST_REPRODUCED = 0.99
"""A spline's knots may be placed a little differently here, which is the same model to its author."""
_UNPOOLED = Pooling(max_levels=3000, min_level_rows=1)


def in_own_terms(model: Model, train: Sample) -> Glm:
    """The model itself if it is one GLM that was fitted here. Otherwise its terms, estimated on the training rows.

    A product of GLMs gives the terms of all of them.
    """
    if isinstance(model, Glm):
        return model
    pairs = [pair for part in linear_parts(model) for pair in zip(part.terms, part.coefficients, strict=True)]
    ready = [term for term, _ in pairs if isinstance(term, FormulaTerm)]
    pairs = [(term, values) for term, values in pairs if term.labels and term not in ready]
    spellings = {term: _spelling(term, train) for term, _ in pairs}
    own = terms_of([text for texts in spellings.values() for text in texts], train, _UNPOOLED)
    foreign = [term for term, values in pairs if not (spellings[term] and _reproduces(own, term, values, train))]
    if any(spellings[term] for term in foreign):
        kept = [text for term, texts in spellings.items() if term not in foreign for text in texts]
        own = terms_of(kept, train, _UNPOOLED)
    return fit_terms(train, [*foreign, *_each_once([*ready, *own], train)], LINKS.get(model.link.name))


def band_edges(model: Glm, name: str) -> set[float]:
    """The edges of the bands that are a main effect of this feature."""
    mains = (term.factors[0] for term in model.terms if isinstance(term, FormulaTerm) and len(term.factors) == 1)
    bands = (each for each in mains if isinstance(each, Bands) and each.expression.column == name)
    return {edge for each in bands for edge in each.edges}


def _each_once(terms: Sequence[FormulaTerm], train: Sample) -> list[FormulaTerm]:
    """Where the models of a product have a term each for one thing: the wider, or bands at the edges of both."""
    kept: dict[tuple[str, ...], FormulaTerm] = {}
    for term in terms:
        key = (term.name, *(factor.kind for factor in term.factors))
        match kept.setdefault(key, term).factors, term.factors:
            case (Bands() as first,), (Bands() as second,) if first.edges != second.edges:
                (kept[key],) = terms_of(f"bands({first.of}, {sorted({*first.edges, *second.edges})})", train)
            case _:
                kept[key] = max(kept[key], term, key=lambda each: len(each.labels))
    return list(kept.values())


def _spelling(term: Term, train: Sample) -> list[str]:
    """Formula terms for the same columns; none if they cannot be told."""
    schema, columns = train.schema, term.columns(train.schema)
    if term.codes(schema, train.X[:1]) is None and _is_readable(term.name, term, train):
        return [term.name]
    rows, _ = distinct_rows(train.X, columns)
    rows = rows[np.argsort(rows[:, columns[0]], kind="stable")]
    if (classes := _classes(term, train, rows)) is not None:
        feature, values = schema[columns[0]], rows[:, columns[0]]
        if len(columns) == 1 and feature.categorical and len(np.unique(classes)) == len(rows):
            return [quoted(feature.name)]
        if len(columns) == 1 and not feature.categorical:
            known = ~np.isnan(values)
            changes = np.flatnonzero(np.diff(classes[known]))
            # A special value may split a band in two, which then get a coefficient each.
            if 0 < len(changes) < 2 * len(np.unique(classes[known])):
                edges = [_edge(values[i], values[i + 1], feature.kind == "date") for i in changes]
                return [f"bands({quoted(feature.name)}, {edges})"]
        flags = [_flag(rows, classes == each, columns, train) for each in np.unique(classes[classes >= 0])]
        if all(flags):
            return [Phrases(train).formula(flag) for flag in flags if flag and flag.factors]
    product = ":".join(map(quoted, term.features))
    return [product] if _is_readable(product, term, train) else []


def _is_readable(text: str, term: Term, train: Sample) -> bool:
    try:
        return all(set(each.features) <= set(term.features) for each in terms_of(text, train))
    except InputError:
        return False


def _classes(term: Term, train: Sample, rows: FloatArray) -> np.ndarray | None:
    """Each row's column, or -1, if the term's columns mark classes. A plain numeric column is left as it is."""
    if (codes := term.codes(train.schema, rows)) is not None:
        return codes
    if term.labels == term.features:
        return None
    classes = []
    for design in term.batches(train.schema, rows):
        if not (np.isin(design, (0, 1)).all() and design.sum(axis=1).max() <= 1):
            return None
        classes.append(np.where(design.any(axis=1), design.argmax(axis=1), -1))
    return np.concatenate(classes)


def _edge(below: float, above: float, is_date: bool) -> float:
    return roundest(float(below), float(above), float(above), is_date)


def _flag(rows: FloatArray, inside: np.ndarray, columns: Sequence[int], train: Sample) -> Flag | None:
    """One condition per feature that together mark exactly these rows, if there are such."""
    conditions: list[Condition] = []
    for j in columns:
        held, every = np.unique(rows[inside, j]), np.unique(rows[:, j])
        if len(held) == len(every):
            continue
        if np.isnan(held).any():
            conditions.append(Missing(j))
        elif train.schema[j].categorical:
            conditions.append(InLevels(j, tuple(held.astype(int).tolist())))
        else:
            gaps = [(every[every < held[0]].max(initial=-np.inf), held[0])]
            gaps += [(held[-1], every[every > held[-1]].min(initial=np.inf))]
            is_date = train.schema[j].kind == "date"
            low, high = (_edge(a, b, is_date) if np.isfinite(b - a) else a + b for a, b in gaps)
            conditions.append(Range(j, low, high))
    if any(each == Range(each.feature) for each in conditions):
        return None
    flag = Flag(tuple(conditions))
    return flag if np.array_equal(flag.at(rows) != 0, inside) else None


def _reproduces(own: Sequence[Term], term: Term, coefficients: FloatArray, train: Sample) -> bool:
    rows, _ = distinct_rows(train.X, term.columns(train.schema))
    rows = rows[:: -(-len(rows) // budgets.ADVISOR_RESPELLING_ROWS)]
    effect = term.values(train.schema, rows, coefficients)
    designs = [each.design(train.schema, rows) for each in own if set(each.features) <= set(term.features)]
    design = np.column_stack([np.zeros(len(rows)), *designs])
    design, effect = design - design.mean(axis=0), effect - effect.mean()
    design /= np.where(design.any(axis=0), np.abs(design).max(axis=0), 1)
    residual = effect - design @ np.linalg.lstsq(design, effect)[0]
    return bool(residual @ residual <= (1 - _LEAST_REPRODUCED) * (effect @ effect) + 1e-20)

"""The cases that audit.toml names, by id or by feature values, as encoded rows."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.derivation import differ
from xaireport.data.distinct import distinct_rows
from xaireport.data.features import Feature, Schema, level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError, collecting, listing, refuse_if_any
from xaireport.evidence.cases import LABELS, WITHHELD
from xaireport.evidence.wording import MISSING
from xaireport.spec.analysis import CaseSpec
from xaireport.spec.audit import Spec

MAX_CASES = 20


def named_rows(spec: Spec, sample: Sample) -> dict[str, FloatArray]:
    """Each named case's features, by its label. All problems are reported at once."""
    if len(spec.analysis.cases) > MAX_CASES:
        raise InputError(
            f"analysis.cases names {len(spec.analysis.cases):,} cases, and a document holds {MAX_CASES}. "
            "Keep fewer, and explain the rest with Explainer.shap."
        )
    rows: dict[str, FloatArray] = {}
    problems: list[str] = []
    for number, case in enumerate(spec.analysis.cases, 1):
        label = _name_without_id(case) or f"Case {number}"
        with collecting(problems, f"analysis.cases, case {number}: "):
            if label in rows or label in LABELS.values():
                raise InputError(f'another case is called "{label}". Give this one a "name" of its own.')
            given = _encoded(case.values, sample.schema)
            rows[label] = _by_values(given, sample.schema) if case.id is None else _by_id(case, given, spec, sample)
    refuse_if_any(problems)
    return rows


def without_ids(spec: Spec) -> Spec:
    """The settings as they are stored. Of a case that is a real row, the id and protected values are withheld."""

    def disguised(case: CaseSpec) -> CaseSpec:
        values = {name: WITHHELD if name in spec.data.protected else each for name, each in case.values.items()}
        return CaseSpec(name=_name_without_id(case), id=WITHHELD, values=values)

    cases = tuple(case if case.id is None else disguised(case) for case in spec.analysis.cases)
    return spec.model_copy(update={"analysis": spec.analysis.model_copy(update={"cases": cases})})


def _name_without_id(case: CaseSpec) -> str | None:
    """The case's name, or None if it contains the id. An id of one or two characters is taken for chance."""
    label = "" if case.id is None else level_label(case.id)
    return None if len(label) > 2 and label.casefold() in (case.name or "").casefold() else case.name


def _encoded(values: Mapping[str, object], schema: Schema) -> dict[int, float]:
    encoded: dict[int, float] = {}
    problems: list[str] = []
    for name, value in values.items():
        with collecting(problems):
            encoded[schema.index(name)] = _encoded_value(schema[name], value)
    refuse_if_any(problems)
    return encoded


def _encoded_value(feature: Feature, value: object) -> float:
    if value == MISSING:
        return np.nan
    if feature.kind == "date" and isinstance(value, int | float):
        raise InputError(f'"{feature.name}" takes dates, and {value} is none. Write it as "2024-01-31".')
    return float(feature.encode([value])[0])


def _by_values(given: dict[int, float], schema: Schema) -> FloatArray:
    if absent := [name for name in schema.factors if schema.index(name) not in given]:
        raise InputError(
            f'"values" lacks {listing(absent)}. Give every feature (nan for missing), or give an "id".'
        )
    stated = np.array([given.get(column, np.nan) for column in range(len(schema))])
    row = schema.follow(stated[None].copy())[0]
    refuse_if_any(
        f'"values" gives {schema.names[j]} as {schema[j].label(stated[j])}, where its '
        f"{schema.source_of(schema.names[j])} makes it {schema[j].label(row[j])}. Leave it out."
        for j in np.flatnonzero(differ(stated, row)).tolist()
        if j in given
    )
    return row


def _by_id(case: CaseSpec, given: dict[int, float], spec: Spec, sample: Sample) -> FloatArray:
    """The id's row. Where an id has rows that differ, `given` chooses among them."""
    if spec.data.id is None:
        raise InputError('it has an "id", but data.id names no column. Set data.id, or give "values".')
    label = level_label(case.id)
    positions, ids = pd.factorize(sample.extra[spec.data.id])
    candidates = [each for each in _spellings(case.id) if each in ids]
    X = sample.X[np.isin(positions, ids.get_indexer(candidates))]
    if not len(X):
        raise InputError(f'no row in use has {spec.data.id} "{label}". Correct the id; leading zeros need quotes.')
    for column, value in given.items():
        X = X[np.isnan(X[:, column]) if np.isnan(value) else np.isclose(X[:, column], value, 1e-12, 0)]
    if not len(X):
        raise InputError(
            f'no row of {spec.data.id} "{label}" has those "values". Correct them, or remove the "id".'
        )
    X, _ = distinct_rows(X, tuple(range(X.shape[1])))
    if len(X) > 1:
        differing = [
            name for name, column in zip(sample.schema.names, X.T, strict=True) if len(pd.unique(column)) > 1
        ]
        raise InputError(
            f'{spec.data.id} "{label}" has {len(X):,} rows that differ in {listing(differing)}. '
            'Add "values" to choose one of them.'
        )
    return X[0]


def _spellings(wanted: object) -> list[object]:
    """The id as text and as a number, since a file's ids may have been read as either."""
    label = level_label(wanted)
    whole = label.removeprefix("-").isdecimal() and str(int(label)) == label
    return [label, int(label) if whole else wanted]

"""Whether a column of SAS, Stata or SPSS stands for its codes or for their labels."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from xaireport.data.features import level_label
from xaireport.data.layout import Layout
from xaireport.data.parsing import folded
from xaireport.data.source import Source
from xaireport.errors import listing
from xaireport.spec.data import DataSpec

Labels = Mapping[Any, str]


def labelled_for(stored: pd.DataFrame, source: Source, layout: Layout) -> pd.DataFrame:
    """The loaded columns, with labels in place of codes unless a role, a rule or a model asks for the codes."""
    wanted = {}
    for name, labels in source.labels_of(stored).items():
        known, bounded = set(layout.listed_levels(name)), layout.is_bounded(name)
        if name == layout.target:
            wanted[name] = _names_the_event(labels, layout.outcome.positive)
        elif bounded or name in (layout.outcome.weight, *layout.scores, *layout.numeric, *layout.keys):
            wanted[name] = False
        elif known:
            names = _distinct(labels)
            wanted[name] = len(known & set(names.values())) > len(known & set(map(level_label, names)))
        else:
            wanted[name] = name in layout.categorical or _all_labelled(stored[name], labels)
    return _with_labels(stored, source, wanted)


def labelled(stored: pd.DataFrame, source: Source, data: DataSpec | None = None) -> pd.DataFrame:
    """As `labelled_for`, for columns whose roles are not settled, or only as far as `data` says."""
    wanted = {}
    for name, labels in source.labels_of(stored).items():
        if data is None or name not in (data.target, data.weight, data.exposure):
            wanted[name] = _all_labelled(stored[name], labels)
        elif name != data.target:
            wanted[name] = False
        elif data.positive is not None:
            wanted[name] = _names_the_event(labels, level_label(data.positive))
        else:
            codes = set(stored[name].dropna().unique())
            wanted[name] = len(codes) == 2 and codes != {0, 1} and codes <= labels.keys() and not data.exposure
    return _with_labels(stored, source, wanted)


def partly_labelled_notes(typed: pd.DataFrame, source: Source) -> list[str]:
    """A sentence for each column of numbers in which a few have a label, as 999 for "unknown" has."""
    notes = []
    for name, labels in source.labels_of(typed).items():
        column = typed[name]
        if column.dtype.kind in "if" and not _all_labelled(column, labels):
            present = column[column.isin(list(labels))].drop_duplicates().sort_values()
            if shown := [f"{level_label(code)} = {labels[code]}" for code in present]:
                notes.append(
                    f'In "{name}", only {listing(shown, 3)} has a label, and all values are read as numbers. '
                    "List any that means missing in data.missing."
                )
    return notes


def _names_the_event(labels: Labels, positive: str | None) -> bool:
    return positive is not None and folded(positive) in map(folded, labels.values())


def _all_labelled(codes: pd.Series, labels: Labels) -> bool:
    return codes.notna().any() and bool(codes.dropna().isin(list(labels)).all())


def _distinct(labels: Labels) -> dict[Any, str]:
    """Codes that share a label stay apart, as "Other (8)" and "Other (9)"."""
    shared = pd.Series(list(labels.values())).duplicated(keep=False)
    return {
        code: f"{label} ({level_label(code)})" if twice else label
        for (code, label), twice in zip(labels.items(), shared, strict=True)
    }


def _with_labels(stored: pd.DataFrame, source: Source, wanted: Mapping[str, bool]) -> pd.DataFrame:
    """The table with labels in the `wanted` columns, ordered by their codes. A code without a label stays."""
    columns = {}
    for name, labels in source.labels_of(filter(wanted.__getitem__, wanted)).items():
        names, (positions, codes) = _distinct(labels), pd.factorize(stored[name], sort=True)
        texts = [names.get(code, level_label(code)) for code in codes]
        levels = pd.Categorical(texts, categories=list(dict.fromkeys(texts)))
        columns[name] = pd.Series(levels.take(positions, allow_fill=True), stored.index)
    return stored.assign(**columns) if columns else stored

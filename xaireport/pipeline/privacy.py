"""Refuses an audit whose version would hold ids, or whose totals alone would give an amount away."""

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.analysis.privacy.disclosure import shows_an_amount
from xaireport.data.assembly import Dataset
from xaireport.data.features import level_label
from xaireport.data.sample import Sample
from xaireport.data.screening import looks_like_id, named_like_id
from xaireport.errors import refuse_if_any
from xaireport.evidence.wording import counted
from xaireport.spec.audit import Spec

_SHORTEST_EMBEDDED_ID = 5
_UNIQUE_SHARE = 0.9


def require_privacy(spec: Spec, dataset: Dataset) -> None:
    """The values of features, segments and protected attributes are shown, so none of them may be an id."""
    rows = dataset.whole.take(np.arange(min(len(dataset.whole), budgets.IDENTIFIER_ROWS)))
    roles = dict.fromkeys(spec.data.protected, "data.protected")
    roles |= dict.fromkeys(spec.analysis.segments, "analysis.segments")
    roles |= dict.fromkeys(rows.schema.names, "the features, and from any model that reads it")
    columns = {**dict(rows.extra.items()), **dict(rows.frame().items())}
    problems = [
        f'"{name}" {reason}, and a report must not show ids. Remove it from {role}.'
        for name, role in roles.items()
        if (reason := _why_an_id(name, columns[name], spec, rows))
    ]
    problems += [
        f"Only {counted(events, sample.name + ' row')} with an amount other than 0 would make up the totals, which "
        "would give the amounts away. Bring more rows, or change [split]."
        for sample in dataset.samples
        if shows_an_amount(sample.family, events := int(np.count_nonzero(sample.y)))
    ]
    refuse_if_any(problems)


def _why_an_id(name: str, column: pd.Series, spec: Spec, rows: Sample) -> str | None:
    if name == spec.data.id:
        return "is data.id"
    if spec.data.id and _repeats(column, rows.extra[spec.data.id]):
        return f'repeats the id "{spec.data.id}"'
    if name in spec.split.group and looks_like_id(name, column):
        return "is the id of the groups"
    is_text = not pd.api.types.is_numeric_dtype(column)
    if is_text and named_like_id(name) and column.nunique() > max(20, _UNIQUE_SHARE * column.count()):
        return "looks like an identifier"
    return None


def _repeats(column: pd.Series, ids: pd.Series) -> bool:
    """Whether most values are their row's id, or a text around it."""
    pairs = pd.DataFrame({"value": column, "id": ids}).dropna().drop_duplicates("id").head(50).map(level_label)
    found = [
        own == value or (len(own) >= _SHORTEST_EMBEDDED_ID and own in value) for value, own in pairs.to_numpy()
    ]
    return sum(found) > 0.9 * len(found)

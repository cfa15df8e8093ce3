"""Which reading of each column a model's own code gets: the column as it came, or as it was typed here.

A DataFrame or a Parquet file says what came. A text file does not: there it is what `pandas.read_csv` gives,
unless the model's answers show that its author read the column otherwise.
"""

from collections.abc import Callable, Iterator
from functools import cache
from operator import itemgetter

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray
from xaireport.data.features import level_label
from xaireport.data.originals import differing, with_marker
from xaireport.data.probes import Probes
from xaireport.engines.choice import largest_finite
from xaireport.errors import InputError, listing
from xaireport.models.base import Model

ColumnNames = frozenset[str]

_Answers = Callable[[ColumnNames], FloatArray | None]
"""The model's predictions when it gets these columns untouched; None if it fails."""

_TRIED_SINGLY = 20


def agree(ours: FloatArray, theirs: FloatArray) -> BoolArray:
    """Row by row, up to the noise of sums in single precision."""
    return np.isclose(ours, theirs, rtol=1e-5, atol=1e-6 * largest_finite(theirs), equal_nan=True)


def untouched_columns(model: Model, probes: Probes) -> ColumnNames:
    """The columns that the model gets as they came; it gets all others as they were typed here.

    The first reading on which the model does not fail is taken. A column of a text file then changes sides if the
    model knows its values only in the other reading.
    """
    typed, untouched = probes.typed, probes.untouched
    read = [name for name in typed if model.features is None or name in model.features]
    spelled = probes.from_text.difference(model.training_levels())
    usable = [name for name in read if name not in probes.from_text or name in spelled]
    changed = [name for name in usable if _changed(untouched[name], typed[name])]
    # Whoever has dates or 1.234,5 in a file tells pandas so, or else converts them next.
    preferred = frozenset(usable).difference(probes.parsed_text)
    if not changed:
        return preferred

    @cache
    def answers(names: ColumnNames) -> FloatArray | None:
        return _attempt(model, probes.mixed(names))

    chosen = next((each for each in _alternatives(preferred, changed, typed) if answers(each) is not None), None)
    if chosen is None:
        return preferred
    for name in changed:
        if (name in chosen) != (name in preferred) and answers(chosen ^ {name}) is not None:
            chosen ^= {name}
    for name in changed:
        if name in spelled and _other_is_meant(model, probes, chosen, name, answers):
            chosen ^= {name}
    return chosen


def with_fitted_gaps(model: Model, probes: Probes, untouched: ColumnNames) -> Probes:
    """The probes with the marker for missing values (None, NaN or NA) that the model was fitted on.

    A file keeps only one kind of gap, whatever the training table had, but encoders can tell the markers apart.
    """
    table = probes.mixed(untouched)
    for name in filter(untouched.__contains__, table if probes.from_file else ()):
        gaps, original = table[name].isna().to_numpy(), probes.originals[name]
        may_have_been_objects = original.dtype in ("str", "object") or original.is_levels
        if not (gaps.any() and may_have_been_objects) or original.dtype == "category":
            continue
        rows = table[gaps]
        if (as_read := _attempt(model, rows)) is not None and _tells_apart(model, rows, name, as_read):
            continue
        # The file's own marker is of no use. Best is one that the model knows, and next one that it takes.
        taken = []
        for marker in (None, np.nan, pd.NA):
            marked = rows.assign(**{name: with_marker(rows[name], marker)})
            answers = _attempt(model, marked)
            if answers is not None and (as_read is None or not agree(answers, as_read).all()):
                taken.append((not _tells_apart(model, marked, name, answers), marker))
        if taken:
            probes = probes.with_gap(name, min(taken, key=itemgetter(0))[1])
            table = probes.mixed(untouched)
    return probes


def require_known_units(model: Model, probes: Probes, untouched: ColumnNames) -> None:
    """Refuses a model whose predictions depend on the unit of a time column that Parquet has changed.

    The file cannot say whether the model was fitted before that change or after it.
    """
    for name in filter(untouched.__contains__, probes.from_seconds):
        table = probes.mixed(untouched)
        as_read = _attempt(model, table)
        as_saved = _attempt(model, table.assign(**{name: table[name].dt.as_unit("s")}))
        if as_read is not None and as_saved is not None and not agree(as_read, as_saved).all():
            raise InputError(
                f'"{name}" was saved from datetime64[s], which Parquet turns into milliseconds, and the model '
                "scores the two differently. If it was fitted on the file as pandas reads it, save the column "
                "as datetime64[ms]. If not, pass the DataFrame itself."
            )


def _changed(untouched: pd.Series, typed: pd.Series) -> bool:
    return untouched.dtype != typed.dtype or bool(differing(untouched, typed).any())


def _attempt(model: Model, table: pd.DataFrame) -> FloatArray | None:
    try:
        return model.predict(table)
    except InputError:
        return None


def _alternatives(preferred: ColumnNames, changed: list[str], typed: pd.DataFrame) -> Iterator[ColumnNames]:
    """The readings to try, for a model that fails on the preferred one."""
    yield preferred
    every, quantities = frozenset(changed), frozenset(name for name in changed if typed[name].dtype.kind in "iufM")
    starts = (preferred - quantities, preferred | every, preferred - every)
    yield from starts
    for start in (preferred, *starts):
        yield from (start ^ {name} for name in changed[:_TRIED_SINGLY])


def _other_is_meant(model: Model, probes: Probes, chosen: ColumnNames, name: str, answers: _Answers) -> bool:
    """Whether the model knows the column's values in the other reading, and not in the `chosen` one.

    If text against numbers or dates makes a difference that this cannot settle, the user is asked.
    """
    other = chosen ^ {name}
    now, then = answers(chosen), answers(other)
    if now is None or then is None or agree(now, then).all():
        return False
    disputed = ~agree(now, then)
    knows_now, knows_then = (
        _tells_apart(model, probes.mixed(names)[disputed], name, predicted[disputed])
        for names, predicted in ((chosen, now), (other, then))
    )
    knows_text, knows_typed = (knows_now, knows_then) if name in chosen else (knows_then, knows_now)
    if (knows_typed or not knows_text) and (key := probes.parsed_text.get(name)):
        kind = "dates" if probes.typed[name].dtype.kind == "M" else "numbers"
        raise InputError(
            f'The model scores "{name}" differently as {kind} and as text such as '
            f'"{probes.untouched[name].dropna().iloc[0]}", and the file cannot say which it was '
            f"fitted on. Set data.{key} for {kind}, or list the column in data.categorical for text."
        )
    return knows_then and not knows_now


def _tells_apart(model: Model, table: pd.DataFrame, name: str, predicted: FloatArray) -> bool:
    """Whether the model knows the column's values: a made-up value in their place changes `predicted`, or fails."""
    stranger = {"M": pd.Timestamp("1701-01-01"), "f": -987654321.0, "i": -987654321}.get(table[name].dtype.kind)
    made_up = _attempt(model, table.assign(**{name: "no such level" if stranger is None else stranger}))
    return made_up is None or not agree(made_up, predicted).all()


def reading_note(model: str, probes: Probes, untouched: ColumnNames) -> str | None:
    """A sentence on the columns that the model gets otherwise than the document shows them. It quotes no cell."""
    names = [
        name
        for name in probes.typed
        if name in probes.from_text & untouched
        and (name in probes.parsed_text or (_labels(probes.typed[name]) != _labels(probes.untouched[name])).any())
    ]
    if not names:
        return None
    labelled = any(probes.typed[name].dtype == "category" for name in names)
    form = "the file's codes, not their labels" if labelled else "pandas.read_csv reads them"
    return f"The model {model} lists no levels, so it gets the values of {listing(names)} as {form}."


def _labels(column: pd.Series) -> pd.Series:
    return column.astype(object).map(lambda cell: "" if pd.isna(cell) else level_label(cell))

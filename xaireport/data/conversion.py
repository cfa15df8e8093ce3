"""Gives each column its type: numbers, dates or levels. A duration becomes its days, and a period its first day."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.data import parsing, spellings
from xaireport.data.features import level_label
from xaireport.data.layout import Layout
from xaireport.data.parsing import filled_cells, folded
from xaireport.data.source import Source, first_rows
from xaireport.data.tables import EXACT_IN_A_FLOAT
from xaireport.data.value_labels import partly_labelled_notes
from xaireport.errors import InputError, collecting, listing
from xaireport.evidence.wording import counted

Expected = Literal["amounts", "numbers", "levels", "keys", "any"]
"""Amounts are the numbers that get added up: outcomes, weights and scores. Keys are ids and groups."""

_DATE_WORDS = {"start", "end", "inception", "expiry", "effective", "renewal", "born", "opened", "closed", "on"}
_EXCEL_DIGITS = 15


@dataclass
class Converted:
    """The columns that could be typed, a problem for each that could not, and a note for each spelling mended."""

    frame: pd.DataFrame
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Role:
    """What a column should hold. Its `levels` are those of a rule or a model; for `verbatim`, see `Layout`."""

    expected: Expected
    levels: Sequence[str] = ()
    verbatim: bool = False


def convert(
    stored: pd.DataFrame, source: Source, layout: Layout | None = None, categorical: Collection[str] = ()
) -> Converted:
    """Types the loaded columns as their roles ask; without a layout, as `categorical` or else their cells say."""
    columns, result = {}, Converted(pd.DataFrame())
    for name, column in stored.items():
        role = _role(name, layout) if layout else _Role("levels" if name in categorical else "any")
        with collecting(result.problems, f'{source.name}: column "{name}" '):
            if source.needs_parsing and layout and name in layout.gapped:
                column = spellings.without_gaps(column, role.levels, result.notes)
            if role.expected == "keys":
                _require_all_digits(column, source)
            spelled = replace(source, needs_parsing=True) if layout and name in layout.dates else source
            typed = _convert(column, spelled, role, result.notes).rename(name)
            if spelled.needs_parsing and role.expected == "any":
                typed = _as_dates_if_they_are(typed, result.notes)
            columns[name] = _without_time_spans(typed, role.expected, result.notes)
    result.frame = pd.DataFrame(columns, index=stored.index, copy=False)
    features = result.frame[[name for name in columns if layout is None or name in layout.features]]
    result.notes += partly_labelled_notes(features, source)
    if source.encoding_assumed:
        result.notes += spellings.encoding_note(features)
    return result


def _role(name: str, layout: Layout) -> _Role:
    rule, levels, verbatim = layout.rules.get(name), layout.listed_levels(name), name in layout.verbatim
    if name == layout.target and layout.outcome.is_binary:
        return _Role("any" if layout.outcome.positive in (None, "1") else "levels")
    if name in (layout.target, layout.outcome.weight, layout.premium, *layout.scores):
        return _Role("amounts")
    if layout.is_bounded(name) or name in layout.coordinates:
        return _Role("numbers")
    if name in layout.categorical or (rule and rule.levels):
        return _Role("levels", levels, verbatim)
    if name in layout.keys and name not in layout.features:
        return _Role("keys")
    return _Role("numbers" if name in layout.numeric else "any", levels, verbatim)


def _convert(column: pd.Series, source: Source, role: _Role, notes: list[str]) -> pd.Series:
    """One column in its type. Text is parsed only if it comes from a file of text or cells, or must be numbers."""
    column = _from_objects(column, role)
    if source.needs_parsing and source.spelling.missing and types.is_float_dtype(column):
        column = column.mask(column.isin(parsing.parse_numbers(pd.Series(source.spelling.missing), usual=".")))
    if types.is_numeric_dtype(column) or column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return whole_if_possible(column) if source.needs_parsing and types.is_float_dtype(column) else column
    if not source.needs_parsing and role.expected not in ("amounts", "numbers"):
        return column
    # Each distinct spelling is read once.
    codes, distinct = pd.factorize(column)
    written = pd.Series(np.asarray(distinct), dtype="str", name=column.name)
    # A model may have learnt a level with its stray spaces, even beside the tidy one.
    texts = parsing.tidied(written).mask(written.isin(role.levels), written)
    texts = texts.mask(texts.isin(["", *source.spelling.missing]))
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    values = _quantities(texts, counts, source, role.expected, notes)
    if values is None:
        values = spellings.as_numbered(texts, role.levels, source)
        values = spellings.as_labels(values, role.levels, source, are_keys=role.expected == "keys")
        if role.verbatim and types.is_string_dtype(values):
            values = written.where(values.notna())
        elif role.expected != "keys" and types.is_string_dtype(values):
            values = spellings.one_spelling(values, counts, role.levels, notes, str(column.name))
    elif (unread := filled_cells(texts) & values.isna()).any():
        kind = {"M": "a date", "m": "a duration"}.get(values.dtype.kind, "a number")
        raise _unreadable(texts[unread], column.index[np.append(unread, False)[codes]], kind, role.expected)
    converted = pd.Series(values.array.take(codes, allow_fill=True), column.index)
    return whole_if_possible(converted) if types.is_float_dtype(converted) else converted


def _unreadable(examples: pd.Series, rows: pd.Index, kind: str, expected: Expected) -> InputError:
    other = {
        "any": ", or list the column in data.categorical if it holds levels",
        "numbers": ', or give the model "codes" if it was fitted on numbered levels',
    }.get(expected, "")
    return InputError(
        f"has {counted(len(rows), 'value')} that cannot be read as {kind}: {listing(examples, 3)} "
        f"({first_rows(rows)}). Correct or remove those rows, list what means missing in data.missing{other}."
    )


def _from_objects(column: pd.Series, role: _Role) -> pd.Series:
    """Python's and Arrow's decimals, dates, durations and numbers as the types that pandas computes with."""
    if column.dtype != object and not isinstance(column.dtype, pd.ArrowDtype):
        return column
    present = column.dropna().astype(object) if column.dtype.kind not in "iufb" else column
    kind = types.infer_dtype(present)
    if role.expected == "levels" and kind in ("decimal", "date", "timedelta") and _spelled_as(present, role.levels):
        return column
    if kind in ("decimal", "floating", "mixed-integer-float") or (kind == "integer" and column.dtype == object):
        floats = column.astype("Float64" if column.dtype != object else object).fillna(np.nan).astype(np.float64)
        if role.expected in ("keys", "levels") and kind != "floating" and floats.abs().max() >= EXACT_IN_A_FLOAT:
            return present.map(level_label).astype("str").reindex(column.index)
        return floats
    if kind in ("date", "datetime"):
        try:
            return pd.to_datetime(column.astype(object))
        except ValueError as error:
            raise InputError("holds times of different zones, or some without one. Give them one zone.") from error
    if kind == "timedelta":
        return pd.to_timedelta(column.astype(object))
    if kind in ("mixed", "unknown-array") and not column.map(types.is_hashable).all():
        raise InputError("holds lists or records. Leave it out of the features, or give each part a column.")
    return column


def _spelled_as(objects: pd.Series, levels: Sequence[str]) -> bool:
    """Whether the known levels, if any, were learnt from such Python objects: a `date` has no 00:00:00."""
    return not levels or not set(map(level_label, objects.unique())).isdisjoint(levels)


def _require_all_digits(keys: pd.Series, source: Source) -> None:
    """Refuses long ids that a float or a spreadsheet has rounded: they would join unrelated rows."""
    if types.is_float_dtype(keys):
        bits = np.finfo(getattr(keys.dtype, "numpy_dtype", keys.dtype)).nmant + 1
        rounded = keys[keys.abs() >= (10**_EXCEL_DIGITS if source.needs_parsing else 2**bits)]
    elif source.needs_parsing and keys.dtype == "str":
        rounded = keys[keys.str.fullmatch(r" *\d[.,]\d+[eE]\+\d\d *")]
    else:
        return
    if len(rows := rounded.index[rounded.duplicated(keep=False)]):
        raise InputError(
            f"holds long ids that have lost their last digits, so that different ones may now be equal "
            f"({first_rows(rows)}). Export the column again from its origin, as text or as 64-bit integers."
        )


def _without_time_spans(column: pd.Series, expected: Expected, notes: list[str]) -> pd.Series:
    """Durations as their days and periods as their first days, unless they are levels."""
    is_period = isinstance(column.dtype, pd.PeriodDtype)
    if expected in ("levels", "keys") or not (is_period or column.dtype.kind == "m"):
        return column
    if is_period:
        notes.append(f'"{column.name}" holds periods, each of which stands for its first day.')
        return column.dt.start_time
    if expected == "amounts":
        raise InputError("holds durations, which have no unit here. Divide them by one, such as 365.25 days.")
    notes.append(f'"{column.name}" holds durations, which are shown in days.')
    return column / pd.Timedelta(days=1)


def _as_dates_if_they_are(column: pd.Series, notes: list[str]) -> pd.Series:
    """Numbers are dates if all are like 20240331, or, under a date's name, a spreadsheet's serial numbers."""
    if column.dtype.kind not in "if" or not (count := column.count()):
        return column
    words = set(parsing.words_of(str(column.name)))
    named = bool(words & {"date", "dob", "datum"}) or (bool(words) and words <= _DATE_WORDS)
    dates = parsing.compact_dates(column)
    if dates.count() == count:
        notes.append(f'"{column.name}" is read as dates of the form YYYYMMDD.')
        return dates
    if named and dates.count() > count / 2:
        others = column[dates.isna()].dropna()
        raise _unreadable(others.drop_duplicates().map(level_label), others.index, "a date", "any")
    if named and (dates := parsing.serial_dates(column)).count() == count:
        notes.append(f'"{column.name}" is read as dates that a spreadsheet saved as serial numbers.')
        return dates
    return column


def whole_if_possible(numbers: pd.Series) -> pd.Series:
    """Floats as integers, if all are whole and none is missing or too large to be exact."""
    whole = ((numbers % 1 == 0) & (numbers.abs() < EXACT_IN_A_FLOAT)).all()
    return numbers.astype(np.int64) if whole else numbers


def _quantities(
    texts: pd.Series, counts: np.ndarray, source: Source, expected: Expected, notes: list[str]
) -> pd.Series | None:
    """The cells as numbers, dates or durations, if most are; None for a column of levels."""
    if expected in ("levels", "keys"):
        return None
    filled, spelling = filled_cells(texts), source.spelling
    if not filled.any():
        return None if expected == "any" and texts.nunique() > 1 else pd.Series(np.nan, texts.index)
    if (expected == "any" and texts.str.fullmatch(r"0\d+").any()) or spellings.are_truths(texts[filled]):
        return None

    def mostly(marked: pd.Series) -> bool:
        return bool(counts[marked].sum() > counts[filled].sum() / 2)

    numbers = parsing.parse_numbers(texts, spelling.decimal, source.usual_decimal)
    if mostly(numbers.notna()):
        long_ids = numbers.abs().max() >= EXACT_IN_A_FLOAT and texts[filled].str.fullmatch(r"-?\d+").all()
        return _exact(texts.where(filled), numbers) if long_ids and expected == "any" else numbers
    if mostly(parsing.look_like_dates(texts)):
        latest_year = _latest_year(str(texts.name), source)
        if mostly((dates := parsing.parse_dates(texts, spelling.date_order, latest_year)).notna()):
            if latest_year is None and parsing.have_short_years(texts).any():
                notes.append(
                    f'In "{texts.name}", two-digit years are read as 1969 to 2029; data.latest_year changes that.'
                )
            return dates
    durations = parsing.parse_durations(texts)
    # A few levels such as "30 days" beside "never" are levels.
    if mostly(durations.notna()) and (durations.count() == filled.sum() or durations.count() > 20):
        return durations
    return None if expected == "any" else numbers


def _exact(digits: pd.Series, numbers: pd.Series) -> pd.Series | None:
    """Whole numbers that a float would round. Past 64 bits they can only be ids, and stay text."""
    if numbers.abs().max() >= 2**63:
        return None
    return digits.dropna().astype(np.int64).astype("Int64").reindex(digits.index)


def _latest_year(name: str, source: Source) -> int | None:
    if isinstance(given := source.spelling.latest_year, dict):
        return next((year for column, year in given.items() if folded(column) == folded(name)), None)
    return given

"""Gives each column its type: numbers, dates or levels."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.data.features import level_label
from xaireport.data.layout import Layout
from xaireport.data.parsing import NO_NUMBER, folded, parse_dates, parse_numbers, tidied, words_of
from xaireport.data.source import Source, first_rows
from xaireport.errors import InputError, listing
from xaireport.evidence.wording import counted

Expected = Literal["numbers", "levels", "keys", "any"]

_DATE_WORDS = {"start", "end", "inception", "expiry", "effective", "renewal", "born", "opened", "closed", "on"}
_GAPS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_WHOLE_NUMBER = r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?"


@dataclass
class Converted:
    """The columns that could be typed, a problem for each that could not, and a note for each spelling mended."""

    frame: pd.DataFrame
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def convert(
    stored: pd.DataFrame, source: Source, layout: Layout | None = None, categorical: Collection[str] = ()
) -> Converted:
    """Types the loaded columns as their roles ask; without a layout, as `categorical` or else their cells say."""
    columns, result = {}, Converted(pd.DataFrame())
    for name, column in stored.items():
        expected, levels = (
            _expectation(name, layout) if layout else ("levels" if name in categorical else "any", ())
        )
        try:
            if source.typed_by_hand and layout and name in layout.gapped:
                column = _without_gaps(column, levels, result.notes)
            columns[name] = _convert(column, source, expected, levels, result.notes)
            if source.typed_by_hand and expected == "any" and _holds_serial_dates(name, columns[name]):
                columns[name] = pd.to_datetime(columns[name], unit="D", origin="1899-12-30").dt.round("s")
                result.notes.append(f'"{name}" is read as dates that a spreadsheet saved as serial numbers.')
        except InputError as error:
            result.problems.append(f'{source.name}: column "{name}" {error}')
    result.frame = pd.DataFrame(columns, index=stored.index, copy=False)
    return result


def _expectation(name: str, layout: Layout) -> tuple[Expected, Sequence[str]]:
    rule = layout.rules.get(name)
    levels = tuple(map(level_label, rule.levels)) if rule and rule.levels else layout.levels.get(name, ())
    if name == layout.target:
        return ("levels" if layout.outcome.positive not in (None, "1") else _target_kind(layout)), ()
    bounded = rule is not None and (rule.min is not None or rule.max is not None)
    if name in (layout.outcome.weight, *layout.scores) or bounded:
        return "numbers", ()
    if name in layout.categorical or (rule and rule.levels):
        return "levels", levels
    if name in layout.keys and name not in layout.features:
        return "keys", ()
    return ("numbers" if name in layout.numeric else "any"), levels


def _without_gaps(column: pd.Series, levels: Sequence[str], notes: list[str]) -> pd.Series:
    """A word such as NA is missing if the model does not know it, as pandas and R read it so for the fit."""
    unknown = _GAPS - set(map(folded, levels))
    if not (gaps := [each for each in column.dropna().unique() if folded(each) in unknown]):
        return column
    notes.append(f'In "{column.name}", {listing(gaps, 3)} is no level of the model, and was read as missing.')
    return column.mask(column.isin(gaps))


def _target_kind(layout: Layout) -> Expected:
    return "any" if layout.outcome.family == "binomial" else "numbers"


def _convert(
    column: pd.Series, source: Source, expected: Expected, levels: Sequence[str], notes: list[str]
) -> pd.Series:
    column = _from_objects(column)
    if types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column):
        return _whole_if_possible(column) if source.typed_by_hand and types.is_float_dtype(column) else column
    if not source.typed_by_hand and expected != "numbers":
        return column
    # Each distinct spelling is read once.
    codes, distinct = pd.factorize(column)
    texts = tidied(pd.Series(np.asarray(distinct), dtype="str"))
    texts = texts.mask(texts.isin(["", *source.spelling.missing]))
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    values = None if expected in ("levels", "keys") else _quantities(texts, counts, source, expected)
    if values is None:
        values = _labels(_as_numbered(texts, levels, source), expected, levels)
        if expected != "keys" and types.is_string_dtype(values):
            values = _one_spelling(values, counts, levels, notes, str(column.name))
    elif (unread := _filled(texts) & values.isna()).any():
        rows = column.index[np.append(unread, False)[codes]]
        kind = "a date" if types.is_datetime64_any_dtype(values) else "a number"
        other = "" if expected == "numbers" else ", or list the column in data.categorical if it holds levels"
        raise InputError(
            f"has {counted(len(rows), 'value')} that cannot be read as {kind}: {listing(texts[unread], 3)} "
            f"({first_rows(rows)}). Correct or remove those rows, list what means missing in data.missing{other}."
        )
    converted = pd.Series(values.array.take(codes, allow_fill=True), column.index)
    return _whole_if_possible(converted) if types.is_float_dtype(converted) else converted


def _from_objects(column: pd.Series) -> pd.Series:
    """Python's and Arrow's decimals, dates and numbers as the types that pandas computes with."""
    if column.dtype != object and not isinstance(column.dtype, pd.ArrowDtype):
        return column
    kind = types.infer_dtype(column.dropna().astype(object) if column.dtype.kind not in "iufb" else column)
    if kind in ("decimal", "floating", "mixed-integer-float") or (kind == "integer" and column.dtype == object):
        return column.astype("Float64" if column.dtype != object else object).fillna(np.nan).astype(np.float64)
    if kind in ("date", "datetime"):
        return pd.to_datetime(column.astype(object))
    if kind in ("mixed", "unknown-array") and not column.map(types.is_hashable).all():
        raise InputError("holds lists or records. Leave it out of the features, or give each part a column.")
    return column


def _holds_serial_dates(name: str, column: pd.Series) -> bool:
    """Whether a column is named as a date, and all its numbers are a spreadsheet's days from 1927 to 2064."""
    words = set(words_of(name))
    named = bool(words & {"date", "dob", "datum"}) or (bool(words) and words <= _DATE_WORDS)
    present = column.dropna()
    return named and types.is_numeric_dtype(column) and len(present) > 0 and present.between(10_000, 60_000).all()


def _whole_if_possible(numbers: pd.Series) -> pd.Series:
    whole = ((numbers % 1 == 0) & (numbers.abs() < 2**53)).all()
    return numbers.astype(np.int64) if whole else numbers


def _filled(texts: pd.Series) -> pd.Series:
    return texts.notna() & ~texts.str.lower().isin(NO_NUMBER)


def _quantities(texts: pd.Series, counts: np.ndarray, source: Source, expected: Expected) -> pd.Series | None:
    """The cells as numbers or as dates, if most are; None for a column of levels."""
    filled = _filled(texts)
    if not filled.any():
        return None if expected == "any" and texts.nunique() > 1 else pd.Series(np.nan, texts.index)
    if (expected == "any" and texts.str.fullmatch(r"0\d+").any()) or _are_truths(texts[filled]):
        return None

    def mostly(values: pd.Series) -> bool:
        return bool(counts[values.notna()].sum() > counts[filled].sum() / 2)

    numbers = parse_numbers(texts, source.spelling.decimal, source.usual_decimal)
    if mostly(numbers):
        return numbers
    dates = parse_dates(texts, source.spelling.date_order)
    return dates if mostly(dates) else numbers if expected == "numbers" else None


def _are_truths(texts: pd.Series) -> bool:
    return len(texts) > 0 and bool(texts.str.lower().isin(["true", "false"]).all())


def _as_numbered(texts: pd.Series, levels: Sequence[str], source: Source) -> pd.Series:
    """A cell that is no known level, but the same number as exactly one, becomes that level: 01 and 1.0 are 1."""
    known = pd.Series(levels, dtype="str")
    numbers = parse_numbers(known, ".").dropna().drop_duplicates(keep=False)
    if numbers.empty:
        return texts
    found = parse_numbers(texts, source.spelling.decimal, source.usual_decimal or ".")
    same = found.map(dict(zip(numbers, known[numbers.index], strict=True)))
    return texts.mask(same.notna() & ~texts.isin(levels), same.astype("str"))


def _labels(texts: pd.Series, expected: Expected, levels: Sequence[str]) -> pd.Series:
    """Levels stay text, unless all are whole numbers or all are true and false, which models expect as such."""
    if (
        texts.isin(levels).any()
        and not pd.Series(levels, dtype="str").str.fullmatch(_WHOLE_NUMBER + "|True|False").all()
    ):
        return texts
    filled = texts[_filled(texts)]
    if len(filled) and filled.str.fullmatch(_WHOLE_NUMBER).all():
        return parse_numbers(filled).reindex(texts.index)
    if expected != "keys" and _are_truths(filled):
        return (filled.str.lower() == "true").astype("boolean").reindex(texts.index)
    return texts


def _one_spelling(
    texts: pd.Series, counts: np.ndarray, levels: Sequence[str], notes: list[str], name: str
) -> pd.Series:
    """Spellings that differ in letter case become the known level, or else the most frequent one."""
    known, found = defaultdict(list), defaultdict(list)
    for level in levels:
        known[folded(level)].append(level)
    rows = pd.Series(counts).groupby(texts).sum().sort_values(ascending=False, kind="stable")
    for text in rows.index:
        found[text.casefold()].append(text)
    mended: dict[str, str] = {}
    for key, spellings in found.items():
        if key not in known and len(spellings) > 1 and len(key) < 3 and key != "no":
            raise InputError(
                f"has the levels {listing(spellings)}, which may be one level or several. List the levels as "
                "they should be under data.columns, as levels = [...]."
            )
        proper = known.get(key, spellings[:1])
        mended |= {text: proper[0] for text in spellings if len(proper) == 1 and text != proper[0]}
    if mended:
        notes.append(
            f'In "{name}", {listing(mended, 3)} differed from a level only in spelling, and were read as it.'
        )
    return texts.map(lambda text: mended.get(text, text)).astype("str") if mended else texts

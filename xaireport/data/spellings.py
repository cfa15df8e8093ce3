"""The levels of a text file or a workbook: which spellings are one level, and which are missing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from xaireport.data.parsing import filled_cells, folded, parse_numbers
from xaireport.data.source import Source
from xaireport.errors import InputError, listing
from xaireport.evidence.base import MIN_CELL_ROWS

_GAPS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
_WHOLE_NUMBER = r"-?(0|[1-9]\d{0,14})([.,]0{1,2})?"
_GROUPED_NUMBER = r"[1-9]\d{0,2}([,. ']\d{3}){0,4}"


def without_gaps(column: pd.Series, levels: Sequence[str], notes: list[str]) -> pd.Series:
    """Makes words such as NA missing unless the model knows them, as pandas and R did for its fit."""
    unknown = _GAPS - set(map(folded, levels))
    if not (gaps := [each for each in column.dropna().unique() if folded(each) in unknown]):
        return column
    notes.append(f'In "{column.name}", {listing(gaps, 3)} is no level of the model, and was read as missing.')
    return column.mask(column.isin(gaps))


def are_truths(texts: pd.Series) -> bool:
    return len(texts) > 0 and bool(texts.str.lower().isin(["true", "false"]).all())


def as_numbered(texts: pd.Series, levels: Sequence[str], source: Source) -> pd.Series:
    """A cell that is no known level, but the same number as exactly one, becomes that level: 01 and 1.0 are 1."""
    known = pd.Series(levels, dtype="str")
    numbers = parse_numbers(known, ".").dropna().drop_duplicates(keep=False)
    if numbers.empty:
        return texts
    found = parse_numbers(texts, source.spelling.decimal, source.usual_decimal or ".")
    same = found.map(dict(zip(numbers, known[numbers.index], strict=True)))
    return texts.mask(same.notna() & ~texts.isin(levels), same.astype("str"))


def as_labels(texts: pd.Series, levels: Sequence[str], source: Source, are_keys: bool) -> pd.Series:
    """Levels stay text, unless all are whole numbers or all are true and false, which models expect as such."""
    known = pd.Series(levels, dtype="str")
    if texts.isin(levels).any() and not known.str.fullmatch(_WHOLE_NUMBER + "|True|False").all():
        return texts
    filled = texts[filled_cells(texts)]
    if len(filled) and filled.str.fullmatch(_WHOLE_NUMBER).all():
        return parse_numbers(filled).reindex(texts.index)
    if are_keys and len(filled) and filled.str.fullmatch(_GROUPED_NUMBER).all():
        numbers = parse_numbers(filled, source.spelling.decimal, source.usual_decimal or ".")
        if (numbers % 1 == 0).all() and numbers.nunique() == filled.nunique():
            return numbers.reindex(texts.index)
    if not are_keys and are_truths(filled):
        return (filled.str.lower() == "true").astype("boolean").reindex(texts.index)
    return texts


def one_spelling(
    texts: pd.Series, counts: np.ndarray, levels: Sequence[str], notes: list[str], name: str
) -> pd.Series:
    """Spellings that differ only in letter case become the known level, or else the most frequent one.

    `counts` holds each text's number of rows. Codes of one or two letters, such as "a" and "A", are refused
    instead.
    """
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


def encoding_note(features: pd.DataFrame) -> list[str]:
    """A sentence that shows what Windows-1252 made of names and levels, if another code page would change any.

    A rare level could be a person's name, so only frequent ones are shown.
    """
    affected, examples = [], [name for name in features if not name.isascii()]
    for name, column in features.select_dtypes("str").items():
        counts = column.value_counts()
        if len(counts := counts[~counts.index.str.isascii()]):
            affected.append(name)
            examples += counts.index[counts >= MIN_CELL_ROWS].tolist()
    if not (examples or affected):
        return []
    rare = f"as were rare levels of {listing(affected, 3)}"
    evidence = f"which gives {listing(examples, 5)}" if examples else rare
    return [
        f"The file is not UTF-8, and was read as Windows-1252, {evidence}. Other code pages look the same: "
        'if those letters are wrong, set data.encoding, such as "cp1250".'
    ]

"""Reading a rating table as pricing systems and spreadsheets export it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.data.conditions import ValueRange
from xaireport.data.family import LINKS
from xaireport.data.parsing import Decimal, decimal_mark, folded, parse_numbers
from xaireport.data.reading import read_cells
from xaireport.errors import InputError, refuse_if_any
from xaireport.models.base import ModelContext
from xaireport.models.linear.rating import DEFAULT, Dimension, RatingTable, RatingTerm, unquoted
from xaireport.spec.models import ModelSpec
from xaireport.text import read_bytes

MOST_DIMENSIONS = 6
_FURTHER = range(2, MOST_DIMENSIONS + 1)
_FACTOR = ("factor", "ratingfactor", "variable", "ratingvariable", "feature", "factorname", "term")
_LEVEL = ("level", "band", "levelorband", "levelband", "factorlevel", "category", "class", "bin")
_HEADINGS = {
    "factor": (*_FACTOR, "factor1", "variable1", "feature1"),
    "level": (*_LEVEL, "level1", "band1"),
    "relativity": ("relativity", "relativities", "multiplier", "loading", "oddsratio"),
    "from": ("from", "lower", "min", "lowerbound"),
    "to": ("to", "upper", "max", "upperbound"),
    **{f"factor {n}": (f"factor{n}", f"variable{n}", f"feature{n}") for n in _FURTHER},
    **{f"level {n}": (f"level{n}", f"band{n}") for n in _FURTHER},
}
_BASE = ("base", "baserate", "basevalue", "baselevel", "basepremium", "basefrequency", "intercept", "constant")
_RESERVED = {*_BASE, *_HEADINGS["factor"], *_HEADINGS["relativity"], "points"}
LINK_WORDS = {"logit": "odds ratios", "identity": "amounts added"}
"""The base row's level, in a table whose values are no plain factors."""

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_NUMBER = r"[$€£]?[-−+]?(?:inf(?:inity)?|∞|\d(?:[\d.,' ]*\d)?)"
_LOW, _HIGH = f"(?P<low>{_NUMBER})", f"(?P<high>{_NUMBER})"
_BANDS = [
    re.compile(pattern)
    for pattern in (
        rf"(?P<left>[\[(\]]) ?{_LOW} ?(?:;|, ) ?{_HIGH} ?(?P<right>[\])\[])",
        r"(?P<left>[\[(\]]) ?(?P<low>[^,]+),(?P<high>[^,]+)(?P<right>[\])\[])",
        rf"(?:(?P<left>>)|>=|≥)? ?{_LOW} ?(?:-|–|—|to|\.\.|&|and) ?(?:(?P<right><|under)|<=|≤)? ?{_HIGH}",
        rf"(?:(?P<right><|under|below|less than)|<=|≤|up to) ?{_HIGH}",
        rf"{_HIGH} (?:or less|or under|and under|and below)",
        rf"(?:(?P<left>>|over|above|more than)|>=|≥|from) ?{_LOW}",
        rf"{_LOW} ?(?:\+|and over|and above|or more|or over|plus)",
        rf"(?P<only>{_NUMBER})",
    )
]


@dataclass(frozen=True)
class _Line:
    number: int
    features: tuple[str, ...]
    levels: tuple[str, ...]
    relativity: str


def read_rating_table(path: Path, spec: ModelSpec, context: ModelContext) -> RatingTable:
    """The table's base rate is per unit of exposure. Every problem in the file is reported at once."""
    lines = list(_lines(read_cells(path, _places), path.name))
    link = _link(lines, spec, path.name)
    texts = pd.Series([line.relativity for line in lines], dtype="str")
    is_base = np.array([_is_base(line) for line in lines], dtype=np.bool_)
    mark = decimal_mark(texts) or only_mark(texts[~is_base])
    for text in () if mark else texts[is_base]:
        if not decimal_mark(pd.Series([text])) and ("," in text or ("." in text and _has_semicolons(path))):
            raise InputError(
                f'{path.name}: the base rate "{text}" could be in the thousands or have three decimals. Write it '
                "without a thousands separator, or add a decimal."
            )
    mark = mark or "."
    values = parse_numbers(texts, mark).to_numpy()
    least, wanted = (-np.inf, "a number") if link == "identity" else (0, "a positive number")
    problems = [
        f'{path.name}, row {line.number}: the relativity "{line.relativity}" is not {wanted}. Correct it.'
        for line, value in zip(lines, values, strict=True)
        if not least < value < np.inf
    ]
    spelled = {folded(name): name for name in spec.features or context.features or ()}
    bases, factors = values[is_base], dict[tuple[str, ...], dict[tuple[str, ...], float]]()
    for line, value in zip(compress(lines, ~is_base), values[~is_base], strict=True):
        features = tuple(unquoted(name) or spelled.setdefault(folded(name), name) for name in line.features)
        if factors.setdefault(features, {}).setdefault(line.levels, value) != value and value > least:
            problems.append(
                f'{path.name}, row {line.number}: "{":".join(features)}" has the level "{":".join(line.levels)}" '
                "twice, with different relativities. Keep one."
            )
    if len(set(bases)) != 1:
        problems.append(
            f'{path.name} has {len(bases)} base rates. Give one row with the factor "base", no level, and the '
            "base rate as its relativity."
        )
    elif link == "logit" and bases[0] >= 1:
        problems.append(f"{path.name}: under the logit link the base rate is a probability. Correct it.")
    if not factors:
        problems.append(f"{path.name} lists no factor. Add a row for each level or band.")
    refuse_if_any(problems[:20])
    terms = [_term(features, cells, mark, context) for features, cells in factors.items()]
    return RatingTable(float(bases[0]), terms, LINKS[link])


def _is_base(line: _Line) -> bool:
    words = ("", "all", "rate", *_BASE, *map(squeezed, LINK_WORDS.values()))
    return (
        squeezed(line.features[0]) in _BASE and squeezed(line.levels[0]) in words and not unquoted(line.features[0])
    )


def _link(lines: Sequence[_Line], spec: ModelSpec, name: str) -> str:
    """The link that the base row names, or else the settings'."""
    written = {folded(line.levels[0]) for line in lines if _is_base(line)}
    own = next((link for link, words in LINK_WORDS.items() if words in written), None)
    if own and spec.link not in (None, own):
        raise InputError(f'{name} holds {LINK_WORDS[own]}, so its link is not {spec.link}. Remove "link".')
    if spec.link == "identity" and not own:
        raise InputError('A rating table multiplies. Remove "link", or set it to "logit" for odds ratios.')
    return own or spec.link or "log"


def is_reserved(name: str) -> bool:
    """Whether a cell of this text could be taken for a heading or for the base rate."""
    return squeezed(name) in _RESERVED


def only_mark(relativities: pd.Series) -> Decimal | None:
    """A relativity of 1,250 is never in the thousands, so a mark in one is the decimal mark."""
    written = "".join(relativities)
    return "." if "." in written else "," if "," in written else None


def _has_semicolons(path: Path) -> bool:
    """Files that are separated by semicolons tend to write a thousand as 1.000."""
    return path.suffix.lower() in (".csv", ".txt") and b";" in read_bytes(path)


def squeezed(text: str) -> str:
    return re.sub(r"[\W_]", "", folded(text))


def _places(row: Sequence[str]) -> dict[str, int] | None:
    """Where each heading stands, if this row is the header."""
    cells = list(map(squeezed, row))
    places = {key: cells.index(name) for key, names in _HEADINGS.items() for name in names[::-1] if name in cells}
    return places if {"factor", "relativity"} <= set(places) and {"level", "from"} & set(places) else None


def _lines(rows: Iterable[Sequence[str]], name: str) -> Iterator[_Line]:
    """The rows that hold a relativity, each with its factor's name. A header may be repeated further down."""
    places, width = None, 0
    features: tuple[str, ...] = ("",)
    for number, row in filter(itemgetter(1), enumerate(rows, 1)):
        if header := _places(row):
            places, width = header, len(row)
            continue
        if places is None:
            continue
        cell = dict.fromkeys(_HEADINGS, "") | {key: row[at] for key, at in places.items() if at < len(row)}
        if not (cell["relativity"] or cell["level"] or cell["from"] or cell["to"]):
            # A factor's name alone heads its rows; anything else without a level is a note.
            features = (cell["factor"],) if cell["factor"] else features
            continue
        if any(row[width:]):
            raise InputError(f"{name}, row {number} has more cells than the header. Put quotes round any commas.")
        # A spreadsheet with merged cells names the factor on its first row only.
        named = (cell["factor"], *(cell[f"factor {n}"] for n in _FURTHER))
        features = tuple(filter(None, named)) if cell["factor"] else features
        if not features[0]:
            raise InputError(f"{name}, row {number} names no factor. Add it.")
        limits = f"{cell['from'] or '-inf'} to {cell['to'] or 'inf'}" if cell["from"] or cell["to"] else ""
        levels = (limits or cell["level"], *(cell[f"level {n}"] for n in _FURTHER))[: len(features)]
        yield _Line(number, features, levels, cell["relativity"])
    if places is None:
        raise InputError(
            f'{name} is not a rating table. It needs the columns "factor", "level" (or "from" and "to") and '
            '"relativity"; a points table needs "variable", "bin" and "points". For a column of scores, use '
            '"predictions" instead of "path".'
        )


def _term(
    features: tuple[str, ...], cells: dict[tuple[str, ...], float], mark: Decimal, context: ModelContext
) -> tuple[RatingTerm, FloatArray]:
    dimensions, positions = [], []
    for feature, written in zip(features, zip(*cells, strict=True), strict=True):
        codes, levels = pd.factorize(np.array(written, dtype=object))
        held = context.read([feature] if DEFAULT in map(folded, levels) else [])
        has_defaults = any(folded(str(level)) == DEFAULT for name in held for level in held[name].unique())
        dimensions.append(Dimension(feature, tuple(levels), read_bands(list(levels), mark), has_defaults))
        positions.append(codes.tolist())
    return RatingTerm(dimensions, list(zip(*positions, strict=True))), np.array(list(cells.values()))


def read_bands(levels: Sequence[str], mark: Decimal) -> dict[str, ValueRange]:
    """The range of each level that is written as a band or as a number."""
    matches = ((level, next(filter(None, (p.fullmatch(folded(level)) for p in _BANDS)), None)) for level in levels)
    parts = {level: match.groupdict() for level, match in matches if match}
    ends = [
        _in_days((each.get(end) or each.get("only") or open_end).strip().replace("∞", "inf"))
        for each in parts.values()
        for end, open_end in (("low", "-inf"), ("high", "inf"))
    ]
    limits = parse_numbers(pd.Series(ends, dtype="str"), usual=mark).to_numpy().reshape(-1, 2)
    return {
        level: ValueRange(low, high, each.get("left") in (None, "["), each.get("right") in (None, "]"))
        for (level, each), (low, high) in zip(parts.items(), limits.tolist(), strict=True)
        if low <= high
    }


def _in_days(end: str) -> str:
    """A date as its days since 1970, which is how a column of dates is compared. Other text stays as it is."""
    with suppress(ValueError):
        return str(np.datetime64(end, "D").astype(np.int64)) if _DAY.fullmatch(end) else end
    return end

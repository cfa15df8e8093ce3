"""Reads a master scale as risk departments and spreadsheets save it."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from pathlib import Path

import numpy as np
import pandas as pd

from xaireport import limits
from xaireport.arrays import FloatArray
from xaireport.data.features import level_label
from xaireport.data.formats import workbook
from xaireport.data.grading import grade_key
from xaireport.data.parsing import folded, parse_numbers, tidy
from xaireport.data.reading import read_cells
from xaireport.errors import InputError, listing, refuse_if_any
from xaireport.evidence.grades import ALL, GradeScale
from xaireport.evidence.wording import number_label

WITHOUT_PDS = 'If the grades have no PDs, list them from the best to the worst, as in scale = ["A", "B", "C"].'

_GRADE = ("grade", "rating", "ratinggrade", "riskgrade", "ratingclass", "riskclass", "class", "pool")
_PD = ("pd", "midpd", "pdmid", "midpointpd", "gradepd", "meanpd", "averagepd", "probabilityofdefault", "mid")
_UPPER = ("upper", "upperpd", "pdupper", "upperbound", "pdupperbound", "upperlimit", "maxpd", "pdmax", "pdto")
_HEADINGS = {"grade": _GRADE, "pd": _PD, "upper": (*_UPPER, "max", "to")}
_TOTALS = {"total", "totals", "total:", "grand total", "sum", ALL}
_AVERAGES = {"average", "mean"}
_UNIT = re.compile(r"(?:\bin )?(?:(?P<percent>%|per ?cent|pct)|(?P<points>bps?|basis points))(?![a-z])")


def read_scale(path: Path) -> GradeScale:
    return _scale(read_cells(path, _places), path.name, path.suffix.lower() in workbook.SUFFIXES)


def scale_from_rows(entries: Sequence[Mapping[str, object] | str | float]) -> GradeScale:
    """The scale from one mapping or one name per grade, as the settings hold it in place of a file."""
    rows = [each for each in entries if isinstance(each, Mapping)]
    if not rows:
        return _without_pds([tidy(level_label(each)) for each in entries])
    if len(rows) < len(entries):
        raise InputError("grades.scale mixes bare names with rows. Give every grade a PD, or none.")
    header = list(dict.fromkeys(key for row in rows for key in row))
    cells = [["" if pd.isna(row.get(key)) else tidy(level_label(row[key])) for key in header] for row in rows]
    return _scale([header, *cells], "grades.scale", False)


def _without_pds(names: Sequence[str]) -> GradeScale:
    limits.require_within(len(names), limits.GRADES, "grades.scale", "grades", "Check that it is a scale.")
    keys = pd.Series(list(map(grade_key, names)), dtype="str")
    if len(names) < 2 or (keys == "").any():
        raise InputError("grades.scale needs the names of at least two grades, from the best to the worst.")
    if twice := list(compress(names, keys.duplicated())):
        raise InputError(f"grades.scale lists {listing(twice)} twice. Keep one.")
    return GradeScale(source="grades.scale", grades=tuple(names), pds=(), notes=("they have no PDs",))


def _places(row: Sequence[str]) -> dict[str, int] | None:
    """Where each heading stands, if this row is the header."""
    cells = [re.sub(r"[\W_]", "", _UNIT.sub("", folded(cell))) for cell in row]
    places = {key: cells.index(name) for key, names in _HEADINGS.items() for name in names[::-1] if name in cells}
    return places if {"grade", "pd"} <= set(places) else None


def _cells(rows: Iterable[Sequence[str]], source: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """The grades' cells by row number, and the headings. Titles, notes and totals are passed over.

    The column "average" marks the rows that are labelled so, which can be grades too.
    """
    places: dict[str, int] | None = None
    header: Sequence[str] = ()
    found, averages = {}, []
    for number, row in enumerate(rows, 1):
        if heads := _places(row):
            places, header = heads, row
        elif places and sum(map(bool, row)) > 1:
            if not _TOTALS.isdisjoint(labels := set(map(folded, row[: places["grade"] + 1]))):
                continue
            averages.append(not _AVERAGES.isdisjoint(labels))
            if any(row[len(header) :]):
                raise InputError(f"{source}, row {number} has more cells than the header. Put quotes round commas.")
            found[number] = {key: row[at] if at < len(row) else "" for key, at in places.items()}
            limits.require_within(len(found), limits.GRADES, source, "grades or more", "Check that it is a scale.")
    if not places or len(found) < 2:
        raise InputError(
            f'{source} is no master scale. It needs the columns "grade" and "pd", optionally "upper", and a row '
            f"for each of at least two grades. {WITHOUT_PDS}"
        )
    cells = pd.DataFrame.from_dict(found, "index", dtype="str").assign(average=averages)
    return cells, {key: header[at] for key, at in places.items()}


def _ends_in_average(cells: pd.DataFrame, pds: FloatArray) -> bool:
    """Whether the last row is the others' average. A last grade has a name, and the highest or the lowest PD."""
    is_between = (pds[:-1] < pds[-1]).any() and (pds[:-1] > pds[-1]).any()
    return bool(cells.average.iloc[-1] and (is_between or not cells.grade.iloc[-1]))


def _probabilities(texts: pd.Series, heading: str, is_workbook: bool, notes: list[str]) -> FloatArray:
    """The cells as probabilities, in the unit that they or their heading state. NaN where there is no number."""
    # A probability has no thousands, so a comma in it is the decimal mark.
    bare = texts.str.replace(r"(?i) ?bps?$", "e-4", regex=True).str.replace(",", ".").str.lstrip("<=≤ ")
    values, marked = parse_numbers(bare, ".").to_numpy(), texts.str.contains(r"(?i)%|bps?$").to_numpy(bool)
    if unit := _UNIT.search(folded(heading)):
        if is_workbook and unit["percent"] and not (values > 1).any():
            # A spreadsheet's cell that shows 2% holds 0.02.
            notes.append(f'"{heading}" is read as cells formatted as percentages, as none exceeds 1')
            return values
        return np.where(marked, values, _shifted(values, 2 if unit["percent"] else 4))
    if not marked.any() and np.count_nonzero(values > 1) > 1 and np.nanmax(values) <= 100:
        notes.append(f'"{heading}" is read in percent, as its values exceed 1')
        return _shifted(values, 2)
    return values


def _shifted(values: FloatArray, digits: int) -> FloatArray:
    """The values over a power of ten, as if they had been written so: a division would change the last digit."""
    return np.array([float(f"{value / 10**digits:.15g}") for value in values])


def _scale(rows: Iterable[Sequence[str]], source: str, is_workbook: bool) -> GradeScale:
    cells, headings = _cells(rows, source)
    notes: list[str] = []
    if _ends_in_average(cells, _probabilities(cells.pd, headings["pd"], is_workbook, [])):
        notes.append(f"row {cells.index[-1]} is read as the average of the grades, and left out")
        cells = cells.iloc[:-1]
    table = pd.DataFrame({"grade": cells.grade, "pd": _probabilities(cells.pd, headings["pd"], is_workbook, notes)})
    table["upper"] = (
        _probabilities(cells.upper, headings["upper"], is_workbook, notes) if "upper" in cells else np.nan
    )
    keys = table.grade.map(grade_key)
    faults = {
        "the grade has no name. Name it": keys == "",
        "the grade is there twice. Keep one": keys.duplicated() & (keys != ""),
        "its PD is no probability above 0. Write it as 0.0003 or 0.03%": ~table.pd.between(0, 1, "right"),
    }
    refuse_if_any(
        f'{source}, row {row} (grade "{cells.grade[row]}", PD "{cells.pd[row]}"): {fault}.'
        for fault, marks in faults.items()
        for row in table.index[marks][:5]
    )
    defaulted, table = tuple(table.grade[table.pd == 1]), table[table.pd < 1]
    if len(table) < 2:
        raise InputError(f"{source} has fewer than two grades with a PD below 1. Check the unit of its PDs.")
    if table.pd.is_monotonic_decreasing and table.pd.nunique() > 1:
        table = table[::-1]
        notes.append("the file lists the worst grade first")
    if falling := list(compress(table.grade, table.pd.diff() < 0)):
        raise InputError(
            f"{source}: the PD falls at {listing(falling)}, though a scale runs from the best grade to the worst. "
            "Correct the PD, or sort the rows by it."
        )
    uppers = _uppers(table, source) if table.upper.notna().any() else ()
    return GradeScale(
        source=source, grades=table.grade, pds=table.pd, uppers=uppers, defaulted=defaulted, notes=tuple(notes)
    )


def _uppers(table: pd.DataFrame, source: str) -> tuple[float, ...]:
    """Each grade's highest PD. The worst grade takes all that the others leave, so it may go without."""
    uppers = np.append(table.upper.to_numpy()[:-1], np.nan_to_num(table.upper.iloc[-1], nan=1.0))
    problems = []
    for grade, own, upper, before in zip(table.grade, table.pd, uppers, [0.0, *uppers], strict=False):
        if not 0 < upper <= 1:
            problems.append(f'the upper end of "{grade}" is no probability. Write it as 0.0005 or 0.05%.')
        elif upper <= before:
            problems.append(f'the upper end of "{grade}" is not above that of the grade before it. Correct it.')
        # A regulatory floor lifts the PD of the best grades above their range.
        elif own < before or (own > upper and own > table.pd.iloc[0]) or upper < own / 30:
            problems.append(
                f'the PD of "{grade}", {number_label(own)}, lies outside its range from {number_label(before)} to '
                f'{number_label(upper)}. "upper" is the highest PD of a grade, in the same unit as "pd".'
            )
    refuse_if_any(f"{source}: {problem}" for problem in problems[:5])
    return tuple(uppers.tolist())

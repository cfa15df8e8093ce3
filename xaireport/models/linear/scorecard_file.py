"""Reading a points table as a model's developers hand it over."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_number

from xaireport import limits
from xaireport.data.features import is_quantity, level_label
from xaireport.data.parsing import Decimal, decimal_mark, folded, parse_numbers, tidy
from xaireport.data.reading import read_cells
from xaireport.errors import InputError, collecting, listing, refuse_if_any
from xaireport.evidence.wording import number_label
from xaireport.models.base import ModelContext
from xaireport.models.linear.bin_spellings import read_attributes
from xaireport.models.linear.characteristic import Attribute, Characteristic, of_codes
from xaireport.models.linear.rating_file import only_mark, squeezed
from xaireport.models.linear.scorecard import Scorecard
from xaireport.models.scores import prior_words, require_binary, scaling_of_points
from xaireport.spec.models import ModelSpec

_HEADINGS = {
    "variable": ("variable", "characteristic", "feature", "variablename", "predictor", "factor", "var", "name"),
    "bin": (
        "bin",
        "bins",
        "binlabel",
        "attribute",
        "band",
        "range",
        "interval",
        "level",
        "category",
        "group",
        "value",
    ),
    "points": ("points", "scorecardpoints", "scorepoints", "partialscore", "point", "pts", "score"),
    "from": ("from", "lower", "lowerbound", "min"),
    "to": ("to", "upper", "upperbound", "max"),
    "count": ("count", "n", "records", "rows"),
    "reason": ("reason", "adverseactionreason", "reasontext", "declinereason", "reasoncode"),
}
_BASE = ("basepoints", "basepoint", "basescore", "base", "intercept", "constant", "offset", "startingscore")
_TOTALS = ("total", "totals", "grandtotal")


@dataclass(frozen=True)
class _Line:
    """A row of the table. That of the base points has no `variable`."""

    number: int
    variable: str
    label: str
    points: str
    count: str
    reason: str


def read_points_table(path: Path, spec: ModelSpec, context: ModelContext) -> Scorecard | None:
    """The scorecard, or None if the file holds no points table."""
    rows = read_cells(path, _places)
    return _scorecard(rows, path.name, spec, context) if any(map(_places, rows)) else None


def from_frame(table: pd.DataFrame, spec: ModelSpec, context: ModelContext) -> Scorecard:
    """The scorecard in a DataFrame, in which a bin of levels may be a list or an array."""

    def text(cell: Any) -> str:
        if is_list_like(cell):
            # Without commas, two numbers cannot be taken for the ends of a range.
            return f"[{' '.join(level_label(each) if is_number(each) else repr(str(each)) for each in cell)}]"
        return "" if pd.isna(cell) else tidy(level_label(cell))

    rows = [list(map(text, row)) for row in (table.columns, *table.itertuples(index=False))]
    if not _places(rows[0]):
        raise InputError('A table serves as a model only if it has the columns "variable", "bin" and "points".')
    return _scorecard(rows, "The points table", spec, context)


def _scorecard(rows: Sequence[Sequence[str]], source: str, spec: ModelSpec, context: ModelContext) -> Scorecard:
    """Every problem in the table is reported at once."""
    require_binary(context, "A points table")
    lines = list(_lines(rows, source))
    limits.require_within(len(lines), limits.BINS, source, "bins", "Check that it is a points table.")
    texts = pd.Series([line.points for line in lines], dtype="str")
    mark = decimal_mark(texts) or only_mark(texts) or "."
    values = dict(zip(lines, parse_numbers(texts, mark).tolist(), strict=True))
    refuse_if_any(
        [
            f'{source}, row {line.number}: the points "{line.points}" are not a number. Correct them.'
            for line in lines
            if not np.isfinite(values[line])
        ][:20]
    )
    columns = {folded(name): name for name in context.offered_columns(spec)}
    variables: dict[str, list[_Line]] = {}
    for line in lines:
        key = folded(line.variable)
        name = columns.get(key) or columns.get(key.removesuffix("_woe")) or columns.setdefault(key, line.variable)
        variables.setdefault(name, []).append(line)
    bases, terms, problems = variables.pop("", []), [], []
    if len(bases) > 1:
        problems.append(f"Rows {bases[0].number} and {bases[1].number} both hold base points. Keep one.")
    if not variables:
        problems.append("It lists no variable. Add a row for each bin.")
    for name, own in variables.items():
        with collecting(problems):
            terms.append(_characteristic(name, own, [values[line] for line in own], mark, spec, context))
    refuse_if_any(f"{source}: {problem}" for problem in problems[:20])
    _require_special_rows(terms, spec)
    counted = all(line.count for own in variables.values() for line in own)
    base = sum(values[line] for line in bases)
    return Scorecard(
        base, terms, scaling_of_points(spec), scaling_notes(spec), spec.special is None and not counted
    )


def scaling_notes(spec: ModelSpec) -> dict[str, str]:
    """The stated scaling and correction, for the model card."""
    notes, points = {}, spec.points
    if points and points.base is not None and points.odds and points.double:
        base, odds, double = (number_label(each, 6) for each in (points.base, points.odds, points.double))
        more = "more" if points.higher == "safer" else "fewer"
        notes["scaling"] = f"{base} points mean {odds} goods to one bad, and {double} {more} double that"
    return notes | ({"corrected for down-sampling": prior_words(spec.prior)} if spec.prior else {})


def _places(row: Sequence[str]) -> dict[str, int] | None:
    """Where each heading stands, if this row is the header."""
    cells = list(map(squeezed, row))
    places = {key: cells.index(name) for key, names in _HEADINGS.items() for name in names[::-1] if name in cells}
    is_header = {"variable", "points"} <= set(places) and {"bin", "from"} & set(places)
    # A "score" by "factor" may well be a rating table whose relativities are misnamed.
    is_rating = "relativity" in cells or (is_header and cells[places["points"]] == "score" and "factor" in cells)
    return places if is_header and not is_rating else None


def _lines(rows: Iterable[Sequence[str]], name: str) -> Iterator[_Line]:
    """The rows that hold points, each with its variable's name. A header may be repeated further down."""
    places, variable = None, ""
    heads: Sequence[str] = ()
    for number, row in enumerate(rows, 1):
        if header := _places(row):
            places, heads = header, row
            continue
        if places is None:
            if base := _base_above(row):
                yield _Line(number, "", "", base, "", "")
            continue
        cell = dict.fromkeys(_HEADINGS, "") | {key: row[at] for key, at in places.items() if at < len(row)}
        ends = f"{cell['from'] or '-inf'} to {cell['to'] or 'inf'}" if cell["from"] or cell["to"] else ""
        label, own, words = cell["bin"] or ends, squeezed(cell["variable"]), squeezed(cell["bin"])
        if not (label or cell["points"] or own in _BASE[:3]):
            # A variable's name alone heads its rows; anything else without a bin is a note.
            variable = cell["variable"] or variable
        elif len(row) > len(heads) and any(row[max(at for at, text in enumerate(heads) if text) + 1 :]):
            raise InputError(f"{name}, row {number} has more cells than the header. Put quotes round any commas.")
        elif (own in _BASE and words in ("", "nan", "na", "all", *_BASE)) or (not own and words in _BASE[:3]):
            yield _Line(number, "", "", cell["points"], "", "")
        elif not ((own in _TOTALS and not label) or words in _TOTALS):
            # A spreadsheet with merged cells names the variable on its first row only.
            if not (variable := cell["variable"] or variable):
                raise InputError(f"{name}, row {number} names no variable. Add it.")
            yield _Line(number, variable, label, cell["points"], cell["count"], cell["reason"])


def _base_above(row: Sequence[str]) -> str | None:
    """The base points, if this row above the header reads like "Base points: 480"."""
    filled = [part.strip() for cell in row for part in cell.replace("=", ":").split(":") if part.strip()]
    return filled[1] if len(filled) == 2 and squeezed(filled[0]) in _BASE[:2] else None


def _characteristic(
    name: str,
    lines: Sequence[_Line],
    points: Sequence[float],
    mark: Decimal,
    spec: ModelSpec,
    context: ModelContext,
) -> Characteristic:
    reasons = {line.reason for line in lines} - {""}
    shared = reasons.pop() if len(reasons) == 1 else ""

    def read(as_levels: bool) -> Characteristic:
        found = read_attributes(name, [line.label for line in lines], mark, as_levels)
        attributes = [
            replace(_with_codes(each, name, line.count, spec), points=value, reason=line.reason or shared)
            for each, line, value in zip(found, lines, points, strict=True)
        ]
        term = Characteristic(name, attributes)
        refuse_if_any([*_unread(term, lines), *term.problems()])
        return term

    try:
        return read(as_levels=False)
    except InputError:
        # The column may come in bands already, whose labels need not be exact.
        written = {folded(part) for line in lines for part in line.label.split("%,%")}
        held = (column for _, column in context.read([name]).items() if not is_quantity(column))
        if not any(folded(level_label(level)) in written for column in held for level in column.unique()):
            raise
        return read(as_levels=True)


def _with_codes(attribute: Attribute, variable: str, count: str, spec: ModelSpec) -> Attribute:
    """The row with the special codes that the settings give it: by its own name, by its variable, or for all."""
    codes = spec.special
    if isinstance(codes, dict):
        codes = codes.get(attribute.label) or (codes.get(variable) if attribute.special else None)
    elif not attribute.special:
        codes = None
    was_empty = count == "0" and not isinstance(spec.special, dict)
    return of_codes(attribute.label, codes, special=True, was_empty=was_empty) if codes else attribute


def _unread(term: Characteristic, lines: Sequence[_Line]) -> Iterator[str]:
    """A message for each row whose values are unknown, unless the table says that it held nobody."""
    for each, line in zip(term.attributes, lines, strict=True):
        if line.count == "0":
            continue
        if each.special and not each.holds_values and line.count:
            yield (
                f'The bin "{each.label}" of "{term.name}" held {line.count} rows, but the table does not say which '
                f'codes it is for. List them, as in special = {{ "{term.name}" = [-999] }}.'
            )
        elif not term.is_categorical and each.levels and not (each.values or each.special):
            yield (
                f'The bin "{each.label}" of "{term.name}" (row {line.number}) is no range of numbers. Write it '
                f"like "
                f'"[18, 25)", "<18" or "65+", or give its codes, as in special = {{ "{each.label}" = [-999] }}.'
            )


def _require_special_rows(terms: Sequence[Characteristic], spec: ModelSpec) -> None:
    served = {key for term in terms for each in term.attributes if each.special for key in (term.name, each.label)}
    if isinstance(spec.special, dict) and (idle := [key for key in spec.special if key not in served]):
        raise InputError(f'"special" names {listing(idle)}, which is no bin and no variable with a bin "Special".')
    if spec.special and not served:
        raise InputError('"special" would have no effect: the points table has no bin "Special". Remove it.')

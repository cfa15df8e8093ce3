"""A GLM's tables written out: as a rating table that `load_model` reads, and as one SQL query."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from xaireport.analysis.pricing import sql_text as sql
from xaireport.analysis.pricing.axes import ranges_of
from xaireport.arrays import FloatArray
from xaireport.data.conditions import ValueRange, exact_label
from xaireport.data.family import LINKS
from xaireport.data.features import level_label
from xaireport.data.parsing import folded, tidy
from xaireport.errors import InputError, refuse_if_any
from xaireport.evidence.export import FactorTable, Heading, RatingForm
from xaireport.evidence.wording import MISSING, OTHER
from xaireport.models.linear.rating import FOR_MISSING, FOR_THE_REST
from xaireport.models.linear.rating_file import LINK_WORDS, is_reserved

_PLAIN = re.compile(r"""(?:[^"'=+\-@#]|-\d+(?:\.\d+)?$)""")


def largest_error(form: RatingForm, as_sql: bool) -> float:
    """The most by which an exported prediction can differ from the model's, as a share of it."""
    return float(np.expm1(form.sensitivity * sum(each.error for each in form.parts if not (as_sql and each.sql))))


def _require_writable(form: RatingForm, as_sql: bool) -> None:
    if form.link not in LINKS:
        raise InputError(
            f'"{form.model}" has the {form.link} link, and only the log, logit and identity links can be exported.'
        )
    refused = [each for each in form.parts if each.refusal and not (as_sql and each.sql)]
    refuse_if_any(
        f'The term "{each.term}" of "{form.model}" cannot be exported as {"SQL" if as_sql else "a table"}: '
        f"{each.refusal}. {'Export the model as .sql, which is exact, or band' if each.sql else 'Band'} "
        "its numbers in the formula."
        for each in refused
    )


def _shown(form: RatingForm, part: FactorTable) -> FloatArray:
    """The relativities, by heading."""
    values = np.reshape(part.values, [len(each) for each in part.headings])
    with np.errstate(over="ignore"):
        shown = values if form.link == "identity" else np.exp(values)
    if np.isinf(shown).any() or (form.link != "identity" and (shown == 0).any()):
        raise InputError(f'The term "{part.term}" has relativities beyond any number. Centre its features.')
    return shown


def rating_table(form: RatingForm) -> pd.DataFrame:
    """The base rate, and a row for each level, band and cell for which the model has a value."""
    _require_writable(form, as_sql=False)
    if not form.parts:
        raise InputError(f'"{form.model}" has no term, so there is no table to export. Export it as .sql.')
    names = [heading.name for part in form.parts for heading in part.headings]
    alike = pd.Series(list(dict.fromkeys(names)), dtype=object).map(folded)
    clashing, width = set(alike[alike.duplicated()]), max(len(part.headings) for part in form.parts)
    base, neutral = float(LINKS[form.link].inverse(np.array(form.intercept))), float(form.link != "identity")
    rows: list[tuple[object, ...]] = [("base", LINK_WORDS.get(form.link, ""), *["", ""] * (width - 1), base)]
    for part in form.parts:
        shown, blanks = _shown(form, part), ("", "") * (width - len(part.headings))
        sides, has_rest = [], False
        for axis, heading in enumerate(part.headings):
            name, labels = _cell(heading.name, folded(heading.name) in clashing), _labels(heading)
            if heading.kind == "categorical" and not (np.abs(np.take(shown, -2, axis) - neutral) > 0).any():
                # Without a row for the rest a new level gets the same, and an audit of the table still reports it.
                np.moveaxis(shown, axis, 0)[-2] = np.nan
            has_rest |= heading.kind == "categorical" and not np.isnan(np.take(shown, -2, axis)).all()
            sides.append([(name, label) for label in labels])
        if len(sides) > 1 and not has_rest:
            # A cell that is not listed is neutral. Those along the first edges stay, and so name every class once.
            shown[(shown == neutral) & (np.count_nonzero(np.indices(shown.shape), axis=0) > 1)] = np.nan
        cells = zip(product(*sides), shown.ravel().tolist(), strict=True)
        rows += [(*sum(cell, ()), *blanks, value) for cell, value in cells if value == value]
    further = [f"{word} {number}" for number in range(2, width + 1) for word in ("factor", "level")]
    return pd.DataFrame(rows, columns=["factor", "level", *further, "relativity"])


def _cell(text: str, quoted: bool = False) -> str:
    """A name or a level, in double quotes if a reader or a spreadsheet could take it for something else."""
    plain = text == tidy(text) and text.isprintable() and _PLAIN.match(text) and not is_reserved(text)
    if plain and not quoted and folded(text) not in FOR_MISSING | FOR_THE_REST:
        return text
    return json.dumps(text, ensure_ascii=not (text.isprintable() and text == tidy(text))).replace("  ", " \\u0020")


def _labels(heading: Heading) -> list[str]:
    if heading.kind == "categorical":
        return [*(_cell(level_label(level)) for level in heading.levels), OTHER, MISSING]
    return [*(_band(each, heading.kind == "date") for each in ranges_of(np.array(heading.starts))), MISSING]


def _band(band: ValueRange, is_date: bool) -> str:
    low, high = (
        exact_label(end, True) if is_date and end.is_integer() else repr(end).removesuffix(".0")
        for end in (band.low, band.high)
    )
    return f"{'[' if band.includes_low else '('}{low}, {high}{']' if band.includes_high else ')'}"


def query(form: RatingForm, notes: Sequence[str]) -> str:
    """One SELECT with a prediction for each row. It is NULL for a row that the model would refuse."""
    _require_writable(form, as_sql=True)
    adds = form.link == "identity"
    curves = [f"{sql.comment(part.term)}\n    ({part.sql})" for part in form.parts if part.sql]
    # The intercept stands beside the curves, as its exponential alone can be beyond any number.
    total = "\n    + ".join([sql.number(form.intercept), *curves])
    first = total if adds else f"EXP({total})" if curves else sql.number(np.exp(form.intercept))
    tables = (
        f"{sql.comment(part.term)}\n  " + "\n  ".join(_cases(part.headings, _shown(form, part)))
        for part in form.parts
        if not part.sql
    )
    value = f"\n  {'+' if adds else '*'} ".join([first, *tables])
    value = f"1e0 / (1e0 + 1e0 / ({value}))" if form.link == "logit" else value
    return "\n".join([*map(sql.comment, notes), f"SELECT\n  {value}\n  AS prediction\nFROM {sql.TABLE};\n"])


def _cases(headings: Sequence[Heading], values: FloatArray) -> Iterator[str]:
    """The lines of a CASE over the first heading, with one over the others within each branch."""
    if not headings or (np.nan_to_num(values, nan=np.inf) == np.nan_to_num(values.flat[0], nan=np.inf)).all():
        yield "NULL" if np.isnan(values.flat[0]) else sql.number(values.flat[0])
        return
    heading, name = headings[0], sql.column(headings[0].name)
    *listed, rest, missing = values
    if heading.kind == "categorical":
        tests = [f"{name} = {sql.level(level)}" for level in heading.levels]
    else:
        tests = [_below(name, each, heading.kind == "date") for each in ranges_of(np.array(heading.starts))[:-1]]
    yield "CASE"
    for test, own in [(f"{name} IS NULL", missing), *zip(tests, listed, strict=True), ("", rest)]:
        first, *further = _cases(headings[1:], np.asarray(own))
        yield f"  WHEN {test} THEN {first}" if test else f"  ELSE {first}"
        yield from (f"  {line}" for line in further)
    yield "END"


def _below(name: str, band: ValueRange, is_date: bool) -> str:
    """The test that a value lies in this band or a lower one."""
    if not is_date:
        return f"{name} {'<=' if band.includes_high else '<'} {sql.number(band.high)}"
    # SQLite compares dates as text, in which a day comes before its own midnight.
    moment = exact_label(band.high, is_date=True, timed=band.includes_high)
    return f"{name} {'<=' if band.includes_high else '<'} '{moment}'"

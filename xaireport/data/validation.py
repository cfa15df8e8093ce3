"""The rules that a table must meet."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport import limits
from xaireport.data.family import Family
from xaireport.data.features import level_label
from xaireport.data.grading import DEFAULTED, UNKNOWN, UNRATED, Grading
from xaireport.data.layout import Layout
from xaireport.data.source import first_rows
from xaireport.errors import listing
from xaireport.evidence.wording import counted, number_label
from xaireport.spec.columns import ColumnSpec

_MEND = "Correct or remove those rows."
_FRACTIONS = (-1, 5)
"""Costs of recovery can take a small loan's loss far above 1, but percentages are caught."""


@dataclass(frozen=True)
class ColumnRule:
    """`demand` is the rule in a reader's words, `breach` completes "3 values ...", and `broken` marks the rows."""

    column: str
    demand: str
    breach: str
    broken: Callable[[pd.Series], pd.Series]
    remedy: str = _MEND

    def marks(self, column: pd.Series) -> pd.Series:
        """`broken` as plain truth values, in which a missing value breaks no bound."""
        return self.broken(column).fillna(False).astype(bool)


def rules_for(frame: pd.DataFrame, layout: Layout) -> list[ColumnRule]:
    """The rules that follow from the columns' roles, and the user's own, for the columns that are there."""
    rules = [*_role_rules(layout)]
    for name, spec in layout.rules.items():
        rules += declared_rules(name, spec)
    for name in filter(
        None,
        (layout.target, layout.outcome.weight, layout.amount, layout.premium, *layout.scores, *layout.features),
    ):
        if name in frame and types.is_float_dtype(frame[name]):
            rules.append(ColumnRule(name, "finite", "infinite, or too large to compute with", _past_the_largest))
    return list({(rule.column, rule.demand): rule for rule in rules if rule.column in frame}.values())


def _past_the_largest(column: pd.Series) -> pd.Series:
    """Marks numbers whose squares or cubes overflow. They are usually a code for missing, such as 1.8e308."""
    return column.abs().astype(np.float64) > limits.NUMBER


def _outside(low: float, high: float, column: pd.Series) -> pd.Series:
    return (column < low) | (column > high)


def _present(name: str, remedy: str = "Fill in or remove those rows.") -> ColumnRule:
    return ColumnRule(name, "not missing", "missing", pd.Series.isna, remedy)


def _mean_rules(name: str, family: Family, remedy: str, zero: bool = True) -> Iterator[ColumnRule]:
    if family.is_bounded:
        yield ColumnRule(name, "from 0 to 1", "outside 0 to 1", lambda column: (column < 0) | (column > 1), remedy)
    elif family.is_fraction:
        low, high = _FRACTIONS
        remedy = "A fraction passes only a little beyond 0 and 1. Divide percentages by 100, or correct those rows."
        yield ColumnRule(
            name,
            f"from {low} to {high}",
            f"outside {low} to {high}",
            lambda each: (each < low) | (each > high),
            remedy,
        )
    elif not family.is_signed and zero:
        yield ColumnRule(name, "not negative", "negative", lambda column: column < 0, remedy)
    elif not family.is_signed:
        yield ColumnRule(name, "above 0", "zero or negative", lambda column: column <= 0, remedy)


def _role_rules(layout: Layout) -> Iterator[ColumnRule]:
    family = layout.family
    if target := layout.target:
        if layout.outcomes == "required":
            yield _present(target)
        remedy = f"The {family.name} family rules that out: correct or remove those rows, or choose another family."
        yield from _mean_rules(target, family, remedy, zero=family.allows_zero)
    for name in filter(None, (layout.outcome.weight, layout.premium)):
        yield _present(name)
        yield ColumnRule(name, "not negative", "negative", lambda column: column < 0)
    for name, (low, high) in zip(layout.coordinates, ((-180, 360), (-90, 90)), strict=False):
        span, remedy = (
            f"{number_label(low)} to {high}",
            "Give data.coordinates in degrees, and leave unknown ones empty.",
        )
        yield ColumnRule(name, f"from {span}", f"outside {span}", partial(_outside, low, high), remedy)
    for name in layout.scores:
        yield _present(name, "Score those rows, or remove them.")
        if name not in layout.points:
            yield from _mean_rules(name, family, "Give predictions on the scale of the target, not of the link.")
    for name in layout.group:
        yield _present(name, "Give each of those rows a group; a row that stands alone can have one of its own.")
    if layout.amount:
        yield _present(layout.amount)
        yield ColumnRule(layout.amount, "not negative", "negative", lambda column: column < 0)
    if layout.grading:
        yield from _grade_rules(layout.grading)


def _grade_rules(grading: Grading) -> Iterator[ColumnRule]:
    scale, settings = grading.scale, grading.settings
    known = f"Its grades are {listing(scale.grades, 25)}. Add the grade to the scale, or correct those rows"
    for name in settings.grade_columns:
        remedy = f"{known}; leave a new obligor's cell empty." if name == settings.previous else f"{known}."
        yield ColumnRule(
            name, "a grade of the scale", f"not a grade of {scale.source}", grading.marking(UNKNOWN), remedy
        )
    for name in filter(None, (settings.column, settings.model)):
        yield ColumnRule(
            name, "rated", "without a grade", grading.marking(UNRATED), "Rate those rows, or remove them."
        )
        if scale.defaulted:
            remedy = "They are already in default, so they have no PD to test. Remove them, as with data.filter."
            yield ColumnRule(name, "performing", "in a grade with a PD of 1", grading.marking(DEFAULTED), remedy)


def declared_rules(name: str, spec: ColumnSpec) -> Iterator[ColumnRule]:
    remedy = "Correct or remove those rows, or change the rule under data.columns."
    if not spec.nullable:
        yield _present(name, remedy)
    if (low := spec.min) is not None:
        bound = number_label(low, 12)
        yield ColumnRule(name, f"at least {bound}", f"below {bound}", lambda column: column < low, remedy)
    if (high := spec.max) is not None:
        bound = number_label(high, 12)
        yield ColumnRule(name, f"at most {bound}", f"above {bound}", lambda column: column > high, remedy)
    if spec.levels is not None:
        allowed = dict.fromkeys(map(level_label, spec.levels))

        def unlisted(column: pd.Series) -> pd.Series:
            return column.isin([value for value in column.dropna().unique() if level_label(value) not in allowed])

        yield ColumnRule(name, f"one of {listing(allowed)}", "outside the listed levels", unlisted, remedy)


def breaches(frame: pd.DataFrame, rules: list[ColumnRule], source: str) -> list[str]:
    """A message for each rule that some rows break, with their true count."""
    return list(filter(None, (_message(frame, rule, source) for rule in rules)))


def _message(frame: pd.DataFrame, rule: ColumnRule, source: str) -> str | None:
    where, column = f'{source}: column "{rule.column}"', frame[rule.column]
    try:
        broken = column[rule.marks(column)]
    except TypeError:
        return f'{where} does not hold numbers, so it cannot be "{rule.demand}". Check its role and its rules.'
    if broken.empty:
        return None
    examples = listing(map(level_label, broken.dropna().unique()[:3]))
    verb = "is" if len(broken) == 1 else "are"
    return (
        f"{where} has {counted(len(broken), 'value')} that {verb} {rule.breach}{': ' * bool(examples)}{examples} "
        f"({first_rows(broken.index)}). {rule.remedy}"
    )


def total_row(frame: pd.DataFrame, layout: Layout, source: str) -> Iterator[str]:
    """A message if the last row sums up the others, as the bottom line of a spreadsheet does."""
    if len(frame) < 10:
        return
    last, above = frame.iloc[-1], frame.iloc[:-1]
    sums = [
        name
        for name in filter(None, (layout.target, layout.outcome.weight))
        if name in frame
        and types.is_numeric_dtype(frame[name])
        and (above[name] > 0).sum() > 4
        and last[name] > above[name].max()
        and np.isclose(last[name], above[name].sum(), rtol=1e-3)
    ]
    words = ("total", "totals", "grand total", "sum", "average", "mean")
    labelled = [n for n, cell in last.items() if str(cell).lower().strip(":") in words and (above[n] != cell).all()]
    if sums or labelled:
        yield (
            f'{source}: row {frame.index[-1]} looks like a total of the others (see "{(sums + labelled)[0]}"). '
            "Remove it."
        )

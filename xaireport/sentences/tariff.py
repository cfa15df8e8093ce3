"""What a tariff charges for, and how it differs from the one in use."""

import re
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from xaireport.evidence.document import Evidence
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.tariff import PARTS, Tariff, TariffFactor
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number, percent
from xaireport.sentences.phrases import paragraph

T = TypeVar("T")
_SCALES = {"log": "Relativity", "logit": "Odds ratio", "identity": "Amount added"}


def scale(tariff: Tariff) -> str:
    return _SCALES.get(tariff.link, f"Effect on the {tariff.link} scale")


def unit(evidence: Evidence) -> str:
    summary = evidence.find(DataSummary)
    return summary.outcome.unit if summary else "Prediction"


def value(tariff: Tariff, relativity: float | None) -> str:
    """A relativity as a table prints it; empty if there is none."""
    if not is_defined(relativity):
        return ""
    if not tariff.multiplies:
        return number(relativity, 3, sign=True)
    return fixed(relativity, 3) if 0.01 <= relativity < 100 else number(relativity)


def interval(tariff: Tariff, lower: float | None, upper: float | None) -> str:
    """Empty at the base, where there is nothing to be uncertain about."""
    if not (is_defined(lower) and is_defined(upper)) or np.isclose(lower, upper, 1e-9, 0):
        return ""
    return f"{value(tariff, lower)} to {value(tariff, upper)}"


def conclusion(tariff: Tariff, factors: Sequence[TariffFactor], predicts: str) -> str:
    rated = [each for each in factors if each.standing != "dropped"]
    opening = f"The base rate of {tariff.model} is {number(tariff.base_rate, 4)} ({predicts})"
    if not rated:
        return f"{opening}, and it has no factor."
    strongest = max(rated, key=lambda each: each.spread)
    new, dropped = ([each.name for each in factors if each.standing == word] for word in ("new", "dropped"))
    changes = [f"{verb} {in_words(names, 4)}" for verb, names in (("adds", new), ("drops", dropped)) if names]
    return paragraph(
        f"{opening}, adjusted by {counted(tariff.factor_count, 'factor')}.",
        f"The one that matters most is {strongest.name}, which runs {_reach(tariff, strongest)}.",
        changes and f"Against {tariff.incumbent}, {tariff.model} {', and '.join(changes)}.",
    )


def _named(factor: TariffFactor, row: pd.Series) -> str:
    if factor.kind == "groups" and row["levels"] > 2:
        return f"a group of {row['level'].partition(', such as ')[0]}"
    return factor.cell(row["level"], row["across"])


def _reach(tariff: Tariff, factor: TariffFactor) -> str:
    low, high = (
        factor.rows.iloc[at] for at in (factor.rows["relativity"].argmin(), factor.rows["relativity"].argmax())
    )
    ends = (
        f"{_short(tariff, row['relativity'])} ({at_level(_unbracketed(_named(factor, row)))})"
        for row in (low, high)
    )
    return "from {} to {}".format(*ends)


def at_level(level: str) -> str:
    """A level in brackets after a figure. A bare number there would read as a second figure."""
    return f"at {level}" if re.fullmatch(r"[−-]?[\d.,]+", level) else level


def _unbracketed(level: str) -> str:
    """For "(missing)" and "(other)", which would otherwise stand in two pairs of brackets."""
    return re.sub(r"^\(([^()]+)\)$", r"\1", level)


def _short(tariff: Tariff, relativity: float) -> str:
    return fixed(relativity, 2) if tariff.multiplies and 0.1 <= relativity < 100 else value(tariff, relativity)


def standing(tariff: Tariff, evidence: Evidence) -> str:
    """Why a model that is not under review has this section; empty for the subject."""
    if tariff.model == evidence.subject:
        return ""
    return f"The model under review, {evidence.subject}, has no relativities, so this section shows {tariff.model}."


def reading(tariff: Tariff, factors: Sequence[TariffFactor], weight_word: str) -> str:
    how = {
        "log": "A relativity multiplies the base rate: 1.20 is 20% more than the base level, all else equal.",
        "logit": "An odds ratio multiplies the odds of the base rate: 1.20 is 20% higher odds, all else equal.",
    }
    shown = sum(each.standing != "dropped" for each in factors)
    return paragraph(
        how.get(tariff.link, "Each factor's effect is added to the base, all else equal."),
        f"Observed and fitted are plain means over all rows, by {weight_word}, so they include the effect of the "
        "other factors, and agree closely on the rows that a GLM was fitted to.",
        tariff.incumbent
        and f"The figures of {tariff.incumbent} are put on the same base level, and averaged within each row.",
        f"Intervals: {tariff.errors}." if tariff.errors.startswith("none") else "",
        shown < tariff.factor_count and f"These are the {shown} strongest factors.",
        "relativities.csv lists every level.",
    )


def factor_conclusion(tariff: Tariff, factor: TariffFactor) -> str:
    """The factor's reach, and where it differs most from the incumbent's."""
    rows = factor.rows
    if factor.standing == "dropped":
        reach = _reach(tariff, factor.model_copy(update={"rows": rows.assign(relativity=rows["incumbent"])}))
        return f"This factor is dropped. In {tariff.incumbent} it runs {reach}."
    if not np.ptp(rows["relativity"]):
        return f"It is {_short(tariff, rows['relativity'].iloc[0])} for every row."
    opening = f"It runs {_reach(tariff, factor)}."
    if factor.standing == "new":
        return f"This factor is new. {opening}"
    if not tariff.incumbent:
        return opening
    moves = (
        (rows["relativity"] / rows["incumbent"] - 1)
        if tariff.multiplies
        else rows["relativity"] - rows["incumbent"]
    )
    row, move = rows.iloc[at := moves.abs().argmax()], moves.iloc[at]
    if abs(move) < (5e-4 if tariff.multiplies else 1e-9 * abs(tariff.base_rate)):
        return f"{opening} That is as in {tariff.incumbent}."
    return (
        f"{opening} The largest change is for {_named(factor, row)}: {_short(tariff, row['relativity'])}, where "
        f"{tariff.incumbent} has {_short(tariff, row['incumbent'])}"
        + f" ({percent(move, 0 if abs(move) > 0.02 else 1, sign=True)})" * tariff.multiplies
        + "."
    )


def table_caption(tariff: Tariff, factor: TariffFactor) -> str:
    rows = factor.rows
    parts = [part for part in PARTS if rated_by([factor], part)]
    return paragraph(
        f"{factor.name}" + (f", against {factor.base}." if factor.base and factor.standing != "dropped" else "."),
        len(parts) == 1 and f"It acts on the {parts[0]} alone.",
        (rows["levels"] > 1).any() and "A row that spans several values or levels gives their mean.",
        "observed" in rows
        and rows["observed"].isna().any()
        and "Outcomes are left out where they rest on too few rows.",
    )


def parts_conclusion(tariff: Tariff, factors: Sequence[TariffFactor]) -> str:
    frequency, severity = (number(each, 4) for each in tariff.part_rates)
    counts = [len(rated_by(factors, part)) for part in PARTS]
    return (
        f"The base rate is a frequency of {frequency} times an average claim of {severity}, and each relativity is "
        f"the product of the two parts'. The frequency depends on {counted(counts[0], 'factor')} of those shown, "
        f"and the severity on {counts[1]}."
    )


def rated_by(factors: Sequence[TariffFactor], part: str) -> list[TariffFactor]:
    """The factors that this part of a product has."""
    return [each for each in factors if part in each.rows and each.rows[part].notna().any()]


def batches(factors: Sequence[T], most: int = 8) -> list[list[T]]:
    """The factors in as few figures as take them, of about equal size."""
    count = -(-len(factors) // most)
    return [list(factors[at * len(factors) // count : (at + 1) * len(factors) // count]) for at in range(count)]


def part_rows(factors: Sequence[TariffFactor], part: str, observed: bool = False) -> list[dict[str, object]]:
    """The numbers in the panels of one part."""
    columns = [f"observed_{part}", f"fitted_{part}"] if observed else [part, f"{part}_lower", f"{part}_upper"]
    tables = (each.table.filter(["factor", "level", "across", "weight", *columns]) for each in factors)
    return [row for table in tables for row in table.to_dict("records")]

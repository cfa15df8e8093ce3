"""Phrases that several sections share."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from xaireport.evidence.document import Evidence
from xaireport.evidence.estimates import Estimate, Reading
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.wording import fixed, is_defined

Row = dict[str, Any]


def rows(table: pd.DataFrame) -> list[Row]:
    """A table as templates see it: a list of rows, with None where a value is undefined."""
    return [
        {name: None if pd.isna(cell) else cell for name, cell in row.items()} for row in table.to_dict("records")
    ]


def paragraph(*parts: object) -> str:
    """The parts with spaces between. Empty and false ones are left out, so a part can be `condition and "text"`."""
    return " ".join(str(part) for part in parts if part)


def upper_first(text: str) -> str:
    return text[:1].upper() + text[1:]


def part_shown(shown: int, total: int, file: str, of: str = "") -> str:
    """For a caption: " (8 of 12 features; calibration.csv has all)", or nothing if all are shown."""
    return f" ({paragraph(f'{shown} of {total}', of)}; {file} has all)" if total > shown else ""


def weight_word(evidence: Evidence) -> str:
    """What the rows are weighted by, as in "12% of the exposure"."""
    summary = evidence.find(DataSummary)
    return summary.outcome.weight_word if summary else "weight"


def training_weight_word(evidence: Evidence) -> str:
    """The same for totals over the training rows, which are no counts once down-sampled goods are weighted up."""
    summary = evidence.find(DataSummary)
    return "weight" if summary and summary.goods_weight != 1 else weight_word(evidence)


def outcome_noun(evidence: Evidence) -> str:
    """What the outcomes are called, as in "claims ran 5% above the prediction"."""
    summary = evidence.find(DataSummary)
    return summary.outcome.noun if summary else "outcomes"


def span(lower: float | None, upper: float | None, digits: int = 2, write: Callable[..., str] = fixed) -> str:
    """An interval as "0.93 to 1.08"; empty if it is undefined."""
    return f"{write(lower, digits)} to {write(upper, digits)}" if is_defined(lower) else ""


def interval(reading: Reading) -> str:
    """What follows a figure in a sentence: " (95% interval 0.93 to 1.08)", or nothing."""
    return f" (95% interval {reading.interval})" if reading.interval else ""


def points(estimate: Estimate) -> list[float | None]:
    """A share's value and the ends of its interval, in percentage points."""
    return [None if each is None else 100 * each for each in (estimate.value, estimate.lower, estimate.upper)]

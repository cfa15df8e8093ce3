"""Cuts dated rows into periods, and tells which rows are too recent to have outcomes."""

import re
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd

from xaireport.data.conversion import convert
from xaireport.data.features import level_label
from xaireport.data.parsing import compact_dates
from xaireport.data.source import Source, first_rows
from xaireport.data.value_labels import labelled
from xaireport.errors import InputError, listing, refuse_if_any
from xaireport.evidence.wording import counted
from xaireport.monitoring.ordering import SPELLED_SPANS, Days
from xaireport.spec.monitoring import MonitoringSpec

_FREQUENCIES = {1: "M", 3: "Q", 12: "Y"}


class Dating:
    """The distinct `values` of the column that dates the rows, and each row's position among them.

    `spans` holds the days, months, quarters or years that the values stand for, if they do. `are_dates` says that
    they are dates of their own accord, and not labels such as 202403 that can be read so.
    """

    def __init__(self, source: Source, name: str) -> None:
        """Text is parsed as in a text file, so dates may be spelled out."""
        column, self.notes = labelled(source.load([name]), source)[name], tuple[str, ...]()
        if not isinstance(column.dtype, pd.PeriodDtype):
            converted = convert(column.to_frame(), replace(source, needs_parsing=True, encoding_assumed=False))
            refuse_if_any(converted.problems)
            column, self.notes = converted.frame[name], tuple(converted.notes)
        if len(undated := column.index[column.isna()]):
            raise InputError(
                f'{source.name}: column "{name}" is missing in {counted(len(undated), "row")} '
                f"({first_rows(undated)}), which therefore lie in no period. Fill in or remove those rows."
            )
        if column.dtype.kind == "M":
            column = column.dt.tz_localize(None).dt.to_period("D")
        elif column.dtype.kind in "iuf":
            _require_all_or_no_dates(column, source)
        self.name, self.rows = name, column.index
        self.positions, self.values = pd.factorize(column)
        are_spans = isinstance(self.values, pd.PeriodIndex)
        self.spans = self.values if are_spans else _spelled_spans(self.values)
        self.are_dates = are_spans and not {"Q", "Y"} & set(self.values.freqstr.partition("-")[0])

    def labels(self, settings: MonitoringSpec) -> pd.Series:
        """Each row's period, such as 2025-03, 2025-Q1 or 2025.

        Dates are always grouped by `every`. Labels such as 202403 are grouped only if `every` was set and each fits
        within one such period. Other values are their own period. The categories are in the order of the rows.
        """
        every = settings.every[0].upper()
        labels = list(map(level_label, self.values))
        if self.spans is not None and (self.are_dates or "every" in settings.model_fields_set):
            first, last = (self.spans.asfreq(every, end) for end in ("start", "end"))
            if self.are_dates or first.equals(last):
                labels = [str(each).replace("Q", "-Q") for each in first]
        return pd.Series(pd.Categorical(labels, list(dict.fromkeys(labels))).take(self.positions), self.rows)

    def after(self, day: date, end: str = "end") -> pd.Series:
        """The rows whose day is later, or the day at that `end` of their span."""
        return self.by_row(self.days(end) > pd.Period(day, "D"))

    def days(self, end: str) -> pd.PeriodIndex:
        """The day at the "start" or the "end" of each value's span."""
        if self.spans is None:
            raise InputError(
                f'Late outcomes need dates, months, quarters or years in "{self.name}". Name another column as '
                "monitoring.date."
            )
        return self.spans.asfreq("D", end)

    def by_row(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values[self.positions], self.rows)

    def extent(self, rows: pd.Index) -> Days | None:
        """The first and the last day of these rows, if they have any."""
        if self.spans is None or not len(rows):
            return None
        return _extent(self.spans[pd.unique(self.positions[self.rows.get_indexer(rows)])])


def _extent(spans: pd.PeriodIndex) -> Days:
    first, last = spans.min().asfreq("D", "start"), spans.max().asfreq("D", "end")
    return date(first.year, first.month, first.day), date(last.year, last.month, last.day)


def _require_all_or_no_dates(numbers: pd.Series, source: Source) -> None:
    others = numbers[compact_dates(numbers).isna()]
    if 0 < len(others) < len(numbers) / 2:
        raise InputError(
            f'{source.name}: column "{numbers.name}" holds dates of the form YYYYMMDD, but also '
            f"{listing(map(level_label, others.unique()), 3)} ({first_rows(others.index)}). Correct those rows."
        )


def _spelled_spans(values: pd.Index) -> pd.PeriodIndex | None:
    """The months, quarters or years of labels such as 202403, 2024Q1 and 2024, if all are of one form."""
    texts = pd.Series(map(level_label, values), dtype="str")
    for pattern, length in SPELLED_SPANS.items():
        if all(re.fullmatch(pattern, text) for text in texts):
            parts = texts.str.extract(f"^{pattern}$").replace("", "1").astype(np.int64)
            months = (parts["part"] - 1) * length + 1
            return pd.PeriodIndex.from_fields(year=parts["year"], month=months, freq="M").asfreq(
                _FREQUENCIES[length]
            )
    return None

"""Cuts a column of dates, years or labels into the periods that a table can show."""

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.arrays import IntArray
from xaireport.data.features import level_label
from xaireport.data.parsing import compact_dates
from xaireport.errors import NotRun
from xaireport.evidence.wording import MISSING

MOST_VINTAGES = 60
_FEWEST_PERIODS = 4


def vintages(column: pd.Series) -> tuple[IntArray, list[str]]:
    """Each row's period, and the periods' labels in order. Rows without one come last.

    Dates fall into years, or into quarters or months if there would be fewer than four periods. Any other value is
    a period of its own.
    """
    codes, found = pd.factorize(column, sort=True)
    values = pd.Series(np.asarray(found))
    if types.is_numeric_dtype(values) and not (days := compact_dates(values)).hasnans:
        values = days
    if types.is_datetime64_any_dtype(values) or types.infer_dtype(values) in ("date", "datetime"):
        cuts = [pd.to_datetime(values).dt.tz_localize(None).dt.to_period(length) for length in "YQM"]
        most = min(_FEWEST_PERIODS, cuts[-1].nunique())
        values = next(each for each in cuts if each.nunique() >= most)
    places, periods = pd.factorize(values)
    if len(periods) > MOST_VINTAGES:
        raise NotRun(
            f'"{column.name}" has {len(periods):,} periods, and at most {MOST_VINTAGES} can be shown. Name a '
            "column of dates, years or quarters as analysis.vintage."
        )
    return np.append(places, len(periods))[codes], [*map(level_label, periods), MISSING]

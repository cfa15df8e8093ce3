"""Dates as days since 1970 by the wall clock, and back.

When summer time ends, an hour comes twice. The second is marked by the next larger float.
"""

from typing import Any

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray, as_floats

DAY = pd.Timedelta(days=1)
_EPOCH = pd.Timestamp("1970-01-01")


def as_days(column: pd.Series) -> FloatArray:
    moments = pd.to_datetime(column)
    wall = moments.dt.tz_localize(None)
    days = as_floats((wall - _EPOCH) / DAY)
    if not isinstance(moments.dtype, pd.DatetimeTZDtype):
        return days
    repeated = wall.dt.tz_localize(moments.dt.tz, np.ones(len(wall), np.bool_)) < moments
    return np.where(repeated, np.nextafter(days, np.inf), days)


def as_dates(days: FloatArray, zone: Any = None) -> Any:
    """The days as an array of dates, in a time zone if one is given."""
    dates = pd.to_datetime(np.round(days * 86_400e3), unit="ms")
    if zone is None:
        return dates.array
    first_pass = ~(days > np.asarray((dates - _EPOCH) / DAY))
    return dates.tz_localize(zone, first_pass, "shift_forward").array

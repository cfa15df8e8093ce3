"""A column of every pandas dtype, made from whole numbers between 0 and 5 that also drive the target."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa

WORDS = ["north", "east", "south", "west", "isles", "abroad"]


def _of(values, dtype):
    return lambda steps: pd.Series(values, dtype=dtype).take(steps).reset_index(drop=True)


def _spread(dtype):
    return lambda steps: pd.Series(steps + np.arange(len(steps)) % 97 / 101).astype(dtype)


def _moments(dtype, step="1000h", start="2021-03-01"):
    return lambda steps: pd.Series(pd.Timestamp(start) + pd.Timedelta(step) * steps).astype(dtype)


def _zoned(steps):
    """Both passes through the hour in which summer time ends."""
    return pd.Series(pd.Timestamp("2024-10-26 23:30Z") + pd.Timedelta("30min") * steps).dt.tz_convert("Europe/Rome")


_WHOLE = [0, 1, 2, 5, 20, 100]
_DAYS = [date(2020 + i, 1 + 2 * i, 3 + 5 * i) for i in range(6)]
_MONEY = [Decimal(each) for each in ("0.10", "1.25", "2.00", "3.30", "40.05", "500.99")]
_TRUTHS = [False, False, True, False, True, True]
_INTEGERS = [f"{sign}{bits}" for sign in ("int", "uint", "Int", "UInt") for bits in (8, 16, 32, 64)]

NUMBERS = {
    **{name: _spread(name) for name in ("float64", "float32", "float16", "Float32", "Float64", "double[pyarrow]")},
    **{name: _of(_WHOLE, name) for name in (*_INTEGERS, "int16[pyarrow]", "Sparse[float64]")},
    "whole floats": _of(_WHOLE, "float64"),
    "days as digits": _of([int(f"{day:%Y%m%d}") for day in _DAYS], "int64"),
    "large integers": _of([2**60 + 2**40 * i + 1 for i in range(6)], "int64"),
    "large nullable integers": _of([2**60 + 2**40 * i + 1 for i in range(6)], "Int64"),
    "integer objects": _of(_WHOLE, object),
    "Decimal": _of(_MONEY, object),
    "Arrow decimal": _of(_MONEY, pd.ArrowDtype(pa.decimal128(7, 2))),
    **{name: _of(_TRUTHS, name) for name in ("bool", "boolean", "bool[pyarrow]")},
    "truth objects": _of(_TRUTHS, object),
}
TEXTS = {
    **{name: _of(WORDS, name) for name in ("str", "string", "string[python]", "object")},
    "Arrow text": _of(WORDS, pd.ArrowDtype(pa.string())),
    "padded codes": _of(["01", "02", "03", "10", "11", "007"], "str"),
    "digits": _of(["1", "2", "3", "10", "11", "7"], "str"),
    "words for gaps": _of(["NA", "EU", "None", "AS", "AF", "OC"], "str"),
    "near spellings": _of(["Diesel", "DIESEL", " petrol", "petrol", "gas ", "électrique"], "str"),
    "accents": _of(["Île", "Corrèze", "Nord", "Rhône", "Vendée", "Yonne"], "str"),
    "bytes": _of([word.encode() for word in WORDS], object),
}
CATEGORIES = {
    "category": _of(WORDS, "category"),
    "category in its own order": _of(WORDS, pd.CategoricalDtype(["unused", *WORDS[::-1]])),
    "ordered category": _of(WORDS, pd.CategoricalDtype([*WORDS, "unused"], ordered=True)),
    "category of integers": _of(_WHOLE, pd.CategoricalDtype([*_WHOLE[::-1], 7])),
    "category of floats": _of([0.5, 1.0, 1.5, 2.0, 2.5, 3.0], "category"),
    "category of digits": _of(["1", "2", "3", "10", "11", "7"], "category"),
    "category of truths": _of(_TRUTHS, "category"),
    "category of bands": lambda steps: pd.Series(pd.cut(steps, [-1, 0.5, 2, 3, 5, 9])),
    "Arrow dictionary": _of(WORDS, pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
}
TIMES = {
    **{f"datetime64[{unit}]": _moments(f"datetime64[{unit}]") for unit in ("s", "ms", "us", "ns")},
    "nanoseconds": _moments("datetime64[ns]", "1000h 1001ns"),
    "Arrow timestamp": _moments("timestamp[ms][pyarrow]"),
    "zoned": _zoned,
    "date objects": _of(_DAYS, object),
    "Arrow date": _of(_DAYS, "date32[pyarrow]"),
    **{f"timedelta64[{unit}]": _of(pd.to_timedelta(_WHOLE, "h"), f"timedelta64[{unit}]") for unit in ("s", "ns")},
    "duration objects": _of([timedelta(hours=each) for each in _WHOLE], object),
    "months": _of(_DAYS, "period[M]"),
    "quarters": _of(_DAYS, "period[Q]"),
    "times of day": _of([time(3 * i, 15) for i in range(6)], object),
    "intervals": _of(pd.interval_range(0, 6), "interval[float64, right]"),
}
KINDS = NUMBERS | TEXTS | CATEGORIES | TIMES


def column(kind, steps, gaps, rng):
    """With `gaps`, a sixth of the cells are missing: among objects as None, NaN or NA."""
    made = KINDS[kind](steps)
    if not gaps:
        return made
    blank = rng.random(len(made)) < 1 / 6
    if made.dtype != object:
        return made.mask(blank)
    cells = made.to_numpy().copy()
    cells[blank] = (None, np.nan, pd.NA)[rng.integers(3)]
    return pd.Series(cells, dtype=object)

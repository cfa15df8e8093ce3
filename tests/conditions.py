"""Reads a worded condition as a person would."""

import operator
import re

import pandas as pd

_READINGS = {
    "(?:over|after) (.+) up to (.+)": (operator.gt, operator.le),
    "(?:over|after) (.+) and (?:under|before) (.+)": (operator.gt, operator.lt),
    "(.+) to (?:under|before) (.+)": (operator.ge, operator.lt),
    "(.+) to (.+)": (operator.ge, operator.le),
    "(.+) or (?:less|earlier)": (operator.le,),
    "(.+) or (?:more|later)": (operator.ge,),
    "(?:under|before) (.+)": (operator.lt,),
    "(?:over|after) (.+)": (operator.gt,),
    "not missing": (),
    "(.+)": (operator.eq,),
}


def values_meeting(column, words):
    pattern = next(each for each in _READINGS if re.fullmatch(each, words))
    met = column.notna()
    for compare, end in zip(_READINGS[pattern], re.fullmatch(pattern, words).groups(), strict=True):
        is_date = column.dtype.kind == "M"
        met &= compare(column, pd.Timestamp(end) if is_date else float(end.replace("−", "-").replace(",", "")))
    return met

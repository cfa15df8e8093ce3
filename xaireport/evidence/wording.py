"""How numbers and labels are written, in text and figures alike."""

import math
from collections.abc import Iterable
from datetime import date, timedelta
from typing import TypeGuard

MISSING = "(missing)"
OTHER = "(other)"
UNDEFINED = "undefined"

_MINUS = "−"
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def is_defined(value: float | None) -> TypeGuard[float]:
    return value is not None and math.isfinite(value)


def fixed(value: float | None, decimals: int = 0, sign: bool = False) -> str:
    """A fixed number of decimals, with thousands separators; a power of ten past 15 digits."""
    if not is_defined(value):
        return UNDEFINED
    if abs(value) >= 1e15:
        return scientific(value, sign=sign)
    return f"{value:{'+' if sign else ''}z,.{decimals}f}".replace("-", _MINUS)


def number(value: float | None, digits: int = 3, sign: bool = False) -> str:
    """At least `digits` significant digits; a power of ten only where the digits could not be counted."""
    if not is_defined(value):
        return UNDEFINED
    if value == 0:
        return "0"
    exponent = int(f"{value:.{digits - 1}e}".split("e")[1])
    if not -7 <= exponent < 15:
        return scientific(value, digits, sign)
    return fixed(value, max(0, digits - 1 - exponent), sign)


def scientific(value: float, digits: int = 3, sign: bool = False) -> str:
    """ "1.23 × 10⁻⁸"."""
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{fixed(float(mantissa), digits - 1, sign)} × 10{str(int(exponent)).translate(_SUPERSCRIPTS)}"


def percent(value: float | None, decimals: int = 1, sign: bool = False) -> str:
    return fixed(100 * value, decimals, sign) + "%" if is_defined(value) else UNDEFINED


def share(value: float | None) -> str:
    """A percentage with two significant digits, however small."""
    if not is_defined(value):
        return UNDEFINED
    return "under 0.001%" if 0 < value < 1e-5 else number(100 * value, 2) + "%"


def against_prediction(ratio: float | None, residual: float | None = None) -> str:
    """Where outcomes lie: "49% above the prediction". Without their `ratio` to it, the mean `residual` is given."""
    if not is_defined(ratio):
        if not (is_defined(residual) and residual):
            return "level with the prediction"
        return f"{number(abs(residual))} {'above' if residual > 0 else 'below'} the prediction"
    if ratio >= 2:
        return f"at {number(ratio, 2)} times the prediction"
    gap = abs(ratio - 1)
    if gap < 0.0005:
        return "level with the prediction"
    return f"{percent(gap, 0 if 0.1 <= gap < 0.995 else 1)} {'above' if ratio > 1 else 'below'} the prediction"


def by_place(noun: str, places: Iterable[tuple[str, str]]) -> str:
    """One sentence from (condition, `against_prediction`) pairs: "Where a, claims ran x; where b, y."."""
    (place, gap), *others = places
    return (
        "; ".join([f"Where {place}, {noun} ran {gap}", *(f"where {place}, {gap}" for place, gap in others)]) + "."
    )


def p_value(value: float | None) -> str:
    return "< 0.001" if value is not None and value < 0.001 else fixed(value, 3)


def number_label(value: float, digits: int = 4) -> str:
    """A feature's value: no trailing zeros, and no separator in what may be a year."""
    if math.isinf(value):
        return "∞" if value > 0 else _MINUS + "∞"
    text = number(value, digits)
    if "." in text and "×" not in text:
        text = text.rstrip("0").rstrip(".")
    return text.replace(",", "") if abs(value) < 10_000 else text


def date_label(days: float) -> str:
    """A date that is held as days since 1970."""
    return (date(1970, 1, 1) + timedelta(days=math.floor(days))).isoformat()


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """ "1 row", "1,204 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def in_words(items: Iterable[object], limit: int | None = None) -> str:
    """ "a", "a and b", "a, b and c"; past `limit` items, "a, b and 5 more"."""
    words = [str(item) for item in items]
    if limit is not None and len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def on_sample(sample: str) -> str:
    """Where a figure was measured: "on the test rows", "on the sample oot", "in this period"."""
    usual = {"train": "on the training rows", "test": "on the test rows", "current": "in this period"}
    return usual.get(sample, f"on the sample {sample}")


def sample_title(sample: str) -> str:
    """A sample's name over a column or in a legend. A further sample keeps its own spelling."""
    return {"train": "Train", "test": "Test", "current": "This period"}.get(sample, sample)

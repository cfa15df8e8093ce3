"""Numbers, dates, durations and answers as people spell them. What cannot be read is left missing."""

import re
import unicodedata
from typing import Literal

import numpy as np
import pandas as pd

from xaireport.arrays import as_floats
from xaireport.errors import InputError

Decimal = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]

NO_NUMBER = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "nat", "null", "none", "-", "–", ".", "?"}
)
"""What stands for a missing value among numbers or dates, in lower case. Among levels these are levels."""

ANSWERS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "ja", "j", "oui", "si", "sí", "sim", "wahr", "vrai"), 1.0),
    **dict.fromkeys(("0", "false", "f", "no", "n", "nein", "nee", "non", "não", "falsch", "faux"), 0.0),
}

_DIGITS_DATE = r"^(\d{1,2})([./-]) ?(\d{1,2})[./-] ?(\d{4}|\d{2})((?:[ T,]+\d{1,2}:\d{2}.*)?)$"
_YEAR_FIRST = r"\d{4}([./-]\d{1,2}[./-]\d{1,2}([ T]\d{1,2}:\d{2}.*)?|-\d{2})"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_BEFORE_THE_YEAR = (
    rf"(?:[a-z]+day,? )?(?:\d{{1,2}}[a-z.]{{0,2}}[ /-]?{_MONTH}[ ,./-]*|{_MONTH}\.? \d{{1,2}}[a-z]{{0,2}}[ ,.-]+)"
)
_AFTER_THE_YEAR = r"(?:[ :]\d{1,2}:\d{2}.*)?"
_NAMED_MONTH = rf"{_BEFORE_THE_YEAR}\d{{4}}{_AFTER_THE_YEAR}|{_MONTH}[ -]\d{{4}}"
_CLEAR_DATE = f"(?i:{_YEAR_FIRST}|{_NAMED_MONTH})"
_NAMED_MONTH_SHORT_YEAR = rf"(?i)^({_BEFORE_THE_YEAR})(\d\d)({_AFTER_THE_YEAR})$"
_DURATION = r"-?\d{1,5} days?(,? \+?\d\d?:\d\d:\d\d(\.\d+)?)?|-?\d{1,5}:[0-5]\d:[0-5]\d(\.\d+)?"

LAST_OF_THIS_CENTURY, FIRST_OF_THE_LAST = 29, 69
"""Excel and POSIX agree that the years 00 to 29 are 2000 to 2029, and that 69 to 99 are 1969 to 1999."""


def tidy(text: object) -> str:
    """The text without stray spaces, and with each accent in one piece."""
    return " ".join(unicodedata.normalize("NFC", str(text)).replace("\u200b", "").replace("\ufeff", "").split())


def folded(text: object) -> str:
    """The form in which two spellings of one name are equal."""
    return tidy(text).casefold()


def label_meaning(label: str) -> float | str:
    """1 for true and yes, 0 for false and no, and otherwise the label without its letter case."""
    return ANSWERS.get(folded(label), folded(label))


def words_of(name: str) -> list[str]:
    """The words of a column's name, in lower case: "IDpol" is id and pol, and "customerKey" is customer and key."""
    return [word.lower() for word in re.findall(r"ID|[A-Z]?[a-z]+|[A-Z]+", name)]


def tidied(texts: pd.Series) -> pd.Series:
    """`tidy` for a whole column. It skips the cells that need nothing, for speed."""
    untidy = texts.str.contains(r"[^ -~]|^ | $|  ")
    return texts.mask(untidy, texts[untidy].map(tidy)) if untidy.any() else texts


def filled_cells(texts: pd.Series) -> pd.Series:
    """The cells that hold something other than a word for "no number"."""
    return texts.notna() & ~texts.str.lower().isin(NO_NUMBER)


def parse_numbers(texts: pd.Series, decimal: Decimal | None = None, usual: Decimal | None = None) -> pd.Series:
    """Floats from text with either decimal mark, thousands separators, a currency sign or a percent sign.

    The mark is `decimal` if given, else the one under which more cells are numbers, else `usual`.
    If that leaves two readings, as for 1,234, the column is refused.
    """
    texts = _bare(texts.astype("str"))
    if decimal or not texts.str.contains("[.,]").any():
        return _numbers(texts, decimal or ".")
    by_point = _numbers(texts, ".")
    by_comma = _numbers(texts, ",")
    if by_point.count() != by_comma.count():
        return by_point if by_point.count() > by_comma.count() else by_comma
    doubtful = by_point.notna() & by_comma.notna() & (by_point != by_comma)
    if usual is None and doubtful.any():
        example = doubtful.idxmax()
        raise InputError(
            f'holds "{texts[example]}", which can be {by_point[example]:.15g} or {by_comma[example]:.15g}. '
            'Set data.decimal to "." or ",".'
        )
    return by_comma if usual == "," else by_point


def decimal_mark(texts: pd.Series) -> Decimal | None:
    """The decimal mark of the cells that can be read in one way only, if they agree."""
    texts = _bare(texts.astype("str"))
    point, comma = _numbers(texts, ".").notna(), _numbers(texts, ",").notna()
    marks: dict[tuple[bool, bool], Decimal] = {(True, False): ".", (False, True): ","}
    return marks.get((bool((point & ~comma).any()), bool((comma & ~point).any())))


def _bare(texts: pd.Series) -> pd.Series:
    """The cells without currency signs, percent signs, brackets and other decoration of a number."""
    decorated = texts.str.contains(r"[^0-9.,eE+-]|-$")
    return texts.mask(decorated, texts[decorated].map(_without_signs)) if decorated.any() else texts


def _without_signs(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("’", "'").lstrip("'")
    text = re.sub(r" ?([$€£¥]|EUR|USD|GBP|CHF) ?", "", text).strip()
    # Ledgers put the minus last. A short "2-" is a grade.
    text = re.sub(r"^(\d[\d.,' ]{2,})-$", r"-\1", text)
    return re.sub(r" ?%$", "e-2", re.sub(r"^\((.+)\)$", r"-\1", text))


def _numbers(texts: pd.Series, decimal: Decimal) -> pd.Series:
    """The cells as floats under one decimal mark; NaN where they are no such number."""
    separator = "[, ']" if decimal == "." else "[. ']"
    # The second form of grouping is the Indian one: 12,34,567.
    whole = rf"(\d+|[1-9]\d{{0,2}}({separator}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}})"
    fits = texts.str.fullmatch(rf"[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)([eE][+-]?\d+)?|(?i:inf(inity)?))")
    plain = texts.where(fits).str.replace(separator, "", regex=True).str.replace(",", ".")
    cast = plain.where(plain.str.count(r"\.") <= 1).astype("float64[pyarrow]")
    return pd.Series(as_floats(cast), texts.index)


def look_like_dates(texts: pd.Series) -> pd.Series:
    """The cells that have the form of a date, whether or not the calendar has that day."""
    return texts.str.fullmatch(_CLEAR_DATE) | texts.str.match(_DIGITS_DATE) | have_short_years(texts)


def have_short_years(texts: pd.Series) -> pd.Series:
    """The dates whose year has two digits."""
    return texts.str.match(r"\d\d?[./-] ?\d\d?[./-] ?\d\d(\D|$)") | texts.str.match(_NAMED_MONTH_SHORT_YEAR)


def parse_dates(texts: pd.Series, order: DateOrder | None = None, latest_year: int | None = None) -> pd.Series:
    """Dates from text, as written: a time zone is dropped, not converted.

    Without `order`, day and month are told apart by a day past the twelfth, or by dots; else the column is refused.
    A year of two digits is the last such year up to `latest_year`. Without that, 30 to 68 are refused.
    """
    clear = texts.where(texts.str.fullmatch(_CLEAR_DATE))
    if len(digits := texts[texts.str.match(_DIGITS_DATE)]):
        year, month, day, time = _date_parts(digits, order)
        year = _full_years(year, digits, latest_year)
        clear = clear.fillna(year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + time.str.replace(",", ""))
    if len(worded := texts[clear.isna() & texts.str.match(_NAMED_MONTH_SHORT_YEAR)]):
        before, year, after = (part for _, part in worded.str.extract(_NAMED_MONTH_SHORT_YEAR).items())
        clear = clear.fillna(before + _full_years(year, worded, latest_year) + after)
    clear = clear.str.replace(r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?)$", r"\1", regex=True)
    dates = pd.to_datetime(clear, format="ISO8601", errors="coerce").astype("datetime64[us]")
    # SAS joins the time to the year with a colon.
    worded = clear[dates.isna() & clear.str.contains("[A-Za-z]")].str.replace(r"(\d{4}):", r"\1 ", regex=True)
    return dates.fillna(pd.to_datetime(worded, format="mixed", errors="coerce", utc=True).dt.tz_localize(None))


def _date_parts(texts: pd.Series, order: DateOrder | None) -> tuple[pd.Series, pd.Series, pd.Series, pd.Series]:
    """The year, month, day and time of dates such as 31/03/24."""
    first, mark, second, third, time = (part for _, part in texts.str.extract(_DIGITS_DATE).items())
    a, b, c = first.astype(int), second.astype(int), third.astype(int)
    short = (first.str.len() == 2) & (third.str.len() == 2)
    if order == "ymd":
        return first.where(short), second, third, time
    if order is None:
        # Days take more values than years do, so with more at the end than at the start the year may stand first.
        could_lead = short.all() and (b <= 12).all() and c.between(1, 31).all()
        if could_lead and (c.nunique() > a.nunique() or a.max() > 31):
            raise InputError(
                f'holds "{texts.iloc[0]}", where the year can stand first or last. '
                'Set data.date_order to "dmy", "mdy" or "ymd".'
            )
        if (a > 12).any() == (b > 12).any() and (a != b).any() and not (mark == ".").all():
            raise InputError(
                f'holds "{texts[a != b].iloc[0]}", where the day can stand first or second. '
                'Set data.date_order to "dmy" or "mdy".'
            )
        order = "dmy" if (a > 12).any() or not (b > 12).any() else "mdy"
    return (third, second, first, time) if order == "dmy" else (third, first, second, time)


def _full_years(years: pd.Series, dates: pd.Series, latest_year: int | None) -> pd.Series:
    short = years[years.str.len() == 2].astype(int)
    if latest_year is None:
        if len(doubtful := short[(short > LAST_OF_THIS_CENTURY) & (short < FIRST_OF_THE_LAST)]):
            raise InputError(
                f'holds "{dates[doubtful.index[0]]}", whose two-digit year can be {1900 + doubtful.iloc[0]} or '
                f"{2000 + doubtful.iloc[0]}. Set data.latest_year to the last year that the column can hold."
            )
        latest_year = 2000 + LAST_OF_THIS_CENTURY
    return years.mask(years.str.len() == 2, (latest_year - (latest_year - short) % 100).astype("str"))


def compact_dates(numbers: pd.Series) -> pd.Series:
    """Dates from numbers such as 20240331, in the years 1900 to 2199, and from the open end 99991231."""
    values = as_floats(numbers)
    fits = ((values >= 19000101) & (values <= 21991231) & (values == np.floor(values))) | (values == 99991231)
    codes, distinct = pd.factorize(np.where(fits, values, np.nan))
    dates = pd.to_datetime(distinct.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
    return pd.Series(dates.as_unit("us").array.take(codes, allow_fill=True), numbers.index)


def serial_dates(numbers: pd.Series) -> pd.Series:
    """Dates from a spreadsheet's numbers of days, in the years 1927 to 2064."""
    days = numbers.astype(np.float64).where(lambda values: values.between(10_000, 60_000))
    return pd.to_datetime(days, unit="D", origin="1899-12-30").dt.round("s")


def parse_durations(texts: pd.Series) -> pd.Series:
    """Durations from text such as "3 days 04:30:00" or "36:00:00"."""
    return pd.to_timedelta(texts.where(texts.str.fullmatch(_DURATION)), errors="coerce")

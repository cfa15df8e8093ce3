"""Files of SAS, Stata and SPSS. Every kind of missing value that they declare is read as missing."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from xaireport.data.features import level_label
from xaireport.data.formats.common import sha256_of
from xaireport.data.source import Source, first_rows, require_row_count
from xaireport.errors import InputError, raise_if_fatal
from xaireport.spec.data import FileSpec

READERS = {
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
}
"""By the file's ending: the program, and pyreadstat's function."""

_DAY = 86_400.0
_ORIGINS = {"SAS": "1960-01-01", "Stata": "1960-01-01", "SPSS": "1582-10-14"}
_ISO, _WIDTH = "(?:E|B|IS)8601", r"\d*\.?\d*"


def _seconds_to_month(months: np.ndarray) -> np.ndarray:
    first_days = (np.datetime64("1960-01") + months.astype("timedelta64[M]")).astype("datetime64[s]")
    return (first_days - np.datetime64("1960-01-01")) / np.timedelta64(1, "s")


# Only its display format says that a number is a date, and pyreadstat knows few of them. Each format here comes
# with the way from its numbers to seconds since the program's origin.
_DATES: dict[str, dict[str, Callable[[np.ndarray], np.ndarray]]] = {
    "SAS": {
        rf"(?i)(DATETIME|DATEAMPM|MDYAMPM|DT(DATE|MONYY|WKDATX|YEAR|YYQC)|{_ISO}(D[TNXZ]|LX)|NLDATM\w*|\w{{3}}DFDT)"
        + _WIDTH: lambda seconds: seconds,
        r"(?i)(DATE|DAY|DOWNAME|(DDMMYY|MMDDYY|YYMMDD|MMYY|YYMM|YYQR?)[BCDNPS]?|MONYY|YYMON|MONNAME|MONTH|YEAR"
        r"|QTRR?|JULIAN|JULDAY|WEEK(DAT[EX]|DAY|[UVW])|WORDDAT[EX]"
        rf"|{_ISO}DA|NLDATE\w*|\w{{3}}DF(D[DEN]|DWN|M[NY]|W[DK]X))" + _WIDTH: lambda days: days * _DAY,
    },
    "Stata": {
        r"%-?t[cC].*": lambda milliseconds: milliseconds / 1000,
        r"%-?t?d.*": lambda days: days * _DAY,
        r"%-?tw.*": lambda weeks: _seconds_to_month(weeks // 52 * 12) + weeks % 52 * 7 * _DAY,
        r"%-?tm.*": _seconds_to_month,
        r"%-?tq.*": lambda quarters: _seconds_to_month(quarters * 3),
        r"%-?th.*": lambda halves: _seconds_to_month(halves * 6),
    },
    "SPSS": {rf"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR){_WIDTH}": lambda seconds: seconds},
}
_DURATIONS = rf"(?i)([DM]?TIME|TIMEAMPM|TOD|HHMM|HOUR|MMSS|{_ISO}(T[MZ]|LZ)|NLTIM\w*){_WIDTH}"


def statistical_source(path: Path, spelling: FileSpec) -> Source:
    """The source gives codes, and holds their labels. SAS keeps those in a catalog beside the file."""
    program, function = READERS[path.suffix.lower()]
    encoding = {"encoding": spelling.encoding} if spelling.encoding and function != "read_por" else {}
    _, described = _read(function, path, program, metadataonly=True, **encoding)
    require_row_count(described.number_rows or 0, path.name)
    header, formats = tuple(described.column_names), described.original_variable_types
    labels = described.variable_value_labels
    beside = (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")) if program == "SAS" else ()
    if catalog := next(filter(Path.is_file, beside), None):
        sets = _read("read_sas7bcat", catalog, program, **encoding)[1].value_labels
        labels = {name: sets.get(format_name) for name, format_name in described.variable_to_label.items()}

    def fetch(positions: list[int]) -> pd.DataFrame:
        names = [header[each] for each in positions]
        frame, _ = _read(function, path, program, usecols=names, disable_datetime_conversion=True, **encoding)
        frame = frame.set_axis(pd.RangeIndex(1, len(frame) + 1))
        columns = {}
        for name in names:
            column = _with_missing(spelling.missing, frame[name].infer_objects(), labels.get(name) or {})
            if described.readstat_variable_types[name] == "float":
                column = column.astype(np.float32)
            columns[name] = _timed(column, formats.get(name) or "", program, path)
        return pd.DataFrame(columns)

    def digest() -> str:
        if catalog is None:
            return sha256_of(path)
        return hashlib.sha256((sha256_of(path) + sha256_of(catalog)).encode()).hexdigest()

    return Source(
        path.name,
        header,
        fetch,
        digest,
        spelling,
        read_as=f"{program} file" + (f", with the value labels of {catalog.name}" if catalog else ""),
        value_labels={position: labels[name] for position, name in enumerate(header) if labels.get(name)},
    )


def _read(function: str, path: Path, program: str, **options: Any) -> tuple[pd.DataFrame, Any]:
    try:
        import pyreadstat
    except ImportError as error:
        raise InputError(
            f"{path.name} is a file of {program}, which needs pyreadstat. Install xaireport with the extra "
            '"readstat", as in pip install ".[readstat]".'
        ) from error
    try:
        return getattr(pyreadstat, function)(path, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError, OSError) as error:
        raise_if_fatal(error)
        raise InputError(
            f"{path.name} cannot be read as a file of {program}: {error}. Export it again, or set data.encoding if "
            "its text is the trouble."
        ) from error


def _with_missing(missing: tuple[str, ...], column: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Blank text is missing in these programs. So is a value that data.missing names, by itself or by its label."""
    if column.dtype == object:
        column = column.astype(np.float64)
    if column.dtype.kind not in "if":
        column = column.mask(column.str.strip() == "")
    if not missing:
        return column
    values = column.dropna().unique()
    return column.mask(column.isin([x for x in values if level_label(x) in missing or labels.get(x) in missing]))


def _timed(column: pd.Series, display: str, program: str, path: Path) -> pd.Series:
    """The numbers as dates or durations, if their display format says so."""
    if column.dtype.kind not in "if":
        return column
    if re.fullmatch(_DURATIONS, display):
        return pd.to_timedelta(column, unit="s").dt.round("us")
    to_seconds = next((way for pattern, way in _DATES[program].items() if re.fullmatch(pattern, display)), None)
    if to_seconds is None:
        return column
    seconds = to_seconds(column.to_numpy(np.float64))
    origin = np.datetime64(_ORIGINS[program], "us")
    first, last = (np.array(["0001-01-01", "10000-01-01"], "datetime64[us]") - origin) / np.timedelta64(1, "s")
    if len(rows := column.index[(seconds < first) | (seconds >= last)]):
        raise InputError(
            f'{path.name}: column "{column.name}" has the date format {display}, but numbers that are no dates '
            f"({first_rows(rows)}). Correct them, or its format."
        )
    return pd.Series(origin + np.round(seconds * 1e6).astype("timedelta64[us]"), column.index)

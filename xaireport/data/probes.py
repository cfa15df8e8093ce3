"""Check rows for the guard: some of the user's rows as they came, beside what typing and encoding made of them."""

import io
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.conversion import whole_if_possible
from xaireport.data.features import level_codes
from xaireport.data.layout import Layout
from xaireport.data.originals import Original, differing, with_marker
from xaireport.data.sample import Sample
from xaireport.data.source import Source

_KEYS = {"numeric": "decimal", "date": "date_order"}


@dataclass(frozen=True, eq=False)
class Probes:
    """The same rows in three forms: encoded as `X`, `typed` by our rules, and `untouched`.

    The two tables hold the features, under the row numbers that the user sees. `originals` lead from `X` back to
    `untouched`.

    A text file or a workbook has no types of its own. Its `from_text` columns are untouched in the sense of being
    read as `pandas.read_csv` would, and its other columns are the typed ones. For SAS, Stata and SPSS, `from_text`
    names the columns that are codes when untouched, and labels when typed.

    `parsed_text` are the `from_text` columns that are text to pandas but numbers or dates to us. Each maps to the
    setting that would confirm our reading, or to None if the user has given it.

    `from_file` says that the reader chose the markers for missing values, not the user. `from_seconds` are times
    that were saved in seconds and came back in another unit.
    """

    X: FloatArray
    typed: pd.DataFrame
    untouched: pd.DataFrame
    originals: Mapping[str, Original]
    from_text: frozenset[str] = frozenset()
    parsed_text: Mapping[str, str | None] = field(default_factory=dict)
    from_file: bool = False
    from_seconds: tuple[str, ...] = ()

    def with_gap(self, name: str, marker: object) -> "Probes":
        """These probes, had the column come as objects with this marker in its gaps."""
        untouched = self.untouched.assign(**{name: with_marker(self.untouched[name], marker)})
        originals = {**self.originals, name: self.originals[name].with_gap(marker)}
        return replace(self, untouched=untouched, originals=originals)

    def mixed(self, untouched: Container[str]) -> pd.DataFrame:
        """The rows with the named columns as they came, and all others typed."""
        return pd.DataFrame(
            {name: (self.untouched if name in untouched else self.typed)[name] for name in self.typed}
        )


def probes_of(
    sample: Sample, typed: pd.DataFrame, loaded: pd.DataFrame, source: Source, layout: Layout, with_originals: bool
) -> Probes:
    """The probes of a sample. `typed` holds its rows, and `loaded` all of the source's, even those left out.

    `with_originals` is for a model that runs its own code. The rows then include some that cannot be restored
    exactly, if there are any.
    """
    names = list(sample.schema.names)
    from_text = layout.verbatim.intersection(names if source.needs_parsing else source.labels_of(names))
    columns, originals, chosen = {}, {}, [probe_rows(sample)]
    for feature, encoded in zip(sample.schema, sample.X.T, strict=True):
        name = feature.name
        if name in from_text and source.needs_parsing:
            column = as_pandas_reads(loaded[name], source, layout.levels.get(name, ()))
        else:
            column = _in_numpy_types(typed[name]) if source.needs_parsing else loaded[name]
        columns[name] = column = column if len(column) == len(typed) else column.loc[typed.index]
        if with_originals:
            originals[name] = original = Original.of(column, encoded, feature.kind)
            if original.keys is not None:
                chosen.append(_spread(np.flatnonzero(differing(column, original.restore(encoded, feature.decode)))))
    rows = np.unique(np.concatenate(chosen))
    X, plain = sample.X[rows], typed[names].take(rows)
    for feature, encoded in zip(sample.schema, X.T, strict=True):
        # Much code fails on pd.NA, and is then handed what the matrix decodes to.
        if with_originals and getattr(plain[feature.name].dtype, "na_value", None) is pd.NA:
            plain[feature.name] = feature.decode(encoded)
    as_text = (each for each in sample.schema if each.name in from_text and columns[each.name].dtype == "str")
    keys = {each.name: _KEYS[each.kind] for each in as_text if not each.categorical}
    seconds = (name for name, position in source.positions(names).items() if position in source.saved_from_seconds)
    return Probes(
        X=X,
        typed=plain,
        untouched=pd.DataFrame({name: column.take(rows) for name, column in columns.items()}),
        originals=originals,
        from_text=from_text,
        parsed_text={name: None if getattr(source.spelling, key) else key for name, key in keys.items()},
        from_file=source.read_as is not None,
        from_seconds=tuple(seconds),
    )


def _in_numpy_types(typed: pd.Series) -> pd.Series:
    """Truth values as pandas reads them, which is never in its nullable type."""
    if typed.dtype != "boolean":
        return typed
    return with_marker(typed, np.nan) if typed.hasnans else typed.astype(bool)


def _spread(rows: IntArray, count: int = budgets.PROBE_LOST_ROWS) -> IntArray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), count)).astype(np.int64)]


def probe_rows(sample: Sample) -> IntArray:
    """Rows spread over the sample, and some with each feature's gaps, its extremes and its rarest levels."""
    if not len(sample):
        return np.empty(0, np.int64)
    chosen = [_spread(np.arange(len(sample)), budgets.PROBE_ROWS)]
    share = max(1, budgets.PROBE_LEVEL_ROWS // max(1, sum(feature.categorical for feature in sample.schema)))
    for feature, strided in zip(sample.schema, sample.X.T, strict=True):
        column = np.ascontiguousarray(strided)
        chosen.append(_spread(np.flatnonzero(np.isnan(column)), 3))
        if feature.categorical:
            codes = level_codes(column) + 1
            counts = np.bincount(codes)
            row_of = np.full(len(counts), -1)
            row_of[codes] = np.arange(len(codes))
            chosen.append(row_of[counts > 0][np.argsort(counts[counts > 0], kind="stable")[:share]])
        else:
            chosen.append(np.array([(column == pick.reduce(column)).argmax() for pick in (np.fmin, np.fmax)]))
    return np.unique(np.concatenate(chosen))


def as_pandas_reads(cells: pd.Series, source: Source, beside: Sequence[str] = ()) -> pd.Series:
    """A column of a text file as `pandas.read_csv` gives it: 01 is 1, NA is missing, and a date is text.

    The type is inferred together with the cells `beside`, so that a period without the level 2A keeps 01 as text.
    """
    if not isinstance(cells.dtype, pd.StringDtype):
        # A workbook's numbers and dates, of which `read_excel` makes integers where it can.
        return whole_if_possible(cells) if cells.dtype.kind == "f" else cells
    codes, distinct = pd.factorize(cells.fillna(""))
    lines = '"\n"'.join(cell.replace('"', '""') for cell in (*distinct.tolist(), *beside))
    read = pd.read_csv(
        io.StringIO(f'"{lines}"\n'),
        sep="\t",
        header=None,
        skip_blank_lines=False,
        low_memory=False,
        decimal=source.spelling.decimal or source.usual_decimal or ".",
        na_values=source.spelling.missing,
    )[0]
    return pd.Series(read.array.take(codes), cells.index, read.dtype, cells.name)

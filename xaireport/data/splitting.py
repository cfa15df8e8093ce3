"""Decides which rows are held out."""

import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from xaireport.arrays import BoolArray, HashArray, IntArray
from xaireport.data.hashing import combine, feature_hashes, key_hashes, made_distinct
from xaireport.data.parsing import compact_dates
from xaireport.data.sample import Sample
from xaireport.data.sample_labels import TEST, TRAIN, labelled, sample_names
from xaireport.data.source import first_rows
from xaireport.errors import InputError
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.inputs import SplitSummary
from xaireport.evidence.wording import counted, percent
from xaireport.randomness import generator, lottery
from xaireport.spec.data import SplitSpec

IDENTICAL_ROWS = "identical feature rows"
SAMPLE_LABELS = {"train": False, "training": False, "test": True, "testing": True, "holdout": True}

_YEAR_FIRST = r"[12]\d{3}(\d{4}|-?Q[1-4]|-\d\d?(-.*)?)?"
"""2024, 20240331, 2024Q1, 2024-03 or 2024-03-31."""
_FEW_GROUPS = 2_000
_TEST_SHARES = (0.2, 0.3, 0.4, 0.5)
"""Unless a share is given, the first that leaves enough test rows is drawn."""


def inferred_groups(whole: Sample, id_column: str | None, drawn: bool) -> tuple[HashArray, str, str] | None:
    """The groups where none are named, what they go by, and why: a repeating id, else repeating feature rows."""
    if id_column and (ids := whole.extra[id_column]).dropna().duplicated().any():
        group = np.where(ids.isna(), whole.group, key_hashes(ids))
        return group, id_column, f'Rows are grouped by the id "{id_column}", as it repeats.'
    if not drawn:
        return None
    parts = feature_hashes(whole.schema, whole.X)
    rows = combine(parts)
    sizes = pd.Series(rows).value_counts()
    repeats = 1 - len(sizes) / len(rows)
    # Coarse features form a few large cells, and holding out whole cells would test extrapolation instead.
    if not repeats or len(sizes) < 50 or sizes.iloc[0] > 0.1 * len(rows) or repeats > 0.95:
        return None
    rng = generator(0, "chance repeats")
    chance = 1 - len(pd.unique(combine(rng.permutation(np.sort(part)) for part in parts))) / len(rows)
    if (repeats - chance) * len(rows) <= max(0.01 * len(rows), 3 * np.sqrt(chance * len(rows) + 1)):
        return None
    reason = (
        f"Rows with identical features are grouped, as {percent(repeats)} of the rows repeat another, against "
        f"{percent(chance)} when each feature is shuffled by itself."
    )
    return rows, IDENTICAL_ROWS, reason


def membership_of(whole: Sample, frame: pd.DataFrame, split: SplitSpec, seed: int) -> tuple[IntArray, str]:
    """Each row's sample, as `TRAIN`, `TEST` or the number of a further one, and a sentence on how it was chosen."""
    if split.column:
        return labelled(frame[split.column], split, SAMPLE_LABELS)
    is_test, description = _held_out(whole, frame, split, seed)
    return is_test.astype(np.int64), description


def _held_out(whole: Sample, frame: pd.DataFrame, split: SplitSpec, seed: int) -> tuple[BoolArray, str]:
    if split.time:
        return _from_then_on(frame[split.time], split.test_from), (
            f'The split is out of time: the test rows are those with "{split.time}" from {split.test_from} on.'
        )
    if split.holdout:
        return np.ones(len(whole), bool), "Every row is a test row: the models are declared to have seen none."
    for share in (split.test_share,) if split.test_share else _TEST_SHARES:
        is_test, description = _drawn(whole, share, seed)
        if is_test.sum() >= MIN_CELL_ROWS:
            break
    return is_test, description


def _from_then_on(column: pd.Series, start: object) -> BoolArray:
    if column.hasnans:
        rows = column.index[column.isna()]
        raise InputError(
            f'The time column "{column.name}" has {counted(len(rows), "missing value")} ({first_rows(rows)}). '
            "Fill in or remove those rows."
        )
    times = column.astype(column.cat.categories.dtype) if isinstance(column.dtype, pd.CategoricalDtype) else column
    if types.is_numeric_dtype(times) and "-" in str(start)[1:] and not (days := compact_dates(times)).hasnans:
        times = days
    dated = types.is_datetime64_any_dtype(times)
    with suppress(TypeError, ValueError):
        if types.is_numeric_dtype(times):
            return (times >= float(start)).to_numpy(bool)  # type: ignore[arg-type]
        if dated and re.fullmatch(_YEAR_FIRST, str(start)):
            return (times.dt.tz_localize(None) >= pd.Period(str(start)).start_time).to_numpy(bool)
        # Text sorts in time only if it starts with the year and is of one length, as 2024Q1 and 2024-03-01 are.
        texts = pd.concat([times.drop_duplicates().astype("str"), pd.Series([str(start)])])
        if not dated and texts.str.match(r"\d{4}\D").all() and texts.str.len().nunique() == 1:
            return (times.astype("str") >= str(start)).to_numpy(bool)
    raise InputError(
        f'split.test_from is {start}, which cannot be compared with values of "{column.name}" such as '
        f'"{times.iloc[0]}". Use a column of numbers or dates, and write a date as 2024-12-31.'
    )


def _drawn(whole: Sample, share: float, seed: int) -> tuple[BoolArray, str]:
    """A random split by groups, and a sentence on it.

    Each group gets a number between 0 and 1 from its own value and the seed, and is held out if that is below
    `share`. With few groups or few events, the lowest numbers are taken instead, so that the share is met exactly.
    """
    codes = whole.group_codes
    tickets = np.empty(whole.group_count)
    tickets[codes] = lottery(whole.group, seed, "split")
    has_event = np.bincount(codes, whole.y > 0) > 0
    rarer = min(has_event.sum(), (~has_event).sum())
    stratified = not whole.family.is_signed and 0 < rarer < min(_FEW_GROUPS, 0.3 * len(tickets))
    chosen = tickets < share
    if stratified or len(tickets) < _FEW_GROUPS:
        for stratum in (has_event, ~has_event) if stratified else (np.ones(len(tickets), bool),):
            members = np.flatnonzero(stratum)
            chosen[members] = tickets[members].argsort().argsort() < round(share * len(members))
    units = "groups" if len(tickets) < len(whole) else "rows"
    return chosen[codes], (
        f"{percent(share, 0)} of the {units} were drawn as the test sample, with seed {seed}"
        f"{', separately among those with and without an event' if stratified else ''}."
    )


def separately_numbered(whole: Sample, membership: IntArray | BoolArray) -> Sample:
    """Each row as its own group, under a hash that does not depend on the other samples' outcomes."""
    rows = combine([*feature_hashes(whole.schema, whole.X), membership.astype(np.uint64)])
    return replace(whole, group=made_distinct(rows, whole.y, whole.weight))


def samples_of(
    whole: Sample, membership: IntArray, split: SplitSpec, description: str
) -> tuple[Sample | None, Sample, tuple[Sample, ...]]:
    """The training sample, if any row is in it, the test sample and the further ones."""
    names = sample_names(split)
    counts = np.bincount(membership, minlength=len(names)).tolist()
    for number in (TEST, TRAIN, *range(TEST + 1, len(names))):
        if counts[number] < MIN_CELL_ROWS and (counts[number] or number != TRAIN):
            rows = counted(counts[number], f"{'training' if number == TRAIN else names[number]} row")
            raise InputError(
                f"{description} That leaves {rows}, and at least {MIN_CELL_ROWS} are needed. Change [split], or "
                "bring more rows."
            )
    if counts[TEST] == len(whole):
        return None, replace(whole, name="test"), ()
    train, test, *further = (whole.take(membership == number, name) for number, name in enumerate(names))
    return train if len(train) else None, test, tuple(further)


def summarise(
    whole: Sample, membership: IntArray, split: SplitSpec, description: str, group: str | None, declared: bool
) -> SplitSummary:
    """The size of each sample, and how much of the test sample shares a group with training rows."""
    codes, is_test = whole.group_codes, membership == TEST
    parts = {name: membership == number for number, name in enumerate(sample_names(split))}
    present = {name: np.bincount(codes, rows, whole.group_count) > 0 for name, rows in parts.items()}
    shared = present["train"] & present["test"]
    shared_rows = shared[codes] & is_test
    table = pd.DataFrame(
        {
            "sample": name,
            "rows": int(rows.sum()),
            "groups": int(present[name].sum()),
            "weight": float(whole.weight[rows].sum()),
            "mean_outcome": float(np.average(whole.y[rows], weights=whole.weight[rows])),
        }
        for name, rows in parts.items()
        if rows.any()
    )
    return SplitSummary(
        method=split.method,
        description=description,
        group=group,
        declared=declared,
        largest_group=int(np.bincount(codes).max()),
        shared_groups=int(shared.sum()),
        shared_test_rows=int(shared_rows.sum()),
        shared_test_weight_share=float(whole.weight[shared_rows].sum() / whole.weight[is_test].sum()),
        table=table,
    )

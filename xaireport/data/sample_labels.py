"""Reads the column that says which sample each row belongs to."""

import numpy as np
import pandas as pd

from xaireport.arrays import IntArray
from xaireport.data.features import level_label
from xaireport.data.parsing import folded, label_meaning
from xaireport.data.source import first_rows
from xaireport.errors import InputError, listing, refuse_if_any, suggestion
from xaireport.evidence.wording import counted, in_words
from xaireport.spec.data import SplitSpec

TRAIN, TEST = 0, 1
"""The numbers of these two samples. Further samples follow, in the order of the settings."""

_TAKEN_NAMES = ("train", "test", "all", "expected", "current")


def written(value: object) -> str:
    """A label as the user would write it: a day has no time."""
    return level_label(value).removesuffix(" 00:00:00")


def label_key(value: object) -> float | str:
    """The form in which a label of the settings and one of the table are equal, whatever type each was read as."""
    label = written(value).strip()
    return label_meaning(str(int(label)) if label.isdecimal() else label)


def sample_names(split: SplitSpec) -> tuple[str, ...]:
    """The samples' names by number. A further sample goes by its label, unless the tables use that word."""
    further = (written(label) for label in split.further)
    return ("train", "test", *(f"{name} (further)" if folded(name) in _TAKEN_NAMES else name for name in further))


def labelled(column: pd.Series, split: SplitSpec, usual: dict[str, bool]) -> tuple[IntArray, str]:
    """Each row's sample by number, and a sentence on the labels.

    `usual` says of the common labels whether they mean test rows. They serve for a sample that the settings do
    not name.
    """
    named = [("train", TRAIN, label) for label in split.train or ()]
    named += [("test", TEST, label) for label in split.test_labels]
    named += [("further", number, label) for number, label in enumerate(split.further, TEST + 1)]
    numbers: dict[float | str, int] = {}
    for _, number, label in named:
        if numbers.setdefault(label_key(label), number) != number:
            raise InputError(f'[split] gives the label "{written(label)}" to two samples. Keep it in one.')
    open_samples = {TRAIN: split.train is None, TEST: not split.test_labels}
    unnamed: dict[float | str, int] = {key: int(held) for key, held in usual.items() if open_samples[int(held)]}
    numbers = unnamed | numbers

    codes, distinct = pd.factorize(column)
    keys = list(map(label_key, distinct))
    refuse_if_any(
        f'split.{key}: no row has "{written(label)}" in the column "{column.name}". '
        f"{suggestion(written(label), map(written, distinct))}"
        for key, _, label in named
        if label_key(label) not in keys
    )
    membership = np.array([*(numbers.get(key, -1) for key in keys), -1])[codes]
    if (membership < 0).any():
        other = column[membership < 0]
        examples = listing(("" if pd.isna(value) else written(value) for value in other.unique()), 3)
        known = "that [split] does not name" if named else 'other than "train" and "test"'
        raise InputError(
            f'The split column "{column.name}" has {counted(len(other), "value")} {known}: {examples} '
            f"({first_rows(other.index)}). Give each row a label, and list the labels under [split] as train, "
            "test or further."
        )
    return membership, _description(str(column.name), split)


def _description(column: str, split: SplitSpec) -> str:
    def own(labels: tuple[object, ...] | None) -> str:
        return f" ({listing(map(written, labels))})" if labels else ""

    parts = [f"the training{own(split.train)}", f"the test rows{own(split.test_labels)}"]
    if split.train or split.further:
        parts[0] = f"the training rows{own(split.train)}"
    if split.further:
        parts.append(f"further held-out samples{own(split.further)}")
    return f'The column "{column}" marks {in_words(parts)}.'

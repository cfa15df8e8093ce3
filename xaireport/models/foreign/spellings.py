"""A table's values in the spelling and the types of a file from another system."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd

from xaireport.data.features import level_among, level_label
from xaireport.data.sample import Sample
from xaireport.errors import InputError


def spellings_of(values: Iterable[str]) -> dict[str, str]:
    """The file's values by label. R's "TRUE" is also the table's True, and "01" or "1.0" its number 1."""
    exact = {value: value for value in values}
    aliases: dict[str, list[str]] = {}
    for value in exact:
        if value.lower() in ("true", "false"):
            aliases.setdefault(value.capitalize(), []).append(value)
        with suppress(ValueError):
            aliases.setdefault(level_label(float(value)), []).append(value)
    return exact | {alias: own[0] for alias, own in aliases.items() if len(own) == 1 and alias not in exact}


def as_texts(column: pd.Series, spellings: Mapping[str, str], missing: str | None) -> np.ndarray:
    """Each row's level as the file spells it. A level that the file does not know keeps its own label."""
    positions, present = pd.factorize(column)
    labels = (level_among(level_label(value), spellings) for value in present)
    return np.array([*(spellings.get(label, label) for label in labels), missing], dtype=object)[positions]


def require_whole(sample: Sample, name: str, file: str) -> None:
    """Refuses fractions in a column that the file takes as integers."""
    if (sample.column(name) % 1 > 0).any():
        raise InputError(
            f'"{name}" holds fractions, but {file} takes it as whole numbers. Round it as was done for fitting, '
            "or export the model with an input of floats."
        )

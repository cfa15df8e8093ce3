"""Which column each of a LightGBM model's lists of levels belongs to.

The lists stand in column order but have no names. Ordered levels have a list and numeric splits, while integers
declared categorical have no list. So the model often allows several placements, and then the table decides.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xaireport.data.features import level_among, level_label
from xaireport.errors import InputError, listing
from xaireport.models.base import ModelContext
from xaireport.models.inputs import Input, codes_of
from xaireport.models.trees.lightgbm_text import LightGBMText
from xaireport.spec.models import ModelSpec

_STATED = 1000
"""The score of a list that the user's `codes` give to an input, which outweighs any other evidence."""


def list_owners(
    text: LightGBMText, inputs: Sequence[Input], spec: ModelSpec, context: ModelContext
) -> tuple[dict[int, list[Any]], bool]:
    """Each list of levels by its input's position, and whether that had to be guessed. A tie is refused."""
    lists = text.level_lists
    plausibility = np.array(
        [[_plausibility(text, j, each, levels, spec) for levels in lists] for j, each in enumerate(inputs)]
    )
    possible = np.where(plausibility == _STATED, _STATED, np.where(np.isfinite(plausibility), 0.0, -np.inf))
    placements, guessed = _best_placements(possible), False
    if not placements:
        raise ValueError("its lists of levels do not fit its features")
    if len(placements) > 1:
        table = context.read(each.name for j, each in enumerate(inputs) if np.isfinite(possible[j]).any())
        guessed = context.table is None
        placements = _best_placements(plausibility if guessed else _support(text, inputs, possible, table, spec))
    _require_same(placements[0], placements[-1], inputs)
    return dict(zip(placements[0], lists, strict=True)), guessed


def require_owners(
    text: LightGBMText, inputs: Sequence[Input], spec: ModelSpec, guess: Iterable[int], rows: pd.DataFrame
) -> None:
    """Refuses rows whose values show that the lists belong to other inputs than were guessed."""
    context = ModelContext(table=lambda names: rows.loc[:, rows.columns.isin(names) & ~rows.columns.duplicated()])
    if len(rows) and all(each.name in rows for each in inputs):
        _require_same(guess, list_owners(text, inputs, spec, context)[0], inputs)


def _require_same(first: Iterable[int], second: Iterable[int], inputs: Sequence[Input]) -> None:
    if doubtful := sorted(set(first) ^ set(second)):
        raise InputError(
            f"The LightGBM model does not say which of {listing(inputs[j].name for j in doubtful)} has levels. "
            'Give the levels of the one that does under "codes", numbered from 0 in the order of fitting.'
        )


def _plausibility(text: LightGBMText, position: int, each: Input, levels: list[Any], spec: ModelSpec) -> float:
    """How well the training values of an input suit a list's codes; minus infinity if they cannot be those."""
    if each.name in spec.codes and set(spec.codes[each.name]) & set(codes_of(levels)):
        return _STATED
    if each.span is not None:
        low, high = each.span
        possible = low >= 0 and high < len(levels) and low.is_integer() and high.is_integer()
        return (2 if (low, high) == (0, len(levels) - 1) else 0) if possible else -np.inf
    if text.infos[position] == "none":
        return 4 if str(position) in text.parameters.get("categorical_feature", "").split(",") else 1
    highest = max(map(int, text.infos[position].split(":")))
    return -np.inf if highest >= len(levels) else 5 if highest == len(levels) - 1 else 4


def _support(
    text: LightGBMText, inputs: Sequence[Input], possible: Any, table: pd.DataFrame, spec: ModelSpec
) -> Any:
    """Inputs by lists: the table's evidence that the list belongs to the input.

    It is the share of the column's values that occurred in training when read through the list, less that share
    when they are read as plain numbers.
    """
    support = possible.copy()
    for position, index in np.argwhere(possible == 0):
        each, codes = inputs[position], codes_of(text.level_lists[index])
        if each.name not in table:
            support[position, index] = -2
            continue
        labels = [level_label(value) for value in table[each.name].dropna().unique()]
        if given := spec.codes.get(each.name):
            labels = [level_label(given.get(label, np.nan)) for label in labels]
        occurred = _in_training(each, text.infos[position])
        listed = occurred(np.array([codes.get(level_among(label, codes), np.nan) for label in labels]))
        as_numbers = pd.to_numeric(pd.Series([level_among(label, ("0", "1")) for label in labels]), errors="coerce")
        gain = (listed.sum() - occurred(as_numbers.to_numpy(np.float64)).sum()) / max(1, len(labels))
        hint = 1e-4 * isinstance(table[each.name].dtype, pd.CategoricalDtype)
        if all(label == level_label(code) for label, code in codes.items()):
            # Such a list changes no value that it holds, so a tie need not be refused.
            hint += 1e-6 * each.by_sets - 1e-9 * position
        support[position, index] = gain + hint
    return support


def _in_training(each: Input, info: str) -> Callable[[Any], Any]:
    if each.span is not None:
        low, high = each.span
        return lambda values: (values >= low) & (values <= high)
    return np.isfinite if info == "none" else lambda values: np.isin(values, list(map(int, info.split(":"))))


def _best_placements(scores: Any) -> list[tuple[int, ...]]:
    """Up to two of the ascending choices of an input for each list that have the highest total score."""
    count = scores.shape[1]
    # best[i]: the best total of the first i lists among the inputs seen so far, with its placements.
    best: list[tuple[float, list[tuple[int, ...]]]] = [(0, [()]), *[(-np.inf, [])] * count]
    for position, own in enumerate(scores.tolist()):
        for i in reversed(range(count)):
            score = round(best[i][0] + own[i], 11)
            if score > -np.inf and score >= best[i + 1][0]:
                tied = best[i + 1][1] if score == best[i + 1][0] else []
                best[i + 1] = (score, [*tied, *((*earlier, position) for earlier in best[i][1])][:2])
    return best[-1][1]

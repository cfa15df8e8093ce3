"""A rating table as a model: a base rate times one relativity for each factor."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from xaireport.arrays import BoolArray, FloatArray, IntArray
from xaireport.data.conditions import ValueRange
from xaireport.data.family import Link
from xaireport.data.features import Schema, level_among, level_codes, level_label
from xaireport.data.parsing import folded
from xaireport.errors import InputError
from xaireport.evidence.wording import MISSING, OTHER, number, number_label
from xaireport.models.linear.base import LinearModel, Term, indicators

FOR_MISSING = frozenset({"", "missing", MISSING, "(blank)", "<na>"})
DEFAULT = "default"
FOR_THE_REST = frozenset({"*", OTHER, DEFAULT, "all other", "all others", "otherwise"})

_Matching = tuple[int, int, IntArray | None]


def unquoted(cell: str) -> str | None:
    """The text of a cell in double quotes, as JSON writes them. It stands for exactly that name or level."""
    with suppress(ValueError):
        return str(json.loads(cell)) if cell.startswith('"') else None
    return None


@dataclass(frozen=True)
class Dimension:
    """One feature's rows in the table. `bands` holds the range of each level that can be read as one.

    A row called "default" usually serves all unlisted levels. With `default_is_level` the data hold that word as a
    level, as a loan's status may, and the row serves only that level.
    """

    feature: str
    levels: tuple[str, ...]
    bands: Mapping[str, ValueRange]
    default_is_level: bool = False

    @property
    def for_the_rest(self) -> frozenset[str]:
        return FOR_THE_REST - {DEFAULT} if self.default_is_level else FOR_THE_REST

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each named level as the data would label it: "1,000" and "2.0" are the numbers 1000 and 2."""
        numbers = {
            level: level_label(band.low)
            for level, band in self.bands.items()
            if band.low == band.high and re.search(r"[^\d-]", level)
        }
        distinct = len({*numbers.values(), *self.levels}) == len(numbers) + len(self.levels)
        labels = {level: numbers.get(level, level) if distinct else level for level in self.named}
        return labels | self._quoted

    @cached_property
    def _quoted(self) -> dict[str, str]:
        return {level: text for level in self.levels if (text := unquoted(level)) is not None}

    @cached_property
    def named(self) -> tuple[str, ...]:
        return tuple(level for level in self.levels if folded(level) not in FOR_MISSING | self.for_the_rest)

    @cached_property
    def is_categorical(self) -> bool:
        """Whether the rows are levels, not bands. Single numbers are levels unless consecutive, as ages are."""
        bands = self.bands.values()
        if any(band.low < band.high for band in bands):
            return 2 * len(bands) < len(self.named)
        counting = all(b - a == 1 for a, b in pairwise(sorted(band.low for band in bands)))
        padded = any(level.startswith("0") and level[1:2].isdigit() for level in self.named)
        return padded or not counting or len(bands) < max(3, len(self.named))

    def positions(self, schema: Schema, X: FloatArray, complete: bool) -> IntArray:
        """Each row's position among the levels, or -1 if it has none.

        With `complete`, a number or a missing value that has none is refused.
        """
        feature, column = schema[self.feature], X[:, schema.index(self.feature)]
        rest, blank, by_level = self._matched(feature.levels)
        if complete and blank < 0 and np.isnan(column).any():
            raise InputError(
                f'The rating table has no row for a missing "{self.feature}". Add the level "missing".'
            )
        if feature.categorical and by_level is not None:
            return by_level[level_codes(column)]
        if feature.categorical:
            raise InputError(
                f'The rating table has bands of "{self.feature}", but the data hold levels, such as '
                f'"{feature.levels[0]}". Give the column as numbers.'
            )
        positions = self._banded(column)
        if complete and rest < 0 and len(outside := column[(positions < 0) & ~np.isnan(column)]):
            raise InputError(
                f'The rating table has no band of "{self.feature}" for {feature.label(outside[0])}. Add one, or '
                'leave the outer bands open, as in "<25" and "65+".'
            )
        return np.where(np.isnan(column), blank, np.where(positions < 0, rest, positions))

    @cached_property
    def _latest(self) -> list[tuple[tuple[str, ...], _Matching]]:
        return []

    def _matched(self, levels: tuple[str, ...]) -> _Matching:
        """`_match`, remembered for the latest levels, which can be tens of thousands."""
        known, found = next(iter(self._latest), (None, None))
        if found is None or known != levels:
            self._latest[:] = [(levels, found := self._match(levels))]
        return found

    def _match(self, levels: tuple[str, ...]) -> _Matching:
        """The positions of the rest, of missing, and of each of the data's levels and then missing.

        The last is None if the table has bands that the levels do not name.
        """
        by_text = {folded(level): i for i, level in enumerate(self.levels)}
        if DEFAULT in by_text and not self.default_is_level and DEFAULT in map(folded, levels):
            return replace(self, default_is_level=True)._match(levels)
        plain = ((i, level) for i, level in enumerate(self.levels) if level not in self._quoted)
        by_text = {folded(self.labels.get(level, level)): i for i, level in plain} | by_text
        rest = next((i for text, i in by_text.items() if text in self.for_the_rest), -1)
        blank = next((i for text, i in by_text.items() if text in FOR_MISSING), rest)
        if not (self.is_categorical or self._quoted or any(folded(each) in by_text for each in levels)):
            return rest, blank, None
        # Spreadsheets keep apart levels that differ only in case, so an exact match comes first.
        exact = {level: i for i, level in enumerate(self.levels)}
        exact |= {text: exact[level] for level, text in self._quoted.items()}
        found = [exact.get(level_among(level, exact), by_text.get(folded(level), rest)) for level in levels]
        return rest, blank, np.array([*found, blank])

    def _banded(self, values: FloatArray) -> IntArray:
        if unread := [level for level in self.named if level not in self.bands]:
            raise InputError(
                f'The rating table\'s "{unread[0]}" is not a band of the numbers in "{self.feature}". '
                'Write bands like "18-25", "[18, 25)", "<18" or "65+".'
            )
        position, distinct = pd.factorize(values, sort=True)
        positions, place = np.full(len(distinct) + 1, -1), {level: i for i, level in enumerate(self.levels)}
        ordered = sorted(self.bands.items(), key=lambda item: (item[1].low, item[1].high))
        for (level, band), following in zip(ordered, [*(band for _, band in ordered[1:]), None], strict=True):
            start = distinct.searchsorted(band.low, "left" if band.includes_low else "right")
            stop = distinct.searchsorted(band.high, "right" if band.includes_high else "left")
            if following and band.includes_high and following.includes_low and following.low - band.high == 1:
                # "18-25" before "26-30" counts completed years, so it holds 25.5.
                stop = distinct.searchsorted(following.low)
            if len(twice := distinct[start:stop][positions[start:stop] >= 0]):
                raise InputError(
                    f'In the rating table, {number_label(twice[0], 12)} lies in two bands of "{self.feature}", one '
                    f'of them "{level}". Say which end a band includes, as in "[18, 25)".'
                )
            positions[start:stop] = place[level]
        return positions[position]


class RatingTerm(Term):
    """One factor, or one table of several. `cells` holds each row's position in each dimension."""

    separable = True

    def __init__(self, dimensions: Sequence[Dimension], cells: Sequence[tuple[int, ...]]) -> None:
        self.dimensions = tuple(dimensions)
        self.features = tuple(each.feature for each in dimensions)
        self.name = ":".join(self.features)
        self.labels = tuple(
            ":".join(f"{d.feature}[{d.levels[i] or MISSING}]" for d, i in zip(dimensions, cell, strict=True))
            for cell in cells
        )
        self._column_of = np.full([len(each.levels) + 1 for each in dimensions], -1)
        self._column_of[tuple(np.transpose(cells))] = np.arange(len(cells))

    def codes(self, schema: Schema, X: FloatArray) -> IntArray:
        return self.cells(schema, X, complete=len(self.dimensions) == 1)

    def cells(self, schema: Schema, X: FloatArray, complete: bool = False) -> IntArray:
        """Each row's cell, or -1 if the table lists none for it."""
        return self._column_of[tuple(each.positions(schema, X, complete) for each in self.dimensions)]

    def refuses(self, schema: Schema, X: FloatArray, cells: IntArray) -> BoolArray:
        """The rows that cannot be rated: those with a number or a gap for which a one-way table has no cell."""
        is_level = schema[self.features[0]].categorical & ~np.isnan(X[:, schema.index(self.features[0])])
        return (cells < 0) & ~is_level & (len(self.dimensions) == 1)

    def design(self, schema: Schema, X: FloatArray) -> FloatArray:
        return indicators(self.codes(schema, X), len(self.labels))


class RatingTable(LinearModel):
    """Under the logit link, the base rate is a probability and the relativities are odds ratios.

    Under the identity link they are amounts that are added.
    """

    description = "Rating table"
    terms: tuple[RatingTerm, ...]
    has_standard_errors = fitted_elsewhere = False

    def __init__(self, base: float, factors: Sequence[tuple[RatingTerm, FloatArray]], link: Link) -> None:
        self._base, self.link, self.intercept = base, link, float(link.forward(np.array(base)))
        self.terms = tuple(term for term, _ in factors)
        self.coefficients = tuple(values if link.adds else np.log(values) for _, values in factors)
        self.features = tuple(dict.fromkeys(name for term in self.terms for name in term.features))

    def training_levels(self) -> Mapping[str, tuple[str, ...]]:
        """A factor with a row for all other levels knows every level, so it lists none."""
        single = (term.dimensions[0] for term in self.terms if len(term.dimensions) == 1)
        return {
            d.feature: tuple(dict.fromkeys((*d.named, *d.labels.values())))
            for d in single
            if not d.for_the_rest.intersection(map(folded, d.levels))
        }

    def categorical_features(self) -> frozenset[str]:
        return frozenset(each.feature for term in self.terms for each in term.dimensions if each.is_categorical)

    def unseen_policy(self) -> str:
        return "with nothing added" if self.link.adds else "with a relativity of 1"

    def parameters(self) -> Mapping[str, str]:
        rows = sum(len(term.labels) for term in self.terms)
        return {"base rate": number(self._base, 6), "factors": f"{len(self.terms):,}", "relativities": f"{rows:,}"}

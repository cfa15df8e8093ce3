"""Forward selection with swaps and pruning.

Each round screens candidates, tests the best exactly, and makes moves on the quadratic approximation for as long as
it can be trusted. A move must be worth its price, and that of the turns that it adds to a feature's whole effect.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest

import numpy as np
from scipy.linalg.blas import saxpy

from xaireport.advisor.grid import CutPoints
from xaireport.advisor.likelihood import predictor
from xaireport.advisor.moves import Move
from xaireport.advisor.prices import Prices, Tier
from xaireport.advisor.rejections import Rejections
from xaireport.advisor.screening import Screen
from xaireport.advisor.search_rows import ModelPart, PartCoefficients, Quadratic, SearchRows, flat, width
from xaireport.advisor.shapes import Shapes
from xaireport.advisor.terms import CandidateTerm, Log, Range
from xaireport.arrays import IntArray

MIN_GROUPS = 20
MIN_EVENTS = 10

_SHORTLIST = 36
_MOST_ALIKE = 3
"""Interactions of the same features on one shortlist."""
_MOST_SEGMENTS = 40
_FOLLOWED = 6
"""So many of a round's best interactions are refined in the next, even if they were not worth their price."""
_LEAST_SWAP_WORTH = 0.1
"""As a share of the strict price; it keeps near-equal terms from chasing each other."""


@dataclass
class TermSearch:
    """The state of one search. `added` are the suggested terms in `model`.

    `lines` are the starting GLM's straight lines that a curve of the same feature may replace. `agreed` holds the
    prices of terms that joined by another rule than the tiers'.
    """

    search_rows: SearchRows
    model: PartCoefficients
    grids: Mapping[int, CutPoints]
    shapes: Shapes
    rejections: Rejections
    prices: Prices
    min_share: float
    lines: Collection[ModelPart] = ()
    max_width: int = 0
    added: list[CandidateTerm] = field(default_factory=list)
    agreed: dict[CandidateTerm, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rows = self.search_rows.rows
        self._screen = Screen(rows.X, rows.weight, self.grids, self.min_share)
        self.design = self._room = self.search_rows.design(self.model)
        self.derivatives = self.search_rows.derivatives(self.design, self.model)
        self._refused: set[CandidateTerm] = set()
        self._followed: list[CandidateTerm] = []
        self._tiers: dict[CandidateTerm, Tier] = {}
        self._excesses: dict[tuple[CandidateTerm, tuple[ModelPart, ...]], float] = {}
        self._supported: dict[CandidateTerm, bool] = {}
        self._dispersions: dict[ModelPart, float] = {}
        self._first_deviance = np.inf
        self.settle(list(self.model), self.expand())
        self._first_deviance = self._deviance()

    def price(self, term: CandidateTerm) -> float:
        if term in self.agreed:
            return self.agreed[term]
        if term not in self._tiers:
            alone = self.grids[term.features[0]].tiers if len(term.factors) == 1 else {}
            self._tiers[term] = alone.get(term.factors[0], Tier.ORDINARY)
        return float(self.prices.of(term.complexity, self._tiers[term]))

    def expand(self, others: Sequence[ModelPart] = ()) -> Quadratic:
        return self.search_rows.expand(self.model, self.derivatives, others)

    def settle(self, parts: Sequence[ModelPart], near: Quadratic) -> None:
        """Fits the parts, and makes them the current model."""
        # Fresh memory for each design would take longer than the fit.
        if (size := width(parts)) > len(self._room):
            self._room = np.empty((size + _SHORTLIST, self._room.shape[1]), np.float32)
        self.design = self.search_rows.design(parts, self._room[:size])
        self.model = self.search_rows.fit(self.design, near.solve(parts), near)
        self.derivatives = self.search_rows.derivatives(self.design, self.model)
        self.added, self._dispersions, self._excesses = [term for term in self.added if term in self.model], {}, {}
        self.prices = replace(
            self.prices,
            dispersion=self.search_rows.dispersion,
            found=len(self.added),
            interactions=sum(len(term.factors) > 1 for term in self.added),
            gained=self._first_deviance - self._deviance() if self.added else 0.0,
        )

    def _deviance(self) -> float:
        return self.search_rows.likelihood.deviance(predictor(self.design, flat(self.model)))

    def grow(self, rounds: int, max_factors: int, max_width: int) -> None:
        """Adds, swaps and drops terms for up to `rounds` rounds, or until nothing more is in sight.

        Interactions are sought within broad segments of every feature, and near the best so far.
        Each term's simpler forms get one chance to replace it.
        """
        self.max_width, self._refused = max_width, set()
        examined: set[CandidateTerm] = set()
        turns = zip_longest(*(grid.coarse for grid in self.grids.values()))
        coarse = [CandidateTerm((factor,)) for each in turns for factor in each if factor] * (max_factors > 1)
        idle = 0
        for _ in range(rounds):
            simpler = [each for term in self.added if term not in examined for each in term.simpler()]
            simpler = [each for each in simpler if not self._crosses_bands(each)]
            examined.update(self.added)
            best = self._shortlist(max_factors, coarse[: 2 * _MOST_SEGMENTS] * (not idle))
            shortlist = list(dict.fromkeys([*best, *simpler]))
            self.search_rows.forget_all_but([*self.model, *shortlist])
            near, refusals = self.expand(shortlist), len(self._refused)
            parts = self._moves(near, shortlist)
            self._followed = [term for term in best if len(term.factors) > 1 and term not in parts][:_FOLLOWED]
            if parts != list(self.model):
                self.settle(parts, near)
                idle = 0
            elif len(self._refused) < refusals + _SHORTLIST // 3:
                idle += 1
                if idle == 2 or not self._followed:
                    break

    def _crosses_bands(self, term: CandidateTerm) -> bool:
        """Whether the term is a step in a number that has bands, other than the split of one."""
        (first, *others), grid = term.factors, self.grids[term.features[0]]
        return grid.banded and not others and isinstance(first, Range) and first not in grid.tiers

    def admits(self, term: CandidateTerm, near: Quadratic, parts: list[ModelPart]) -> bool:
        """Whether a term may join the parts: it rests on enough rows, and adds no zigzag or wrong direction."""
        if self.rejections.bars(term) or not self._has_support(term):
            return False
        after = near.solve([*parts, term])
        zigzags = self.shapes.zigzags(near.solve(parts), after, term.features)
        return not zigzags and not self.shapes.broken(after) and self._excess(term, near, parts) < np.inf

    def mend(self) -> None:
        """Makes the current model keep to the declared directions."""
        if self.shapes.signs:
            near = self.expand()
            self.settle(self._mended(list(self.model), near), near)

    def _mended(self, parts: list[ModelPart], near: Quadratic) -> list[ModelPart]:
        """The parts without the least useful of those that make the model go against a declared direction."""
        while broken := self.shapes.broken(near.solve(parts)):
            reading = [part for part in parts if self.shapes.reads(part, broken[0])]
            suspects = [part for part in reading if getattr(part, "term", None) not in self.rejections.kept]
            if not suspects:
                break
            options = [Move((part,)).applied_to(parts) for part in suspects]
            cures = [each for each in options if broken[0] not in self.shapes.broken(near.solve(each))]
            kept = max(cures or options, key=near.explained)
            self._refused.update(part for part in suspects if isinstance(part, CandidateTerm) and part not in kept)
            parts = kept
        return parts

    def _shortlist(self, max_factors: int, further: Sequence[CandidateTerm]) -> list[CandidateTerm]:
        leads = [*self._followed, *reversed(self.added)]
        nearby = [each for term in leads for each in (*(term.without(j) for j in term.features), term)]

        def crossable(segments: Sequence[CandidateTerm]) -> Iterator[CandidateTerm]:
            for each in dict.fromkeys(segments):
                if len(each.factors) < max_factors and all(
                    f in self.grids[f.feature].crossable for f in each.factors
                ):
                    yield each

        segments = dict.fromkeys([CandidateTerm(), *islice(crossable(nearby), _MOST_SEGMENTS), *crossable(further)])
        ranked = self._screen.ranked(list(segments), self.design, self.derivatives, self.prices.of)
        fresh = (term for _, term in ranked if term not in self.model and term not in self._refused)
        shortlist, counts = list[CandidateTerm](), Counter[tuple[int, ...]]()
        for term in fresh:
            most = _MOST_ALIKE if len(term.factors) > 1 else _SHORTLIST
            if counts[term.features] < most and term not in shortlist and not self.rejections.bars(term):
                counts[term.features] += 1
                shortlist.append(term)
            if len(shortlist) == _SHORTLIST:
                break
        return shortlist

    def _moves(self, near: Quadratic, shortlist: list[CandidateTerm]) -> list[ModelPart]:
        parts, first = self._mended(list(self.model), near), None
        for _ in range(_SHORTLIST):
            worth, move = self._best_move(near, parts, shortlist)
            # A much smaller gain is likely to be outdone by a candidate that the next screening finds.
            if move is None or (first and move.joining and worth < first / 6):
                break
            first = first or worth
            parts = move.applied_to(parts)
            joined = [*self.added, *move.joining]
            self.added = [term for term in joined if isinstance(term, CandidateTerm) and term in parts]
        return parts

    def _best_move(
        self, near: Quadratic, parts: list[ModelPart], shortlist: list[CandidateTerm]
    ) -> tuple[float, Move | None]:
        """The move that is worth most once shapes and each term's own dispersion are allowed for."""
        turns = self.shapes.turns(near.solve(parts), self.grids)
        paid = {j: self.prices.of_turns(count) for j, count in turns.items() if count}
        best: tuple[float, Move | None] = 0.0, None
        for most, worth, move in self._options(near, parts, shortlist, paid):
            if most <= best[0]:
                break
            after = near.solve(move.applied_to(parts))
            turned = self.shapes.turns(after, move.features).items()
            saved = sum(paid.get(j, 0) - self.prices.of_turns(count) for j, count in turned)
            if any(len(part.features) > 1 for part in (*move.leaving, *move.joining)):
                saved = float(np.clip(saved, -self.prices.most_for_turns, self.prices.most_for_turns))
            # No term joins merely to hide a turn.
            worth += saved if move.leaving else min(0, saved)
            sound = not set(self.shapes.broken(after)) & set(move.features)
            for term in (part for part in move.joining if isinstance(part, CandidateTerm)):
                if worth > best[0] and (
                    sound := sound and self._has_support(term) and not self.rejections.bars(term)
                ):
                    worth -= self._surcharge(term, move, near, list(after)[:-1])
                if not move.leaving and (not sound or worth <= 0):
                    self._refused.add(term)
            if sound and worth > best[0]:
                best = worth, move
        return best

    def _options(
        self, near: Quadratic, parts: list[ModelPart], shortlist: list[CandidateTerm], paid: Mapping[int, float]
    ) -> Iterator[tuple[float, float, Move]]:
        """Moves with their worth, which is the fall in deviance less the rise in price.

        First comes what each would be worth if it also took out all turns, for which `paid` holds the prices.
        They stand in that order, from the highest.
        """
        present = set(parts)
        added = [term for term in self.added if term in present]
        lines = [line for line in self.lines if line in present]
        leaving, joining = [*added, *lines], [term for term in shortlist if term not in present]
        refunds = np.array([*map(self.price, added), *[self.prices.line] * len(lines), 0])
        worth = near.exchanges(parts, leaving, joining) + refunds[:, None] - [*map(self.price, joining), 0]
        worth[:-1, :-1] -= _LEAST_SWAP_WORTH * self.prices.strict * self._not_simpler(leaving, joining)
        curved = {term.features for term in added if term.curve}
        logs = [isinstance(term.curve, Log) and term.features for term in added]
        for column, term in enumerate(joining):
            if isinstance(term.curve, Log) and term.features in logs:
                # A second logarithm of one feature would only make a bump between the two floors.
                worth[np.arange(len(worth)) != logs.index(term.features), column] = -np.inf
        for row, line in enumerate(lines, len(added)):
            replacing = [bool(term.curve) and term.features == line.features for term in joining]
            worth[row, ~np.array([*replacing, line.features in curved])] = -np.inf
        worth[-1] = np.where([term not in self._refused for term in joining] + [False], worth[-1], -np.inf)
        worth[-1] -= 0 if width(parts) < self.max_width else np.inf
        # Only a main effect that leaves, by itself or for another of its feature, is tried for the turns it saves.
        most = worth.copy()
        for row, part in enumerate(leaving):
            if len(part.features) == 1 and part.features[0] in paid:
                most[row, [*(term.features == part.features for term in joining), True]] += paid[part.features[0]]
        tried = np.zeros(worth.shape, dtype=bool)
        tried[-1] = tried[:, -1] = True
        for values in (worth, most) if leaving else ():
            tried[values[:-1].argmax(axis=0), np.arange(len(joining) + 1)] = True
        rows, columns = np.nonzero(tried & (most > 0))
        order = np.argsort(-most[rows, columns], kind="stable")
        for row, column in zip(rows[order], columns[order], strict=True):
            move = Move(tuple(leaving[row : row + 1]), tuple(joining[column : column + 1]))
            yield most[row, column], worth[row, column], move

    @staticmethod
    def _not_simpler(leaving: Sequence[ModelPart], joining: Sequence[CandidateTerm]) -> np.ndarray:
        return np.less_equal.outer(
            [getattr(each, "complexity", 1) for each in leaving], [t.complexity for t in joining]
        )

    def _surcharge(self, term: CandidateTerm, move: Move, near: Quadratic, others: list[ModelPart]) -> float:
        """What a term costs more because its own score is more dispersed than that of all rows."""
        key = term, () if term.is_main_curve else move.leaving
        if key not in self._excesses:
            self._excesses[key] = self._excess(term, near, others)
        refines = any(
            isinstance(old, CandidateTerm) and {*term.features} <= {*old.features} for old in move.leaving
        )
        return 0.0 if refines and self._excesses[key] < np.inf else self.price(term) * self._excesses[key]

    def _excess(self, term: CandidateTerm, near: Quadratic, others: list[ModelPart]) -> float:
        """A flag or an interaction is judged by what it adds to the `others`, which may be only a few odd rows."""
        search_rows, (score, information) = self.search_rows, self.derivatives
        column = search_rows.columns(term)[0]
        if not term.is_main_curve:
            overlap = near.beside(others, [term])[2][:, 0]
            basis, column = (each for part in others for each in search_rows.columns(part)), column.copy()
            for multiple, each in zip(overlap.tolist(), basis, strict=True):
                column = saxpy(each, column, a=-multiple)
        leverage = np.square(column, dtype=np.float64) * information
        if not term.is_main_curve and leverage.sum() ** 2 < MIN_GROUPS * (leverage @ leverage):
            return np.inf
        return max(0.0, search_rows.likelihood.dispersion(column * score, leverage) / self.prices.dispersion - 1)

    def _has_support(self, term: CandidateTerm) -> bool:
        """Whether enough weight, groups and events lie where the term acts, and where a flag does not."""
        if term not in self._supported:
            rows = self.search_rows.rows
            inside = term.acts(rows.X)
            sides = [np.flatnonzero(side) for side in ([inside] if term.curve else [inside, ~inside])]
            # A side's first rows mostly settle it.
            self._supported[term] = all(
                self._suffice(side[: len(inside) // 20]) or self._suffice(side) for side in sides
            )
        return self._supported[term]

    def _suffice(self, some: IntArray) -> bool:
        rows = self.search_rows.rows
        return bool(
            rows.weight[some].sum() >= self.min_share * rows.total_weight
            and np.count_nonzero(np.bincount(rows.group_codes[some])) >= MIN_GROUPS
            and rows.family.event_count(rows.y[some]) >= MIN_EVENTS
        )

    def dispersion_of(self, part: ModelPart) -> float:
        """The cluster-robust dispersion of a part's own score, pooled over its columns.

        A few extreme outcomes or large groups where the part acts raise it, and it is lower for a part that varies
        within groups.
        """
        if part not in self._dispersions:
            (score, information), dispersion = self.derivatives, self.search_rows.likelihood.dispersion
            columns = self.search_rows.columns(part).astype(np.float64)
            each = [dispersion(column * score, column**2 * information) for column in columns]
            self._dispersions[part] = float(np.average(each, weights=columns**2 @ information))
        return self._dispersions[part]

"""Forward selection with swaps and pruning.

Each round screens candidates on the fitting rows, tests the best exactly, and makes moves on the quadratic
approximation for as long as it can be trusted. A move must be worth its price on all training rows, and must lower
the deviance of the validation rows, which had no say in proposing it or in its coefficients.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
from scipy.special import chdtri

from xaireport.advisor.directions import Directions
from xaireport.advisor.grid import CutPoints
from xaireport.advisor.screening import Screen
from xaireport.advisor.search_rows import ModelPart, PartCoefficients, Quadratic, SearchRows, width
from xaireport.advisor.terms import CandidateTerm

MIN_GROUPS = 20
MIN_EVENTS = 5
LEVEL_PER_FEATURE = 0.002
"""Shared among the features, each of which offers about ten independent main effects: 2% in all."""
LEAST_SHARE_OF_GAP = 0.0025
PRICE_PER_CONDITION = 0.6

_SHORTLIST = 36
_MOST_SEGMENTS = 64
_LEAST_SWAP_WORTH = 0.2
"""As a share of a coefficient's price; it keeps near-equal terms from chasing each other."""


@dataclass(frozen=True)
class Move:
    """Some parts leave the model and others join it."""

    leaving: tuple[ModelPart, ...] = ()
    joining: tuple[ModelPart, ...] = ()

    def applied_to(self, parts: Sequence[ModelPart]) -> list[ModelPart]:
        return [*(part for part in parts if part not in self.leaving), *self.joining]

    @property
    def cost(self) -> int:
        return width(self.joining) - width(self.leaving)

    @property
    def features(self) -> tuple[int, ...]:
        return tuple(sorted({j for part in (*self.leaving, *self.joining) for j in part.features}))


@dataclass
class TermSearch:
    """The state of one search. `added` are the suggested terms in `model`, and `gap` the deviance to be won."""

    search_rows: SearchRows
    model: PartCoefficients
    grids: Mapping[int, CutPoints]
    segments: Sequence[CandidateTerm]
    directions: Directions
    gap: float
    open_features: int
    min_share: float
    max_width: int = 0
    max_factors: int = 1
    added: list[CandidateTerm] = field(default_factory=list)
    refused: set[CandidateTerm] = field(default_factory=set)

    def __post_init__(self) -> None:
        rows = self.search_rows.fitting.rows
        self._screen = Screen(rows.X, rows.weight, self.grids, self.min_share)
        self._design = self.search_rows.design(self.model)
        self._derivatives = self.search_rows.derivatives(self._design, self.model)
        groups = self.search_rows.pooled.rows.group_count
        self._chi_square = max(chdtri(1, LEVEL_PER_FEATURE / self.open_features), np.log(groups))
        self._supported: dict[CandidateTerm, bool] = {}

    def price(self, complexity: Any, dispersion: float | None = None) -> Any:
        """The fall in deviance that a term must bring to be both significant and material; more if complex."""
        one = max(self._chi_square * (dispersion or self.search_rows.dispersion), LEAST_SHARE_OF_GAP * self.gap)
        return one * (1 + PRICE_PER_CONDITION * (complexity - 1))

    def expand(self, others: Sequence[ModelPart] = ()) -> Quadratic:
        return self.search_rows.expand(self.model, self._derivatives, others)

    def settle(self, parts: Sequence[ModelPart], near: Quadratic) -> None:
        """Fits the parts, and makes them the current model."""
        self._design = self.search_rows.design(parts)
        self.model = self.search_rows.fit(self._design, parts, near, self.search_rows.fitting)
        self._derivatives = self.search_rows.derivatives(self._design, self.model)
        self.added = [term for term in self.added if term in self.model]

    def grow(self, rounds: int, max_factors: int, max_width: int, further: Sequence[CandidateTerm] = ()) -> None:
        """Adds, swaps and drops terms for up to `rounds` rounds, or until one changes nothing.

        Each term's simpler forms get one chance to replace it. Candidates are also sought within the `further`
        segments, which the boosted trees may have passed over.
        """
        self.max_factors, self.max_width = max_factors, max_width
        examined: set[CandidateTerm] = set()
        for _ in range(rounds):
            simpler = [each for term in self.added if term not in examined for each in term.simpler()]
            examined.update(self.added)
            shortlist = list(dict.fromkeys([*self._shortlist(further), *simpler]))
            self.search_rows.forget_all_but([*self.model, *shortlist])
            near, refusals = self.expand(shortlist), len(self.refused)
            parts = self._moves(near, shortlist)
            if parts != list(self.model):
                self.settle(parts, near)
            elif len(self.refused) < refusals + _SHORTLIST // 3:
                break

    def mend(self) -> None:
        """Makes the current model keep to the declared directions."""
        if self.directions.signs:
            near = self.expand()
            self.settle(self._mended(list(self.model), near), near)

    def _mended(self, parts: list[ModelPart], near: Quadratic) -> list[ModelPart]:
        """The parts without the least useful of those that make the model go against a declared direction."""
        while broken := self.directions.broken(near.solve(parts)):
            suspects = [part for part in parts if broken[0] in part.features]
            options = [Move((part,)).applied_to(parts) for part in suspects]
            cures = [each for each in options if broken[0] not in self.directions.broken(near.solve(each))]
            kept = max(cures or options, key=near.explained)
            self.refused.update(part for part in suspects if isinstance(part, CandidateTerm) and part not in kept)
            parts = kept
        return parts

    def _shortlist(self, further: Sequence[CandidateTerm]) -> list[CandidateTerm]:
        simpler = [term.without(j) for term in reversed(self.added) for j in term.features]
        segments = dict.fromkeys([CandidateTerm(), *self.segments, *simpler, *reversed(self.added), *further])
        crossable = [
            each
            for each in segments
            if len(each.factors) < self.max_factors
            and all(f in self.grids[f.feature].crossable for f in each.factors)
        ]
        fitting = self.search_rows.sides[0]
        ranked = self._screen.ranked(
            crossable[: _MOST_SEGMENTS + len(self.added) + len(further)],
            self._design[:, fitting],
            (self._derivatives[0][fitting], self._derivatives[1][fitting]),
            self.price,
        )
        # A candidate that is not worth a coefficient of its own may still be worth a swap.
        hopeful = (term for worth, term in ranked if worth > -0.75 * self.price(term.complexity))
        fresh = (term for term in hopeful if term not in self.model and term not in self.refused)
        return list(islice(fresh, _SHORTLIST))

    def _moves(self, near: Quadratic, shortlist: list[CandidateTerm]) -> list[ModelPart]:
        parts, first = self._mended(list(self.model), near), None
        for _ in range(_SHORTLIST):
            options = sorted(self._options(near, parts, shortlist), key=lambda pair: -pair[0])
            worth, move = next((each for each in options if self._confirmed(near, parts, *each)), (0.0, None))
            # A much smaller gain is likely to be outdone by a candidate that the next screening finds.
            if move is None or (first and move.joining and worth < first / 3):
                break
            first = first or worth
            parts = move.applied_to(parts)
            self.added = [
                term for term in [*self.added, *move.joining] if isinstance(term, CandidateTerm) and term in parts
            ]
        return parts

    def _options(
        self, near: Quadratic, parts: list[ModelPart], shortlist: list[CandidateTerm]
    ) -> Iterator[tuple[float, Move]]:
        """Each move that is worth making, with its fall in deviance less the rise in price."""
        present, (base, losses) = set(parts), near.losses(parts)
        prices = {term: self.price(term.complexity) for term in self.added if term in present}
        yield from ((price - losses[t], Move((t,))) for t, price in prices.items() if price > losses[t])
        for term in (term for term in shortlist if term not in present):
            explained, losses = near.losses([*parts, term])
            worth = explained - base - self.price(term.complexity)
            if worth > 0 and term not in self.refused and width(parts) < self.max_width:
                yield worth, Move((), (term,))
            if prices:
                weakest = max(prices, key=lambda each: prices[each] - losses[each])
                swap = worth + prices[weakest] - losses[weakest]
                if swap > _LEAST_SWAP_WORTH * self.price(1) * (term.complexity >= weakest.complexity):
                    yield swap, Move((weakest,), (term,))

    def _confirmed(self, near: Quadratic, parts: list[ModelPart], worth: float, move: Move) -> bool:
        after = move.applied_to(parts)
        keeps_direction = not set(self.directions.broken(near.solve(after))) & set(move.features)
        if not move.joining:
            return keeps_direction
        (term,) = move.joining
        assert isinstance(term, CandidateTerm)
        simplifies = any(isinstance(old, CandidateTerm) and term in old.simpler() for old in move.leaving)
        sound = keeps_direction and (simplifies or near.validated(after) > near.validated(parts))
        if sound and self._has_support(term):
            dispersion = max(self.search_rows.dispersion, self.dispersion_of(term))
            surcharge = self.price(term.complexity, dispersion) - self.price(term.complexity)
            if move.leaving or worth > surcharge:
                return True
        if not move.leaving or not keeps_direction:
            self.refused.add(term)
        return False

    def _has_support(self, term: CandidateTerm) -> bool:
        """Whether enough weight, groups and events lie where the term acts, and where a flag does not."""
        if term not in self._supported:
            rows = self.search_rows.pooled.rows
            inside = term.acts(rows.X)
            self._supported[term] = all(
                rows.weight[side].sum() >= self.min_share * rows.total_weight
                and np.count_nonzero(np.bincount(rows.group_codes[side])) >= MIN_GROUPS
                and rows.family.event_count(rows.y[side]) >= MIN_EVENTS
                for side in ([inside] if term.curve else [inside, ~inside])
            )
        return self._supported[term]

    def dispersion_of(self, part: ModelPart) -> float:
        """The cluster-robust dispersion of a part's own score, pooled over its columns.

        A few extreme outcomes or large groups where the part acts raise it, and it is lower for a part that varies
        within groups.
        """
        score, information = self._derivatives
        columns = self.search_rows.columns(part).astype(np.float64)
        each = [self.search_rows.pooled.dispersion(column * score, column**2 * information) for column in columns]
        return float(np.average(each, weights=columns**2 @ information))

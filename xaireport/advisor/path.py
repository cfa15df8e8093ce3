"""The way from the starting GLM to the final one, as steps in order, each a complete model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isfinite

import numpy as np

from xaireport.advisor.likelihood import Likelihood, predictor
from xaireport.advisor.search_rows import ModelPart, PartCoefficients, flat, width
from xaireport.advisor.selection import Move, TermSearch
from xaireport.advisor.simplification import is_missing_flag, is_straight_line
from xaireport.advisor.terms import CandidateTerm, Ramp
from xaireport.arrays import FloatArray
from xaireport.compiled import on_threads


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The model after a move; the first checkpoint has an empty move.

    `predicted` and `validation` are the validation rows' predictions and total deviance under coefficients from
    the fitting rows, and `model` holds the coefficients from both.
    `against` marks a move that a declared direction forced.
    """

    move: Move
    model: PartCoefficients
    predicted: FloatArray
    validation: float
    monotone: bool
    against: bool = False


def checkpoints(
    search: TermSearch,
    start: Sequence[ModelPart],
    merges: Sequence[Move],
    offset: FloatArray,
    stop_after: int | None,
) -> list[Checkpoint]:
    """Each step's model, fitted afresh. `offset` holds the terms that stay fixed when all rows are fitted."""
    search_rows = search.search_rows
    near = search.expand(start)
    waiting, parts = _moves(search, start, merges), list(start)
    wrong_way = set(search.directions.broken(near.solve(parts)))
    forced = [move for move in waiting if not move.joining and wrong_way & set(move.features)]
    route = [(Move(), parts)]
    while waiting:

        def merit(move: Move) -> tuple[bool, bool, bool, bool, float]:
            """Gains come first, and a simplification when it makes room or nothing else is left."""
            after = move.applied_to(parts)
            fits, monotone = width(after) <= search.max_width, not search.directions.broken(near.solve(after))
            return move in forced, fits, monotone, move.cost >= 0, near.explained(after)

        move = max(waiting, key=merit)
        waiting.remove(move)
        route.append((move, parts := move.applied_to(parts)))
    everything: Likelihood = replace(search_rows.pooled, offset=offset)

    def fitted(stop: tuple[Move, list[ModelPart]]) -> Checkpoint:
        move, parts = stop
        design = search_rows.design(parts)
        held_back = flat(search_rows.fit(design, parts, near, search_rows.fitting))
        eta = predictor(design[:, search_rows.sides[1]], held_back)
        predicted, deviance = search_rows.validation.mean(eta), search_rows.validation.deviance(eta)
        model = search_rows.fit(design, parts, near, everything)
        return Checkpoint(move, model, predicted, deviance, not search.directions.broken(model), move in forced)

    found = on_threads(fitted, route[: stop_after + 1] if stop_after else route)
    last = max(np.flatnonzero([checkpoint.monotone for checkpoint in found]), default=0)
    return found[: last + 1] if found[last].validation < found[0].validation else found[:1]


def _moves(search: TermSearch, start: Sequence[ModelPart], merges: Sequence[Move]) -> list[Move]:
    """The moves from the starting GLM to the search's model. A line replaced by one hinge is a single move."""
    merges = [Move(move.leaving, tuple(part for part in move.joining if part in search.model)) for move in merges]
    merged = {part for move in merges for part in move.leaving}
    added, moves = list[ModelPart](search.added), list(merges)
    for part in (part for part in start if part not in search.model and part not in merged):
        curves = [each for each in search.model if each.features == part.features and not is_missing_flag(each)]
        if is_straight_line(part) and len(curves) == 1 and curves[0] in added and _is_hinge(curves[0]):
            added.remove(curves[0])
            moves.append(Move((part,), (curves[0],)))
        else:
            moves.append(Move((part,)))
    return [*moves, *(Move((), (term,)) for term in added)]


def _is_hinge(term: ModelPart) -> bool:
    curve = term.curve if isinstance(term, CandidateTerm) else None
    return isinstance(curve, Ramp) and isfinite(curve.low) != isfinite(curve.high)

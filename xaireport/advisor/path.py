"""The way from the starting GLM to the final one, as steps in order, each a complete model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from xaireport.advisor.likelihood import DesignColumn, Likelihood, moments, predictor
from xaireport.advisor.moves import Move
from xaireport.advisor.resampling import Resampling
from xaireport.advisor.search_rows import (
    GroupedTerm,
    HeldTerm,
    ModelPart,
    PartCoefficients,
    SearchRows,
    StartingTerm,
    flat,
    width,
)
from xaireport.advisor.selection import TermSearch
from xaireport.advisor.simplification import is_missing_flag, is_straight_line
from xaireport.advisor.terms import CandidateTerm, Ramp
from xaireport.arrays import FloatArray
from xaireport.compiled import chunks, on_threads

_CHUNK = 16_384


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """The model after a move; the first checkpoint has an empty move.

    It is `model` plus the `held` terms. `validation` is its cross-validated pseudo R², and `against` marks a move
    that a declared direction forced.
    """

    move: Move
    model: PartCoefficients
    held: tuple[HeldTerm, ...]
    validation: float
    monotone: bool
    against: bool = False


@dataclass(frozen=True, eq=False)
class Path:
    """The checkpoints, whose models all add the constant `origin`."""

    checkpoints: Sequence[Checkpoint]
    search_rows: SearchRows
    origin: float

    def predictors(self, X: FloatArray) -> FloatArray:
        """The link-scale predictions for any rows, checkpoints by rows."""
        parts = list(dict.fromkeys(part for each in self.checkpoints for part in each.model))
        values = np.array(
            [flat({p: each.model.get(p, np.zeros(p.width)) for p in parts}) for each in self.checkpoints]
        )
        offsets = _offsets([each.held for each in self.checkpoints], X, self.origin)
        found = np.array([offsets[each.held] for each in self.checkpoints])

        def add(chunk: slice) -> None:
            rows = np.asfortranarray(X[chunk])
            found[:, chunk] += values @ np.concatenate([self.search_rows.at(part, rows) for part in parts])

        on_threads(add, chunks(len(X), _CHUNK))
        return found

    def last_predictor(self, X: FloatArray) -> FloatArray:
        last = self.checkpoints[-1]
        return self.search_rows.predictor(last.model, X) + _offsets([last.held], X, self.origin)[last.held]


def _offsets(
    sets: Sequence[tuple[HeldTerm, ...]], X: FloatArray, origin: float
) -> dict[tuple[HeldTerm, ...], FloatArray]:
    """The sum of each set of held terms. The last set is part of all others."""
    common = sum((term.at(X) for term in sets[-1]), np.full(len(X), origin))
    return {held: sum((term.at(X) for term in held if term not in sets[-1]), common) for held in set(sets)}


def path_of(
    search: TermSearch,
    start: PartCoefficients,
    regrouped: Sequence[Move],
    merges: Sequence[Move],
    held: Mapping[StartingTerm, HeldTerm],
    origin: float,
    resampling: Resampling,
    stop_after: int | None,
) -> Path:
    """Each step's model, fitted afresh. The `regrouped` moves come first, and take out some of the `held` terms."""
    search_rows, rows = search.search_rows, search.search_rows.rows
    near = search.expand(list(start))
    route, parts = [(Move(), list(start))], list(start)
    for move in regrouped:
        route.append((move, parts := move.applied_to(parts)))
    waiting = _moves(search, parts, merges)
    wrong_way = set(search.shapes.broken(near.solve(parts)))
    forced = [
        move
        for move in waiting
        if not move.joining and any(search.shapes.reads(move.leaving[0], j) for j in wrong_way)
    ]
    while waiting:

        def merit(move: Move) -> tuple[bool, bool, bool, bool, float]:
            """Gains come first, and a simplification when it makes room or nothing else is left."""
            after = move.applied_to(parts)
            monotone = not search.shapes.signs or not search.shapes.broken(near.solve(after))
            return move in forced, width(after) <= search.max_width, monotone, move.cost >= 0, near.explained(after)

        move = max(waiting, key=merit)
        waiting.remove(move)
        route.append((move, parts := move.applied_to(parts)))
    route = route[: stop_after + 1] if stop_after else route
    gone = [{part for move, _ in route[: step + 1] for part in move.leaving} for step in range(len(route))]
    sets = [tuple(term for part, term in held.items() if part not in each) for each in gone]
    offsets, columns = _offsets(sets, rows.X, origin), search_rows.design(near.places)
    by_fold = [
        (fold, near.matrix - moments(columns[:, fold], *(each[fold] for each in search.derivatives))[1])
        for fold in resampling.folds
        if fold.stop > fold.start
    ]
    null = rows.constant_deviance(rows.mean(rows.y)) * rows.total_weight

    def fitted(step: int) -> Checkpoint:
        (move, parts), index = route[step], near.index(route[step][1])
        on, design = replace(search_rows.likelihood, offset=offsets[sets[step]]), columns[index]
        model = search_rows.fit(design, near.solve(parts) if step else start, near, on)
        deviance = _cross_validated(on, design, flat(model), [(f, m[np.ix_(index, index)]) for f, m in by_fold])
        # What is not refitted in each fold flatters the model: by twice the dispersion per coefficient.
        deviance += 2 * search_rows.dispersion * width(term.part for term in sets[step])
        deviance += sum(part.optimism for part in parts if isinstance(part, GroupedTerm))
        return Checkpoint(
            move, model, sets[step], 1 - deviance / null, not search.shapes.broken(model), move in forced
        )

    found = on_threads(fitted, range(len(route)))
    last = max(np.flatnonzero([checkpoint.monotone for checkpoint in found]), default=0)
    return Path(found[: last + 1 if found[last].validation > found[0].validation else 1], search_rows, origin)


def _cross_validated(
    likelihood: Likelihood, design: DesignColumn, values: FloatArray, folds: Sequence[tuple[slice, FloatArray]]
) -> float:
    """The total deviance when each fold is scored by the others' coefficients, which one Newton step gives.

    Each fold comes with the information of the others.
    """
    eta = predictor(design, values)
    score, fitted = likelihood.derivatives(eta)[0], eta + likelihood.offset
    unit = np.abs(score).max() or 1.0
    for fold, information in folds:
        gradient = unit * (design[:, fold] @ (score[fold] / unit).astype(np.float32)).astype(np.float64)
        # The ridge holds a column that acts in this fold alone.
        damped = information + 1e-4 * np.diag(np.abs(np.diag(information)))
        eta[fold] -= predictor(design[:, fold], np.linalg.solve(damped, gradient))
    return likelihood.deviance(np.clip(eta + likelihood.offset, fitted.min(), fitted.max()) - likelihood.offset)


def _moves(search: TermSearch, start: Sequence[ModelPart], merges: Sequence[Move]) -> list[Move]:
    """The moves from the starting GLM to the search's model. A line replaced by one hinge is a single move."""
    merges = [Move(move.leaving, tuple(part for part in move.joining if part in search.model)) for move in merges]
    merged = {part for move in merges for part in (*move.leaving, *move.joining)}
    added, moves = list[ModelPart](term for term in search.added if term not in merged), list(merges)
    for part in (part for part in start if part not in search.model and part not in merged):
        curves = [each for each in search.model if each.features == part.features and not is_missing_flag(each)]
        if is_straight_line(part) and len(curves) == 1 and curves[0] in added and _is_hinge(curves[0]):
            added.remove(curves[0])
            moves.append(Move((part,), (curves[0],)))
        else:
            moves.append(Move((part,)))
    return [*moves, *(Move((), (term,)) for term in added)]


def _is_hinge(term: ModelPart) -> bool:
    return isinstance(term, CandidateTerm) and isinstance(term.curve, Ramp)

"""Each move of the search in plain words, with its before-and-after picture."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, isfinite

import numpy as np

from xaireport.advisor.path import Checkpoint
from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.search_rows import ModelPart, StartingTerm
from xaireport.advisor.terms import CandidateTerm, Equals, InLevels, Log, Missing, Ramp, Range, SplineCurve
from xaireport.analysis.feature_effects.grids import bands
from xaireport.analysis.feature_effects.observed import profiles
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.data.sample import Sample, Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.advice import Kind, Score, Suggestion
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.effects import Profile
from xaireport.evidence.wording import fixed, in_words, number

_BINS = 14
_LEAST_BIN_ROWS = 3 * MIN_CELL_ROWS
_KINDS: dict[type, Kind] = {
    Ramp: "hinge",
    SplineCurve: "spline",
    Log: "log",
    Range: "band",
    Equals: "flag",
    Missing: "flag",
    InLevels: "flag",
}


@dataclass(frozen=True)
class Narrator:
    """Turns each move into a `Suggestion`.

    `effects` holds each suggested term's coefficient in the final model, on the scale of `link`.
    """

    phrases: Phrases
    validation: Sample
    effects: Mapping[CandidateTerm, float]
    link: str
    unit: str
    ledger: Ledger

    def suggestion(self, before: Checkpoint, after: Checkpoint, scores: tuple[Score, Score]) -> Suggestion:
        phrases, move = self.phrases, after.move
        joining = [part for part in move.joining if isinstance(part, CandidateTerm)]
        leaving = " + ".join(map(_source, move.leaving))
        is_merge = bool(move.leaving and joining and not joining[0].curve)
        term = joining[0] if joining and not is_merge else None
        kind, description = self._merge(joining) if is_merge else self._said(term, after)
        along = _along(term, phrases.train) if term else move.features[0]
        within = CandidateTerm(term.without(along).conditions) if term else CandidateTerm()
        pictures = self._pictures(along, within, before, after)
        return Suggestion(
            kind=kind,
            term=" + ".join(map(phrases.formula, joining)) or leaving,
            replaces=leaving if joining and leaving else None,
            description=description,
            features=tuple(map(phrases.name, move.features)),
            cost=move.cost,
            score=scores[1],
            validation_gain=scores[1].validation_pseudo_r2 - scores[0].validation_pseudo_r2,
            effect=self.effects[term] if term else None,
            weight_share=phrases.share(term) if term else None,
            within=phrases.segment(within),
            before=pictures[0] if pictures else None,
            after=pictures[1] if pictures else None,
        )

    def _said(self, term: CandidateTerm | None, checkpoint: Checkpoint) -> tuple[Kind, str]:
        phrases, leaving = self.phrases, checkpoint.move.leaving
        if term is None:
            name = in_words(part.term.name for part in leaving if isinstance(part, StartingTerm))
            if checkpoint.against:
                return "drop", f"Drop the term {name}, which runs against the declared direction."
            return "drop", f"Drop the term {name}, which is not significant beside the others."
        curve, size = term.curve, self._size(term)
        if leaving and isinstance(curve, Ramp):
            name, floor = phrases.name(curve.feature), isfinite(curve.low)
            at = phrases.value(curve.feature, curve.low if floor else curve.high)
            verb, side = ("Floor", "below") if floor else ("Cap", "above")
            return "cap", f"{verb} {name} at {at}, so that it is flat {side} that: {size}."
        kind = "interaction" if len(term.factors) > 1 else _KINDS[type(term.factors[0])]
        if curve is None:
            return kind, f"Flag where {phrases.segment(term)}: {size}."
        where = f", where {phrases.segment(term)}" if term.conditions else ""
        return kind, f"Add {phrases.curve(curve)}{where}: {size}."

    def _size(self, term: CandidateTerm) -> str:
        effect, curve = self.effects[term], term.curve
        if isinstance(curve, SplineCurve):
            return f"it bends {'up' if effect > 0 else 'down'}wards"
        unit = f" {self.phrases.unit(curve)}" if curve else ""
        if self.link == "identity":
            return number(effect, 3, sign=True) + unit
        if isinstance(curve, Ramp) and abs(effect) < 0.003:
            count = 10 ** int(np.ceil(np.log10(0.003 / max(abs(effect), 1e-300))))
            effect, unit = effect * count, f" {self.phrases.unit(curve, count)}"
        factor = exp(min(effect, 700))
        written = fixed(factor, 3 if abs(effect) < 0.05 else 2) if 0.1 < factor < 100 else number(factor, 2)
        return f"{'odds ' * (self.link == 'logit')}×{written}{unit}"

    def _merge(self, terms: list[CandidateTerm]) -> tuple[Kind, str]:
        train, j = self.phrases.train, terms[0].features[0]
        factors = [factor for term in terms for factor in term.factors if isinstance(factor, InLevels)]
        groups = [factor.codes for factor in factors if not factor.negated]
        named = next((factor.codes for factor in factors if factor.negated), None)
        present = np.unique(train.X[:, j])
        every = named or present[~np.isnan(present)].astype(int).tolist()
        groups.append(tuple(code for code in every if not any(code in group for group in groups)))
        joined = [in_words((train.schema[j].levels[code] for code in each), 8) for each in groups if len(each) > 1]
        name = train.schema[j].name
        return "merge", f"Merge levels of {name} that do not differ significantly: {'; '.join(joined)}."

    def _pictures(self, along: int, within: CandidateTerm, before: Checkpoint, after: Checkpoint) -> list[Profile]:
        inside = np.flatnonzero(within.holds(self.validation.X))
        if len(inside) < MIN_CELL_ROWS:
            return []
        rows = self.validation.take(inside)
        binned = [bands(rows, rows.schema[along].name, _BINS, _LEAST_BIN_ROWS)]
        scored = Scored("before", rows, before.predicted[inside]), Scored("after", rows, after.predicted[inside])
        try:
            return [profile for each in scored for profile in profiles(each, binned, self.unit, self.ledger)]
        except TooLittleData:
            return []


def _source(part: ModelPart) -> str:
    return getattr(part.term, "source", part.term.name) if isinstance(part, StartingTerm) else ""


def _along(term: CandidateTerm, train: Sample) -> int:
    """The feature on the picture's axis: the curve's, or else the number whose condition is least narrow."""
    if term.curve:
        return term.curve.feature
    X = train.X[:: max(1, len(train) // 5000)]
    breadth = {each: np.mean(each.at(X[:, each.feature])) for each in term.conditions}
    return max(breadth, key=lambda each: (isinstance(each, Range | Equals), breadth[each])).feature

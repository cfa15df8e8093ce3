"""Each move of the search in plain words, with its evidence and its before-and-after picture."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from xaireport.advisor.path import Checkpoint
from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rejections import source_of
from xaireport.advisor.respelling import band_edges
from xaireport.advisor.search import SearchResult
from xaireport.advisor.search_rows import GroupedTerm, ModelPart, StartingTerm
from xaireport.advisor.sizes import IN_ALL, Sizes
from xaireport.advisor.terms import CandidateTerm, Equals, InLevels, Log, Missing, Ramp, Range, SplineCurve
from xaireport.analysis.feature_effects.grids import bands
from xaireport.analysis.feature_effects.observed import profiles
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.arrays import FloatArray, IntArray
from xaireport.data.features import Feature, Schema, level_label
from xaireport.data.sample import Sample, Scored
from xaireport.errors import TooLittleData
from xaireport.evidence.advice import FactorClass, Kind, Score, Suggestion, ZoneMap
from xaireport.evidence.base import MIN_CELL_ROWS
from xaireport.evidence.effects import Profile
from xaireport.evidence.wording import in_words
from xaireport.models.linear.base import Term
from xaireport.models.linear.factors import Groups, Zones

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

    `written` holds each suggested part as a term of the final model. The pictures show the training rows `shown`.
    """

    found: SearchResult
    phrases: Phrases
    sizes: Sizes
    written: Mapping[ModelPart, Term]
    shown: Sample
    unit: str
    ledger: Ledger
    _told: dict[tuple[tuple[int, ...], str], int] = field(default_factory=dict)

    def suggestion(
        self, after: Checkpoint, scores: tuple[Score, Score], predicted: tuple[FloatArray, FloatArray]
    ) -> Suggestion:
        """`scores` and the predictions for the rows `shown` are those before the step and after it."""
        move = after.move
        leaving = " + ".join(map(self._spelled, move.leaving))
        terms = [part for part in move.joining if isinstance(part, CandidateTerm)]
        rows, along, within = self.shown, move.features[0], CandidateTerm()
        match move.joining:
            case ():
                fields = self._drop(after)
            case (GroupedTerm() as part,):
                fields, rows, along = self._factor(part, bool(leaving)), _by_class(rows, _factor_of(part)), 0
            case _ if leaving and not terms[0].curve:
                fields = self._merge(terms)
            case _:
                fields, along = self._term(terms[0], after), _along(terms[0], self.phrases.train)
                within = CandidateTerm(terms[0].without(along).conditions)
        pictures = self._pictures(rows, along, np.flatnonzero(within.holds(self.shown.X)), predicted)
        return Suggestion(
            term=" + ".join(map(self._spelled, move.joining)) or leaving,
            replaces=leaving if move.joining and leaving else None,
            features=tuple(map(self.phrases.name, move.features)),
            cost=move.cost,
            score=scores[1],
            validation_gain=scores[1].validation_pseudo_r2 - scores[0].validation_pseudo_r2,
            within=self.phrases.segment(within),
            before=pictures[0] if pictures else None,
            after=pictures[1] if pictures else None,
            **fields,
        )

    def _spelled(self, part: ModelPart) -> str:
        return source_of(part.term) if isinstance(part, StartingTerm) else self.phrases.formula(part)

    def _drop(self, checkpoint: Checkpoint) -> dict[str, Any]:
        name = in_words(part.term.name for part in checkpoint.move.leaving if isinstance(part, StartingTerm))
        last, features = self.found.path.checkpoints[-1].model, checkpoint.move.features
        curves = (part for part in last if isinstance(part, CandidateTerm) and part.curve)
        why = "adds no more than chance would"
        if checkpoint.against:
            why = "runs against the declared direction"
        elif any(term.features == features for term in curves):
            why = "its new curves replace"
        elif any(isinstance(part, CandidateTerm) and {*features} & {*part.features} for part in last):
            why += ", beside the new terms"
        return {"kind": "drop", "description": f"Drop the term {name}, which {why}."}

    def _term(self, term: CandidateTerm, checkpoint: Checkpoint) -> dict[str, Any]:
        phrases, curve, train = self.phrases, term.curve, self.phrases.train
        acts = term.acts(train.X)
        size = self.sizes.of_term(term, self.written[term], acts)
        step, alone = self.found.path.checkpoints.index(checkpoint), not size.startswith(IN_ALL)
        if not alone and (first := self._told.setdefault((term.features, size), step)) < step:
            size = f"its effect is part of that given in step {first}"
        kind = "interaction" if len(term.factors) > 1 else _KINDS[type(term.factors[0])]
        if kind == "band" and (banded := self._banded(phrases.name(term.features[0]))):
            change = f"Split a band of {banded}, for the rows where {phrases.segment(term)}"
        elif curve is None:
            change = f"Flag where {phrases.segment(term)}"
        elif checkpoint.move.leaving and isinstance(curve, Ramp):
            kind, change = "cap", self._capping(curve, alone)
        else:
            change = f"Add {phrases.curve(curve)}" + f", where {phrases.segment(term)}" * bool(term.conditions)
        (effect,) = self.sizes.coefficients(self.written[term])
        support = self._support(acts.astype(np.int64), 2)[1]
        return {
            "kind": kind,
            "description": f"{change}: {size}.",
            "effect": effect.value,
            "lower": effect.lower,
            "upper": effect.upper,
            "weight_share": support["weight"] / train.total_weight,
            "returned": self.found.returned[term],
            "credibility": self.found.credibility.get(term, 1.0),
            **support,
        }

    def _banded(self, name: str) -> str | None:
        """The column that the final model has in bands of this feature, if any."""
        model, sources = self.sizes.model, self.phrases.train.schema.sources
        made = (band for band in model.features if sources.get(band) == name)
        return next(made, name if band_edges(model, name) else None)

    def _capping(self, curve: Ramp, alone: bool) -> str:
        """The feature's effect is flat beyond the cap only if the curve is its term `alone`."""
        name, ends = self.phrases.name(curve.feature), (curve.low, curve.high)
        low, high = (self.phrases.value(curve.feature, end) if isfinite(end) else None for end in ends)
        name = name if alone else f"the straight line in {name}"
        if low and high:
            return f"Floor {name} at {low} and cap it at {high}"
        change, side = (f"Floor {name} at {low}", "below") if low else (f"Cap {name} at {high}", "above")
        return change + f", so that it is flat {side} that" * alone

    def _factor(self, part: GroupedTerm, replaces: bool) -> dict[str, Any]:
        train, factor = self.phrases.train, _factor_of(part)
        labels, codes = [label for label, _ in factor.classes()], factor.class_of(train.schema, train.X)
        effects, support = self.sizes.coefficients(part.term, factor.base), self._support(codes, len(labels))
        levels = [tuple(map(level_label, group)) for group in getattr(factor, "groups", ())] + [()] * len(labels)
        classes = [
            FactorClass(label=label, levels=named, effect=effect, **held)
            for label, named, effect, held in zip(labels, levels, effects, support, strict=False)
        ]
        count, names = len(labels) - factor.missing, in_words(part.term.features)
        if isinstance(factor, Groups):
            kind, change = "groups", f"{'Put' if replaces else 'Add'} the levels of {names} in {count} groups"
        else:
            kind, change = (
                "zones",
                f"Replace {names} by {count} zones" if replaces else f"Add {count} zones from {names}",
            )
        counted = [each["events"] for each in support]
        return {
            "kind": kind,
            "description": f"{change}: {self.sizes.of_classes(classes[:count], labels[factor.base or 0])}.",
            "weight": train.total_weight,
            "weight_share": 1.0,
            "events": None if None in counted else sum(counted),
            "returned": part.returned,
            "credibility": part.credibility,
            "classes": tuple(classes),
            "map": _map_of(factor, train) if isinstance(factor, Zones) else None,
        }

    @cached_property
    def _summer(self) -> CellSummer:
        return CellSummer(Scored.constant(self.phrases.train, 1.0))

    def _support(self, codes: IntArray, count: int) -> list[dict[str, Any]]:
        """The weight in each class of the training rows, and the events if they may be shown."""
        sums = self._summer(codes, count)
        events = sums.totals[1] if sums.family.counts_events else sums.events
        shown = self.ledger.admits(sums)
        return [
            {"weight": float(weight), "events": float(each) if shown else None}
            for weight, each in zip(sums.totals[0], events, strict=True)
        ]

    def _merge(self, terms: list[CandidateTerm]) -> dict[str, Any]:
        train, j = self.phrases.train, terms[0].features[0]
        factors = [factor for term in terms for factor in term.factors if isinstance(factor, InLevels)]
        groups = [factor.codes for factor in factors if not factor.negated]
        named = next((factor.codes for factor in factors if factor.negated), None)
        present = np.unique(train.X[:, j])
        every = named or present[~np.isnan(present)].astype(int).tolist()
        groups.append(tuple(code for code in every if not any(code in group for group in groups)))
        joined = [in_words((train.schema[j].levels[code] for code in each), 8) for each in groups if len(each) > 1]
        description = (
            f"Merge levels of {train.schema[j].name} that do not differ significantly: {'; '.join(joined)}."
        )
        return {"kind": "merge", "description": description}

    def _pictures(
        self, rows: Sample, along: int, inside: IntArray, predicted: tuple[FloatArray, FloatArray]
    ) -> list[Profile]:
        if len(inside) < MIN_CELL_ROWS:
            return []
        rows = rows.take(inside) if len(inside) < len(rows) else rows
        binned = [bands(rows, rows.schema[along].name, _BINS, _LEAST_BIN_ROWS)]
        scored = Scored("before", rows, predicted[0][inside]), Scored("after", rows, predicted[1][inside])
        try:
            return [profile for each in scored for profile in profiles(each, binned, self.unit, self.ledger)]
        except TooLittleData:
            return []


def _factor_of(part: GroupedTerm) -> Groups | Zones:
    return part.term.factors[0]  # type: ignore[attr-defined]


def _by_class(rows: Sample, factor: Groups | Zones) -> Sample:
    """The rows with their class as the only feature."""
    codes = factor.class_of(rows.schema, rows.X)
    count = len(factor.classes()) - factor.missing
    feature = Feature(
        "Zone" if isinstance(factor, Zones) else factor.subject, "categorical", tuple(range(1, count + 1))
    )
    return replace(rows, schema=Schema((feature,)), X=np.where(codes < count, codes, np.nan)[:, None])


def _map_of(zones: Zones, train: Sample) -> ZoneMap:
    x, y = (train.column(name) for name in zones.expression.features)
    known = ~(np.isnan(x) | np.isnan(y))
    x, y, digits = x[known], y[known], np.array(list(map(list, zones.cells)))[::-1]
    occupied = np.zeros(digits.shape, dtype=bool)
    occupied[np.digitize(y, zones.y_edges), np.digitize(x, zones.x_edges)] = True
    return ZoneMap(
        features=zones.expression.features,
        x_edges=(
            min(x.min(), *zones.x_edges[:1], np.inf),
            *zones.x_edges,
            max(x.max(), *zones.x_edges[-1:], -np.inf),
        ),
        y_edges=(
            min(y.min(), *zones.y_edges[:1], np.inf),
            *zones.y_edges,
            max(y.max(), *zones.y_edges[-1:], -np.inf),
        ),
        cells=tuple(map("".join, np.where(occupied, digits, ".")[::-1])),
    )


def _along(term: CandidateTerm, train: Sample) -> int:
    """The feature on the picture's axis: the curve's, or else the number whose condition is least narrow."""
    if term.curve:
        return term.curve.feature
    X = train.X[:: max(1, len(train) // 5000)]
    breadth = {each: np.mean(each.at(X[:, each.feature])) for each in term.conditions}
    return max(breadth, key=lambda each: (isinstance(each, Range | Equals), breadth[each])).feature

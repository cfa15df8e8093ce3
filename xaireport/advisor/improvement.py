"""From a GLM and training rows to the improved GLM, with the evidence of how it came about."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from xaireport.advisor.export import glum_snippet
from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.relativities import relativities
from xaireport.advisor.respelling import in_own_terms
from xaireport.advisor.search import SearchResult, search_terms, sum_of
from xaireport.advisor.search_rows import StartingTerm
from xaireport.advisor.suggestions import Narrator
from xaireport.advisor.terms import CandidateTerm
from xaireport.analysis.accuracy.comparison import compare
from xaireport.analysis.accuracy.performance import null_prediction
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.advice import Advice, Relativities, Score
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.inputs import Outcome
from xaireport.models.linear import base
from xaireport.models.linear.formula import FormulaTerm, terms_of
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm, fit_terms
from xaireport.spec.audit import IMPROVED_GLM, Spec


@dataclass(frozen=True)
class Improvement:
    """The advice, the improved GLM and its rating table. The last two are None where nothing is suggested."""

    advice: Advice
    model: Glm | None = None
    relativities: Relativities | None = None


def improve(
    model_name: str,
    glm: base.LinearModel,
    train: Sample,
    test: Sample,
    spec: Spec,
    outcome: Outcome,
    ledger: Ledger,
) -> Improvement:
    """Searches the training rows, fits the result on all of them, and only then scores the test rows."""
    names = train.schema.names
    closed = [name for name in names if name in spec.data.protected or name in spec.advisor.exclude]
    monotone = {name: way for name, rules in spec.data.columns.items() if (way := rules.monotone) and name in names}
    start = in_own_terms(glm, train)
    found = search_terms(train, start, closed, monotone, spec.advisor, spec.report.seed)
    scorer = _Scorer(test, null_prediction(test, train))
    own = scorer.predicted(glm)
    open_numbers = [name for name in names if name not in closed and not train.schema[name].categorical]
    advice = Advice(
        model=model_name,
        verdict="nothing_confirmed" if found.searched else "good_enough",
        link=start.link.name,
        gap=_relative(found.gap, found.null_deviance),
        start=Score(
            n_coefficients=_count(start),
            validation_pseudo_r2=found.pseudo_r2(found.start_total),
            test_pseudo_r2=scorer.pseudo_r2(scorer.predicted(start)),
        ),
        own_test_pseudo_r2=scorer.pseudo_r2(own),
        held=tuple(part.term.name for part in found.fixed if part.estimated.any()),
        closed=tuple(closed),
        directions={name: way for name, way in monotone.items() if name in open_numbers},
        unit=outcome.unit,
        training_rows=len(train),
        fitting_rows=found.fitting_rows,
        validation_rows=found.validation_rows,
        trees=found.trees,
        searched=len(found.searched),
        open_features=found.open_features,
    )
    if len(found.checkpoints) < 2:
        return Improvement(advice)

    phrases = Phrases(train)
    model, suggested = _final_model(start, found, phrases)
    predicted = scorer.predicted(model)
    scores = _scores(advice.start, found, start, scorer, _count(model), scorer.pseudo_r2(predicted))
    fitted = dict(zip(model.terms, model.coefficients, strict=True))
    effects = {suggested[term]: float(values[0]) for term, values in fitted.items() if term in suggested}
    narrator = Narrator(phrases, found.validation, effects, model.link.name, outcome.unit, ledger)
    steps = zip(found.checkpoints, found.checkpoints[1:], pairwise(scores), strict=False)
    foreign = tuple(term.name for term in model.terms if not isinstance(term, FormulaTerm))
    details = {
        "verdict": "improved",
        "suggestions": tuple(narrator.suggestion(*step) for step in steps),
        "test_gain": compare(
            Scored("before", test, own), Scored("after", test, predicted), scorer.constant
        ).pseudo_r2,
        "formula": " + ".join(getattr(term, "source", term.name) for term in model.terms),
        "snippet": None if foreign else glum_snippet(model, train.schema, outcome),
        "foreign": foreign,
    }
    table = relativities(IMPROVED_GLM, model, suggested, train)
    return Improvement(advice.model_copy(update=details), model, table)


def _final_model(start: Glm, found: SearchResult, phrases: Phrases) -> tuple[Glm, dict[base.Term, CandidateTerm]]:
    """The last checkpoint's terms fitted on every training row, and which of them were suggested."""
    moves = [checkpoint.move for checkpoint in found.checkpoints]
    gone = [part.term for move in moves for part in move.leaving if isinstance(part, StartingTerm)]
    joining = [part for move in moves for part in move.joining if isinstance(part, CandidateTerm)]
    suggested: dict[base.Term, CandidateTerm] = {
        terms_of(phrases.formula(term), phrases.train)[0]: term for term in joining
    }
    kept = [term for term in start.terms if term not in gone]
    return fit_terms(phrases.train, [*kept, *suggested], start.link), suggested


def _scores(
    first: Score, found: SearchResult, start: Glm, scorer: "_Scorer", count: int, last: float | None
) -> list[Score]:
    """The score after each step. The first and the last are of full fits, and the rest of the search's own."""
    costs = np.cumsum([checkpoint.move.cost for checkpoint in found.checkpoints])
    assert found.search_rows is not None
    X, offset = np.asfortranarray(scorer.test.X), sum_of(start, found.fixed, scorer.test)
    parts = {part for checkpoint in found.checkpoints for part in checkpoint.model}
    columns = {part: found.search_rows.at(part, X) for part in parts}
    etas = (sum((c @ columns[part] for part, c in each.model.items()), offset) for each in found.checkpoints)
    tested = [scorer.pseudo_r2(start.link.inverse(eta)) for eta in etas]
    middle = [
        Score(
            n_coefficients=first.n_coefficients + int(cost),
            validation_pseudo_r2=found.pseudo_r2(checkpoint.validation),
            test_pseudo_r2=value,
        )
        for checkpoint, cost, value in zip(found.checkpoints, costs, tested, strict=True)
    ]
    return [first, *middle[1:-1], middle[-1].model_copy(update={"n_coefficients": count, "test_pseudo_r2": last})]


def _count(model: Glm) -> int:
    return sum(model.remarks.get(label) not in NOT_ESTIMATED for label in model.labels)


def _relative(figure: Estimate, base: float) -> Estimate:
    scaled = {name: value / base for name, value in figure if name != "dof" and value is not None}
    return figure.model_copy(update=scaled)


@dataclass(frozen=True)
class _Scorer:
    """The only reader of the test rows. `constant` is what pseudo R² is measured against."""

    test: Sample
    constant: float

    def predicted(self, model: base.LinearModel) -> FloatArray:
        return model.link.inverse(model.sum_of_terms(self.test.schema, self.test.X))

    def pseudo_r2(self, predicted: FloatArray) -> float | None:
        deviance, null = self.test.deviance(predicted), self.test.constant_deviance(self.constant)
        return 1 - deviance / null if null > 0 and np.isfinite(deviance) else None

"""From a GLM and training rows to the improved GLM, with the evidence of how it came about."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from xaireport import budgets
from xaireport.advisor.export import glum_snippet
from xaireport.advisor.phrasing import Phrases
from xaireport.advisor.rejections import source_of
from xaireport.advisor.relativities import relativities
from xaireport.advisor.respelling import in_own_terms
from xaireport.advisor.scope import Scope
from xaireport.advisor.search import SearchResult, search_terms
from xaireport.advisor.search_rows import ModelPart, StartingTerm
from xaireport.advisor.sizes import Sizes
from xaireport.advisor.suggestions import Narrator
from xaireport.advisor.terms import CandidateTerm
from xaireport.analysis.accuracy.comparison import compare
from xaireport.analysis.accuracy.performance import null_prediction
from xaireport.analysis.privacy.ledger import Ledger
from xaireport.arrays import FloatArray
from xaireport.data.sample import Sample, Scored
from xaireport.evidence.advice import Advice, Relativities, Score
from xaireport.evidence.inputs import Outcome
from xaireport.models.base import Model
from xaireport.models.linear.base import Term
from xaireport.models.linear.formula import FormulaTerm, terms_of
from xaireport.models.linear.glm import NOT_ESTIMATED, Glm, fit_terms
from xaireport.randomness import lottery
from xaireport.spec.audit import IMPROVED_GLM, Spec


@dataclass(frozen=True)
class Improvement:
    """The advice, the improved GLM and its rating table. The last two are None where nothing is suggested."""

    advice: Advice
    model: Glm | None = None
    relativities: Relativities | None = None


def improve(
    glm: Model,
    tested: Scored,
    train: Sample,
    spec: Spec,
    outcome: Outcome,
    ledger: Ledger,
    goods_weight: float = 1.0,
) -> Improvement:
    """Searches the training rows, fits the result on all of them, and only then scores the test rows.

    `glm` is a GLM or a product of some, and `tested` its predictions for the test rows. `goods_weight` is as
    in `DataSummary`.
    """
    start = in_own_terms(glm, train)
    scope = Scope.of(train, start, spec)
    found = search_terms(train, start, scope, spec.advisor, spec.report.seed)
    checkpoints, names = found.path.checkpoints, train.schema.names
    scorer = _Scorer(tested.sample, null_prediction(tested.sample, train))
    advice = Advice(
        model=tested.model,
        verdict="nothing_confirmed" if found.lacking else "good_enough",
        link=start.link.name,
        start=Score(
            n_coefficients=_count(start),
            validation_pseudo_r2=checkpoints[0].validation,
            test_pseudo_r2=scorer.pseudo_r2(tested.predicted if start is glm else scorer.predicted(start)),
        ),
        own_test_pseudo_r2=scorer.pseudo_r2(tested.predicted),
        held=tuple(part.term.name for part in found.fixed),
        closed=scope.closed,
        directions={names[j]: "increasing" if sign > 0 else "decreasing" for j, sign in scope.signs.items()},
        rejected=spec.advisor.reject,
        unit=outcome.unit,
        training_rows=len(train),
        fitting_rows=len(found.path.search_rows.rows),
        folds=spec.advisor.folds,
        searched=len(found.searched),
        open_features=len(scope.features),
    )
    if len(checkpoints) < 2:
        return Improvement(advice)

    # Stored by column, as terms read few features at a time.
    phrases = Phrases(replace(train, X=np.asfortranarray(train.X), extra=pd.DataFrame()))
    model, written = _final_model(start, found, phrases)
    predicted = scorer.predicted(model)
    scores = _scores(advice.start, found, scorer, _count(model), scorer.pseudo_r2(predicted))
    drawn = lottery(train.group, spec.report.seed, "advisor", "pictures")
    shown = phrases.train.take(drawn < budgets.ADVISOR_PICTURE_ROWS / len(train))
    narrator = Narrator(found, phrases, Sizes(model, phrases), written, shown, outcome.unit, ledger)
    predictions = map(start.link.inverse, found.path.predictors(shown.X))
    steps = zip(checkpoints[1:], pairwise(scores), pairwise(predictions), strict=True)
    foreign = tuple(term.name for term in model.terms if not isinstance(term, FormulaTerm))
    details = {
        "verdict": "improved",
        "suggestions": tuple(narrator.suggestion(*step) for step in steps),
        "test_gain": compare(tested, Scored("after", tested.sample, predicted), scorer.constant).pseudo_r2,
        "formula": " + ".join(map(source_of, model.terms)),
        "snippet": None if foreign else glum_snippet(model, train, outcome, goods_weight),
        "foreign": foreign,
    }
    suggested = {term: part for part, term in written.items() if isinstance(part, CandidateTerm)}
    table = relativities(IMPROVED_GLM, model, suggested, phrases.train)
    return Improvement(advice.model_copy(update=details), model, table)


def _final_model(start: Glm, found: SearchResult, phrases: Phrases) -> tuple[Glm, dict[ModelPart, Term]]:
    """The last checkpoint's terms fitted on every training row, and those that were suggested."""
    train, moves = phrases.train, [checkpoint.move for checkpoint in found.path.checkpoints]
    rows = found.path.search_rows.rows
    gone = [part.term for move in moves for part in move.leaving if isinstance(part, StartingTerm)]
    written = {
        part: part.term if isinstance(part, StartingTerm) else terms_of(phrases.formula(part), rows)[0]
        for move in moves
        for part in move.joining
    }
    shrinkage = {
        label: float(penalty)
        for part, term in written.items()
        for label, penalty in zip(term.labels, found.path.search_rows.shrinkage.get(part, ()), strict=False)
        if penalty
    }
    terms = [*(term for term in start.terms if term not in gone), *written.values()]
    near = None if start.link.adds else found.path.last_predictor(train.X)
    return fit_terms(train, terms, start.link, shrinkage=shrinkage, near=near), written


def _scores(first: Score, found: SearchResult, scorer: "_Scorer", count: int, last: float | None) -> list[Score]:
    """The score after each step. The first and the last are of full fits, and the rest of the search's own."""
    checkpoints, link = found.path.checkpoints[1:], found.path.search_rows.likelihood.link
    costs = np.cumsum([checkpoint.move.cost for checkpoint in checkpoints])
    *middle, final = (
        Score(
            n_coefficients=first.n_coefficients + int(cost),
            validation_pseudo_r2=checkpoint.validation,
            test_pseudo_r2=scorer.pseudo_r2(link.inverse(eta)),
        )
        for checkpoint, cost, eta in zip(checkpoints, costs, found.path.predictors(scorer.test.X)[1:], strict=True)
    )
    return [first, *middle, final.model_copy(update={"n_coefficients": count, "test_pseudo_r2": last})]


def _count(model: Glm) -> int:
    return sum(model.remarks.get(label) not in NOT_ESTIMATED for label in model.labels)


@dataclass(frozen=True)
class _Scorer:
    """The only reader of the test rows. `constant` is what pseudo R² is measured against."""

    test: Sample
    constant: float

    def predicted(self, model: Glm) -> FloatArray:
        return model.link.inverse(model.sum_of_terms(self.test.schema, self.test.X))

    def pseudo_r2(self, predicted: FloatArray) -> float | None:
        deviance = self.test.deviance(predicted)
        return 1 - deviance / self._null if self._null > 0 and np.isfinite(deviance) else None

    @cached_property
    def _null(self) -> float:
        return self.test.constant_deviance(self.constant)

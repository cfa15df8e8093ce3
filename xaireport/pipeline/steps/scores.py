"""The steps that look for mispredicted segments, and compare the scores with production's."""

from collections.abc import Iterator

import numpy as np

from xaireport.analysis.accuracy.production_scores import production_scores
from xaireport.analysis.accuracy.segments import segments
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.pipeline.study import Step, Study


def _segments(study: Study) -> Iterator[Result]:
    *train, test = study.scored_with_segments()
    yield segments(test, train[0] if train else None, study.seed, study.rng("segments"), study.ledger)


def _production_scores(study: Study) -> Iterator[Result]:
    for name, entry in study.entries.items():
        if column := entry.spec.production:
            per_row = study.outcome.is_exposure and entry.spec.per != "unit" and _holds_totals(study, name, column)
            stored = [sample.extra[column].to_numpy(np.float64, na_value=np.nan) for sample in study.samples]
            own = [study.scored(name, each).predicted * (each.weight if per_row else 1) for each in study.samples]
            yield production_scores(name, column, np.concatenate(stored), np.concatenate(own))
    if not study.entries[study.subject].spec.production:
        raise NotRun("No production scores are given for the model under review.")


def _holds_totals(study: Study, name: str, column: str) -> bool:
    """Whether scores are per row. A model file has no `per` to say so, so the nearer reading is taken."""
    if study.entries[name].spec.per == "row":
        return True
    stored = study.test.extra[column].to_numpy(np.float64, na_value=np.nan)
    rate = study.scored(name, study.test).predicted
    return bool(np.nansum(np.abs(stored - rate * study.test.weight)) < np.nansum(np.abs(stored - rate)))


SCORE_STEPS = (
    Step("segments", "Weakest segments", "performance", _segments),
    Step("production_scores", "Production scores", "performance", _production_scores),
)

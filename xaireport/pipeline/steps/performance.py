"""The steps that measure performance: metrics, calibration, challengers, segments and production scores."""

from collections.abc import Iterator

import numpy as np

from xaireport.analysis.accuracy import calibration
from xaireport.analysis.accuracy.comparison import compare, disagreement
from xaireport.analysis.accuracy.performance import confusion, null_prediction, performance
from xaireport.analysis.accuracy.production_scores import production_scores
from xaireport.analysis.accuracy.ranking import can_rank, lorenz
from xaireport.analysis.accuracy.segments import segments
from xaireport.analysis.feature_importance.out_of_bag import out_of_bag_scored
from xaireport.analysis.uncertainty.cells import CellSummer
from xaireport.arrays import as_floats
from xaireport.data.sample import Scored
from xaireport.errors import NotRun
from xaireport.evidence.base import Result
from xaireport.evidence.performance import NEW_GROUPS, SEEN_GROUPS, Performance
from xaireport.evidence.ranking_only import NO_PROBABILITIES
from xaireport.models.scores import are_points
from xaireport.pipeline.steps.geography import tested_by_groups
from xaireport.pipeline.study import Study


def metrics(study: Study, name: str) -> Iterator[Result]:
    scored = study.tested(name)
    if train := study.data.train:
        yield _on_train(study, name, train.mean(train.y))
    yield performance(scored, study.null_prediction)
    for part in _seen_and_new(study, scored):
        yield performance(part, null_prediction(part.sample, train))


def _on_train(study: Study, name: str, constant: float) -> Performance:
    """A forest all but repeats its training outcomes, so its out-of-bag score stands in for the training score."""
    engine = study.entries[name].engine
    if engine and (left_out := out_of_bag_scored(engine, study.train)):
        # If just one or two rows are in every bag, the total would give them away, so a tenth goes with them.
        for rows in (left_out, left_out.take(np.arange(len(left_out.sample)) % 10 > 0)):
            if study.ledger.admits(CellSummer(rows).whole()):
                return performance(rows, constant).model_copy(update={"out_of_bag": True})
    return performance(study.scored(name, study.train), constant)


def _seen_and_new(study: Study, scored: Scored) -> list[Scored]:
    """The test rows of groups that the training period holds, and of those it does not."""
    if study.data.split.method != "time" or study.data.split.group is None:
        return []
    seen = np.isin(scored.sample.group, study.train.group)
    if seen.all() or not seen.any() or not study.ledger.admits(CellSummer(scored)(seen.astype(np.int64), 2)):
        return []
    return [scored.take(seen, SEEN_GROUPS), scored.take(~seen, NEW_GROUPS)]


def comparison(study: Study, name: str) -> Iterator[Result]:
    if name != study.subject:
        subject, challenger = study.tested(), study.tested(name)
        yield compare(subject, challenger, study.null_prediction)
        yield disagreement(subject, challenger, study.ledger)


def by_prediction(study: Study, name: str) -> Iterator[Result]:
    scored = study.tested(name)
    fine = calibration.fine_sums(scored, calibration.fine_bins(scored))
    yield calibration.by_prediction(name, scored.sample.name, fine.merged(calibration.bands_of(fine)), study.ledger)
    yield calibration.reliability(scored, fine, study.ledger)
    if can_rank(fine):
        ranking = lorenz(name, fine, study.ledger)
        if len(ranking.curve) == 2 < len(fine):
            raise NotRun("Each point of its Lorenz curve would give away the outcomes of one or two rows.")
        yield ranking


def _require_probabilities(study: Study) -> None:
    if study.entries[study.subject].ranking_only:
        raise NotRun(NO_PROBABILITIES)


def by_column(study: Study) -> Iterator[Result]:
    _require_probabilities(study)
    scored = study.tested()
    # A check rests on the bands of exposure, so they enter the ledger first.
    weight = study.outcome.weight
    bands = calibration.by_exposure(scored, weight, study.ledger) if weight else None
    yield from calibration.by_features(
        tested_by_groups(study, but=study.own_bins), study.ledger, own=study.own_bins
    )
    if bands:
        yield bands


def confusion_table(study: Study) -> Iterator[Result]:
    if (cutoff := study.spec.analysis.cutoff) is not None:
        yield confusion(study.tested(), cutoff, study.ledger)


def weakest_segments(study: Study) -> Iterator[Result]:
    _require_probabilities(study)
    train, test = study.scored_with_segments()
    yield segments(test, train, study.seed, study.rng("segments"), study.ledger)


def production_match(study: Study) -> Iterator[Result]:
    for name, entry in study.entries.items():
        if column := entry.spec.production:
            per_row = study.outcome.is_exposure and entry.spec.per != "unit" and _holds_totals(study, name, column)
            samples = study.data.samples
            stored = [as_floats(sample.extra[column]) for sample in samples]
            own = [study.scored(name, each).predicted * (each.weight if per_row else 1) for each in samples]
            if in_points := entry.has_points and are_points(np.concatenate(stored)):
                own = [entry.points(each) for each in samples]
            yield production_scores(name, column, np.concatenate(stored), np.concatenate(own), in_points)
    if not study.entries[study.subject].spec.production:
        raise NotRun("No production scores are given for the model under review.")


def _holds_totals(study: Study, name: str, column: str) -> bool:
    """Whether scores are per row. A model file has no `per` to say so, so the nearer reading is taken."""
    if study.entries[name].spec.per == "row":
        return True
    stored = as_floats(study.test.extra[column])
    rate = study.tested(name).predicted
    return bool(np.nansum(np.abs(stored - rate * study.test.weight)) < np.nansum(np.abs(stored - rate)))

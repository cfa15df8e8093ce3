"""The steps that measure performance."""

from collections.abc import Iterator

import numpy as np

from xaireport.analysis import calibration
from xaireport.analysis.comparison import compare, disagreement
from xaireport.analysis.null_model import null_prediction
from xaireport.analysis.out_of_bag import out_of_bag_scored
from xaireport.analysis.performance import confusion, performance
from xaireport.analysis.ranking import can_rank, lorenz
from xaireport.data.sample import Scored
from xaireport.evidence.base import MIN_CELL_ROWS, Result
from xaireport.evidence.performance import NEW_GROUPS, SEEN_GROUPS, Performance
from xaireport.pipeline.study import Step, Study, for_each_model


def _metrics(study: Study, name: str) -> Iterator[Result]:
    scored = study.scored(name, study.test)
    if train := study.data.train:
        yield _on_train(study, name, train.mean(train.y))
    yield performance(scored, study.null_prediction)
    for part in _seen_and_new(study, scored):
        yield performance(part, null_prediction(part.sample, train))


def _on_train(study: Study, name: str, constant: float) -> Performance:
    """A forest all but repeats its training outcomes, so its out-of-bag score stands in for the training score."""
    engine = study.entries[name].engine
    if engine and (left_out := out_of_bag_scored(engine, study.train)):
        return performance(left_out, constant).model_copy(update={"out_of_bag": True})
    return performance(study.scored(name, study.train), constant)


def _seen_and_new(study: Study, scored: Scored) -> list[Scored]:
    """The test rows of groups that the training period holds, and of those it does not."""
    if study.data.split.method != "time" or study.data.split.group is None:
        return []
    seen = np.isin(scored.sample.group, study.train.group)
    if min(seen.sum(), (~seen).sum()) < MIN_CELL_ROWS:
        return []
    parts = {SEEN_GROUPS: seen, NEW_GROUPS: ~seen}
    return [
        Scored(scored.model, scored.sample.take(rows, name), scored.predicted[rows]) for name, rows in parts.items()
    ]


def _comparison(study: Study, name: str) -> Iterator[Result]:
    if name != study.subject:
        subject, challenger = (study.scored(each, study.test) for each in (study.subject, name))
        yield compare(subject, challenger, study.null_prediction)
        yield disagreement(subject, challenger)


def _along_predictions(study: Study, name: str) -> Iterator[Result]:
    scored = study.scored(name, study.test)
    bins = calibration.fine_bins(scored)
    fine = calibration.fine_sums(scored, bins)
    yield calibration.by_prediction(name, scored.sample.name, fine.merged(calibration.bands_of(fine)))
    yield calibration.reliability(scored, bins, fine)
    if can_rank(fine):
        yield lorenz(name, fine)


def _along_columns(study: Study) -> Iterator[Result]:
    scored = study.scored(study.subject, study.test)
    yield from calibration.by_features(scored)
    if study.outcome.weight and (bands := calibration.by_exposure(scored, study.outcome.weight)):
        yield bands


def _decisions(study: Study) -> Iterator[Result]:
    if (cutoff := study.spec.analysis.cutoff) is not None:
        yield confusion(study.scored(study.subject, study.test), cutoff)


STEPS = (
    Step("metrics", "Performance metrics", "performance", for_each_model(_metrics)),
    Step("comparison", "Comparison with challengers", "performance", for_each_model(_comparison)),
    Step("calibration", "Calibration and ranking", "performance", for_each_model(_along_predictions)),
    Step("feature_calibration", "Calibration by feature and exposure", "performance", _along_columns),
    Step("confusion", "Confusion table", "performance", _decisions),
)

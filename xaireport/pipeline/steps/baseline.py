"""The step that freezes what monitoring compares new data with."""

from collections.abc import Iterator

from xaireport.evidence.base import Result
from xaireport.monitoring.baseline import freeze
from xaireport.monitoring.importance import freeze_importance
from xaireport.pipeline.study import Study


def frozen(study: Study) -> Iterator[Result]:
    spec, features, grouped_by = study.spec, study.test.schema.names, study.data.split.group
    train, test = study.scored_with_segments()
    group = spec.split.group or ((spec.data.id,) if spec.data.id and grouped_by == spec.data.id else ())
    by_features, out_of_time = bool(grouped_by and not group), spec.split.method == "time"
    yield freeze(test, train, features, study.null_prediction, group, by_features, out_of_time, study.ledger)
    if engine := study.entries[study.subject].engine:
        yield freeze_importance(engine, study.test, study.seed)

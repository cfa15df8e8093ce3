"""The steps that record what people wrote, what the checks conclude, and what monitoring will compare with."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from xaireport.analysis.behaviour.fairness import group_bins
from xaireport.checks.custom import CustomCheck, with_custom
from xaireport.checks.register import judge
from xaireport.data.columns import with_columns
from xaireport.errors import InputError, collecting, refuse_if_any
from xaireport.evidence.base import Result
from xaireport.evidence.inputs import ModelFacts
from xaireport.models.code import imported
from xaireport.monitoring.baseline import freeze
from xaireport.monitoring.importance import freeze_importance
from xaireport.pipeline.lending import age_split, is_lending
from xaireport.pipeline.steps.regulatory import read_framework
from xaireport.pipeline.study import Request, Study
from xaireport.pipeline.words import card_of, require_known_reasons
from xaireport.spec.audit import Spec


def require_governance(spec: Spec, folder: Path) -> None:
    """Refuses unknown frameworks and listed features, before any data is read."""
    problems: list[str] = []
    for name in spec.report.frameworks:
        with collecting(problems):
            read_framework(name, folder)
    refuse_if_any(problems)
    if spec.data.features:
        require_known_reasons(spec, spec.data.features)


def named_checks(request: Request) -> tuple[CustomCheck, ...]:
    """The user's checks that the settings name. Loading them runs code, so it needs consent."""
    checks: list[CustomCheck] = []
    for name in dict.fromkeys(request.spec.analysis.checks):
        if not callable(check := imported(name, request, "analysis.checks")):
            raise InputError(f'analysis.checks: "{name}" is no function. Name one that takes the study.')
        checks.append(check)
    return tuple(checks)


def model_card(study: Study) -> Iterator[Result]:
    facts = study.evidence.find(ModelFacts, model=study.subject)
    yield card_of(study.spec.card, (facts and facts.features) or study.data.summary.features)


def findings(study: Study) -> Iterator[Result]:
    yield with_custom(judge(study.evidence, study.spec.thresholds), study.custom_checks, study, study.evidence)


def baseline(study: Study) -> Iterator[Result]:
    spec, features, grouped_by = study.spec, study.test.schema.names, study.data.split.group
    train, test = study.scored_with_segments()
    group = spec.split.group or ((spec.data.id,) if spec.data.id and grouped_by == spec.data.id else ())
    by_features, out_of_time = bool(grouped_by and not group), spec.split.method == "time"
    credit = study.scorecard, study.entries[study.subject].scaling
    frozen = freeze(
        test, train, features, study.null_prediction, group, by_features, out_of_time, study.ledger, *credit
    )
    yield frozen.model_copy(update=_protection(study))
    if engine := study.entries[study.subject].engine:
        yield freeze_importance(engine, study.test, study.seed)


def _protection(study: Study) -> dict[str, object]:
    """The protected groups and the cut-off, as the audit's own comparison of the groups has them."""
    lends, scaling, groups = is_lending(study), study.entries[study.subject].scaling, []
    for name in study.spec.data.protected:
        [rows] = with_columns([study.test], [name], study.spec.data)
        groups.append(group_bins(rows, name, age_split(study, name) if lends else None)[0])
    cutoff = study.spec.analysis.cutoff if study.outcome.is_binary else None
    if scaling and (score := study.spec.decisions.cutoff_score) is not None:
        # A row with just that score is approved.
        cutoff = float(scaling.probability(np.array(score))) * (1 + 1e-9)
    return {"protected": tuple(groups), "cutoff": cutoff, "approves": lends}

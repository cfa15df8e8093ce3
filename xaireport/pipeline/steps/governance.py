"""The steps that record what people wrote, what the checks conclude, and what monitoring will compare with."""

from collections.abc import Collection, Iterator
from pathlib import Path

from xaireport.checks.custom import with_custom
from xaireport.checks.register import judge
from xaireport.errors import collecting, refuse_if_any, suggestion
from xaireport.evidence.base import Result
from xaireport.evidence.governance import Commentary, ModelCard, Response, WrittenFinding
from xaireport.evidence.inputs import ModelFacts
from xaireport.monitoring.baseline import freeze
from xaireport.monitoring.importance import freeze_importance
from xaireport.pipeline.steps.regulatory import read_framework
from xaireport.pipeline.study import Study
from xaireport.render.outlines import outline
from xaireport.spec.audit import Spec


def require_governance(spec: Spec, folder: Path) -> None:
    """Refuses unknown sections, frameworks and listed features, before any data is read."""
    sections = [section.key for section in outline("audit")]
    problems = [
        f'commentary.{key}: the document has no section "{key}". {suggestion(key, sections)}'
        for key in spec.commentary
        if key not in sections
    ]
    for name in spec.report.frameworks:
        with collecting(problems):
            read_framework(name, folder)
    refuse_if_any(problems)
    if spec.data.features:
        require_known_reasons(spec, spec.data.features)


def require_known_reasons(spec: Spec, features: Collection[str]) -> None:
    unknown = [name for name in spec.card.feature_reasons if name not in features]
    refuse_if_any(
        f'card.feature_reasons: "{name}" is not a feature. {suggestion(name, features)}' for name in unknown
    )


def _written(value: object) -> str | None:
    return None if value is None else str(value).strip() or None


def model_card(study: Study) -> Iterator[Result]:
    card = study.spec.card
    facts = study.evidence.find(ModelFacts, model=study.subject)
    features = [*((facts and facts.features) or study.data.summary.features), *card.feature_reasons]
    yield ModelCard(
        **{key: _written(value) for key, value in card if key != "feature_reasons"},
        feature_reasons={name: _written(card.feature_reasons.get(name)) for name in features},
    )
    for section, text in study.spec.commentary.items():
        if text.strip():
            yield Commentary(section=section, text=text.strip())
    for key, response in study.spec.responses.items():
        yield Response(
            key=key, **dict(response) | {"owner": _written(response.owner), "text": response.text.strip()}
        )
    for key, finding in study.spec.findings.items():
        yield WrittenFinding(key=key, **dict(finding) | {"owner": _written(finding.owner)})


def findings(study: Study) -> Iterator[Result]:
    yield with_custom(judge(study.evidence, study.spec.thresholds), study.custom_checks, study, study.evidence)


def baseline(study: Study) -> Iterator[Result]:
    spec, features, grouped_by = study.spec, study.test.schema.names, study.data.split.group
    train, test = study.scored_with_segments()
    group = spec.split.group or ((spec.data.id,) if spec.data.id and grouped_by == spec.data.id else ())
    by_features, out_of_time = bool(grouped_by and not group), spec.split.method == "time"
    yield freeze(test, train, features, study.null_prediction, group, by_features, out_of_time, study.ledger)
    if engine := study.entries[study.subject].engine:
        yield freeze_importance(engine, study.test, study.seed)

"""The GLM advisor's steps: the search, before any other analysis, and the diagnoses, after the explanations."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xaireport.advisor.diagnosis import diagnose
from xaireport.analysis.pricing.factors import is_black_box, linear_parts
from xaireport.engines.choice import engine_for
from xaireport.errors import InputError, NotRun, suggestion
from xaireport.evidence.base import Result
from xaireport.models.base import Model
from xaireport.pipeline.study import Entry, Study
from xaireport.spec.audit import IMPROVED_GLM
from xaireport.spec.models import ModelSpec

if TYPE_CHECKING:
    from xaireport.advisor.improvement import Improvement


def require_advisable(study: Study) -> None:
    """Refuses [advisor] settings that name anything but the audit's GLMs and features."""
    settings, glms = study.spec.advisor, _glms(study)
    settings.require_features(study.test.schema.names)
    if settings.glm is not None and settings.glm not in glms:
        raise InputError(f'advisor.glm: "{settings.glm}" is not one of the GLMs. {suggestion(settings.glm, glms)}')
    if settings.reject:
        from xaireport.advisor.rejections import Rejections

        terms = [term for model in glms.values() for part in linear_parts(model) for term in part.terms]
        Rejections(settings.reject, terms, study.data.whole)


def _glms(study: Study) -> dict[str, Model]:
    """The audit's GLMs and their products by name, without the advisor's own. A GAM comes last."""
    entries = sorted(study.entries.values(), key=lambda entry: entry.spec.fit == "gam")
    models = {entry.name: entry.model for entry in entries if entry.origin != "advised"}
    return {name: model for name, model in models.items() if model and linear_parts(model)}


def starting_glm(study: Study) -> tuple[str, Model]:
    """The name and model of the GLM that the advisor starts from."""
    glms = _glms(study)
    if not glms:
        raise NotRun("It starts from a GLM, and the audit has none.")
    name = study.spec.advisor.glm or next(iter(glms))
    return name, glms[name]


def improved(study: Study) -> "Improvement":
    """Runs the advisor's search on the training rows."""
    # The search needs numba and glum, which an audit without it should not wait for.
    from xaireport.advisor.improvement import improve

    train, (name, glm) = study.train, starting_glm(study)
    return improve(
        glm, study.tested(name), train, study.spec, study.outcome, study.ledger, study.data.summary.goods_weight
    )


def suggestions(study: Study) -> Iterator[Result]:
    result = improved(study)
    yield result.advice
    if result.model and result.relativities:
        engine = engine_for(result.model, study.data.whole, IMPROVED_GLM)
        study.add_model(Entry(IMPROVED_GLM, "advised", ModelSpec(), engine))
        yield result.relativities


def contrast(study: Study) -> Iterator[Result]:
    name, glm = starting_glm(study)
    boxes = [each.name for each in study.entries.values() if is_black_box(each.model)]
    if not boxes:
        raise NotRun("It compares the GLM with a black box, and the audit has none.")
    own, black_box = study.tested(name), study.tested(boxes[0])
    yield diagnose(study.evidence, own, black_box, study.null_prediction, glm.link)

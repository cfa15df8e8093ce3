"""The GLM advisor's steps: the search, before any other analysis, and the diagnoses, after the explanations."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from xaireport.advisor.diagnosis import diagnose
from xaireport.engines.choice import engine_for
from xaireport.errors import InputError, NotRun, suggestion
from xaireport.evidence.base import Result
from xaireport.models.linear.base import LinearModel
from xaireport.pipeline.study import Entry, Step, Study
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


def _glms(study: Study) -> dict[str, LinearModel]:
    """The user's own first, and a GAM last."""
    entries = sorted(study.entries.values(), key=lambda entry: entry.spec.fit == "gam")
    models = {entry.name: entry.engine.model for entry in entries if entry.engine and entry.origin != "advised"}
    return {name: model for name, model in models.items() if isinstance(model, LinearModel)}


def starting_glm(study: Study) -> tuple[str, LinearModel]:
    glms = _glms(study)
    if not glms:
        raise NotRun("It starts from a GLM, and the audit has none.")
    name = study.spec.advisor.glm or next(iter(glms))
    return name, glms[name]


def improved(study: Study) -> "Improvement":
    # The search needs numba and LightGBM, which an audit without it should not wait for.
    from xaireport.advisor.improvement import Brief, improve

    train, (name, glm), data = study.train, starting_glm(study), study.spec.data
    monotone = {column: rules.monotone for column, rules in data.columns.items() if rules.monotone}
    brief = Brief(name, study.outcome, study.spec.advisor, data.protected, monotone, study.seed, study.ledger)
    return improve(glm, train, study.test, brief)


def _advice(study: Study) -> Iterator[Result]:
    result = improved(study)
    yield result.advice
    if result.model and result.relativities:
        engine = engine_for(result.model, study.data.whole, IMPROVED_GLM)
        study.add_model(Entry(IMPROVED_GLM, "advised", ModelSpec(), engine))
        yield result.relativities


def _diagnosis(study: Study) -> Iterator[Result]:
    name, glm = starting_glm(study)
    boxes = [each.name for each in study.entries.values() if each.engine and each.engine.model.style == "black_box"]
    if not boxes:
        raise NotRun("It compares the GLM with a black box, and the audit has none.")
    scored = (study.scored(each, study.test) for each in (name, boxes[0]))
    yield diagnose(study.evidence, next(scored), next(scored), study.null_prediction, glm.link)


STEPS = (Step("advisor", "Suggestions for the GLM", "glm", _advice),)
DIAGNOSIS_STEPS = (Step("glm_diagnosis", "Differences between GLM and black box", "glm", _diagnosis),)

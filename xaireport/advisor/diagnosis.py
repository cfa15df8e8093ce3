"""Where a GLM and a black box differ, read from the explanations that the audit has made of both."""

import numpy as np

from xaireport.analysis.accuracy.comparison import compare
from xaireport.data.family import Link
from xaireport.data.sample import Scored
from xaireport.evidence.advice import Contrast, Diagnosis
from xaireport.evidence.document import Evidence
from xaireport.evidence.effects import Effect
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.importance import Importance
from xaireport.evidence.interactions import Interactions

_PAIRS = 10


def diagnose(evidence: Evidence, glm: Scored, black_box: Scored, constant: float, link: Link) -> Diagnosis:
    """A list is empty where the audit did not explain both models in that way."""
    models = glm.model, black_box.model
    return Diagnosis(
        model=glm.model,
        black_box=black_box.model,
        link=link.name,
        gap=_gap(glm, black_box, constant, evidence.subject),
        importance=_importance(evidence, models),
        effects=_effects(evidence, models, link),
        interactions=_interactions(evidence, models),
    )


def _gap(glm: Scored, black_box: Scored, constant: float, subject: str) -> Estimate:
    """The black box's advantage. It is compared from the subject's side, to agree with the table of challengers."""
    if black_box.model != subject:
        return compare(glm, black_box, constant).pseudo_r2
    loss = compare(black_box, glm, constant).pseudo_r2
    mirrored = {"value": loss.value, "lower": loss.upper, "upper": loss.lower}
    return loss.model_copy(update={name: each and -each for name, each in mirrored.items()})


def _importance(evidence: Evidence, models: tuple[str, str]) -> tuple[Contrast, ...]:
    glm, box = (evidence.find(Importance, model=name, method="permutation", variant=None) for name in models)
    if not (glm and box and glm.defined and box.defined and glm.baseline and box.baseline):
        return ()
    own, other = (each.table.set_index("feature")["relative"] for each in (glm, box))
    contrasts = [Contrast(features=(name,), glm=own[name], black_box=other[name]) for name in box.features]
    return tuple(sorted(contrasts, key=lambda each: -abs(each.excess)))


def _effects(evidence: Evidence, models: tuple[str, str], link: Link) -> dict[str, float]:
    curves = {(each.model, each.feature): each for each in evidence.find_all(Effect, by=None) if each.kind == "pd"}
    distances = {}
    for own in (each for each in curves.values() if each.model == models[0]):
        other = curves.get((models[1], own.feature))
        if other is None or other.grid.labels != own.grid.labels or not sum(own.weights[0]):
            continue
        with np.errstate(all="ignore"):
            apart = link.forward(np.array(other.values[0])) - link.forward(np.array(own.values[0]))
        if np.isfinite(apart).all():
            apart -= np.average(apart, weights=own.weights[0])
            distances[own.feature] = float(np.sqrt(np.average(apart**2, weights=own.weights[0])))
    return dict(sorted(distances.items(), key=lambda pair: -pair[1]))


def _interactions(evidence: Evidence, models: tuple[str, str]) -> tuple[Contrast, ...]:
    glm, box = (evidence.find(Interactions, model=name) for name in models)
    if glm is None or box is None:
        return ()
    own = {frozenset(pair.features): pair.h_abs for pair in glm.pairs}
    contrasts = [
        Contrast(features=pair.features, glm=own.get(frozenset(pair.features), 0.0), black_box=pair.h_abs)
        for pair in box.interacting
        # Strengths on different link scales cannot be subtracted, unless the GLM's is 0.
        if glm.units.link == box.units.link or not own.get(frozenset(pair.features))
    ]
    return tuple(sorted((each for each in contrasts if each.excess > 0), key=lambda each: -each.excess)[:_PAIRS])

"""The audit's steps, in the order in which they run."""

from dataclasses import dataclass

from xaireport.errors import InputError, suggestion
from xaireport.pipeline.steps import advice, baseline, cases, explanation, governance, inputs, refitting, validation
from xaireport.pipeline.steps.behaviour import BEHAVIOUR_STEPS, GROUP_STEPS
from xaireport.pipeline.steps.design import DESIGN_STEPS
from xaireport.pipeline.steps.findings import FINDING_STEPS
from xaireport.pipeline.steps.scores import SCORE_STEPS
from xaireport.pipeline.study import Step
from xaireport.spec.audit import Spec


@dataclass(frozen=True)
class Stage:
    """Steps that run together, and the sections whose figures can be drawn once they have."""

    steps: tuple[Step, ...]
    drawable: tuple[str, ...] = ()


STAGES = (
    Stage((*governance.CARD_STEPS, *inputs.STEPS), ("data",)),
    Stage(advice.STEPS),
    Stage(refitting.STEPS, ("design",)),
    # Cells that are entered in the ledger first are the last to be pooled.
    Stage((*GROUP_STEPS, *validation.STEPS), ("performance",)),
    Stage(explanation.STEPS, ("interactions", "surrogate")),
    Stage(cases.STEPS, ("shap", "importance", "effects", "further")),
    Stage(advice.DIAGNOSIS_STEPS, ("glm",)),
    Stage(
        (*baseline.STEPS, *DESIGN_STEPS, *SCORE_STEPS, *BEHAVIOUR_STEPS, *FINDING_STEPS, *governance.INDEX_STEPS)
    ),
)
STEPS = tuple(step for stage in STAGES for step in stage.steps)


def require_known_skips(spec: Spec) -> None:
    keys = dict.fromkeys(key for step in STEPS for key in (step.section, step.key))
    problems = [
        f'analysis.skip: "{key}" is neither a section nor a step. {suggestion(key, keys)}'
        for key in spec.analysis.skip
        if key not in keys
    ]
    if problems:
        raise InputError(*problems)

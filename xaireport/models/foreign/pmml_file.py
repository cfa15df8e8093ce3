"""From a PMML file to the kind of model that explains it best."""

from contextlib import suppress

from xaireport.errors import InputError
from xaireport.models.base import Model, ModelContext
from xaireport.models.external import blaming
from xaireport.models.foreign.pmml_document import Document, kind, parsed
from xaireport.models.foreign.pmml_glm import as_glm
from xaireport.models.foreign.pmml_model import PmmlModel
from xaireport.models.foreign.pmml_scorecard import as_scorecard
from xaireport.models.outputs import UNREADABLE
from xaireport.spec.models import ModelSpec


def from_content(content: bytes, name: str, spec: ModelSpec, context: ModelContext) -> Model:
    with blaming(f"{name} does not follow the PMML schema", "Export it again."):
        whole = PmmlModel(Document(parsed(content, name), name), content, spec, context)
    if spec.codes or spec.per == "row":
        return whole
    if kind(whole.document.model) == "Scorecard" and (context.family is None or context.family.is_binary):
        if card := as_scorecard(whole, spec):
            return card
        if context.family and "points" not in whole.settings_used:
            raise InputError(
                f"The points of {name} are more than bins of single columns, so they are audited as probabilities. "
                "Give their scaling, as in points = { base = 600, odds = 50, double = 20 }."
            )
    with suppress(*UNREADABLE):
        return as_glm(whole) or whole
    return whole

"""The model card, and the table of models."""

from xaireport.evidence.governance import ModelCard
from xaireport.evidence.inputs import ModelFacts, unseen_count
from xaireport.evidence.wording import OTHER, counted, in_words
from xaireport.sentences.phrases import paragraph, upper_first

_ORIGINS = {
    "given": "Supplied fitted",
    "built-in": "Fitted by this audit",
    "scored": "Supplied as scores",
    "advised": "Built by the GLM advisor",
}


def conclusion(card: ModelCard) -> str:
    fields, gaps = len(card.labels), [card.labels[key].lower() for key in card.gaps]
    if len(gaps) == fields:
        filled = f"None of the card's {fields} fields is filled in."
    elif gaps:
        filled = f"The card fills {fields - len(gaps)} of its {fields} fields; it lacks {in_words(gaps)}."
    else:
        filled = f"All {fields} fields of the card are filled in."
    if unexplained := len(card.unexplained_features):
        return f"{filled} No reason is given for {unexplained} of {counted(len(card.feature_reasons), 'feature')}."
    return paragraph(filled, card.feature_reasons and "Each feature has a stated reason.")


def model_type(model: ModelFacts) -> str:
    link = f", {model.link} link" if model.link and "link" not in model.description else ""
    features = f", {counted(len(model.features), 'feature')}" if model.features else ""
    return f"{upper_first(model.description)}{link}{features}."


def origin(model: ModelFacts) -> str:
    return _ORIGINS[model.origin] + (f": {model.source}." if model.source else ".")


def unseen_number(model: ModelFacts) -> str:
    return unseen_count(model.unseen)


def unseen_levels(model: ModelFacts) -> str:
    """The five levels with the most test rows, of those that the model was not fitted on."""
    most = sorted((each for each in model.unseen if each.level != OTHER), key=lambda each: -each.rows)[:5]
    named = (f"{each.feature} = {_shortened(each.level)} ({counted(each.rows, 'test row')})" for each in most)
    return ", ".join(named) + (" and others." if len(model.unseen) > 5 else ".")


def _shortened(level: str) -> str:
    return level if len(level) <= 45 else level[:37].rsplit(" ", 1)[0] + "..."

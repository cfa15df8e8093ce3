"""Changes to a document before it is scored, and the test of the result against the file's own check rows."""

import numpy as np
import pandas as pd

from xaireport.errors import InputError
from xaireport.evidence.wording import counted
from xaireport.models.foreign.pmml_document import Document, Element, added, found, kind
from xaireport.models.foreign.pmml_evaluator import Evaluator, holds_text, is_single

_ROUND = "xaireport_single"
_EXPRESSIONS = ("Apply", "FieldRef", "NormContinuous", "Constant", "MapValues", "Discretize")
_NUMBERS = ("value", "leftMargin", "rightMargin", "missingValueReplacement", "lowValue", "highValue")


def round_single_precision(document: Document) -> None:
    """The evaluator takes the type "float" for "double", which sends values at a split down the wrong side.

    So such fields, and the numbers that they are compared with, are rounded in the document itself.
    """
    singles = {name for name, each in (document.fields | document.derived).items() if is_single(each)}
    for each in document.root.iter("{*}SimplePredicate", "{*}Discretize", "{*}DataField", "{*}MiningField"):
        if each.get("field", each.get("name")) in singles:
            for part in each.iter("{*}*"):
                part.attrib.update({key: _single(part.get(key)) for key in _NUMBERS if key in part.attrib})
    for each in document.root.iter("{*}Constant"):
        each.text = _single(each.text) if each.text and each.get("dataType") == "float" else each.text
    derived = [each for own in document.definitions.values() for each in own if is_single(each)]
    for field in derived:
        expressions = [each for each in field.iterchildren("{*}*") if kind(each) in _EXPRESSIONS]
        for expression in expressions:
            added(field, "Apply", function=_ROUND).append(expression)
    if derived:
        _define_rounding(document)


def _single(text: str) -> str:
    try:
        return repr(float(np.float32(text)))
    except ValueError:
        return text


def _define_rounding(document: Document) -> None:
    """Veltkamp's splitting: with c = (2^29 + 1) x, the difference c - (c - x) is x to 24 bits."""
    if not found(document.root, "TransformationDictionary"):
        document.model.addprevious(added(document.root, "TransformationDictionary"))
    (dictionary,) = found(document.root, "TransformationDictionary")
    types = {"optype": "continuous", "dataType": "double"}
    dictionary.insert(0, function := added(dictionary, "DefineFunction", name=_ROUND, **types))
    added(function, "ParameterField", name="xaireport x", **types)

    def spread(parent: Element) -> None:
        added(product := added(parent, "Apply", function="*"), "FieldRef", field="xaireport x")
        added(product, "Constant", dataType="double").text = str(2**29 + 1)

    spread(outer := added(function, "Apply", function="-"))
    spread(inner := added(outer, "Apply", function="-"))
    added(inner, "FieldRef", field="xaireport x")


def widen_integers(document: Document) -> list[str]:
    """The evaluator cuts the fraction off an integer input, so that a curve along it would be read as bands.

    Such quantities become doubles, which changes nothing at whole numbers. Returns all inputs of integers.
    """
    names = [name for name in document.inputs if document.fields[name].get("dataType") == "integer"]
    for field in (document.fields[name] for name in names):
        if field.get("optype") == "continuous":
            field.set("dataType", "double")
    return names


def score_all_values(document: Document) -> dict[str, str]:
    """By default PMML predicts nothing outside a field's listed levels or range, where test rows may well lie.

    Such a level is scored as missing instead, and such a number as it is. Returns the model card's line on that.
    """
    notes = {}
    for name, each in document.inputs.items():
        if each.get("invalidValueTreatment", "returnInvalid") == "returnInvalid":
            has_levels, has_range = document.listed_values(name), found(document.fields[name], "Interval")
            each.set("invalidValueTreatment", "asMissing" if has_levels and not has_range else "asIs")
            if has_levels or has_range:
                notes["invalid values"] = "scored here; the file gives no prediction outside its levels and ranges"
    return notes


def verified(document: Document, results: list[str]) -> dict[str, str]:
    """Refuses a file whose own check rows get another value than they state under one of the names `results`."""
    listed = {
        each.get("field"): each
        for each in found(document.model, "ModelVerification/VerificationFields/VerificationField")
    }
    lines = found(document.model, "ModelVerification/InlineTable/row")
    if not (lines and (result := next((name for name in results if name in listed), None))):
        return {}
    cells = [{kind(cell): cell.text for cell in line.iterchildren("{*}*")} for line in lines]
    tags = {name: each.get("column", name).rpartition(":")[2] for name, each in listed.items()}
    table = pd.DataFrame(
        {name: [line.get(tags.get(name, "")) for line in cells] for name in (*document.inputs, result)}
    )
    numeric = [name for name in table if name == result or not holds_text(document.fields[name])]
    table[numeric] = table[numeric].apply(pd.to_numeric, errors="coerce")
    table = table[table[result].notna()]
    scored, precision = Evaluator(document).numbers(table), max(1e-5, float(listed[result].get("precision", 0)))
    if wrong := np.sum(~np.isclose(scored, table[result], precision, 1e-6 * table[result].abs().max())):
        raise InputError(
            f"The evaluator, PMML4S, does not reproduce {wrong:,} of the {counted(len(table), 'check row')} in "
            f'{document.name}. Score the table where the model runs, and give that column as "predictions".'
        )
    return {"the file's check rows": f"all {len(table):,} reproduced"}

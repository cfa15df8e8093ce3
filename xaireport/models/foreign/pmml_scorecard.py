"""A PMML Scorecard as a points table. The evaluator says which attribute takes each piece of a variable's range."""

from copy import copy, deepcopy
from itertools import groupby, pairwise
from math import inf

import numpy as np
import pandas as pd

from xaireport.data.conditions import ValueRange
from xaireport.data.features import level_label
from xaireport.evidence.scaling import Scaling
from xaireport.evidence.wording import MISSING, OTHER
from xaireport.models.foreign.pmml_document import Document, Element, added, array_of, found, references
from xaireport.models.foreign.pmml_evaluator import Evaluator, holds_text
from xaireport.models.foreign.pmml_model import PmmlModel
from xaireport.models.linear.characteristic import Attribute, Characteristic
from xaireport.models.linear.scorecard import Scorecard
from xaireport.models.linear.scorecard_file import scaling_notes
from xaireport.models.scores import scaling_of_points
from xaireport.spec.models import ModelSpec

_NO_LEVEL = "no such level"
_BOUNDS = ("value", "leftMargin", "rightMargin", "lowValue", "highValue")


class PmmlScorecard(Scorecard):
    description = "Scorecard (PMML)"
    settings_used = frozenset({"points"})

    def scaled_by(self, scaling: Scaling) -> Scorecard:
        card = copy(self)
        vars(card).update(vars(super().scaled_by(scaling)))
        return card


def as_scorecard(whole: PmmlModel, spec: ModelSpec) -> PmmlScorecard | None:
    """None unless each characteristic gives fixed points for bins of one input of its own."""
    document, terms = whole.document, []
    if found(document.model, "Targets") or document.model.find(".//{*}ComplexPartialScore") is not None:
        return None
    for each in found(document.model, "Characteristics/Characteristic"):
        read = set(references(each))
        if len(read) != 1 or not read <= set(document.inputs):
            return None
        (own,) = read
        terms.append(Characteristic(whole.table_names[own], _attributes(document, each, own)))
    if len({term.name for term in terms}) < len(terms):
        return None
    notes = {**whole.parameters(), **scaling_notes(spec)}
    card = PmmlScorecard(float(document.model.get("initialScore", 0)), terms, scaling_of_points(spec), notes)
    card.own_file = whole.own_file
    return card


def _attributes(document: Document, characteristic: Element, own: str) -> list[Attribute]:
    rules = found(characteristic, "Attribute")
    numbered = document.around("Scorecard", [own])
    numbered.model.set("useReasonCodes", "false")
    added(numbered.model, "Characteristics").append(deepcopy(characteristic))
    for number, rule in enumerate(numbered.model.iter("{*}Attribute")):
        rule.set("partialScore", str(number))
    numbered.output(feature="predictedValue", optype="continuous", dataType="double")
    evaluator = Evaluator(numbered)
    if is_text := holds_text(document.fields[own]):
        pieces: list = [*evaluator.spellings[own], _NO_LEVEL]
        trials = pieces
    else:
        pieces, trials = _pieces(numbered)
    *taken, blank = evaluator.numbers(pd.DataFrame({own: [*trials, None]}))
    attributes = []
    for number, rule in enumerate(rules):
        held = [piece for piece, by in zip(pieces, taken, strict=True) if by == number]
        if is_text:
            levels = tuple(each for each in held if each != _NO_LEVEL)
            labels = (
                [OTHER]
                if _NO_LEVEL in held
                else [each for each in levels if evaluator.spellings[own][each] == each]
            )
            holds: dict = {"levels": levels, "rest": _NO_LEVEL in held}
        else:
            runs = [list(run) for mine, run in groupby(pieces, held.__contains__) if mine]
            bands = [ValueRange(r[0].low, r[-1].high, r[0].includes_low, r[-1].includes_high) for r in runs]
            labels = [level_label(band.low) if band.low == band.high else band.words() for band in bands]
            values = tuple(band.low for band in bands if band.low == band.high)
            ranges = tuple(band for band in bands if band.low < band.high)
            holds = {"ranges": ranges, "values": values, "levels": tuple(map(level_label, values))}
        if labels := labels + [MISSING] * bool(blank == number):
            reason = rule.get("reasonCode") or characteristic.get("reasonCode", "")
            points = float(rule.get("partialScore"))
            attributes.append(Attribute(", ".join(labels), points, missing=blank == number, reason=reason, **holds))
    return attributes


def _pieces(document: Document) -> tuple[list[ValueRange], list[float]]:
    """Each number that the document names and each stretch between two, with a value from each piece."""
    stated = [text for each in document.root.iter("{*}*") for text in (*map(each.get, _BOUNDS), *array_of(each))]
    numbers = pd.to_numeric(pd.Series(stated, dtype=object), errors="coerce").to_numpy(np.float64)
    edges = sorted({float(text) for text, number in zip(stated, numbers, strict=True) if np.isfinite(number)})
    pieces, trials = [], []
    for low, high in pairwise([-inf, *edges, inf]):
        pieces.append(ValueRange(low, high, False, False))
        trials.append(0.0 if not edges else high - 1 if low == -inf else low + min(1, (high - low) / 2))
        if high < inf:
            pieces.append(ValueRange(high, high, True, True))
            trials.append(high)
    return pieces, trials

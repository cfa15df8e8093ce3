"""The trees of a PMML file, for the tree engine. The evaluator computes the fields that they split on."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from xaireport.arrays import FloatArray
from xaireport.models.folding.structure import Folded, NotFoldable
from xaireport.models.foreign.pmml_document import Document, Element, array_of, found, kind
from xaireport.models.foreign.pmml_evaluator import FieldValues
from xaireport.models.foreign.trees import Node, below, on_scale_of, tree_of

if TYPE_CHECKING:
    from xaireport.models.foreign.pmml_model import PmmlModel

_PREDICATES = tuple(
    f"{{*}}{name}" for name in ("SimplePredicate", "SimpleSetPredicate", "CompoundPredicate", "True", "False")
)
_NEGATED = {"greaterThan": "lessOrEqual", "greaterOrEqual": "lessThan", "notEqual": "equal", "isNotIn": "isIn"}
_NEGATED["isNotMissing"] = "isMissing"
_SUMS = ("sum", "average", "weightedSum", "weightedAverage", "modelChain")


class _Columns:
    """The derived columns: a field's numbers, or with `codes` its position among the values that splits name."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self.fields: dict[str, FieldValues] = {}
        self.codes: dict[str, dict[str | float, int]] = {}
        self.keys: dict[tuple[str, bool], int] = {}

    def field(self, name: str) -> FieldValues:
        if name not in self.fields:
            definitions = self._document.definitions
            if any(len(definitions.get(each, ())) > 1 for each in self._document.needed([name])):
                raise NotFoldable(f'The file defines "{name}", or a field behind it, more than once')
            self.fields[name] = FieldValues(self._document, name)
            if len(self.fields[name].inputs) != 1:
                raise NotFoldable(f'The file\'s trees split on "{name}", which is not made from one column')
        return self.fields[name]

    def split(self, predicate: Element) -> tuple[Node, bool]:
        """A split on a predicate, and whether that is true on its right side."""
        name, stated = predicate.get("field"), predicate.get("operator") or predicate.get("booleanOperator")
        field, operator = self.field(name), _NEGATED.get(stated, stated)
        by_set = field.is_text or operator in ("equal", "isIn")
        node = Node(feature=self.keys.setdefault((name, by_set), len(self.keys)))
        if operator == "isMissing":
            node.threshold, node.codes = -np.inf, [] if by_set else None
        elif operator in ("equal", "isIn"):
            codes = self.codes.setdefault(name, {})
            values = array_of(predicate) if operator == "isIn" else [predicate.get("value")]
            node.codes = [codes.setdefault(field.stated(each), len(codes)) for each in values]
        elif by_set:
            raise NotFoldable("The file's trees compare levels by their order")
        else:
            threshold = float(field.stated(predicate.get("value")))
            node.threshold = below(threshold) if operator == "lessThan" else threshold
        return node, stated in _NEGATED

    def values(self, wanted: Sequence[int], rows: pd.DataFrame) -> FloatArray:
        keys, columns = list(self.keys), np.empty((len(rows), len(wanted)))
        for position, (name, by_set) in enumerate(keys[each] for each in wanted):
            own, codes = self.fields[name](rows), self.codes.get(name, {})
            coded = pd.Series(own).map(codes).fillna(len(codes)).where(pd.notna(own)) if by_set else own
            columns[:, position] = coded
        return columns


class _Reader:
    """One TreeModel. A node's children are tried in their order, which makes a chain of two-way splits."""

    def __init__(self, tree: Element, columns: _Columns, event: str | None) -> None:
        self._columns, self._event = columns, event if tree.get("functionName") == "classification" else None
        self._strategy = tree.get("missingValueStrategy", "none")
        self._tree = tree
        segments = list(tree.iterancestors("{*}Segment"))
        methods = [each.getparent().get("multipleModelMethod") for each in segments]
        if not set(methods) <= set(_SUMS) or not all(found(each, "True") for each in segments):
            raise NotFoldable("The file's trees are not simply added up")
        if self._strategy not in ("none", "defaultChild", "nullPrediction"):
            raise NotFoldable(f"The file's trees treat missing values by {self._strategy}")
        weighted = (each for each, method in zip(segments, methods, strict=True) if method.startswith("weighted"))
        self._weight = float(np.prod([float(each.get("weight", 1)) for each in weighted]))

    def node(self, element: Element) -> Node:
        children = found(element, "Node")
        tests = _tests(element)
        if not children:
            return self._leaf(element)
        if not {kind(each) for each in tests} <= {"SimplePredicate", "SimpleSetPredicate", "True"}:
            raise NotFoldable("The file's trees have compound splits")
        is_true = [kind(each) == "True" for each in tests]
        is_pair = len(tests) == 2 and _are_opposites(*tests)
        last = is_true.index(True) if any(is_true) else None
        if last is None and not _answers_itself(element, self._tree):
            if not is_pair:
                raise NotFoldable("The file's trees have splits that may not cover all values")
            last = 1
        rest = self._leaf(element) if last is None else self.node(children[last])
        for child, test in reversed(list(zip(children, tests, strict=True))[:last]):
            split, is_negated = self._columns.split(test)
            takes_gaps = self._strategy == "defaultChild" and child.get("id") == element.get("defaultChild")
            if test.get("operator") in ("isMissing", "isNotMissing"):
                takes_gaps = not is_negated
            split.children = [rest, self.node(child)] if is_negated else [self.node(child), rest]
            split.missing_left, rest = takes_gaps != is_negated, split
        return rest

    def _leaf(self, element: Element) -> Node:
        if self._event is None:
            return Node(self._weight * float(element.get("score")))
        shares = {
            each.get("value"): float(each.get("probability") or each.get("recordCount"))
            for each in found(element, "ScoreDistribution")
        }
        return Node(self._weight * shares.get(self._event, 0.0) / (sum(shares.values()) or np.nan))


def _tests(node: Element) -> list[Element]:
    return [next(child.iterchildren(*_PREDICATES)) for child in found(node, "Node")]


def _operators(tests: Sequence[Element]) -> list[str]:
    return [each.get("operator") or each.get("booleanOperator") for each in tests]


def _answers_itself(node: Element, tree: Element) -> bool:
    """Whether a row that passes none of the children's tests gets the node's own score."""
    has_score = "score" in node.attrib or bool(found(node, "ScoreDistribution"))
    return has_score and tree.get("noTrueChildStrategy") == "returnLastPrediction"


def may_stop(document: Document) -> tuple[bool, bool]:
    """Whether a tree may give no prediction for a gap, and whether for a level that a split does not name.

    The tree engine sends such a row down one side, so the evaluator has to be asked about it.
    """
    at_gaps = at_levels = False
    for tree in document.model.iter("{*}TreeModel"):
        strategy = tree.get("missingValueStrategy", "none")
        at_gaps |= strategy == "nullPrediction"
        for node in tree.iter("{*}Node"):
            if not _answers_itself(node, tree) and (tests := _tests(node)) and kind(tests[-1]) != "True":
                at_gaps |= strategy == "none"
                at_levels |= set(_operators(tests)) <= {"isIn", "equal"}
    return at_gaps, at_levels


def _are_opposites(first: Element, second: Element) -> bool:
    """Two sets of a field's levels count too: exporters list every level on one side or the other."""
    operators = _operators((first, second))
    negates = _NEGATED.get(operators[0]) == operators[1] or _NEGATED.get(operators[1]) == operators[0]
    same = first.get("value") == second.get("value") and array_of(first) == array_of(second)
    return first.get("field") == second.get("field") and ((negates and same) or set(operators) <= {"isIn", "equal"})


def _derive(model: "PmmlModel", columns: _Columns, rows: pd.DataFrame, wanted: Sequence[int]) -> FloatArray:
    own = list(model.table_names)
    return model.handed(rows, lambda table: columns.values(wanted, table.set_axis(own, axis="columns")))


def folded(model: "PmmlModel", rows: pd.DataFrame) -> Folded | None:
    columns = _Columns(model.document)
    trees = [
        tree_of(_Reader(each, columns, model.event).node(found(each, "Node")[0]))
        for each in model.document.model.iter("{*}TreeModel")
    ]
    if not columns.keys:
        return None
    owners = tuple(model.table_names[columns.fields[name].inputs[0]] for name, _ in columns.keys)
    if not set(owners) <= set(model.features or ()):
        raise NotFoldable("The file's trees split on the exposure")
    derive = partial(_derive, model, columns)
    ensemble = on_scale_of(model.predict_link(rows), trees, derive(rows, range(len(owners))))
    return Folded(ensemble, owners, derive, len(owners), has_gains=False)

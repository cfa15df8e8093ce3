"""A PMML file as a tree of elements: its fields, what each is made from, and smaller documents cut from it."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from typing import Any, TypeAlias

from lxml import etree

from xaireport.errors import InputError, listing
from xaireport.text import decoded_text

Element: TypeAlias = Any

_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf)([\w.-]+)""", re.IGNORECASE)
_REFERENCES = ("field", "name", "fieldName", "textField", "predictorName", "offsetVariable", "trialsVariable")
_DICTIONARIES = ("TransformationDictionary", "LocalTransformations")
_DECLARATIONS = ("MiningField", "DerivedField", "Predictor", "Parameter", "OutputField", "Characteristic")


def kind(element: Element) -> str:
    return etree.QName(element).localname


def found(element: Element, path: str) -> list[Element]:
    """The elements along a path such as "MiningSchema/MiningField", in any version's namespace."""
    return element.findall("/".join(f"{{*}}{step}" for step in path.split("/")))


def added(parent: Element, tag: str, /, **attributes: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, tag), attributes)


def remove(elements: Iterable[Element]) -> None:
    for each in list(elements):
        each.getparent().remove(each)


def array_of(element: Element) -> list[str]:
    """The values of an element's Array, in which text with spaces is quoted."""
    pairs = re.findall(r'"((?:\\"|[^"])*)"|(\S+)', element.findtext("{*}Array") or "")
    return [bare or quoted.replace('\\"', '"') for quoted, bare in pairs]


def parsed(content: bytes, name: str) -> Element:
    """The root element. No DTD, entity or other file is read, and the evaluator is handed the root alone."""
    declared = _DECLARED.match(content)
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, huge_tree=True, remove_comments=True, remove_pis=True
    )
    try:
        text = decoded_text(content, name, declared[1].decode() if declared else None).text
        root = etree.fromstring(text.strip().encode(), parser)
    except (etree.XMLSyntaxError, LookupError) as error:
        cause = str(error).partition(" (<string>")[0]
        raise InputError(f"{name} is not well-formed XML: {cause}. Export it again.") from error
    if (dtd := root.getroottree().docinfo.internalDTD) is not None and dtd.entities():
        raise InputError(f"{name} declares XML entities, which are not expanded. Write their values in place.")
    if kind(root) != "PMML":
        raise InputError(f"{name} is XML, but holds <{kind(root)}> and not <PMML>. Export the model as PMML.")
    if root.find(".//{*}TableLocator") is not None:
        raise InputError(
            f"{name} refers to a table outside the file, which is not read. Export it as an InlineTable."
        )
    return root


class Document:
    """`model` is the one model to score, and `fields` are the DataFields by name.

    Each segment of a model has names of its own, so a derived field can have several `definitions`.
    """

    def __init__(self, root: Element, name: str) -> None:
        self.root, self.name = root, name
        models = [each for each in root.iterchildren("{*}*") if found(each, "MiningSchema")]
        if len(models) != 1:
            raise InputError(f"{name} holds {len(models)} models, and an audit reads one from a file. Export one.")
        self.model = models[0]
        if self.model.get("isScorable") in ("false", "0"):
            raise InputError(
                f'{name} is marked isScorable="false": it only describes a model. Export it for scoring.'
            )
        self.fields = {each.get("name"): each for each in found(root, "DataDictionary/DataField")}
        self.definitions: dict[str, list[Element]] = {}
        for each in filter(_defines_field, root.iter("{*}DerivedField")):
            self.definitions.setdefault(each.get("name"), []).append(each)
        self.derived = {name: each[-1] for name, each in self.definitions.items()}
        if absent := [each for each in self.inputs if each not in self.fields]:
            raise InputError(f"{name} reads {listing(absent)}, which its DataDictionary lacks. Export it again.")

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (etree.tostring(self.root), self.name)

    @property
    def text(self) -> str:
        return etree.tostring(self.root, encoding="unicode")

    def mining_fields(self, *usages: str) -> dict[str, Element]:
        listed = found(self.model, "MiningSchema/MiningField")
        return {each.get("name"): each for each in listed if each.get("usageType", "active") in usages}

    @property
    def inputs(self) -> dict[str, Element]:
        return self.mining_fields("active")

    def definition(self, name: str) -> Element:
        return self.derived[name] if name in self.derived else self.fields[name]

    def listed_values(self, name: str) -> list[str]:
        """The valid values of a DataField, if it lists any."""
        values = found(self.fields[name], "Value") if name in self.fields else []
        return [each.get("value") for each in values if each.get("property", "valid") == "valid"]

    def mentioned_values(self, name: str) -> list[str]:
        """The values that the file lists for a field, or compares it with."""
        values = self.listed_values(name)
        for each in () if values else self.root.iter("{*}*"):
            if name in map(each.get, _REFERENCES):
                values += [each.get("value")] if "value" in each.attrib else array_of(each)
        return list(dict.fromkeys(values))

    def needed(self, names: Iterable[str]) -> dict[str, None]:
        """These fields, and all that they are derived from."""
        reached: dict[str, None] = {}
        pending = list(names)
        while pending:
            if (name := pending.pop()) not in reached:
                reached[name] = None
                pending += [other for each in self.definitions.get(name, ()) for other in references(each)]
        return reached

    def sources(self, *names: str) -> list[str]:
        """The model's inputs behind these fields."""
        needed = self.needed(names)
        return [name for name in self.inputs if name in needed]

    def drop_unread(self) -> None:
        """Takes out the inputs and derived fields that cannot move the prediction."""
        needed = self.needed(references(self.model))
        unread = {*self.inputs, *self.derived}.difference(needed)
        declared = self.root.iter("{*}MiningField", "{*}Predictor")
        remove(each for each in declared if each.get("name") in unread)
        remove(each for name in unread for each in self.definitions.pop(name, ()))
        self.derived = {name: each for name, each in self.derived.items() if name in needed}

    def around(self, model_kind: str, names: Iterable[str]) -> "Document":
        """A document with an empty regression model of that kind, which has these fields to read."""
        needed = self.needed(names)
        root = etree.Element(self.root.tag, dict(self.root.attrib), self.root.nsmap)
        added(root, "Header")
        added(root, "DataDictionary").extend(deepcopy(self.fields[name]) for name in self.sources(*needed))
        derived = [deepcopy(each) for name, each in self.derived.items() if name in needed]
        functions = map(deepcopy, found(self.root, "TransformationDictionary/DefineFunction"))
        added(root, "TransformationDictionary").extend([*functions, *derived])
        schema = added(added(root, model_kind, functionName="regression"), "MiningSchema")
        schema.extend(deepcopy(each) for name, each in self.inputs.items() if name in needed)
        return Document(root, self.name)

    def output(self, **attributes: str) -> Element:
        """Makes one OutputField the model's only result."""
        remove(found(self.model, "Output"))
        self.model.insert(1, output := added(self.model, "Output"))
        return added(output, "OutputField", name="xaireport result", **attributes)


def _restored(content: bytes, name: str) -> Document:
    return Document(parsed(content, name), name)


def _defines_field(element: Element) -> bool:
    """A DerivedField anywhere else, as in a network's input, is a part of the model, whether named or not."""
    return kind(element) == "DerivedField" and kind(element.getparent()) in _DICTIONARIES


def references(element: Element) -> Iterator[str]:
    """The names that an element's content may refer to. Declaring or defining a field is no reference."""
    pending = [element]
    while pending:
        each = pending.pop()
        keys = () if kind(each) in _DECLARATIONS else _REFERENCES
        yield from filter(None, map(each.get, keys))
        pending += [child for child in each.iterchildren("{*}*") if not _defines_field(child)]

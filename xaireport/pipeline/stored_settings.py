"""The settings as a version stores them: without folders, and without the ids of real rows."""

from collections.abc import Iterator, Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from xaireport.archive.manifest import digest
from xaireport.evidence.document import WRITTEN_TABLES, Evidence, Look
from xaireport.pipeline.model_facts import file_name
from xaireport.pipeline.named_cases import without_ids
from xaireport.render.look import logo_uri
from xaireport.spec.audit import Spec
from xaireport.spec.columns import labels_of
from xaireport.spec.credit import DecisionsSpec

_STATED = {
    "decisions": set(DecisionsSpec.model_fields),
    "analysis": {"shap_method", "background_rows"},
    "monitoring": {"every"},
}
"""The keys that change the numbers by being stated, even with their default value."""


def blank_evidence(spec: Spec, folder: Path, models: tuple[str, ...], banded: tuple[str, ...] = ()) -> Evidence:
    """The evidence before any result: the report's name, look and settings."""
    report = spec.report
    logo = logo_uri(folder / report.logo) if report.logo else None
    return Evidence(
        id=report.id,
        title=report.title or report.id,
        models=models,
        look=Look(
            organisation=report.organisation,
            logo=logo,
            colour=report.colour,
            paper=report.paper,
            labels=labels_of(spec.data.columns, banded),
            banded=banded,
        ),
        settings=stored_settings(spec),
    )


def stored_settings(spec: Spec) -> dict[str, Any]:
    settings = without_ids(spec).model_dump(mode="json", exclude_defaults=True, fallback=str)
    for name, stated in _stated(spec).items():
        settings[name] = settings.get(name, {}) | stated
    for _, table, key in _paths(settings):
        table[key] = file_name(table[key])
    if frameworks := settings["report"].get("frameworks"):
        settings["report"]["frameworks"] = list(map(file_name, frameworks))
    return settings


def comparable_settings(spec: Spec) -> dict[str, object]:
    """The stored settings by dotted key. One that counts by being stated has a value even if it is empty."""
    empty = {
        f"{name}.{key}": "empty"
        for name, stated in _stated(spec).items()
        for key, value in stated.items()
        if value in (None, {})
    }
    return dict(leaves(stored_settings(spec))) | empty


def _stated(spec: Spec) -> dict[str, dict[str, Any]]:
    tables = spec.model_dump(mode="json", include=_STATED, exclude_unset=True)
    return {name: table for name, table in tables.items() if table}


def leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """The settings as dotted keys and values."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def folder_digests(spec: Spec) -> dict[str, str]:
    """By setting, a digest of the folder in each relative path of an input, to notice a file of the same name."""
    inputs = spec.model_dump(exclude={"report", *WRITTEN_TABLES}, exclude_defaults=True)
    paths = {name: PureWindowsPath(table[key]) for name, table, key in _paths(inputs)}
    return {key: digest(path.parent.as_posix().encode())[:12] for key, path in paths.items() if not path.anchor}


def _paths(settings: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    """Each setting that is one path: its dotted name, its table and its key there.

    They are known by their place, since the user's own names, such as a feature's, can be "path" or "scale" too.
    """
    places = [("report", key) for key in ("logo", "templates", "word_template")] + [
        ("data", "path"),
        ("grades", "scale"),
    ]
    tables = [(name, settings.get(name, {}), key) for name, key in places]
    tables += [(f"sections.{name}", table, "file") for name, table in settings.get("sections", {}).items()]
    for name, model in settings.get("models", {}).items():
        tables += [(place, table, "path") for place, table in _with_parts(f"models.{name}", model)]
    return ((f"{name}.{key}", table, key) for name, table, key in tables if isinstance(table.get(key), str))


def _with_parts(name: str, model: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    yield name, model
    for number, part in enumerate(model.get("product", ()), 1):
        yield from _with_parts(f"{name}.product.{number}", part)

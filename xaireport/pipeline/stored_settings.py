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

_PATH_KEYS = ("path", "file", "logo", "templates", "word_template", "frameworks", "scale")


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
    return _without_folders(without_ids(spec).model_dump(mode="json", exclude_defaults=True, fallback=str))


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
    paths = {
        key: PureWindowsPath(value)
        for key, value in leaves(inputs)
        if key.rpartition(".")[2] in _PATH_KEYS and isinstance(value, str)
    }
    return {key: digest(path.parent.as_posix().encode())[:12] for key, path in paths.items() if not path.anchor}


def _without_folders(value: Any, key: str = "") -> Any:
    """The settings with each path cut down to its file name. Tables whose keys are the user's own are kept."""
    if isinstance(value, dict):
        users_own = key in ("codes", "feature_reasons", "values", "feature_groups")
        return value if users_own else {name: _without_folders(each, name) for name, each in value.items()}
    if isinstance(value, list):
        return [_without_folders(each, key) for each in value]
    return file_name(value) if key in _PATH_KEYS and isinstance(value, str) else value

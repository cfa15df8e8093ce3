"""Turns the keywords of `audit` into the settings that audit.toml would hold."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from xaireport.data.tables import as_pandas
from xaireport.errors import InputError, suggestion
from xaireport.evidence.document import Evidence
from xaireport.evidence.sections import OwnSection
from xaireport.paths import Confines
from xaireport.pipeline.study import Request
from xaireport.pipeline.words import Words
from xaireport.spec.audit import ReportSpec, Spec, parse_spec, read_spec
from xaireport.spec.data import DataSpec

Location = str | os.PathLike[str]
Locations = Location | Iterable[Location]


def confines_of(folder: Path, trust_folders: Locations) -> Confines:
    places = [trust_folders] if isinstance(trust_folders, str | os.PathLike) else list(trust_folders)
    for place in places:
        if not Path(place).is_dir():
            raise InputError(f'The trusted folder "{place}" is not a folder. Correct the path.')
    return Confines(folder).trusting(places)


def request_from(
    path: Location | None,
    data: object,
    models: Mapping[str, object] | None,
    keywords: Mapping[str, Any],
    trust_folders: Locations = (),
    trust_code: bool = False,
) -> Request:
    """Merges the keywords over the file's settings, if any. Paths in `data` and `models` are made absolute."""
    if path is not None and not isinstance(path, str | os.PathLike):
        raise InputError("The first argument of audit() is the path of an audit.toml. Pass a table as data=...")
    folder = Path(path).absolute().parent if path else Path.cwd()
    settings: dict[str, Any] = {"report": {"id": "audit"}}
    if path:
        settings = read_spec(Path(path)).model_dump(exclude_unset=True)
    _merge(settings, keywords, "audit()")
    grades = settings.get("grades")
    if isinstance(grades, dict) and not isinstance(grades.get("scale"), str | os.PathLike | list | tuple | None):
        scale = as_pandas(grades["scale"]).rename(columns=str)
        grades["scale"] = scale.astype(object).where(scale.notna(), None).to_dict("records")
    if isinstance(data, str | os.PathLike):
        settings["data"]["path"], data = str(Path(data).absolute()), None
    elif data is not None:
        settings["data"].pop("path", None)
    if models is not None and not isinstance(models, Mapping):
        raise InputError('"models" maps names to models, such as models={"lgb": booster}.')
    objects = {}
    for name, model in (models or {}).items():
        keys: dict[str, Any] = dict(model) if isinstance(model, Mapping) else {"model": model}
        source = keys.pop("model", None)
        if isinstance(source, str | os.PathLike) or "path" in keys:
            keys["path"] = str(Path(keys.get("path", source)).absolute())
        elif source is not None:
            objects[name] = source
        settings.setdefault("models", {})[name] = keys
    spec = parse_spec(settings, Path(path).name if path else "audit()")
    confines = confines_of(folder, trust_folders).trusting(folder / each for each in _own_files(spec, keywords))
    return Request(spec, confines, None if data is None else as_pandas(data), objects, trust_code)


def _merge(settings: dict[str, Any], keywords: Mapping[str, Any], caller: str) -> None:
    settings.setdefault("data", {})
    for key, value in keywords.items():
        if key in Spec.model_fields:
            settings[key] = {**settings.get(key, {}), **value} if isinstance(value, Mapping) else value
        elif key in DataSpec.model_fields:
            settings["data"][key] = list(value) if isinstance(value, pd.Index) else value
        elif key in ReportSpec.model_fields:
            settings["report"][key] = value
        else:
            known = [*Spec.model_fields, *DataSpec.model_fields, *ReportSpec.model_fields]
            raise InputError(f'{caller} has no keyword "{key}". {suggestion(key, known)}')


def words_from(
    spec: Spec,
    stored: Evidence | None,
    folder: Path,
    keywords: Mapping[str, Any],
    trust_folders: Locations,
    caller: str,
) -> Words:
    """The words of `spec` with the keywords merged over them.

    If `spec` comes from a version's `stored` evidence, its sections are taken from there: it names no files.
    """
    settings = spec.model_dump(exclude_unset=True)
    _merge(settings, keywords, caller)
    spec = parse_spec(settings, caller)
    confines = confines_of(folder, trust_folders).trusting(folder / each for each in _own_files(spec, keywords))
    sections = stored.find_all(OwnSection) if stored else []
    kept = tuple(each for each in sections if each.key not in keywords.get("sections", {}))
    return Words.of(spec, confines, kept)


def framework_files(spec: Spec) -> list[str]:
    return [name for name in spec.report.frameworks if name.endswith(".toml")]


def _own_files(spec: Spec, keywords: Mapping[str, Any]) -> list[str]:
    """The files that keywords name, and their sections' folders. The caller's own may lie anywhere."""
    given = {*keywords, *dict(keywords.get("report", {}))}
    report = spec.report
    files = [("logo", report.logo), ("templates", report.templates), ("word_template", report.word_template)]
    if "scale" in keywords.get("grades", {}) and isinstance(spec.grades.scale, str):
        files.append(("grades", spec.grades.scale))
    files += [("frameworks", name) for name in framework_files(spec)]
    written = (spec.sections[key].file for key in keywords.get("sections", {}))
    return [path for key, path in files if key in given and path] + [
        str(Path(each).parent) for each in written if each
    ]

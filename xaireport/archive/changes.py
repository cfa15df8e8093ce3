"""What changed from one version's evidence to another's."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from xaireport.archive.manifest import digest
from xaireport.evidence import wording
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import RAISED
from xaireport.evidence.inputs import DataSummary, ModelFacts, SplitSummary
from xaireport.evidence.register import Entry, Register, register_of
from xaireport.evidence.sections import OwnSection
from xaireport.evidence.version_info import Change, Changes, EntryChange, FigureChange, FindingChange, VersionInfo
from xaireport.render.csv_files import to_csv

_Tables = Mapping[str, pd.DataFrame]


def changes_between(old: Evidence, old_info: VersionInfo, new: Evidence, new_info: VersionInfo) -> Changes:
    """The differences in data, models, settings, software, performance, findings and tables."""
    before, after = old.tables(), new.tables()
    data, unproven = _data_changes(old, new)
    return Changes(
        identical=old_info.evidence_digest == new_info.evidence_digest,
        data=data,
        models=_differing(_models(old, new), _models(new, old)),
        settings=(*_differing(_settings_of(old), _settings_of(new)), *unproven),
        software=_differing(_software(old_info), _software(new_info)),
        figures=_figures(before, after),
        findings=_findings(before, after),
        entries=tuple(_entries(register_of(old, old_info), register_of(new))),
        tables=tuple(
            name
            for name in sorted(before | after)
            if name not in before or name not in after or to_csv(before[name]) != to_csv(after[name])
        ),
    )


def _differing(old: Mapping[str, str | None], new: Mapping[str, str | None]) -> tuple[Change, ...]:
    return tuple(
        Change(what=what, old=old.get(what), new=new.get(what))
        for what in {**new, **old}
        if old.get(what) != new.get(what)
    )


def _short(digest: str | None) -> str | None:
    return digest and digest[:12]


def _data_changes(old: Evidence, new: Evidence) -> tuple[tuple[Change, ...], tuple[Change, ...]]:
    """The changes in the data, and those that only follow from the settings.

    A table from Python has a fingerprint of the columns that were read, so a model that reads one more changes it.
    """
    found = {each.what: each for each in _differing(_data(old), _data(new))}
    if "Fingerprint" not in found:
        found.pop("File", None)
    elif all("path" not in _table(each, "data") for each in (old, new)) and _reading(old) != _reading(new):
        unproven = found.pop("Fingerprint").model_copy(update={"what": "Fingerprint of the columns read"})
        return tuple(found.values()), (unproven,)
    return tuple(found.values()), ()


def _table(evidence: Evidence, name: str) -> Mapping[str, Any]:
    return table if isinstance(table := evidence.settings.get(name), dict) else {}


def _reading(evidence: Evidence) -> list[object]:
    """All that decides which columns are read."""
    features = [each.features for each in evidence.find_all(DataSummary)]
    return [features, *(_table(evidence, name) for name in ("data", "split", "models", "analysis", "grades"))]


def _data(evidence: Evidence) -> dict[str, str | None]:
    facts: dict[str, str | None] = {}
    if data := evidence.find(DataSummary):
        facts = {
            "File": data.source,
            "Fingerprint": _short(data.digest),
            "Target": data.outcome.target,
            "Family": data.outcome.family,
            "Rows read": wording.fixed(data.rows_read),
            "Rows used": wording.fixed(data.rows),
            "Total weight": wording.number(data.total_weight, 6),
            "Total outcome": wording.number(data.total_outcome, 6),
        }
    if split := evidence.find(SplitSummary):
        facts["Split"] = split.description
        facts |= {f"Rows in {row.sample}": wording.fixed(row.rows) for row in split.table.itertuples()}
        means = zip(split.table["sample"], split.table["mean_outcome"], strict=True)
        facts |= {f"Mean outcome in {sample}": wording.number(mean, 6) for sample, mean in means}
    return facts


def _models(evidence: Evidence, other: Evidence) -> dict[str, str | None]:
    """Each model's facts by label. One that `other` lacks gets a single entry, without details."""
    facts: dict[str, str | None] = {"Model under review": evidence.subject}
    facts |= {f"Feature {name}": "used" for data in evidence.find_all(DataSummary) for name in data.features}
    for model in evidence.find_all(ModelFacts):
        facts[model.model] = model.description
        if other.find(ModelFacts, model=model.model):
            details = {
                "fingerprint": _short(model.digest),
                "features": ", ".join(model.features) or None,
                "link": model.link,
                **model.parameters,
            }
            facts |= {f"{model.model}: {name}": value for name, value in details.items()}
    return facts


def _settings_of(evidence: Evidence) -> dict[str, str]:
    """The settings, with the content of each section that people wrote, which may come from a file."""
    found = dict(_settings(evidence.settings))
    for section in evidence.find_all(OwnSection):
        name = f"sections.{section.key}"
        found[f"{name}.text"] = "\n\n".join(each for each in section.parts if isinstance(each, str))
        exhibits = [*map(to_csv, section.tables().values()), *map(str.encode, section.pictures.values())]
        if exhibits:
            found[f"{name}: fingerprint of its exhibits"] = digest(b"".join(exhibits))[:12]
    return found


def _settings(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The settings that have a value, as dotted keys and text."""
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _settings(value, f"{prefix}{key}.")
        elif value not in (None, []):
            yield prefix + key, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _software(version_info: VersionInfo) -> dict[str, str | None]:
    return {**version_info.libraries, "Templates": _short(version_info.templates_digest)}


def _rows(tables: _Tables, name: str) -> list[dict[str, Any]]:
    """A table's rows as dicts, with None for undefined values. Empty if there is no such table."""
    table = tables.get(name, pd.DataFrame())
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _figures(before: _Tables, after: _Tables) -> tuple[FigureChange, ...]:
    old, new = (
        {(row["model"], row["sample"], row["metric"]): row["value"] for row in _rows(tables, "performance")}
        for tables in (before, after)
    )
    return tuple(
        FigureChange(model=key[0], sample=key[1], metric=key[2], old=old.get(key), new=new.get(key))
        for key in new | old
        if old.get(key) != new.get(key)
    )


def _findings(before: _Tables, after: _Tables) -> tuple[FindingChange, ...]:
    old, new = (
        {row["key"]: row for row in _rows(tables, "findings") if row["status"]} for tables in (before, after)
    )
    moved = []
    for key in new | old:
        was, now = (side[key]["status"] if key in side else None for side in (old, new))
        # A check that passes gives one finding under its bare code, so its earlier keys on single features vanish.
        if now is None and was in RAISED and _check_answered(old[key], new):
            now = "pass"
        if was != now and (was in RAISED or now in RAISED or (was and now)):
            row = (old | new)[key]
            moved.append(FindingChange(key=key, old=was, new=now, message=row["message"] or "", title=row["title"]))
    return tuple(moved)


def _check_answered(finding: Mapping[str, Any], findings: Mapping[str, Mapping[str, Any]]) -> bool:
    """Whether the check behind `finding` ran on the same model again, and had enough data throughout."""
    statuses = {
        row["status"]
        for row in findings.values()
        if (row["code"], row["model"]) == (finding["code"], finding["model"])
    }
    return bool(statuses) and statuses <= {"pass", *RAISED}


def _entries(before: Register, after: Register) -> Iterator[EntryChange]:
    """What people did to the register. A check's finding that comes or goes is among the changed findings."""
    old, new = ({each.key: each for each in side.entries} for side in (before, after))
    for key, entry in (old | new).items():
        was, now = old.get(key), new.get(key)
        if now is None and (entry.finding or entry.is_missing):
            continue
        if was is None and entry.finding and entry.state == "open":
            continue
        sides = [each and _life(each) for each in (was, now)]
        if sides[0] != sides[1]:
            yield EntryChange(key=key, title=entry.title, movement=_movement(was, now), old=sides[0], new=sides[1])


def _life(entry: Entry) -> str:
    state = "missing from the settings" if entry.is_missing else entry.state
    return ", ".join(filter(None, [state, entry.severity, entry.owner, f"due {entry.due}" if entry.due else ""]))


def _movement(was: Entry | None, now: Entry | None) -> str:
    if now is None:
        return "removed while open" if was and was.is_open else "removed"
    if now.is_open and not (was and was.is_open):
        return "reopened" if was else "opened"
    if not now.is_open and not (was and was.state == now.state and not was.is_open):
        return now.state
    return "ranked anew" if was and was.severity != now.severity else "changed"

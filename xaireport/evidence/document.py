"""All the evidence of one report, and its stored form, results.json."""

import json
import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import Any, Literal, TypeVar

import pandas as pd
from pydantic import JsonValue, field_serializer, field_validator

import xaireport.evidence
from xaireport.errors import InputError, unwrapping_fatal_errors
from xaireport.evidence.base import Record, Result
from xaireport.evidence.register import findings_table
from xaireport.evidence.version_info import VersionInfo

FORMAT_VERSION = 1

WRITTEN_TABLES = ("card", "commentary", "responses", "findings", "sections")
"""The tables of audit.toml that hold what people write for the reader."""

R = TypeVar("R", bound=Result)
Stored = TypeVar("Stored", bound=Record)


class Look(Record):
    """The organisation's styling. `logo` is a data URI, and `labels` says what columns are called, by name.

    `banded` are the numbers and dates that other columns are bands of.
    """

    organisation: str | None = None
    logo: str | None = None
    colour: str = "#17476b"
    paper: Literal["A4", "Letter"] = "A4"
    labels: dict[str, str] = {}
    banded: tuple[str, ...] = ()


class Skipped(Record):
    """A step that gave no result, or only part of it. `broke` marks a fault, as opposed to not applying.

    `model` names the one model whose part is missing; None means the step as a whole.
    """

    step: str
    title: str
    section: str
    reason: str
    broke: bool = False
    too_little_data: bool = False
    model: str | None = None


class Evidence(Record):
    """Everything that a document shows. It holds no date and no version number, so equal inputs give equal bytes.

    `models` lists the subject first. `settings` are those of audit.toml, with paths cut down to file names.
    """

    format_version: int = FORMAT_VERSION
    kind: Literal["audit", "monitoring"] = "audit"
    id: str
    title: str
    models: tuple[str, ...]
    period: str | None = None
    verdict: str | None = None
    look: Look = Look()
    settings: dict[str, JsonValue] = {}
    skipped: tuple[Skipped, ...] = ()
    results: tuple[Result, ...] = ()

    @property
    def subject(self) -> str:
        return self.models[0]

    def find_all(self, kind: type[R], **fields: object) -> list[R]:
        """The results of this type whose fields have these values."""
        return [
            result
            for result in self.results
            if isinstance(result, kind) and all(getattr(result, name) == fields[name] for name in fields)
        ]

    def find(self, kind: type[R], **fields: object) -> R | None:
        return next(iter(self.find_all(kind, **fields)), None)

    def holds(self, stored_as: str) -> bool:
        return any(result.stored_as == stored_as for result in self.results)

    def method_notes(self) -> list[tuple[str, str]]:
        """Every result's notes by analysis. Models that an analysis treated alike share a line."""
        alike: dict[tuple[str, str], dict[str, None]] = {}
        for result in self.results:
            model = getattr(result, "model", "")
            for title, note in result.method_notes().items():
                analysis = title.removesuffix(f" ({model})")
                alike.setdefault((analysis, note), {}).update({model: None} if analysis != title else {})
        order = {analysis: None for analysis, _ in alike}
        return [
            (f"{analysis} ({', '.join(models)})" if models else analysis, note[:1].upper() + note[1:])
            for wanted in order
            for (analysis, note), models in alike.items()
            if analysis == wanted
        ]

    def listed_settings(self) -> list[tuple[str, str]]:
        """The settings as dotted keys and values in words, without what people wrote for the reader."""
        listed = []
        for table, keys in self.settings.items():
            if table not in WRITTEN_TABLES and isinstance(keys, dict):
                listed += [(f"{table}.{key}", _in_words(value)) for key, value in keys.items() if key != "columns"]
        return listed

    def tables(self, version: VersionInfo | None = None) -> dict[str, pd.DataFrame]:
        """Every result as the rows of the CSV files under tables/.

        Parameters
        ----------
        version : VersionInfo, optional
            The saved version, which also knows of open findings that have left the settings.

        Returns
        -------
        dict of DataFrame
            By the file's name without the extension, such as "performance".
        """
        parts: dict[str, list[pd.DataFrame]] = {}
        for result in self.results:
            for name, table in result.tables().items():
                parts.setdefault(name, []).append(table)
        if "findings" in parts or self.holds("written_finding") or (version and version.followed):
            parts["findings"] = [findings_table(self, version)]
        return {name: pd.concat(parts[name], ignore_index=True) for name in sorted(parts)}

    @unwrapping_fatal_errors()
    def to_json(self) -> bytes:
        return self.model_dump_json().encode() + b"\n"

    @classmethod
    def from_json(cls, content: bytes) -> "Evidence":
        return parse_stored(cls, content, "results.json")

    @field_serializer("results", when_used="json")
    def _store_results(self, results: tuple[Result, ...]) -> list[dict[str, Any]]:
        return [{"type": each.stored_as, **json.loads(each.model_dump_json())} for each in results]

    @field_validator("results", mode="before")
    @classmethod
    def _open_results(cls, results: Any) -> list[Result]:
        return [each if isinstance(each, Result) else _open_result(**each) for each in results]


def parse_stored(kind: type[Stored], content: bytes, name: str) -> Stored:
    """The record in a version's JSON file `name`. Refuses a damaged file, or one of a later format."""
    try:
        stored = json.loads(content)
        if stored["format_version"] <= FORMAT_VERSION:
            return kind.model_validate(stored)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{name} is damaged. Restore it from a backup of this version.") from error
    raise InputError(
        f"{name} has format {stored['format_version']}, and this release reads up to {FORMAT_VERSION}. "
        "Upgrade xaireport."
    )


def _in_words(value: JsonValue, nested: bool = False) -> str:
    if isinstance(value, dict):
        text = ("; ", ", ")[nested].join(f"{key} = {_in_words(each, True)}" for key, each in value.items())
    elif isinstance(value, list):
        text = ", ".join(_in_words(each, True) for each in value)
    else:
        return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
    return f"({text})" if nested else text or "passed from Python"


def _open_result(type: str, **fields: Any) -> Result:
    return result_types()[type].model_validate(fields)


@cache
def result_types() -> dict[str, type[Result]]:
    """Every type of result, by its stored name."""
    for module in pkgutil.iter_modules(xaireport.evidence.__path__):
        import_module(f"xaireport.evidence.{module.name}")
    return {kind.stored_as: kind for kind in _descendants(Result) if "stored_as" in vars(kind)}


def _descendants(kind: type[Result]) -> Iterator[type[Result]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)

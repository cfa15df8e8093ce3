"""Comparing a second run's evidence with the stored one, value by value."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from xaireport.evidence.document import Evidence
from xaireport.evidence.version_info import Change

_WRITTEN_BY_PEOPLE = (
    "outline",
    "own_section",
    "card",
    "commentary",
    "response",
    "written_finding",
    "regulatory_index",
)
_IDENTIFYING = ("model", "method", "kind", "variant", "sample", "feature", "key", "section")
_ABSENT = "(absent)"


@dataclass(frozen=True)
class Difference:
    place: str
    stored: object
    rerun: object

    def __str__(self) -> str:
        old, new = Change(what=self.place, old=repr(self.stored), new=repr(self.rerun)).excerpts(120)
        return f"{self.place} was {old}, and is {new}"


@dataclass(frozen=True)
class Reproduction:
    """How a second run compares. Only `differences`, in computed values, make it fail.

    `remarks` are differences in settings and in what people wrote. `numbers` counts the numbers compared, and
    `identical` says that the two results.json are equal to the byte.
    """

    identical: bool
    numbers: int
    differences: tuple[Difference, ...]
    remarks: tuple[Difference, ...]


def compare(stored: Evidence, rerun: Evidence, tolerance: float) -> Reproduction:
    """Two numbers agree within `tolerance` of the larger, or, near zero, within a thousandth of `tolerance`."""
    (old, old_prose), (new, new_prose) = _computed_and_written(stored), _computed_and_written(rerun)
    values = list(_leaf_pairs(old, new, ""))
    return Reproduction(
        identical=stored.to_json() == rerun.to_json(),
        numbers=sum(_is_number(each.stored) and _is_number(each.rerun) for each in values),
        differences=tuple(each for each in values if not _agree(each, tolerance)),
        remarks=tuple(each for each in _leaf_pairs(old_prose, new_prose, "") if each.stored != each.rerun),
    )


def _computed_and_written(evidence: Evidence) -> tuple[dict[str, Any], dict[str, Any]]:
    """Splits the evidence in two. Results are keyed by name, so that a missing one does not shift the others."""
    whole = json.loads(evidence.to_json())
    computed = {key: whole[key] for key in ("kind", "models", "verdict")}
    computed["not run"] = {
        " ".join(filter(None, [each["step"], each["model"]])): each["reason"] for each in whole["skipped"]
    }
    prose = {key: whole[key] for key in ("id", "title", "settings", "look")}
    seen: Counter[str] = Counter()
    for result in whole["results"]:
        kind = result.pop("type")
        about = [result.get(key) for key in _IDENTIFYING]
        about += [part.get("feature") for part in result.values() if isinstance(part, dict)]
        name = " ".join([kind, *(each for each in about if isinstance(each, str))])
        seen[name] += 1
        name += f" #{seen[name]}" if seen[name] > 1 else ""
        if kind == "data_summary":
            prose[f"{name} source"] = result.pop("source")
        # A fitted model's digest changes with rounding errors, which the tolerance allows.
        if kind == "model" and result["origin"] in ("built-in", "advised"):
            prose[f"{name} digest"] = result.pop("digest")
        (prose if kind in _WRITTEN_BY_PEOPLE else computed)[name] = result
    return computed, prose


def _by_column(value: Any) -> Any:
    """A stored table as a dict of its columns; any other value as it is."""
    is_frame = isinstance(value, list) and value and isinstance(value[0], dict)
    if is_frame and set(value[0]) == {"name", "type", "values"}:
        return {str(column["name"]): column["values"] for column in value}
    return value


def _leaf_pairs(old: Any, new: Any, place: str) -> Iterator[Difference]:
    """Every pair of values at the same place in two JSON trees, whether equal or not."""
    old, new = _by_column(old), _by_column(new)
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _leaf_pairs(old.get(key, _ABSENT), new.get(key, _ABSENT), f"{place}.{key}" if place else key)
    elif isinstance(old, list) and isinstance(new, list):
        if len(old) != len(new):
            yield Difference(place, f"{len(old):,} entries", f"{len(new):,} entries")
        for position, pair in enumerate(zip(old, new, strict=False)):
            yield from _leaf_pairs(*pair, f"{place}[{position}]")
    else:
        yield Difference(place, *("(present)" if isinstance(each, dict | list) else each for each in (old, new)))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _agree(pair: Difference, tolerance: float) -> bool:
    if isinstance(pair.stored, float) and isinstance(pair.rerun, float):
        return math.isclose(pair.stored, pair.rerun, rel_tol=tolerance, abs_tol=tolerance / 1000)
    return pair.stored == pair.rerun

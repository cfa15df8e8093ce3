"""Writes the commented audit.toml that a new user starts from."""

import json
import re
from collections.abc import Iterator

from xaireport.data.proposal import Roles
from xaireport.spec.audit import folder_name
from xaireport.spec.data import FileSpec

_DATA_KEYS = ("path", *FileSpec.model_fields, "target", "weight", "exposure", "family", "power", "positive", "id")

_REST = """
# With no [models], the audit fits lightgbm (the subject), glm and gam.
# To audit your own model, name it. [split] must then say which rows it has not seen.
# [models.mine]
# path = "model.txt"        # LightGBM, XGBoost or CatBoost file, or a rating table
# predictions = "score"     # or instead: a column that holds its predictions

# What only people can write. An empty field shows in the document as a gap.
[card]
# purpose = ""
# approved_uses = ""
# risk_tier = ""
# owner = ""
# developer = ""
# reviewer = ""
# approver = ""
# data_sources = ""
# assumptions = ""
# limitations = ""
# overlays = ""
# next_review = ""
"""


def starter_text(roles: Roles, name: str) -> str:
    """`name` is what the report is called after, such as the data file's stem."""
    return "\n".join(_lines(roles, name)) + "\n" + _REST


def _lines(roles: Roles, name: str) -> Iterator[str]:
    data, reasons = roles.data, roles.reasons
    yield "# Proposed from the data: read each line before you rely on it. Paths start from this file.\n"
    yield "[report]"
    yield _line("id", _report_id(name), "versions count up under this name")
    yield _line("title", f"Model of {data.target}")
    yield "\n[data]"
    for key in (*_DATA_KEYS, "protected", "categorical"):
        if (value := getattr(data, key)) not in (None, ()):
            yield _line(key, value, reasons.get(key, ""))
    if place := data.coordinates:
        pair = f"{{ longitude = {_toml(place.longitude)}, latitude = {_toml(place.latitude)} }}"
        yield f"coordinates = {pair}  # {reasons['coordinates']}"
    yield f"features = [  # {reasons['features']}"
    yield from (f"  {_toml(feature)}," for feature in data.features or ())
    yield from (f"  # {_toml(column)},  left out: {reason}" for column, reason in roles.left_out.items())
    yield "]"
    for column, rule in data.columns.items():
        yield f"\n[data.columns.{column if re.fullmatch(r'[A-Za-z0-9_-]+', column) else _toml(column)}]"
        yield _line("from", rule.source, "it follows from that column in every row, so the two are one factor")
    yield "\n[split]"
    if roles.group:
        yield _line("group", roles.group, reasons.get("group", ""))
    else:
        yield '# group = "customer"  # rows that belong together stay on one side of the split'
    if roles.split_column:
        yield _line("column", roles.split_column, "it holds train and test")
    else:
        yield '# test = 0.2  # the share held out; or column = "...", time with test_from, or holdout = "all"'


def _line(key: str, value: object, comment: str = "") -> str:
    return f"{key} = {_toml(value)}" + (f"  # {' '.join(comment.split())}" if comment else "")


def _toml(value: object) -> str:
    # TOML reads JSON's strings, numbers and lists.
    return json.dumps(value, ensure_ascii=False)


def _report_id(name: str) -> str:
    try:
        return folder_name(re.sub(r"\W+", "-", name.lower())[:60].strip("-"))
    except ValueError:
        return "audit"

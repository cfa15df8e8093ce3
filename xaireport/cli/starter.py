"""Writes the commented audit.toml that a new user starts from."""

import json
import re
from collections.abc import Iterator

from xaireport.data.proposal import Roles
from xaireport.spec.audit import folder_name
from xaireport.spec.data import FileSpec

_DATA_KEYS = ("path", *FileSpec.model_fields, "target", "weight", "exposure", "family", "power", "positive", "id")

_NO_MODEL = """
# With no [models], the audit fits lightgbm (the subject), glm and gam.
# To audit your own model, name it. [split] must then say which rows it has not seen.
# [models.mine]
# path = "model.txt"        # LightGBM, XGBoost or CatBoost file, or a rating table
# predictions = "score"     # or instead: a column that holds its predictions
# To see what changes against the model in use, list that one too, and name it under [report]: incumbent = "..."
"""

_CARD = """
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
    text = "\n".join([*_lines(roles, name), *_credit_lines(roles)])
    return text + "\n" + _NO_MODEL * (not roles.credit.models) + _CARD


def _lines(roles: Roles, name: str) -> Iterator[str]:
    data, reasons = roles.data, roles.reasons
    yield "# Proposed from the data: read each line before you rely on it. Paths start from this file.\n"
    yield "[report]"
    yield _line("id", _report_id(name), "versions count up under this name")
    yield _line("title", f"Model of {data.target}")
    if roles.credit.incumbent:
        yield _line("incumbent", roles.credit.incumbent, "named like the model in use, to compare with")
    yield "\n[data]"
    for key in (*_DATA_KEYS, "premium", "protected", "categorical"):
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
        yield f"\n[data.columns.{_key(column)}]"
        yield _line("from", rule.source, "it follows from that column in every row, so the two are one factor")
    yield "\n[split]"
    if roles.group:
        yield _line("group", roles.group, reasons.get("group", ""))
    else:
        yield '# group = "customer"  # rows that belong together stay on one side of the split'
    if roles.split_column:
        yield _line(
            "column",
            roles.split_column,
            "it names the samples" if roles.split_labels else "it holds train and test",
        )
        yield from (_line(key, labels) for key, labels in roles.split_labels.items())
    elif roles.credit.models:
        yield _line(
            "holdout", "all", 'true only if the model was fitted on none of these rows; else column = "..."'
        )
    else:
        yield '# test = 0.2  # the share held out; or column = "...", time with test_from, or holdout = "all"'


def _credit_lines(roles: Roles) -> Iterator[str]:
    for name, keys in roles.credit.models.items():
        yield f"\n[models.{_key(name)}]"
        yield _line(
            "predictions", keys["predictions"], "named like a model's own scores; else move it to the features"
        )
        if "points" in keys:
            yield _line("points", keys["points"], "without a scaling, only the ranking is judged")
            yield "# To test the level too, add to it: base = 600, odds = 50, double = 20"
    if grades := roles.credit.grades:
        # The grades of a binary target mean nothing without their probabilities.
        hash_sign = "# " * (roles.data.family == "binomial" and "scale" not in grades)
        yield f"\n{hash_sign}[grades]"
        if hash_sign:
            yield '# scale = "master_scale.csv"  # grade and pd, best first; supply it, and remove these "#" signs'
        for key, value in grades.items():
            yield hash_sign + _line(key, value, "read off the probabilities in the data" * (key == "scale"))


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _line(key: str, value: object, comment: str = "") -> str:
    return f"{key} = {_toml(value)}" + (f"  # {' '.join(comment.split())}" if comment else "")


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    # TOML reads JSON's strings, numbers and lists.
    return json.dumps(value, ensure_ascii=False)


def _report_id(name: str) -> str:
    try:
        return folder_name(re.sub(r"\W+", "-", name.lower())[:60].strip("-"))
    except ValueError:
        return "audit"

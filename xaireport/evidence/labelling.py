"""Evidence as a reader sees it: with the columns' labels in the place of their names.

Templates, sentences and figures are handed these copies, so none of them has to know about labels. It goes by the
names of fields and of tables' columns, so a new result is labelled if it uses those listed here.
Sections that people wrote stay as written, with their tables.
"""

import re
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any, Literal, cast, get_args, get_origin

import pandas as pd

from xaireport.evidence.base import Record, Result
from xaireport.evidence.document import Evidence, Stored
from xaireport.evidence.findings import Finding
from xaireport.evidence.inputs import DataSummary, Outcome
from xaireport.evidence.sections import OwnSection

_NAMES = {"feature", "features", "feature_1", "feature_2", "factor", "factors", "attribute", "partner", "by"}
_NAMES |= {"top", "further", "unknown", "closed", "column", "members", "sources"}
_KEYED_BY_NAME = {"directions", "effects", "shap", "feature_reasons", "members", "leading", "gains", "columns"}
_PROSE = {"message", "recommendation", "rule", "short_rule", "segment", "within", "description", "where", "about"}
_UNITS = {"unit", "response"}
_AS_WRITTEN = {("ModelCard", "recommendation"), ("DataProfile", "description"), ("Finding", "about")}
_OUR_WORDS = {
    *("a", "amount", "at", "average", "band", "business", "cap", "card", "case", "change", "claim", "claims"),
    *("class", "code", "cover", "current", "data", "days", "default", "defaults", "distance", "event"),
    *("expected", "exposure", "family", "gain", "gap", "grade", "group", "in", "index", "late", "level"),
    *("limit", "long", "loss", "margin", "mean", "model", "months", "new", "no", "order", "other", "outcome"),
    *("own", "p", "period", "policy", "pool", "population", "portfolio", "power", "quality", "range", "rank"),
    *("rate", "ratio", "reason", "record", "result", "risk", "sample", "scale", "score", "segment", "share"),
    *("single", "size", "split", "state", "status", "target", "term", "test", "time", "to", "total", "unit"),
    *("use", "used", "value", "weight", "years"),
}
_JOINED = re.compile(r"( × |:)")


def labelled_results(evidence: Evidence) -> tuple[Result, ...]:
    """The results with labels; the same objects if no column has one."""
    if not (labels := evidence.look.labels):
        return evidence.results
    summary = evidence.find(DataSummary)
    labeller = _Labeller(labels, summary.outcome if summary else None)
    return tuple(map(labeller.record, evidence.results))


@cache
def _choices(kind: type[Record]) -> frozenset[str]:
    """The fields that hold one of a few fixed words, which a column may happen to be called too."""
    return frozenset(
        name
        for name, field in kind.model_fields.items()
        if Literal in map(get_origin, (field.annotation, *get_args(field.annotation)))
    )


class _Labeller:
    def __init__(self, labels: Mapping[str, str], outcome: Outcome | None) -> None:
        self._labels = labels
        self._units = {outcome.unit: self._outcome(outcome).unit} if outcome else {}
        names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        self._mention = re.compile(rf'(?<![\w."-])({names})(?![\w"-]|\.\w)')

    def record(self, record: Stored) -> Stored:
        if isinstance(record, OwnSection):
            return record
        kind, fixed = type(record).__name__, _choices(type(record))
        about = _JOINED.split(record.about) if isinstance(record, Finding) else getattr(record, "features", ())
        fields = {name: value if name in fixed else self._value(kind, name, value, about) for name, value in record}
        labelled = type(record).model_construct(**fields)
        if isinstance(labelled, Finding):
            # `about` is part of the key that responses refer to, and so stays as it is.
            labelled._label = self._text("about", labelled.about, ())
        return cast(Stored, labelled)

    def _outcome(self, outcome: Outcome) -> Outcome:
        names = {"target": outcome.target, "weight": outcome.weight}
        return outcome.model_copy(update={key: self._labels.get(name or "", name) for key, name in names.items()})

    def _value(self, kind: str, field: str, value: Any, about: Collection[object]) -> Any:
        match value:
            case str() if (kind, field) not in _AS_WRITTEN:
                return self._text("feature" if (kind, field) == ("Shift", "name") else field, value, about)
            case Outcome():
                return self._outcome(value)
            case Record():
                return self.record(value)
            case pd.DataFrame():
                columns = (name for name in value.columns if name in _NAMES | _PROSE)
                labelled = {name: self._column(kind, name, value[name]) for name in columns}
                if kind == "Relativities":
                    # An interaction's level is a phrase about features, and any other is the user's own text.
                    phrases = self._column(kind, "description", value["level"])
                    labelled["level"] = phrases.where(value["kind"] == "interaction", value["level"])
                return value.assign(**labelled)
            case dict():
                keys = self._labels if field in _KEYED_BY_NAME else {}
                return {keys.get(key, key): self._value(kind, field, each, about) for key, each in value.items()}
            case tuple() if value and not isinstance(value[0], float | int):
                return tuple(self._value(kind, field, each, about) for each in value)
        return value

    def _column(self, kind: str, field: str, column: pd.Series) -> pd.Series:
        changed = {text: self._value(kind, field, text, ()) for text in column.dropna().unique()}
        return column.map(changed).astype(column.dtype)

    def _text(self, field: str, text: str, about: Collection[object]) -> str:
        if field in _UNITS:
            return self._units.get(text, text)
        if field in _NAMES or field == "about":
            return self._labels.get(text) or "".join(self._labels.get(part, part) for part in _JOINED.split(text))

        def label(found: re.Match[str]) -> str:
            # A name such as "use" or "power" is also a word of our own sentences.
            is_word = found[1].lower() in _OUR_WORDS
            is_meant = not is_word or found[1] in about or text.startswith((" is ", " = ", " ran "), found.end())
            return self._labels[found[1]] if is_meant else found[1]

        return self._mention.sub(label, text) if field in _PROSE else text

"""[data.columns.NAME]: rules for a column, what it is called, and the column that it is made from."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from xaireport.spec.base import Level, Settings


class ColumnSpec(Settings):
    """Rules for one column, and its entry in the data dictionary. `source` is written "from"."""

    description: str | None = None
    label: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)] | None = None
    source: str | None = Field(None, alias="from")
    min: float | None = None
    max: float | None = None
    nullable: bool = True
    levels: tuple[Level, ...] | None = None
    monotone: Literal["increasing", "decreasing"] | None = None


class Coordinates(Settings):
    """The columns that place each row on a map, in degrees."""

    longitude: str
    latitude: str


def first_sources(columns: Mapping[str, ColumnSpec]) -> dict[str, str]:
    """For each column with a "from", the column at the start of its chain. Raises ValueError for a circle."""
    direct = {name: rule.source for name, rule in columns.items() if rule.source}
    first = {}
    for name, source in direct.items():
        passed = {name}
        while source in direct:
            if source in passed:
                raise ValueError(f'"from" leads from the column "{source}" back to itself. Remove one "from".')
            passed.add(source)
            source = direct[source]
        first[name] = source
    return first


def labels_of(columns: Mapping[str, ColumnSpec], banded: Collection[str] = ()) -> dict[str, str]:
    """What the columns with a label are called in a document. No two are called alike.

    A number among the `banded` and its bands measure one thing, so one without a label takes the other's, followed
    by its own name. Groups of levels do not: a postcode is no province.
    """
    labels = {name: " ".join(rule.label.split()) for name, rule in columns.items() if rule.label}
    sources = first_sources(columns)
    bands = Counter(sources.values())
    pairs = [(name, source) for name, source in sources.items() if source in banded]
    inherited = {name: f"{labels[source]} ({name})" for name, source in pairs if source in labels}
    inherited |= {
        source: f"{labels[name]} ({source})"
        for name, source in pairs
        if name in labels and source not in labels and bands[source] == 1
    }
    uses = Counter(labels.values())
    plain = Counter(label for name, label in labels.items() if name not in sources)
    return inherited | {
        name: label if uses[label] == 1 or (name not in sources and plain[label] == 1) else f"{label} ({name})"
        for name, label in labels.items()
    }

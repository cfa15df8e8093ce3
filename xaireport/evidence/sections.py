"""The firm's outline, and the sections that people write themselves."""

import pandas as pd

from xaireport.evidence.base import Frame, Record, Result


class Outline(Result):
    """How this report departs from the standard outline. All names are the keys of sections.

    `listed` is the whole order, or empty for the standard one, in which `after` places each of the user's own
    sections. `appendices` come last, and `titles` replace the standard ones.
    """

    stored_as = "outline"

    listed: tuple[str, ...] = ()
    appendices: tuple[str, ...] = ()
    after: dict[str, str | None] = {}
    titles: dict[str, str] = {}


class Exhibit(Record):
    """A table that was passed from Python. Its first `labels` columns were its index."""

    caption: str = ""
    table: Frame
    labels: int = 0


class OwnSection(Result):
    """An exhibit from a section that people wrote, as they supplied it.

    `parts` are Markdown and tables. `pictures` holds a data URI for each address that the Markdown shows.
    """

    stored_as = "own_section"

    key: str
    title: str
    parts: tuple[str | Exhibit, ...] = ()
    pictures: dict[str, str] = {}

    def tables(self) -> dict[str, pd.DataFrame]:
        exhibits = (part for part in self.parts if isinstance(part, Exhibit))
        return {f"exhibit_{self.key}_{number}": each.table for number, each in enumerate(exhibits, 1)}

"""The call for action that monitoring has made on a model, and what has become of it."""

from datetime import date
from typing import Literal

import pandas as pd

from xaireport.evidence.base import Record, Result

Action = Literal["recalibrate", "refit"]

ACTIONS: tuple[Action, ...] = ("recalibrate", "refit")
"""The verdicts that call for action, from the lesser to the graver."""

BEHIND = {
    "recalibrate": {"global-bias", "cumulative-level", "grade-pd", "pool-estimate"},
    "refit": {
        *("ranking-loss", "calibration-loss", "segment-change"),
        *("cumulative-ranking", "cumulative-calibration", "cumulative-segments"),
    },
}
"""The checks whose findings lead to each call."""


class Answer(Record):
    """What will be done about a call for action, by whom and by when."""

    text: str
    owner: str | None = None
    due: date | None = None


class Standing(Result):
    """The latest call for action, and whether it is open, answered or cleared, or the model was replaced.

    `since` is the period that first called for this `verdict`, and `latest` the last that did, with its `reason`.
    `cleared_by` is the later period whose verdict was to keep the model.
    """

    stored_as = "standing"
    csv = "standing"

    verdict: Action
    since: str
    latest: str
    reason: str
    state: Literal["open", "answered", "cleared", "replaced"] = "open"
    answer: Answer | None = None
    cleared_by: str | None = None

    @property
    def stands(self) -> bool:
        """Whether the model is still as it was found, whether or not someone has answered."""
        return self.state in ("open", "answered")

    def is_overdue(self, today: date) -> bool:
        """Whether it still stands after the day by which its answer promised action."""
        return bool(self.stands and self.answer and self.answer.due and self.answer.due < today)

    @property
    def table(self) -> pd.DataFrame:
        answer = self.answer.model_dump(mode="json") if self.answer else {}
        row = self._row("verdict", "state", "since", "latest", "cleared_by", "reason")
        return row.assign(answer=answer.get("text"), owner=answer.get("owner"), due=answer.get("due"))

"""Follows a call for action through the periods: it stands until it is answered or cleared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from xaireport.evidence.standing import ACTIONS, Answer, Standing


@dataclass(frozen=True)
class Call:
    """One period's verdict on its own outcomes, with the reason."""

    period: str
    verdict: str
    reason: str


def standing(calls: Iterable[Call], answers: Mapping[str, Answer]) -> Standing | None:
    """The latest call for action among the periods, which come in order. None if there never was one.

    Only `keep` clears a call: a period without outcomes, or with too few, leaves it as it is. An answer is filed
    under a period that made the call, and covers its repeats. A graver call, or one made after a `keep`, is new.
    """
    found: Standing | None = None
    for call in calls:
        current = found if found and found.stands else None
        if call.verdict == "keep" and current:
            found = current.model_copy(update={"state": "cleared", "cleared_by": call.period})
        if call.verdict not in ACTIONS:
            continue
        if current is None or ACTIONS.index(call.verdict) > ACTIONS.index(current.verdict):
            current = Standing(verdict=call.verdict, since=call.period, latest=call.period, reason=call.reason)
        found = current
        if call.verdict == found.verdict:
            found = found.model_copy(update={"latest": call.period, "reason": call.reason})
            if answer := answers.get(call.period):
                found = found.model_copy(update={"state": "answered", "answer": answer})
    return found

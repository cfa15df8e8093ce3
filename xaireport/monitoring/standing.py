"""Follows a call for action through the periods: it stands until it is answered or cleared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from xaireport.evidence.governance import Response
from xaireport.evidence.standing import ACTIONS, BEHIND, Answer, Standing


@dataclass(frozen=True)
class Call:
    """One period's verdict on its own outcomes, with the reason, and the `responses` that its report holds."""

    period: str
    verdict: str
    reason: str
    responses: tuple[Response, ...] = ()


def standing(
    calls: Iterable[Call],
    answers: Mapping[str, Answer],
    responses: Iterable[Response] = (),
    replaced: Iterable[Call] = (),
) -> Standing | None:
    """The latest call for action among the periods, which come in order. None if there never was one.

    Only `keep` clears a call: a period without outcomes, or with too few, leaves it as it is. An answer is filed
    under a period that made the call, and covers its repeats. A graver call, or one made after a `keep`, is new.
    One of the present `responses` to a finding behind the call answers it too, unless it was there for an earlier
    one, or in the periods of a model that has been `replaced`.
    """
    found: Standing | None = None
    seen: set[Response] = set()
    used = {response for call in replaced for response in call.responses}
    for call in calls:
        current = found if found and found.stands else None
        if call.verdict == "keep" and current:
            found = current.model_copy(update={"state": "cleared", "cleared_by": call.period})
        if call.verdict in ACTIONS:
            if current is None or ACTIONS.index(call.verdict) > ACTIONS.index(current.verdict):
                current = Standing(verdict=call.verdict, since=call.period, latest=call.period, reason=call.reason)
                used |= seen
            found = current
            if call.verdict == found.verdict:
                found = _answered(found, answers.get(call.period), latest=call.period, reason=call.reason)
        seen |= set(call.responses if found else ())
    if found is None or found.state != "open":
        return found
    new = (each for each in responses if each not in used and each.key.partition(":")[0] in BEHIND[found.verdict])
    return _answered(found, next((Answer(text=x.text, owner=x.owner, due=x.due) for x in new), None))


def _answered(found: Standing, answer: Answer | None, **fields: str) -> Standing:
    return found.model_copy(update={**fields, **({"state": "answered", "answer": answer} if answer else {})})

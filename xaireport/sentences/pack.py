"""The committee's pack: why a model needs attention, in which order the models stand, and the conclusions."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xaireport.evidence.governance import SEVERITIES
from xaireport.evidence.monitoring import Point
from xaireport.evidence.pack import REVIEW_NOTICE, ModelState, SignOff, Tracked
from xaireport.evidence.standing import ACTIONS
from xaireport.evidence.wording import counted, fixed, in_words, number, percent
from xaireport.sentences.attention import rating_tone
from xaireport.sentences.findings import by_severity, caution
from xaireport.sentences.phrases import paragraph, upper_first

_STATUSES = {
    "damaged": ("damaged",),
    "action": (
        *("rejected", "not independent", "refit", "recalibrate", "red", "high finding"),
        *("overdue", "review overdue", "unchecked"),
    ),
    "watch": ("answered", "accepted failure", "old damage", "review due", "finding", "amber", "no approval"),
}
"""The causes of each status, from the gravest."""
_CAUSES = [(status, cause) for status, causes in _STATUSES.items() for cause in causes]
_AS_PREDICTED = "outcomes as predicted"
_DECIDED = {"approve": "approved", "conditional": "approved on conditions", "reject": "rejected"}


class Reason(NamedTuple):
    rank: int
    status: str
    text: str


def reasons(model: ModelState) -> list[Reason]:
    """Why the model needs attention, the gravest first."""
    texts = dict((*_of_the_versions(model), *_of_the_model(model)))
    return [Reason(rank, status, texts[cause]) for rank, (status, cause) in enumerate(_CAUSES) if cause in texts]


def _of_the_versions(model: ModelState) -> Iterator[tuple[str, str]]:
    for cause, is_current, word in (
        ("damaged", True, "Damaged"),
        ("old damage", False, "Damaged, though replaced"),
    ):
        if names := [version_name(each.version.folder) for each in model.damage if each.is_current is is_current]:
            yield cause, f"{word}: {in_words(names, 3)}."
    signed = {"the audit": model.sign_off} | {
        f"the report on {each.name}": model.period_sign_off for each in model.periods[-1:]
    }
    if rejections := [
        f"the {in_words(each.rejected_by)} rejected {name}" for name, each in signed.items() if each.rejected_by
    ]:
        yield "rejected", upper_first(in_words(rejections)) + "."
    if names := [name for name, each in signed.items() if not each.is_independent]:
        yield "not independent", f"One person signed {in_words(names)} in two roles."
    if model.is_read and "approver" not in model.sign_off.decisions:
        yield "no approval", "No approver has signed."
    if model.checks != "ran":
        yield "unchecked", "A fault stopped a check." if model.checks == "broke" else "The checks did not run."


def _of_the_model(model: ModelState) -> Iterator[tuple[str, str]]:
    if (call := model.call) and call.stands:
        asked = f"The call to {call.verdict}, on outcomes of {call.since},"
        if call.answer is None:
            yield call.verdict, f"{asked} has no answer."
        elif model.answer_is_overdue:
            yield call.verdict, f"{asked} was to be met by {call.answer.due}."
        else:
            yield "answered", f"{asked} is answered and still stands."
    if tone := {"fail": "red", "warn": "amber"}.get(rating_tone(model.card.rating or "")):
        yield tone, f"It is rated {model.card.rating}."
    if model.open:
        is_grave = any(each.severity == "high" for each in model.open)
        yield "high finding" if is_grave else "finding", f"Open findings: {by_severity(model.open)}."
    if model.overdue:
        yield "overdue", f"{counted(len(model.overdue), 'finding is', 'findings are')} overdue."
    answers = (each.entry.finding for each in model.findings if not each.entry.is_open)
    if failed := sum(bool(each and each.status == "fail") for each in answers):
        yield "accepted failure", f"{counted(failed, 'failed check is', 'failed checks are')} accepted."
    if model.review in ("overdue", "due"):
        yield (
            f"review {model.review}",
            f"Its review {'is' if model.review == 'due' else 'was'} due on {model.review_date}.",
        )


def version_name(folder: str) -> str:
    """A version as "v0002" or "2025-Q1 v0001", from its folder."""
    *_, period = folder.partition("monitoring/")
    return period.replace("/", " ") or folder.rpartition("/")[2]


def status(model: ModelState) -> str:
    """ "damaged", "action", "watch" or "nothing_raised"."""
    return next((each.status for each in reasons(model)), "nothing_raised")


def worst_first(models: Sequence[ModelState]) -> list[ModelState]:
    """By their gravest reason, then by tier with the lowest number first, then by their further reasons."""

    def place(model: ModelState) -> tuple[object, ...]:
        first, *further = [*(each.rank for each in reasons(model)), len(_CAUSES)]
        return (
            first,
            _tier_order(model.card.risk_tier or ""),
            further,
            -len(model.overdue),
            -len(model.open),
            model.id,
        )

    return sorted(models, key=place)


def _tier_order(tier: str) -> int:
    if digits := re.search(r"[0-9]{1,3}", tier):
        return int(digits[0])
    return next((place for place, word in enumerate(SEVERITIES, 1) if tier.lower().startswith(word)), 1000)


def conclusion(models: Sequence[ModelState]) -> str:
    counts = Counter(map(status, models))
    phrases = {
        "damaged": ("has a damaged report", "have a damaged report"),
        "action": ("needs action", "need action"),
        "watch": ("is to be watched", "are to be watched"),
        "nothing_raised": ("has nothing raised", "have nothing raised"),
    }
    parts = [counted(counts[key], *words) for key, words in phrases.items() if counts[key]]
    first = next((each for each in models if status(each) in ("damaged", "action")), None)
    return paragraph(
        f"Of {counted(len(models), 'model')}, {in_words(parts)}.",
        first and f"First comes {first.title}. {reasons(first)[0].text}",
    )


def totals(models: Sequence[ModelState]) -> list[tuple[str, int, str]]:
    """The figures at the top of the pack: a name, a count and a remark each."""
    calls = [each.call for each in models if each.call and each.call.stands]
    open_ = [entry for each in models for entry in each.open]
    reviews = Counter(each.review for each in models if each.is_read)
    behind = sum(bool(each.overdue) for each in models)
    approved = sum(
        each.sign_off.decisions.get("approver", "reject") != "reject" and not each.sign_off.rejected_by
        for each in models
    )
    return [
        ("Calls for action", len(calls), f"{sum(each.answer is None for each in calls):,} without an answer"),
        ("Open findings", len(open_), f"{sum(each.severity == 'high' for each in open_):,} of high severity"),
        (
            "Overdue findings",
            sum(each.overdue for each in open_),
            f"in {counted(behind, 'model')}" if behind else "in any model",
        ),
        ("Reviews overdue", reviews["overdue"], f"{reviews['due']:,} due within {REVIEW_NOTICE.days} days"),
        ("Approved", approved, f"of {counted(len(models), 'model')}"),
    ]


def names(models: Sequence[ModelState]) -> dict[str, str]:
    """By id, what each model is called: its title, or its id if another model has the same title."""
    titles = Counter(each.title for each in models)
    return {each.id: each.title if titles[each.title] == 1 else each.id for each in models}


def tier(text: str) -> str:
    return f"Tier {text}" if text[:1].isdigit() or len(text) <= 3 else text


def sign_off(signed: SignOff) -> str:
    return upper_first(
        "; ".join(f"{role} {_DECIDED[each]}" for role, each in signed.decisions.items()) or "unsigned"
    )


def trend(model: ModelState) -> str:
    """The latest outcomes against the predictions, and how far monitoring has come since."""
    if not model.periods:
        return "Not monitored since it was replaced." if model.call else "Not monitored."
    known = [each for each in model.periods if each.point and (each.point.level or each.point.ranking)]
    point = known[-1].point if known else None
    later = model.periods[model.periods.index(known[-1]) + 1 :] if known else model.periods
    waiting, noun = sum(each.verdict == "await_labels" for each in later), "later period" if known else "period"
    counts = {"too few outcomes to show": len(later) - waiting, "no outcomes yet": waiting}
    return paragraph(
        # With late outcomes, a period's report can judge the rows of an earlier one.
        point and f"{point.judged or known[-1].name}: {_outcomes(point)}{_why_no_call(point, model)}.",
        *(f"{counted(count, f'{noun} has', f'{noun}s have')} {what}." for what, count in counts.items() if count),
    )


def _outcomes(point: Point) -> str:
    if point.ranking and not point.level:
        return f"a Gini of {fixed(point.ranking.value, 2)}, where {fixed(point.ranking.expected, 2)} was expected"
    value = point.level.value if point.level else None
    if value is None or not point.relative:
        return f"outcomes less predictions average {number(value, sign=True)}"
    if fixed(100 * (value - 1)) == "0":
        return _AS_PREDICTED
    return f"outcomes {percent(abs(value - 1), 0)} {'above' if value > 1 else 'below'} predictions"


def _why_no_call(point: Point, model: ModelState) -> str:
    """Why a figure that is off stands beside a verdict that calls for nothing."""
    figure = point.level or point.ranking
    if model.monitoring in ACTIONS or _outcomes(point) == _AS_PREDICTED:
        return ""
    if figure is None or figure.lower is None or figure.upper is None:
        return ""
    if figure.lower <= figure.value <= figure.upper:
        return ", within the noise of one period"
    is_better = figure is point.ranking and figure.value > figure.upper
    return "" if is_better else ", beyond the noise of one period but not enough for a call"


def tracked(model: ModelState) -> tuple[list[Tracked], list[Tracked]]:
    """The findings that get a row each, most urgent first, and the checks' unanswered warnings, which share one."""
    shown = [
        each
        for each in model.findings
        if each.entry.is_open
        or (each.entry.state == "accepted" and "high" in (each.entry.severity, each.entry.first_severity))
    ]
    shown.sort(
        key=lambda each: (not each.entry.is_open, SEVERITIES.index(each.entry.severity), not each.entry.overdue)
    )
    minor = [
        each for each in shown if each.entry.finding and not each.entry.response and each.entry.severity != "high"
    ]
    return [each for each in shown if each not in minor], minor


def warnings(found: Sequence[Tracked]) -> str:
    titles = [each.entry.title + (f" ({each.period})" if each.period else "") for each in found]
    return "; ".join(titles[:8]) + (f"; and {len(titles) - 8:,} more" if titles[8:] else "")


def remark(found: Tracked) -> str:
    """What the pack adds to a finding's title."""
    entry, was = found.entry, found.entry.first_severity
    return paragraph(
        entry.state == "accepted" and "Accepted.",
        entry.finding and entry.finding.status == "fail" and "Its check failed.",
        was and was != entry.severity and f"It was first ranked {was}.",
        caution(entry),
        entry.followed and entry.is_open and not found.period and f"Open since {entry.followed.opened}.",
    )


def reviews(models: Sequence[ModelState]) -> tuple[list[ModelState], list[ModelState]]:
    """The models whose review is overdue or due, the earliest first, and those whose review has no date."""
    due = sorted(
        (each for each in models if each.review in ("overdue", "due")), key=lambda each: str(each.review_date)
    )
    return due, [each for each in models if each.is_read and each.review == "undated"]


def review_summary(models: Sequence[ModelState]) -> str:
    due, undated = reviews(models)
    coming = min(
        (each for each in models if each.review == "later"), key=lambda each: str(each.review_date), default=None
    )
    late, days = sum(each.review == "overdue" for each in due), REVIEW_NOTICE.days
    soon = counted(len(due) - late, "is", "are") if due[late:] else "no other is"
    overdue = counted(late, "review is", "reviews are") if late else "No review is"
    return paragraph(
        f"{overdue} overdue, and {soon} due within {days} days."
        if due
        else f"No dated review is overdue, or due within {days} days.",
        coming and f"The next after that is of {coming.title}, on {coming.review_date}.",
        undated
        and f"No date of review can be read from the card of {in_words((each.title for each in undated), 10)}.",
    )

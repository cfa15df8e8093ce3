"""The findings on page one of any report. What people decide never hides what a check found."""

from dataclasses import dataclass

from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Concern, Finding, Findings
from xaireport.evidence.governance import SEVERITIES
from xaireport.evidence.register import Entry, Register, register_of
from xaireport.evidence.version_info import VersionInfo
from xaireport.evidence.wording import in_words

MOST_NAMED = 12
"""Of the findings that get no line of their own, this many are named."""

Link = tuple[str, str]
"""A title, and the anchor that it leads to."""


@dataclass(frozen=True)
class Line:
    """One open finding. `also` names those of the same cause that nobody has answered by themselves."""

    entry: Entry
    also: str = ""

    @property
    def title(self) -> str:
        """A person's finding goes by its key too, as the recommendation and the minutes cite it so."""
        return self.entry.title if self.entry.finding else f"{self.entry.key}: {self.entry.title}"


@dataclass(frozen=True)
class Attention:
    """`lines` are the open findings, the most urgent first. `suspected` are grave and likely, but not proven.

    `notes` lists, under a heading each, the checks and findings that are only named.
    """

    lines: list[Line]
    suspected: list[Concern]
    notes: dict[str, list[Link]]


def findings(evidence: Evidence, version: VersionInfo) -> Attention:
    checks, register = evidence.find(Findings) or Findings(model="", findings=()), register_of(evidence, version)
    suspected = [each for each in checks.suspects if not register.entry(each.first.key)]
    told = {each.first.code for each in suspected}
    undecided = [each for each in checks.undecided if each.code not in told]
    seen: dict[str, list[str]] = {}
    for finding in filter(checks.may_be_chance, undecided):
        seen.setdefault(finding.code, []).append(checks.title_of(finding, evidence.look.labels))
    notes = {
        "Accepted, with a reason": [(_with_check(each), each.anchor) for each in register.accepted],
        "Seen, but it may be chance": [(in_words(titles, 2), f"check-{code}") for code, titles in seen.items()],
        "Too little data to tell": _checks(checks, [each for each in undecided if each.code not in seen]),
        "Not run": _checks(checks, checks.not_run),
        "Thresholds changed": [(rule.title, f"check-{rule.code}") for rule in checks.overrides],
    }
    return Attention(_lines(register, checks), suspected, {name: links for name, links in notes.items() if links})


def _lines(register: Register, checks: Findings) -> list[Line]:
    """A finding is named under the first of its concern, unless it is graver or has an answer of its own."""
    entries = {each.key: each for each in register.open}
    under: dict[str, list[Entry]] = {}
    for concern in checks.concerns:
        if first := entries.get(concern.first.key):
            others = (entries[each.key] for each in concern.others if each.key in entries)
            lighter = SEVERITIES[SEVERITIES.index(first.severity) :]
            under[first.key] = [each for each in others if not each.response and each.severity in lighter]
    named = {each.key for others in under.values() for each in others}
    lines = [Line(entry, _also(under.get(key, []))) for key, entry in entries.items() if key not in named]
    return sorted(
        lines,
        key=lambda each: (SEVERITIES.index(each.entry.severity), not each.entry.overdue, not each.entry.owner),
    )


def _also(others: list[Entry]) -> str:
    return f"With it: {in_words((each.title for each in others), 3)}." if others else ""


def _with_check(entry: Entry) -> str:
    return entry.title + (" (the check fails)" if entry.finding and entry.finding.status == "fail" else "")


def _checks(checks: Findings, listed: list[Finding]) -> list[Link]:
    return [(checks.rule(code).title, f"check-{code}") for code in dict.fromkeys(each.code for each in listed)]


def checks_found(checks: Findings | None) -> str:
    """The checks' own result, which names every check that failed."""
    if not checks:
        return "The automatic checks did not run."
    failed = [checks.rule(code).title for code in checks.codes_with("fail")]
    return checks.conclusion + (f" Failed: {in_words(failed)}." if failed else "")


def opening(text: str, length: int) -> str:
    """The text's first sentences, as far as they fit into `length` characters; of a longer first one, its start."""
    text = " ".join(text.split())
    if len(text) <= length:
        return text
    end = text.rfind(". ", length // 3, length + 1)
    return f"{text[: end + 1] if end > 0 else text[:length].rsplit(' ', 1)[0]} …"


def rating_tone(rating: str) -> str:
    """The class of a rating on a traffic-light scale. Any other scale is the firm's own, and gets no colour."""
    return {"green": "pass", "amber": "warn", "yellow": "warn", "red": "fail"}.get(rating.strip().lower(), "")


def beyond(found: Attention, lines: int) -> tuple[list[Link], str]:
    """The findings that do not fit into so many lines, by title and severity, and a count of any not even named."""
    links = [(f"{each.title} ({_urgency(each.entry)})", each.entry.anchor) for each in found.lines]
    links += [(f"{each.title} (likely)", f"check-{each.first.code}") for each in found.suspected]
    unnamed = len(links[lines + MOST_NAMED :])
    return links[lines : lines + MOST_NAMED], f"and {unnamed:,} more" if unnamed else ""


def _urgency(entry: Entry) -> str:
    return entry.severity + ", overdue" * entry.overdue

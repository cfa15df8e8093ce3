"""The findings register."""

from collections import Counter

from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, Findings, Rule
from xaireport.evidence.governance import SEVERITIES, Response
from xaireport.evidence.register import Entry, Register, register_of
from xaireport.evidence.version_info import VersionInfo, version_label
from xaireport.evidence.wording import counted, in_words
from xaireport.sentences.phrases import paragraph, upper_first

_TO_SUPPLY = {
    "No group is named": "name the column that identifies a customer or a policy in split.group",
    "No control totals": "give the totals from the books under [data.controls]",
    "No production scores": 'name the column of live scores in the model\'s setting "production"',
    "No protected attribute": "name the attributes in data.protected",
    "No feature has a declared direction": 'set "monotone" for a feature under [data.columns]',
    "There is no challenger": "add a second model under [models]",
    "It needs training rows": "add the rows that the model was fitted on, and mark them under [split]",
    "There are no training rows": "add the rows that the model was fitted on, and mark them under [split]",
    "It needs the model itself": "supply the model's file in place of its scores",
    "It was left out in the settings": "take its analysis out of analysis.skip",
    "The rows have no exposure or weight": "name the column in data.exposure or data.weight, if there is one",
    "Without groups": "name the column that identifies a customer or a policy in split.group",
}
"""What lets a check run, by the opening words of the reason why it did not."""


def register(evidence: Evidence, version: VersionInfo) -> Register:
    """The checks' findings and people's own, as they stand on the version's date."""
    return register_of(evidence, version)


def conclusion(checks: Findings, responses: list[Response]) -> str:
    if not checks.attention:
        return checks.conclusion
    keys, raised = {each.key for each in responses}, len(checks.attention)
    answered = sum(each.key in keys for each in checks.attention)
    return (
        f"{checks.conclusion} {counted(raised, 'finding needs', 'findings need')} attention, and "
        f"{answered or 'none'} of them {'have' if answered > 1 else 'has'} a response."
    )


def threshold(finding: Finding, rule: Rule) -> str:
    """Empty unless there is a value to hold against it."""
    side = "< " if rule.low_is_bad else "> " if finding.threshold == 0 else ""
    return side + finding.threshold_text if finding.value_text and finding.threshold_text else ""


def response_heading(response: Response) -> str:
    owner = f" from {response.owner}" if response.owner else ""
    due = f", due {response.due}" if response.due else ""
    marks = [response.state, response.severity and f"ranked {response.severity}"]
    return f"Response{owner}{due}" + (f" ({', '.join(filter(None, marks))})." if any(marks) else ".")


def by_severity(entries: list[Entry]) -> str:
    """ "1 high and 2 low"."""
    counts = Counter(each.severity for each in entries)
    return in_words(f"{counts[severity]:,} {severity}" for severity in SEVERITIES if counts[severity])


def standing(register: Register, checks: Findings | None) -> str:
    """How many findings are open, late, accepted and closed, and what the checks said."""
    open_, late = register.open, len(register.overdue)
    ownerless = sum(each.owner is None for each in open_)
    settled = [(len(register.accepted), "accepted"), (len(register.closed), "closed")]
    others = [f"{counted(count, 'finding is', 'findings are')} {word}" for count, word in settled if count]
    gaps = [
        late and f"{counted(late, 'is', 'are')} overdue",
        ownerless and f"{counted(ownerless, 'has', 'have')} no owner",
    ]
    return paragraph(
        f"{counted(len(open_), 'finding is', 'findings are')} open: {by_severity(open_)}."
        if open_
        else "No finding is open.",
        any(gaps) and f"Of these, {in_words(filter(None, gaps))}.",
        others and f"Besides, {in_words(others)}.",
        checks.conclusion if checks else "The checks did not run.",
    )


def grounds(finding: Finding, checks: Findings, register: Register) -> str:
    """The value behind a check's finding, and the finding that probably brought it about."""
    rule, cause = checks.rule(finding.code), register.entry(finding.cause or "")
    limit = f" (threshold {threshold(finding, rule)})" if threshold(finding, rule) else ""
    return paragraph(
        finding.value_text and f"{upper_first(rule.measure or 'value')}: {finding.value_text}{limit}.",
        cause and f'Its probable cause is the finding "{cause.title}".',
    )


def view(entry: Entry) -> str:
    """What a response decided, to stand before its reason."""
    state = entry.response.state if entry.response else None
    was = f", where {'the check' if entry.finding else 'its author'} gave {entry.first_severity}"
    ranked = f"ranked {entry.severity}{was if entry.first_severity else ''}"
    decided = [state != "open" and state, entry.severity != entry.first_severity and ranked]
    return upper_first(in_words(filter(None, decided)) or "response") + "."


def caution(entry: Entry) -> str:
    """What a reader must know that the entry's authors did not say."""
    if entry.followed and entry.followed.missing_since:
        return (
            f"It was taken out of the settings for {version_label(entry.followed.missing_since)} without being "
            "closed. It stays open until it is put back as closed or accepted."
        )
    return "It is marked as closed, but the check still raises it." if entry.is_disputed else ""


def history(entry: Entry, version: VersionInfo) -> str:
    """Since when the finding has been open, and whether its date has moved. Empty for a new one."""
    if not (past := entry.followed):
        return ""
    return paragraph(
        past.since != version.version and f"Open since {version_label(past.since)} of {past.opened}.",
        past.first_due not in (None, entry.due) and f"It was first due on {past.first_due}.",
    )


def leads_its_check(entry: Entry, register: Register) -> bool:
    """Whether links to the entry's check should lead to this entry."""
    alike = (
        each
        for each in register.entries
        if each.finding and entry.finding and each.finding.code == entry.finding.code
    )
    return next(alike, None) is entry


def other_results(checks: Findings, register: Register) -> list[list[tuple[Finding, bool]]]:
    """The findings outside the register: those that passed, and those without an answer.

    Each comes with whether links to its check should lead to it.
    """
    entered = {each.key: each.finding.code for each in register.entries if each.finding}
    linked = set(entered.values())
    passed: list[tuple[Finding, bool]] = []
    unanswered: list[tuple[Finding, bool]] = []
    for finding in sorted(checks.findings, key=lambda each: (each.status == "pass", each.status == "not_run")):
        if finding.key not in entered:
            (passed if finding.status == "pass" else unanswered).append((finding, finding.code not in linked))
            linked.add(finding.code)
    return [passed, unanswered]


def needs(finding: Finding) -> str:
    """What to supply so that a check runs; empty if it does not apply, or nothing would help."""
    remedies = (remedy for reason, remedy in _TO_SUPPLY.items() if finding.message.startswith(reason))
    return f"To run it, {remedy}." if finding.status == "not_run" and (remedy := next(remedies, None)) else ""


def spare_responses(evidence: Evidence) -> list[Response]:
    """The responses to findings that the register does not hold: their check passes, or the key is unknown."""
    entered = register_of(evidence)
    return [each for each in evidence.find_all(Response) if not entered.entry(each.key)]

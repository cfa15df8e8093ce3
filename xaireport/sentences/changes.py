"""What changed since the previous version."""

from xaireport.evidence.version_info import Changes, VersionInfo
from xaireport.evidence.wording import in_words
from xaireport.sentences.phrases import paragraph


def conclusion(version: VersionInfo) -> str:
    previous = version.previous
    if version.version is None:
        return "This is a draft. It has no version number, and has not been compared with an earlier report."
    if not previous:
        return "This is the first version, so there is nothing to compare it with."
    if source := version.numbers_from:
        before = source.previous
        return paragraph(
            numbers(version),
            previous.changes and paragraph(_rating(previous.changes), previous.changes.movements),
            # A committee reads the last of many revisions, and must still learn what the run changed.
            before and before.changes and f"From {before.label} to {source.label}, {_of_the_run(before.changes)}",
        )
    if not previous.changes:
        return f"This version could not be compared with {previous.label}, whose files are damaged or missing."
    since = f"Since {previous.label} of {previous.created:%Y-%m-%d}: {previous.changes.summary}"
    return paragraph(since, _rating(previous.changes))


def _of_the_run(changes: Changes) -> str:
    """Without the findings, whose counts would be taken for those of the revision."""
    return changes.summary.partition(". ")[0].removesuffix(".") + "."


def _rating(changes: Changes) -> str:
    found = next((each for each in changes.settings if each.what == "card.rating" and each.old), None)
    if not found:
        return ""
    return f"The rating moved from {found.old} to {found.new}." if found.new else f"The rating {found.old} is gone."


def numbers(version: VersionInfo) -> str:
    """Whose numbers a revised version shows; empty if it computed its own."""
    if not (source := version.numbers_from):
        return ""
    day = source.created.date()
    return f"This version revises only the words. Its numbers are those of {source.label}, computed on {day}."


def other_rows(changes: Changes) -> str:
    """Whether figures can have moved for a reason other than the model; empty if the data is the same."""
    named = [each.what.lower() for each in changes.data if not each.what.startswith(("File", "Feature "))]
    if named == ["fingerprint"]:
        return (
            "The data's fingerprint changed, though its rows, totals and split count the same. If values were "
            "edited, a figure can move although the model is no better or worse."
        )
    consequence = "so a figure can move although the model is no better or worse"
    return f"The data or its split changed too ({in_words(named, 3)}), {consequence}." if named else ""

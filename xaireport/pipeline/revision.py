"""A stored version's numbers under new words, and the proof that no other setting has changed."""

from fnmatch import fnmatchcase

from xaireport.archive.stored import Version
from xaireport.checks.register import CHECKS, attempt, context_for
from xaireport.data.sources import taken_labels
from xaireport.errors import InputError, listing, refuse_if_any
from xaireport.evidence.document import WRITTEN_TABLES, Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.governance import ModelCard, RegulatoryIndex
from xaireport.evidence.inputs import DataProfile, DataSummary, ModelFacts
from xaireport.pipeline.steps.regulatory import indexes_of
from xaireport.pipeline.stored_settings import blank_evidence, comparable_settings, folder_digests
from xaireport.pipeline.words import WORDS, Words, card_of, require_known_reasons, reworded
from xaireport.spec.audit import Spec, parse_spec

_LOOK = ("title", "organisation", "logo", "colour", "paper", "templates", "word_template")
WORDS_ONLY = (
    *(f"{table}.*" for table in WRITTEN_TABLES),
    *(f"report.{key}" for key in (*_LOOK, "frameworks", "outline", "appendices")),
    *(f"monitoring.{key}" for key in ("outline", "appendices", "commentary.*")),
    "data.columns.*.description",
    "data.columns.*.label",
)
"""The settings that no number depends on. Every other setting is taken to affect the numbers."""


def require_same_numbers(version: Version, spec: Spec) -> None:
    """Raises InputError, with each difference, unless `spec` would give the numbers that `version` holds."""
    before = parse_spec(version.evidence.settings, version.name)
    old, new = comparable_settings(before), comparable_settings(spec)
    if version.evidence.kind == "audit":
        free = (*WORDS_ONLY, "monitoring.*")
    else:
        # Options of the command that monitored the period are stored as settings, and the file need not have them.
        options = (f"monitoring.{key}" for key in ("date", "every"))
        free = (*WORDS_ONLY, *(key for key in options if key not in new))
    problems = [
        f"{key} was {_in_words(old.get(key))} in {version.info.label}, and is now {_in_words(new.get(key))}."
        for key in new | old
        if old.get(key) != new.get(key) and not any(fnmatchcase(key, pattern) for pattern in free)
    ]
    if not problems and list(before.models) != list(spec.models):
        problems.append(f"The models were {listing(before.models)} in {version.info.label}, in that order.")
    problems += [
        f"{key} leads into another folder than in {version.info.label}."
        for key, folder in folder_digests(spec).items()
        if version.info.folders.get(key, folder) != folder and old.get(key) == new.get(key)
    ]
    if problems:
        again = "run" if version.evidence.kind == "audit" else "monitor"
        raise InputError(
            *problems, f'That affects the numbers, so nothing was written. Undo it, or use "xaireport {again}".'
        )


def _in_words(value: object) -> str:
    return "not set" if value is None else f"{value!r:.80}"


def revised(stored: Evidence, words: Words, audit: Evidence | None = None) -> Evidence:
    """The stored numbers with the new words, look and settings. `audit` is what a monitored period rests on."""
    spec, folder = words.spec, words.confines.folder
    for summary in (audit or stored).find_all(DataSummary):
        refuse_if_any(taken_labels(spec.data, summary.features))
    blank = blank_evidence(spec, folder, stored.models, stored.look.banded)
    evidence = stored.model_copy(update={"title": blank.title, "look": blank.look, "settings": blank.settings})
    if audit:
        words.require_sound()
        return reworded(evidence, words.of_period(audit))
    for summary in stored.find_all(DataSummary):
        require_known_reasons(spec, summary.features)
    results = list(words.of_audit())
    for result in stored.results:
        if isinstance(result, ModelCard):
            results.append(card_of(spec.card, _subject_features(stored)))
        elif isinstance(result, DataProfile):
            results.append(_described(result, spec))
        elif not isinstance(result, (*WORDS, RegulatoryIndex)):
            results.append(result)
    evidence = evidence.model_copy(update={"results": tuple(results)})
    results = [_with_card_judged(each, evidence, spec) if isinstance(each, Findings) else each for each in results]
    evidence = evidence.model_copy(update={"results": tuple(results)})
    if "regulatory_index" in (each.step for each in stored.skipped):
        return evidence
    return evidence.model_copy(update={"results": (*results, *indexes_of(spec, folder, evidence))})


def _with_card_judged(findings: Findings, evidence: Evidence, spec: Spec) -> Findings:
    """The findings, with a new answer from the one check that reads people's words."""
    check = CHECKS["missing-documentation"]
    context = context_for(check, evidence, spec.thresholds)
    answer = attempt(context, lambda: check.judge(context))[0]
    answers = tuple(answer if each.code == check.code else each for each in findings.findings)
    return findings.model_copy(update={"findings": answers})


def _subject_features(evidence: Evidence) -> tuple[str, ...]:
    facts, summary = evidence.find(ModelFacts, model=evidence.subject), evidence.find(DataSummary)
    return (facts and facts.features) or (summary.features if summary else ())


def _described(profile: DataProfile, spec: Spec) -> DataProfile:
    table, columns = profile.table.copy(), spec.data.columns
    table["description"] = [(name in columns and columns[name].description) or "" for name in table["feature"]]
    return profile.model_copy(update={"table": table})

"""From a period's findings to its verdict."""

from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.monitoring import CURRENT, Verdict
from xaireport.evidence.performance import Performance
from xaireport.evidence.wording import counted, in_words

_SUBJECTS = {
    "global-bias": "the level",
    "ranking-loss": "ranking",
    "calibration-loss": "calibration",
    "segment-change": "segments",
}
"""The checks that decide the verdict, and what each is about."""


def verdict_on(findings: Findings, evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict with its reason. It is `keep` only if every test of the outcomes that applies has passed."""
    now, changes = evidence.find(Performance, sample=CURRENT), evidence.find(Deterioration)
    if now is None or changes is None:
        obstacle = evidence.skipped[0]
        return "not_enough_data" if obstacle.too_little_data else "await_labels", obstacle.reason
    raised = {each.code for each in findings.attention}
    segments = [each.about for each in findings.attention if each.code == "segment-change"]
    causes = ["it ranks the outcomes worse than the audit leads one to expect"] * ("ranking-loss" in raised)
    causes += ["its calibration along the predictions has worsened"] * ("calibration-loss" in raised)
    causes += [f"its errors along {in_words(segments, 3)} have grown"] * bool(segments)
    if causes:
        return "refit", f"A change of level would not mend the model: {in_words(causes)}."

    open_codes = {each.code for each in findings.findings if each.status == "not_enough_data" or each.broke}
    doubt = _doubt(open_codes, {each.first.code for each in findings.suspects})
    if "global-bias" in raised and changes.correction:
        reason = f"Only the level is shown to be off: {changes.correction.advice}."
        return "recalibrate", f"{reason} {doubt}".strip()
    if "global-bias" in raised:
        return "not_enough_data", (
            f"The level is off, but cannot be corrected from {counted(now.events, 'event')}. Check that all "
            "outcomes have arrived."
        )
    passed = _about({each.code for each in findings.findings if each.status == "pass"})
    if doubt:
        return "not_enough_data", f"{doubt} " + (
            f"The tests passed for {passed}." if passed else "No deterioration is proven."
        )
    return "keep", f"The tests rule out a grave loss in {passed}, and show no material one beyond noise."


def _about(codes: set[str]) -> str:
    return in_words([subject for code, subject in _SUBJECTS.items() if code in codes])


def _doubt(undecided: set[str], suspect: set[str]) -> str:
    """What the undecided checks leave open; empty if there are none."""
    likely, unknown = _about(suspect), _about(undecided - suspect)
    sentences = [f"A grave error in {likely} is likely, though not proven."] if likely else []
    if unknown:
        sentences.append(f"The data are too few to rule out a grave loss in {unknown}.")
    return " ".join(sentences)

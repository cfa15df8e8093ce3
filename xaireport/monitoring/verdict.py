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
    undecided = in_words([subject for code, subject in _SUBJECTS.items() if code in open_codes])
    doubt = f"The data are too few to rule out a grave loss in {undecided}."
    if likely := [_SUBJECTS[each.first.code] for each in findings.suspects if each.first.code in _SUBJECTS]:
        doubt += f" In {in_words(likely)} one is likely, though not proven."
    if "global-bias" in raised and changes.correction:
        reason = f"Only the level is shown to be off: {changes.correction.advice}."
        return "recalibrate", f"{reason} {doubt}" if undecided else reason
    if "global-bias" in raised:
        return "not_enough_data", (
            f"The level is off, but cannot be corrected from {counted(now.events, 'event')}. Check that all "
            "outcomes have arrived."
        )
    passed = in_words(
        [name for code, name in _SUBJECTS.items() if any(f.status == "pass" for f in findings.of(code))]
    )
    if undecided:
        opening = f"The tests passed for {passed}." if passed else "No deterioration is proven."
        return "not_enough_data", f"{opening} {doubt}"
    return "keep", f"The tests rule out a grave loss in {passed}, and show no material one beyond noise."

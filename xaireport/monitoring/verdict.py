"""From the findings on a period, and on all periods since the audit, to the verdict and its reason."""

import numpy as np

from xaireport.analysis.uncertainty.cells import CellSums, quotient
from xaireport.arrays import FloatArray
from xaireport.checks.cumulative import LEVELS, THRESHOLDS_OF, runs_of
from xaireport.checks.verdicts import ERROR_BUDGET, TOO_FEW_TO_TELL, is_grave
from xaireport.data.family import Family
from xaireport.evidence.accumulation import Accumulated, Run
from xaireport.evidence.calibration import Calibration
from xaireport.evidence.deterioration import Deterioration
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, Findings
from xaireport.evidence.monitoring import CURRENT, Correction, Verdict
from xaireport.evidence.outlook import CorrectionEffect
from xaireport.evidence.performance import Performance
from xaireport.evidence.wording import counted, in_words

_SUBJECTS = {
    "global-bias": "the level",
    "ranking-loss": "ranking",
    "calibration-loss": "calibration",
    "segment-change": "segments",
}
"""The checks of one period that decide the verdict, and what each is about."""

_OVER_TIME = {THRESHOLDS_OF[code]: code for code in LEVELS}
# A period's level counts as part of a longer run if it lies within this many standard errors of it.
_WITHIN_NOISE = 2.5


def verdict_on(findings: Findings, evidence: Evidence) -> tuple[Verdict, str]:
    """The verdict with its reason.

    It is `keep` only if each question that applies is settled, by this period or by all periods together.
    """
    now, changes = evidence.find(Performance, sample=CURRENT), evidence.find(Deterioration)
    if now is None or changes is None:
        obstacle = evidence.skipped[0]
        return "not_enough_data" if obstacle.too_little_data else "await_labels", obstacle.reason
    [history] = evidence.find_all(Accumulated)
    runs = {THRESHOLDS_OF[code]: each for code, each in runs_of(history).items()}
    raised = {
        code: [each for each in findings.attention if each.code in (code, _OVER_TIME[code])] for code in _SUBJECTS
    }

    def since(code: str) -> str:
        starts = [runs[code][each.about].since for each in raised[code] if each.code != code]
        return f" since {starts[0]}" if starts else ""

    segments = dict.fromkeys(each.about for each in raised["segment-change"])
    words = {
        "ranking-loss": "it has ranked the outcomes worse than expected"
        if since("ranking-loss")
        else "it ranks the outcomes worse than the audit leads one to expect",
        "calibration-loss": "its calibration along the predictions has worsened",
        "segment-change": f"its errors by {in_words(segments, 3)} have grown",
    }
    if causes := [code for code in words if raised[code]]:
        starts = list(map(since, causes))
        # A start that all causes share is named once.
        shared = starts[0].replace(" ", ", ", 1) if len(set(starts)) == 1 < len(causes) else ""
        listed = [words[code] + ("" if shared else start) for code, start in zip(causes, starts, strict=True)]
        return "refit", f"A change of level would not mend the model: {in_words(listed)}{shared}."

    states = {
        code: _state(findings, code, list(runs[code].values()), history.look)
        for code in _SUBJECTS
        if not raised[code]
    }
    doubt = _doubt(states)
    if raised["global-bias"] and changes.correction:
        reason = f"Only the level is shown to be off{since('global-bias').replace(' ', ', ', 1)}"
        return "recalibrate", f"{reason}: {changes.correction.advice}. {doubt}".strip()
    if raised["global-bias"]:
        return "not_enough_data", (
            f"The level is off, but cannot be corrected from {counted(now.events, 'event')}. Check that all "
            "outcomes have arrived."
        )
    passed = _about(states, "alone", "together")
    if doubt:
        closing = f"The tests passed for {passed}." if passed else "No deterioration is proven."
        return "not_enough_data", f"{doubt} {closing}"
    opening = "With the earlier periods, the" if "together" in states.values() else "The"
    return "keep", f"{opening} tests rule out a grave loss in {passed}, and show no material one beyond noise."


def in_context(findings: Findings, look: int) -> Findings:
    """The findings, with those on the `look`-th period alone read in the light of all periods together.

    One that had too few events passes if all periods do, and one that is raised follows from theirs.
    """
    raised = {each.key for each in findings.attention}

    def read(finding: Finding) -> Finding:
        together = _OVER_TIME.get(finding.code, "")
        if finding.needs_attention and (cause := finding.key.replace(finding.code, together, 1)) in raised:
            return finding.model_copy(update={"cause": cause})
        if finding.status != "not_enough_data" or finding.suspect or findings.status_of(together) != "pass":
            return finding
        if _stands_out(findings, finding, look):
            return finding
        own = finding.message.removesuffix(TOO_FEW_TO_TELL)
        message = f"{own} This period alone cannot tell, but all periods together rule out a grave loss."
        return finding.model_copy(update={"status": "pass", "message": message})

    return findings.model_copy(update={"findings": tuple(map(read, findings.findings))})


def _stands_out(findings: Findings, finding: Finding, look: int) -> bool:
    """Whether a period's own loss is grave, and rare among `look` periods. Earlier ones cannot disprove it."""
    if finding.value is None or finding.p_value is None or finding.p_value * look > ERROR_BUDGET:
        return False
    return any(is_grave(rule, finding.value) for rule in findings.rules if rule.code == finding.code)


def _state(findings: Findings, code: str, runs: list[Run], look: int) -> str:
    """Whether a question that raised nothing is settled "alone" or "together", is "open" or "likely", or "moot"."""

    def is_open(listed: list[Finding]) -> bool:
        return any(each.status == "not_enough_data" or each.broke for each in listed)

    alone, together = findings.of(code), findings.of(_OVER_TIME[code])
    if any(run.likely for run in runs):
        return "possible"
    if any(each.suspect for each in alone):
        return "likely"
    if any(_stands_out(findings, each, look) for each in alone):
        return "possible" if look > 1 else "open"
    if not is_open(alone):
        return "alone" if any(each.status == "pass" for each in alone) else "moot"
    return "together" if together and not is_open(together) else "open"


def _about(states: dict[str, str], *wanted: str) -> str:
    return in_words([_SUBJECTS[code] for code, state in states.items() if state in wanted])


def _doubt(states: dict[str, str]) -> str:
    """What the undecided checks leave open; empty if there are none."""
    sentences = {
        "likely": "A grave error in {} is likely, though not proven.",
        "possible": "The latest periods point to a change in {}, but do not prove it.",
        "open": "The data are too few to rule out a grave loss in {}.",
    }
    return " ".join(text.format(about) for state, text in sentences.items() if (about := _about(states, state)))


def takes_the_runs_level(findings: Findings, now: Performance, found: Accumulated) -> bool:
    """Whether to correct by the level since it changed, which is surer than that of a period in line with it."""
    if not (
        found.level and found.correction and any(each.needs_attention for each in findings.of("cumulative-level"))
    ):
        return False
    own = now.estimate("actual_to_expected" if found.relative else "mean_residual")
    run = found.level.recent * found.unit if found.unit else 1 + found.level.recent
    stands_out = own.value is not None and abs(own.value - run) > _WITHIN_NOISE * (own.std_error or np.inf)
    return not (stands_out and any(each.needs_attention for each in findings.of("global-bias")))


def correction_effect(
    correction: Correction, fine: CellSums, steps: FloatArray, now: Performance, bands: Calibration
) -> CorrectionEffect:
    """What the correction does to the judged rows in their `fine` bins, and to the period's `prediction_sums`."""
    family = fine.family
    weight, actual, expected = fine.totals[:, fine.rows > 0]
    means = expected / weight
    corrected = _corrected(correction, family, means)
    # The part of the deviance that depends on the prediction is linear in the outcome.
    inside = family.link.inverse(family.link_values(actual / weight))
    gain = weight @ (family.unit_deviance(inside, means) - family.unit_deviance(inside, corrected)) / now.weight
    deviance, relative = now.estimate("deviance").value, now.estimate("actual_to_expected").value is not None
    after, own = weight @ corrected / now.weight, np.nan_to_num(quotient(steps[1], steps[0]))
    table = bands.cells[["label", "weight", "observed", "observed_lower", "observed_upper", "predicted"]]
    return CorrectionEffect(
        model=now.model,
        correction=correction,
        relative=relative,
        bands=table.assign(corrected=_corrected(correction, family, table.predicted.to_numpy())),
        mean_prediction=tuple(np.average([own, _corrected(correction, family, own)], axis=1, weights=steps[0])),
        level=(now.observed / now.predicted, now.observed / after)
        if relative
        else (now.observed - now.predicted, now.observed - after),
        deviance=(deviance, deviance - gain) if deviance is not None and np.isfinite(gain) else None,
    )


def _corrected(correction: Correction, family: Family, means: FloatArray) -> FloatArray:
    if correction.kind == "shift":
        return means + correction.value
    scaled = means * correction.value
    return scaled / (1 - means + scaled) if correction.kind == "odds" else family.clipped(scaled, margin=1e-9)

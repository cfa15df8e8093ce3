"""Checks of the further samples: the test rows' checks of skill and calibration on each, and stable predictions."""

from dataclasses import replace

from xaireport.checks.accuracy import no_skill
from xaireport.checks.calibration import miscalibration
from xaireport.checks.context import CheckContext, multiplied, raised_or_one
from xaireport.checks.definition import Basis, Check, Judge, Tested, check
from xaireport.checks.design import STABILITY_INDEX
from xaireport.checks.level import global_bias
from xaireport.checks.ranking_only import suited_to
from xaireport.errors import TooLittleData
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding
from xaireport.evidence.inputs import SplitSummary
from xaireport.evidence.samples import SampleFit, ScoreStability
from xaireport.evidence.wording import fixed, on_sample

_OTHERS_PASS = "The other further samples pass too."


def further_samples(evidence: Evidence) -> list[str]:
    split = evidence.find(SplitSummary)
    return [name for name in split.table["sample"] if name not in ("train", "test")] if split else []


def _on_each(original: Check, code: str, title: str, measure: str) -> Check:
    """The check that puts another's question to each further sample, with the same default thresholds."""
    rule = original.rule

    def judge(context: CheckContext) -> list[Finding]:
        evidence, names = context.evidence, further_samples(context.evidence)
        parts = [part for fit in evidence.find_all(SampleFit) for part in (fit.bands, fit.reliability)]
        evidence = evidence.model_copy(update={"results": (*evidence.results, *parts)})
        each = replace(context, evidence=evidence, level=context.level / len(names))
        findings = [_on_one(suited_to(original, evidence).judge, replace(each, further=name)) for name in names]
        return raised_or_one(findings, _OTHERS_PASS) if len(findings) > 1 else findings

    grading = Tested(measure, rule.unit, rule.warn, rule.fail, rule.low_is_bad)
    basis = Basis(("sample_metrics", "sample_calibration"), "samples")
    return check(code, title, grading, audit=basis, applies=further_samples)(judge)


def _on_one(judge: Judge, context: CheckContext) -> Finding:
    try:
        (finding,) = judge(context)
    except TooLittleData as reason:
        finding = context.finding("not_enough_data", str(reason))
    message = f"Sample {context.sample}: {finding.message}"
    return finding.model_copy(update={"about": context.sample, "message": message})


sample_skill = _on_each(
    no_skill, "sample-skill", "Skill on further samples", "pseudo R², or the Gini of a model without PDs"
)
sample_bias = _on_each(global_bias, "sample-bias", "Level on further samples", global_bias.rule.measure)
sample_calibration = _on_each(
    miscalibration, "sample-calibration", "Calibration on further samples", miscalibration.rule.measure
)


@check(
    "score-shift",
    "Stability of the predictions",
    STABILITY_INDEX,
    audit=Basis(("score_stability",), "samples", "samples-stability"),
    applies=further_samples,
)
def score_shift(context: CheckContext) -> list[Finding]:
    """Against the test rows: a flexible model's predictions spread more on its training rows, and those may be
    down-sampled."""
    pairs = context.need(ScoreStability).pairs.query("reference == 'test'").sort_values("psi", ascending=False)
    findings = [
        context.tested(
            row.psi,
            multiplied(row.p_value, len(pairs)),
            row.upper,
            f"The predictions {on_sample(row.sample)} have a stability index of {fixed(row.psi, 3)} against those "
            "on the test rows.",
            about=row.sample,
            recommendation="Find the features that moved, and whether the model was built for such rows.",
        )
        for row in pairs.itertuples()
    ]
    return raised_or_one(findings, _OTHERS_PASS) if len(findings) > 1 else findings

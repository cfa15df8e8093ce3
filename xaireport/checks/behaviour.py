"""Checks of how the model answers changed inputs: declared directions and robustness."""

from collections.abc import Iterator

from xaireport.checks.context import CheckContext, raised
from xaireport.checks.definition import Basis, Graded, check
from xaireport.checks.verdicts import is_grave
from xaireport.errors import NotRun
from xaireport.evidence.behaviour import Monotonicity, Robustness
from xaireport.evidence.findings import Finding
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.wording import counted, in_words, is_defined, number, percent


@check(
    "monotonicity",
    "Monotonicity",
    Graded("share of weight with a reversal", warn=0.0, fail=0.05),
    audit=Basis(("monotonicity",), "fairness", "monotonicity"),
)
def monotonicity(context: CheckContext) -> Iterator[Finding]:
    word = context.need(DataSummary).outcome.weight_word
    probe = context.need(Monotonicity)
    for row in probe.table.itertuples():
        if not is_defined(row.weight_share):
            message = (
                f"{row.feature} moves no prediction, so its direction cannot be tested. If the model reads it "
                "through another column, such as bands of it, declare the direction on that column."
            )
            yield context.finding("not_run", message, about=row.feature)
            continue
        wrong = "falls" if row.direction == "increasing" else "rises"
        message = f"No prediction {wrong} as {row.feature} rises."
        if row.weight_share:
            message = (
                f"For {percent(row.weight_share)} of the {word} the prediction {wrong} somewhere as {row.feature} "
                f"rises: in one case from {number(row.from_prediction, 4)} at {row.from_value} to "
                f"{number(row.to_prediction, 4)} at {row.to_value}."
            )
        status = context.rule.grade(row.weight_share)
        # A sample misses what holds for 3 / n of all rows once in twenty times.
        if status == "pass" and is_grave(context.rule, row.weight_share + 3 / probe.rows):
            status = "not_enough_data"
        advice = "Refit with a monotone constraint, or withdraw the declared direction."
        yield context.finding(status, message, row.weight_share, about=row.feature, recommendation=advice)


@check(
    "robustness",
    "Robustness",
    Graded("typical move of a prediction", warn=0.20),
    audit=Basis(("robustness",), "fairness", "robustness"),
)
def robustness(context: CheckContext) -> list[Finding]:
    """A missing value counts only if the data show none: where they do, the shift is something the model learnt."""
    probe = context.need(Robustness)
    table = probe.table
    findings = [
        context.graded(
            max(row.noise_move, row.noise_deviance if is_defined(row.noise_deviance) else 0),
            f"Slight noise in {row.feature} moves a prediction by {percent(row.noise_move)} of {probe.unit} on "
            f"average, and the deviance by {percent(row.noise_deviance, sign=True)}.",
            about=row.feature,
            recommendation="Smooth the feature's effect, or make sure that it is measured this precisely.",
        )
        for row in table.dropna(subset="noise_move").itertuples()
    ]
    unguarded = table[table.missing == "possible"].dropna(subset="missing_shift")
    if len(unguarded):
        rows = list(unguarded.sort_values("missing_shift", key=abs, ascending=False, kind="stable").itertuples())
        large = [row for row in rows if context.rule.is_material(abs(row.missing_shift))] or rows[:1]
        shifts = [f"{percent(row.missing_shift, 0, sign=True)} for {row.feature}" for row in large]
        findings.append(
            context.graded(
                abs(rows[0].missing_shift),
                "A missing value would be scored without complaint, and shift predictions by "
                f"{in_words(shifts, 3)} (as shares of {probe.unit}). The data hold no such gap.",
                about="missing values",
                recommendation="Refuse or fill missing values before scoring, and set nullable = false.",
            )
        )
    if not findings:
        raise NotRun("No feature could be disturbed: none takes noise, and none could be missing unforeseen.")
    largest = max(finding.value or 0 for finding in findings)
    tried = {"slight noise": table.noise_move.notna().any(), "an unforeseen missing value": len(unguarded)}
    message = f"The predictions move little with {' or '.join(what for what, done in tried.items() if done)}."
    findings = raised(findings) or [context.finding("pass", message, largest)]
    if probe.features_left_out:
        message = f"It was not tried on the {counted(probe.features_left_out, 'least important feature')}."
        findings.append(context.finding("not_run", message, about="other features"))
    return findings

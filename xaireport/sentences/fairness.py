"""The section on protected groups, proxies, declared directions and robustness."""

from xaireport.evidence.behaviour import Monotonicity, Robustness
from xaireport.evidence.findings import Finding, Findings
from xaireport.evidence.segments import Fairness, Proxy
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, number, number_label
from xaireport.sentences.phrases import paragraph, rows, span


def conclusion(checks: Findings, weight_word: str) -> str:
    """What each of the section's four checks found."""

    def outcome(code: str, passed: str, raised: str, figure: str, undecided: str = "") -> str:
        named = [each for each in checks.of(code) if each.about]
        return paragraph(
            checks.status_of(code) == "pass" and passed,
            _naming(raised, [each for each in named if each.needs_attention], figure),
            _naming(undecided, [each for each in named if each.status == "not_enough_data"], figure),
        )

    return paragraph(
        outcome(
            "fairness-gap",
            passed="No gap between protected groups is both material and beyond noise.",
            raised="The model treats groups differently, materially and beyond noise, by",
            figure="a ratio of {}",
            undecided="The data are too few to rule out a grave gap by",
        ),
        outcome(
            "proxy",
            passed="The features do not reveal a protected attribute.",
            raised="The features reveal",
            figure="an AUC of {}",
            undecided="The data are too few to tell whether the features reveal",
        ),
        outcome(
            "monotonicity",
            passed="The declared directions hold, within the threshold.",
            raised="The declared direction is broken for",
            figure="for {} of the " + weight_word,
            undecided="The test rows are too few to confirm the direction of",
        ),
        outcome(
            "robustness",
            passed=paragraph(*(each.message for each in checks.of("robustness") if each.status == "pass")),
            raised="The predictions are sensitive to",
            figure="a change of {}",
        ),
    )


def _naming(opening: str, findings: list[Finding], figure: str) -> str:
    """The sentence that names the first four findings, a raised one with its value in `figure`; or nothing."""
    names = [
        paragraph(each.named, each.needs_attention and each.value_text and f"({figure.format(each.value_text)})")
        for each in findings[:4]
    ]
    return paragraph(opening, in_words([*names, "others"] if findings[4:] else names) + ".") if findings else ""


def groups_caption(attribute: Fairness) -> str:
    cutoff = (
        ""
        if attribute.cutoff is None or attribute.reference
        else f", with a cut-off of {number_label(attribute.cutoff)}"
    )
    return f"Test outcomes and the predictions of {attribute.model} by protected group{cutoff}."


def groups_reading(attribute: Fairness) -> str:
    level = "Where less is observed than predicted (A/E below 1), the model overstates a group's outcomes."
    if attribute.reference:
        return f"{level} Whether a gap is justified is a question of law and policy."
    return paragraph(
        level,
        "The relative error is the size of the residuals against what the predictions imply, and is 1 for all rows "
        "together."
        if attribute.cutoff is None
        else "Selected is the share at or above the cut-off. Where groups differ in their outcomes, calibration "
        "and equal rates cannot all hold at once.",
        "Whether a gap is justified is a question of law and policy, which this report does not answer.",
    )


def approvals(attributes: list[Fairness]) -> str:
    """For each attribute, the group with the lowest approval rate beside the reference group's."""
    said = []
    for each in attributes:
        others = each.groups[(each.groups.label != each.reference) & each.groups.approval_ratio.notna()]
        for row in rows(others.nsmallest(1, "approval_ratio")):
            bounds = span(row["approval_ratio_lower"], row["approval_ratio_upper"])
            said.append(
                f"Where {each.attribute} is {row['label']}, the approval rate is {fixed(row['approval_ratio'], 2)} "
                f"times that where it is {each.reference}{bounds and f' (95% interval {bounds})'}."
            )
    return paragraph(*said)


def approvals_caption(attribute: Fairness) -> str:
    cutoff = f"a probability below {number_label(attribute.cutoff or 0)}"
    if attribute.score is not None:
        cutoff = f"a score of {number_label(attribute.score, 8)} or better"
    return f"Approvals of the test rows by protected group, for {cutoff}."


def best_alone(proxy: Proxy) -> str:
    return ", ".join(f"{feature} ({fixed(auc, 2)})" for feature, auc in proxy.leading.items())


def reversal(directions: Monotonicity, position: int) -> str:
    """The largest step against the declared direction, for one row of the table."""
    row = directions.table.iloc[position]
    if not is_defined(row.weight_share):
        return "Not tested: it moves no prediction"
    if not row.weight_share:
        return "No reversal"
    start, end = number(row.from_prediction, 4), number(row.to_prediction, 4)
    return f"{start} at {row.from_value} to {end} at {row.to_value}"


def robustness_caption(probe: Robustness) -> str:
    return paragraph(
        f"One feature of {probe.model} disturbed at a time, on {counted(probe.rows, 'test row')}.",
        f"Moves and shifts are shares of {probe.unit}.",
        len(probe.table) > len(probe.shown) and "The largest are shown; robustness.csv has all.",
    )

"""Checks of a scorecard's points: whether they follow the outcomes, and whether its variables repeat each other."""

from collections.abc import Iterator

from xaireport.checks.context import CheckContext, multiplied, raised_or_one
from xaireport.checks.definition import Basis, Graded, Tested, check
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, urgency
from xaireport.evidence.scorecard import PointsTable, Reversals
from xaireport.evidence.wording import counted, fixed, percent


def _of_a_scorecard(evidence: Evidence) -> bool:
    return evidence.holds(PointsTable.stored_as)


@check(
    "bin-reversal",
    "Order of the bins",
    Tested("share of the safer bin's event rate by which it exceeds the riskier bin's", warn=0.10),
    audit=Basis(("bins",), "scorecard", "reversals"),
    applies=_of_a_scorecard,
)
def bin_reversal(context: CheckContext) -> list[Finding]:
    """One finding per variable, from the reversals on held-out rows that the whole model does not foresee."""
    found = context.need(Reversals)
    tests = sum(count for sample, count in found.pairs.items() if sample != "train")
    if not tests:
        raise TooLittleData("No variable has two bins with enough held-out rows to be compared.")
    advice = "Merge the two bins, or estimate their points again."
    worst: dict[str, Finding] = {}
    for row in found.table.sort_values("p_value", kind="stable").to_dict("records"):
        if row["sample"] == "train" or row["foreseen"]:
            continue
        message = (
            f"In the {row['sample']} rows, {row['feature']} {row['safer']} scores safer than {row['riskier']}, but "
            f"its event rate is {percent(row['safer_rate'])} against {percent(row['riskier_rate'])}."
        )
        excess, p_value = 1 - row["riskier_rate"] / row["safer_rate"], multiplied(row["p_value"], tests)
        finding = context.tested(excess, p_value, 0.0, message, about=row["feature"], recommendation=advice)
        if finding.status != "pass":
            worst[row["feature"]] = min(worst.get(row["feature"], finding), finding, key=urgency)
    if worst:
        return raised_or_one(list(worst.values()), "")
    pairs = counted(tests, "pair")
    return [
        context.finding("pass", f"Of {pairs} of neighbouring bins, none is reversed materially and beyond noise.")
    ]


@check(
    "points-direction",
    "Direction of the points",
    Graded("correlation of a variable's points with its weight of evidence", "number", warn=0.0, low_is_bad=True),
    audit=Basis(("bins",), "scorecard", "variables"),
    applies=_of_a_scorecard,
)
def points_direction(context: CheckContext) -> list[Finding]:
    variables = context.need(PointsTable).variables.dropna(subset="agreement").sort_values("agreement")
    if not len(variables):
        raise NotRun("No variable has two bins with different points and both outcomes.")
    advice = "Check the sign of its coefficient. If another variable carries the same risk, drop one of the two."
    findings = [
        context.graded(
            value,
            f"The points of {name} run {'against' if value < 0 else 'with'} its event rates: their correlation "
            f"with the weight of evidence is {fixed(value, 2)}.",
            about=name,
            recommendation=advice,
        )
        for name, value in zip(variables.feature, variables.agreement, strict=True)
    ]
    return raised_or_one(findings, "No variable's is lower.")


@check(
    "variance-inflation",
    "Variance inflation",
    Graded("variance inflation factor", "number", warn=5),
    audit=Basis(("bins",), "scorecard", "variables"),
    applies=_of_a_scorecard,
)
def variance_inflation(context: CheckContext) -> Iterator[Finding]:
    variables = context.need(PointsTable).variables.dropna(subset="vif").sort_values("vif", ascending=False)
    if not len(variables):
        raise NotRun("No variable's points vary.")
    advice = "Drop or combine the variables that repeat each other: their separate points cannot be relied on."
    findings = [
        context.graded(
            value,
            f"The other variables explain {percent(1 - 1 / value, 0)} of the variance of the points of {name}.",
            about=name,
            recommendation=advice,
        )
        for name, value in zip(variables.feature, variables.vif, strict=True)
    ]
    yield from raised_or_one(findings, "They explain less of every other's.")

"""Checks of the table: its quality, its totals and the dependence between its features."""

from collections.abc import Iterator

from xaireport.checks.context import CheckContext, raised
from xaireport.checks.definition import Basis, Graded, check
from xaireport.errors import NotRun
from xaireport.evidence.findings import Finding
from xaireport.evidence.inputs import Associations, DataProfile, DataSummary, SplitSummary
from xaireport.evidence.performance import Performance
from xaireport.evidence.reconciliation import Reconciliation
from xaireport.evidence.wording import counted, fixed, in_words, number_label, percent


@check(
    "data-quality",
    "Data quality",
    Graded("share of the data affected", warn=0.05),
    audit=Basis(("profile",), "data"),
)
def data_quality(context: CheckContext) -> list[Finding]:
    """Missing values count from the threshold on; the other faults count however few rows they touch."""
    summary, profile = context.need(DataSummary), context.need(DataProfile).table
    by_missing = profile.sort_values("missing_share", ascending=False, kind="stable")
    most = float(by_missing.missing_share.iloc[0])
    gappy = [
        f"{row.feature} for {percent(row.missing_share)}"
        for row in by_missing.itertuples()
        if context.rule.is_material(row.missing_share)
    ]
    missing = context.graded(
        most,
        f"Values are missing in {in_words(gappy[:4])} of the {summary.outcome.weight_word}"
        + (f", and in {len(gappy) - 4} more." if gappy[4:] else "."),
        about="missing values",
        recommendation="Find out why, and confirm that production meets and treats the gaps in the same way.",
    )
    found = raised([missing, *_faults(context.by_convention(0.0, None), summary)])
    gaps = f"No feature is missing for more than {percent(most)} of the data" if most else "No value is missing"
    return found or [context.finding("pass", f"{gaps}, and no other fault reaches the threshold.", most)]


def _faults(context: CheckContext, summary: DataSummary) -> Iterator[Finding]:
    profile, split = context.need(DataProfile).table, context.need(SplitSummary)
    constant = profile[profile.distinct + (profile.missing_rows > 0) <= 1].feature.tolist()
    yield context.graded(
        1.0 if constant else 0.0,
        f"Every row has the same value, or none, in {in_words(constant, 4)}.",
        about="constant columns",
        recommendation="Check the extract. Remove a column that is meant to be constant.",
    )
    far_out = profile[profile.far_out_rows > 0]
    places = [f"{row.feature} ({counted(row.far_out_rows, 'row')})" for row in far_out.itertuples()]
    yield context.graded(
        profile.far_out_rows.max() / summary.rows,
        f"Some values lie far beyond all others in {in_words(places, 4)}.",
        about="implausible values",
        recommendation="Look for placeholders such as 9999 and slips of the unit; set the column's min and max.",
    )
    # An id that is also the group, or one in a table of several periods, is meant to repeat.
    grouped_by = context.evidence.settings.get("split", {}).get("group", [])  # type: ignore[union-attr]
    if summary.id_column and summary.id_column not in grouped_by and split.method != "time":  # type: ignore[operator]
        yield context.graded(
            summary.repeated_id_rows / summary.rows,
            f"{summary.id_column} repeats in {counted(summary.repeated_id_rows, 'row')}.",
            about="repeated ids",
            recommendation="Look for a join that multiplied rows. If ids may repeat, name them in split.group.",
        )


@check(
    "reconciliation",
    "Reconciliation",
    Graded("gap to the control total", warn=0.005, fail=0.05),
    audit=Basis(("reconciliation",), "data", "reconciliation"),
)
def reconciliation(context: CheckContext) -> Iterator[Finding]:
    test = context.find(Performance, sample="test")
    level = test.estimate("actual_to_expected").value if test else None
    for total in context.need(Reconciliation).totals:
        found, control = number_label(total.found, 6), number_label(total.control, 6)
        message = f"{total.name}: {found} in the table, against {control} in the books"
        message += f" ({percent(total.gap, 2, sign=True)})." if abs(total.gap) >= 5e-5 else "."
        if total.kind == "outcome" and level and total.found and context.rule.is_material(abs(total.gap)):
            booked = level * total.control / total.found
            message += (
                f" If the gap is spread evenly and nothing else is missing, A/E on the test rows is "
                f"{fixed(booked, 3)} instead of {fixed(level, 3)}."
            )
        yield context.graded(
            abs(total.gap),
            message,
            about=total.kind,
            recommendation="Explain the gap (a filter, a cap, a late extract) and allow for it in the level.",
        )


@check(
    "correlated-features",
    "Dependent features",
    Graded("strength of dependence", "number", warn=0.8),
    audit=Basis(("associations",), "data"),
)
def correlated_features(context: CheckContext) -> list[Finding]:
    """Only the strongest pairs of all the audit's features are stored. The weakest of them bounds the others."""
    associations = context.need(Associations)
    table = associations.table.dropna(subset="value")
    pairs = [pair for pair in table.itertuples() if context.reads(pair.feature_1) and context.reads(pair.feature_2)]
    if sum(map(context.reads, associations.features)) < 2:
        raise NotRun("The model has no two features that vary.")
    if not pairs:
        if table.empty or context.rule.is_material(bound := table.value.min()):
            raise NotRun("The strongest pairs, which alone are kept, are of features that the model does not read.")
        return [context.finding("pass", f"No dependence between the model's features exceeds {fixed(bound, 2)}.")]
    found = [
        context.graded(
            pair.value,
            f"{pair.feature_1} and {pair.feature_2} depend on each other ({fixed(pair.value, 2)}), so their "
            "importances and effects cannot be told apart.",
            about=" × ".join(sorted([pair.feature_1, pair.feature_2])),
            recommendation="Read ALE, not partial dependence, and shuffle the two as a group; or drop one.",
        )
        for pair in pairs
        if context.rule.is_material(pair.value)
    ]
    top = pairs[0]
    message = f"The strongest dependence is between {top.feature_1} and {top.feature_2}."
    return found or [context.finding("pass", message, top.value)]

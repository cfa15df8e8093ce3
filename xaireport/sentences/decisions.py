"""The section on a lender's decisions: cut-offs, swap sets and adverse-action reasons."""

from xaireport.evidence.decisions import Cutoffs, Reasons, SwapSets
from xaireport.evidence.document import Evidence
from xaireport.evidence.segments import Proxy
from xaireport.evidence.wording import fixed, in_words, number_label, p_value, percent, share
from xaireport.sentences.phrases import Row, paragraph, rows, weight_word

_SETS = {
    "both": "Approved by both",
    "swap_in": "Swapped in: approved only by {model}",
    "swap_out": "Swapped out: approved only by {incumbent}",
    "neither": "Declined by both",
}


def conclusion(evidence: Evidence, found: Cutoffs) -> str:
    swapped = evidence.find(SwapSets)
    return paragraph(at_the_cutoff(evidence, found), swapped and swap_verdict(swapped))


def at_the_cutoff(evidence: Evidence, found: Cutoffs) -> str:
    """What the lender's cut-off does on the test rows; without one, the cut-off that approves about 80%."""
    tested = found.table[found.table["sample"] == "test"]
    is_chosen = tested.chosen.any()
    [row] = rows(tested[tested.chosen] if is_chosen else tested.iloc[[(tested.approved - 0.8).abs().argmin()]])
    limit = f"{_score(row)} points" if row["score"] is not None else f"a probability of {_probability(row)}"
    opening = (
        f"At the cut-off of {limit}, {found.model} approves"
        if is_chosen
        else f"At a cut-off of {limit}, for example, {found.model} would approve"
    )
    said = f"{opening} {percent(row['approved'])} of the test {weight_word(evidence)}"
    if row["bad_rate_approved"] is None or row["bad_rate_declined"] is None or row["bads_declined"] is None:
        return f"{said}."
    return (
        f"{said}. Their bad rate is {share(row['bad_rate_approved'])}, against {share(row['bad_rate_declined'])} "
        f"among the declined, who hold {percent(row['bads_declined'], 0)} of all bads."
    )


def _score(row: Row) -> str:
    return number_label(round(row["score"], 2), 8)


def _probability(row: Row) -> str:
    return f"{number_label(100 * row['cutoff'], 3)}%"


def headings(found: Cutoffs) -> list[str]:
    limits = [
        name
        for name, column in ((">Score", "score"), (">Probability", "cutoff"))
        if found.table[column].notna().any()
    ]
    further = [f">{what}, {name}" for name in _further(found) for what in ("Approved", "Bad rate, approved")]
    return [*limits, ">Approved", ">Bad rate, approved", ">Bad rate, declined", ">Share of bads declined", *further]


def _further(found: Cutoffs) -> list[str]:
    return [name for name in found.table["sample"].unique() if name != "test"][:1]


def strategy(found: Cutoffs) -> list[tuple[bool, list[str]]]:
    """For each cut-off, whether it is the lender's, and its cells: on the test rows, and on one further sample."""
    every = rows(found.table)
    by_limit = {(row["sample"], row["cutoff"], row["score"]): row for row in every}
    table = []
    for row in (each for each in every if each["sample"] == "test"):
        cells = [write(row) for write, key in ((_score, "score"), (_probability, "cutoff")) if row[key] is not None]
        figures = [row[key] for key in ("approved", "bad_rate_approved", "bad_rate_declined", "bads_declined")]
        for name in _further(found):
            later = by_limit.get((name, row["cutoff"], row["score"]), {})
            figures += [later.get("approved"), later.get("bad_rate_approved")]
        table.append((row["chosen"], cells + ["–" if each is None else percent(each) for each in figures]))
    return table


def strategy_caption(found: Cutoffs) -> str:
    return paragraph(
        "The test rows at each cut-off, from strict to lenient.",
        found.table.chosen.any() and "The lender's own is in bold.",
        "A cut-off is left out where it would give a row's outcome away.",
    )


def swap_verdict(found: SwapSets) -> str:
    """Whether those whom the subject swaps in default less than those whom it swaps out."""
    swapped_in, swapped_out = rows(found.table)[1:3]
    if not (swapped_in["rows"] or swapped_out["rows"]):
        return f"{found.incumbent} would approve the very same rows."
    moved = (
        f"Replacing {found.incumbent} changes {share(swapped_in['share'] + swapped_out['share'])} of the decisions"
    )
    if found.p_value is None:
        return f"{moved}; those swapped in or out are too few to compare."
    side = "lower" if swapped_in["observed"] < swapped_out["observed"] else "higher"
    verdict = f"which is {side} beyond noise" if found.p_value <= 0.05 else "a difference within noise"
    return (
        f"{moved}. Those swapped in have a bad rate of {percent(swapped_in['observed'])} against "
        f"{percent(swapped_out['observed'])} for those swapped out, {verdict} (p-value {p_value(found.p_value)})."
    )


def swap_totals(found: SwapSets) -> str:
    """The two models' approved books."""
    both, *own = rows(found.table)[:3]
    books = []
    for name, part in zip((found.model, found.incumbent), own, strict=True):
        approved, known = both["share"] + part["share"], found.table.observed.notna().any()
        bads = sum(each["share"] * (each["observed"] or 0) for each in (both, part))
        rate = f" at a bad rate of {percent(bads / approved, 2)}" if known and approved else ""
        books.append(f"{name} approves {percent(approved)}{rate}")
    where = "the lender's cut-off" if found.chosen else "a cut-off that serves as an example"
    return (
        f"{found.model} has {where}, and {found.incumbent} the one that approves as nearly the same share as its "
        f"scores allow: {in_words(books)}."
    )


def swap_rows(found: SwapSets) -> list[list[str]]:
    return [
        [
            _SETS[row["set"]].format(model=found.model, incumbent=found.incumbent),
            *(fixed(row["rows"]), percent(row["share"])),
            percent(row["observed"]) if row["observed"] is not None else "Not shown" if row["rows"] else "–",
        ]
        for row in rows(found.table)
    ]


def reasons(evidence: Evidence, found: Reasons) -> str:
    """The commonest first reason, and what stands in the way of sending these reasons to applicants."""
    table = rows(found.table)
    if not table:
        return "No declined row falls short on any variable."
    protected = {each.attribute for each in evidence.find_all(Proxy)}
    named = sorted(protected.intersection(name for row in table for name in row["feature"].split(":")))
    unworded = [row["feature"] for row in table if not row["worded"]]
    cutoff = "the cut-off declines" if found.chosen else "a cut-off would decline, as an example"
    return paragraph(
        f"Of the {percent(found.declined, 0)} whom {cutoff}, {percent(table[0]['first_share'])} get "
        f"“{table[0]['reason']}” as their first reason.",
        found.without_reason and f"For {share(found.without_reason)} of them there is no reason to give.",
        unworded and f"The lender has given no words for {in_words(unworded, 5)}.",
        named and f"Among the reasons is {in_words(named)}, which is protected.",
    )


def reasons_caption(found: Reasons) -> str:
    rule = {
        "best": "cost the most points against their best bin",
        "average": "cost the most points against the average applicant",
        "shap": "raise the risk most above the average applicant's, by SHAP values",
    }[found.against]
    return f"Reasons for the declined test rows. Each gets up to {found.most}: the variables that {rule}."

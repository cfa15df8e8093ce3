"""The data: what was read, and its features."""

from xaireport.evidence.inputs import Associations, DataProfile, DataSummary, Outcome
from xaireport.evidence.losses import amount_label
from xaireport.evidence.wording import counted, in_words, number, percent
from xaireport.sentences.phrases import Row, paragraph, rows


def conclusion(data: DataSummary, profile: DataProfile | None) -> list[str]:
    """The text in pieces, of which every second is a column's name, to be set in bold."""
    outcome = data.outcome
    event = "" if outcome.positive in (None, "1") else f" = {outcome.positive}"
    unused = [
        counted(each.rows, "further row")
        + (f" went unused, as {each.reason}." if each.by_filter else " had no weight and went unused.")
        for each in data.exclusions
        if each.rows
    ]
    gaps = [row["feature"] for row in rows(profile.table) if row["missing_rows"]] if profile else []
    rest = paragraph(
        f", and averages {mean_outcome(data.mean_outcome, outcome)} over {counted(data.rows, 'row')}.",
        data.goods_weight != 1
        and f"That is as read: the analyses count each training row without an event {number(data.goods_weight)} "
        "times, to undo the down-sampling.",
        outcome.cap and f"Each loss is capped at {amount_label(outcome.cap)}.",
        *unused or ["Every row read was used."],
        f"Values are missing in {in_words(gaps, 4)}." if gaps else profile and "No feature has missing values.",
    )
    start = ["The target is ", outcome.target]
    if outcome.is_exposure:
        return [*start, " per unit of ", str(outcome.weight), f", which is also its weight{rest}"]
    if outcome.weight:
        return [*start, f"{event}, weighted by ", outcome.weight, rest]
    return [*start, f"{event}, with equal weights{rest}"]


def mean_outcome(value: float | None, outcome: Outcome) -> str:
    return percent(value, 2) if outcome.is_binary else number(value, 4)


def missing_share(row: Row) -> str:
    if not row["missing_rows"]:
        return "none"
    return "< 0.1%" if row["missing_share"] < 0.001 else percent(row["missing_share"])


def distributions_caption(data: DataSummary) -> str:
    drawn = "each feature" if len(data.features) <= 12 else "the first twelve features"
    return (
        f"The distribution of {drawn}. Histograms fold the outer 0.5% into their end bars, and omit missing values."
    )


def where_most_lies(profile: DataProfile, weight_word: str) -> str:
    """In place of the chart of distributions: each feature's commonest level, or its median and range."""
    facts = {row["feature"]: row for row in rows(profile.table)}
    said = []
    for each in profile.distributions[:12]:
        row = facts[each.feature]
        if each.labels:
            part, label = max(zip(each.weight_shares, each.labels, strict=True))
            said.append(f"{each.feature} is {label} for {percent(part, 0)} of the {weight_word}")
        elif row["median"]:
            said.append(f"{each.feature} has a median of {row['median']} ({row['minimum']} to {row['maximum']})")
    return f"{'; '.join(said) or 'No feature has values'}."


def dependence_caption(dependence: Associations) -> str:
    drawn = ", for the features of the strongest pairs" if len(dependence.features) > 14 else ""
    return f"Dependence from 0 (none) to 1 (one feature determines the other){drawn}."

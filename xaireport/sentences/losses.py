"""The sections on large losses and on loss ratios."""

from collections.abc import Sequence
from math import isinf

from xaireport.evidence.losses import ClaimSizes, LargeLosses, LossRatios, amount_label
from xaireport.evidence.wording import counted, fixed, in_words, number, percent, share
from xaireport.sentences.phrases import Row, paragraph, rows


def cap_label(threshold: float) -> str:
    return "No cap" if isinf(threshold) else amount_label(threshold)


def _under(threshold: float) -> str:
    return "with no cap" if isinf(threshold) else f"with a cap of {amount_label(threshold)}"


def conclusion(sizes: ClaimSizes, capped: LargeLosses | None) -> str:
    """The share of the largest losses, the loading, and whether the order of the models depends on the cap."""
    largest = sizes.largest_share is not None and (
        f"Of {counted(sizes.rows, 'row')} with a loss, the {sizes.largest_rows} largest hold "
        f"{share(sizes.largest_share)} of the total."
    )
    if len(sizes.table) > 1:
        tail = sizes.table[sizes.table.row_share[::-1].cumsum()[::-1] <= 0.02]
        if len(tail) and tail.rows.sum() > sizes.largest_rows:
            largest = paragraph(
                largest,
                f"The {share(tail.row_share.sum())} of losses above {amount_label(tail.lower.iloc[0])} hold "
                f"{share(tail.total_share.sum())}.",
            )
    return (
        paragraph(largest, loading(sizes), capped and _moves(capped))
        or f"{counted(sizes.rows, 'row')} have a loss."
    )


def loading(sizes: ClaimSizes) -> str:
    """What the cap takes off, and what has to be added back; empty without a cap."""
    if sizes.cap is None:
        return ""
    figures = "all figures" if sizes.excess is None else "all figures but those on large losses"
    start = f"In {figures}, each loss is capped at {amount_label(sizes.cap)}"
    if not sizes.rows_capped:
        return f"{start}, which no row exceeds. That does not show that the loading for larger losses is 0."
    if sizes.excess is None:
        return f"{start}. The excess lies in {counted(sizes.rows_capped, 'row')}, too few to show it."
    return (
        f"{start}. That takes {number(sizes.excess)} off {counted(sizes.rows_capped, 'row')}, so predictions of "
        f"the capped cost need a loading of {share(sizes.loading)}."
    )


def _moves(capped: LargeLosses) -> str:
    own = capped.ranking[capped.ranking.model == capped.model]
    low, high = own.iloc[0], own.iloc[-1]
    text = (
        f"On the test rows, the Gini of {capped.model} is {fixed(high.gini, 3)} {_under(high.threshold)} and "
        f"{fixed(low.gini, 3)} {_under(low.threshold)}."
    )
    if capped.ranking.model.nunique() < 2 or not (leaders := capped.leaders):
        return text
    if len(set(leaders.values())) == 1:
        return f"{text} Under every cap, {next(iter(leaders.values()))} fits best."
    *earlier, (last, leader) = leaders.items()
    threshold, other = next(each for each in earlier[::-1] if each[1] != leader)
    change = f"{leader} {_under(last)}, but {other} {_under(threshold)}"
    return f"{text} Which model fits best depends on the cap: {change}."


def sizes_caption(sizes: ClaimSizes) -> str:
    unit = "average loss" if sizes.averages else "total loss"
    state = "after the cap" if sizes.cap and sizes.excess is None else "before the cap" if sizes.cap else ""
    return paragraph(f"The rows of all samples by their {unit}", state) + "."


def reading(capped: LargeLosses, sizes: ClaimSizes, has_others: bool) -> str:
    return paragraph(
        "A cap applies to a row's average loss."
        if sizes.averages
        else "A cap applies to all of a row's losses together.",
        "The predictions stay as they are, so actual over expected falls with the cap.",
        has_others
        and "The loaded ratio replaces the test rows' excess by its share in all rows: where it differs from the "
        f"ratio {_under(capped.cap or float('inf'))}, the test rows had more or less than their share of large "
        "losses.",
        "For the best fit, each model is scaled to the capped total and judged by its deviance. Differences "
        "between models are not tested here.",
    )


def _off(result: LossRatios, tests: int) -> list[tuple[float, str]]:
    """The cells that differ from the overall ratio beyond chance, each with its p-value and its words."""
    return [
        (row["p_value"], f"{percent(row['loss_ratio'], 0)} where {result.feature} is {row['label']}")
        for row in rows(result.cells)
        if row["p_value"] is not None and row["loss_ratio"] is not None and row["p_value"] * tests < 0.05
    ]


def ratios_conclusion(bands: LossRatios, features: Sequence[LossRatios], sizes: ClaimSizes | None) -> str:
    """The overall loss ratio, how far the model's bands spread it, and the cells that stand out."""
    every = next((each for each in features if each.sample != bands.sample), None)
    overall = f"The loss ratio is {percent((every or bands).overall)}"
    if sizes and sizes.cap:
        overall += f" with losses capped at {amount_label(sizes.cap)}"
        overall += (
            f", and {percent(every.overall * (1 + sizes.loading))} without the cap"
            if every and sizes.loading
            else ""
        )
    first, last = bands.cells.iloc[0], bands.cells.iloc[-1]
    spread = len(bands.cells) > 1 and (
        f"It is {percent(first.loss_ratio, 0)} in the band that the model expects to be lowest, and "
        f"{percent(last.loss_ratio, 0)} in the highest."
    )
    tests = sum(len(each.cells) for each in features)
    clearest = sorted(min(found) for each in features if (found := _off(each, tests)))
    return paragraph(
        f"{overall}. On the test rows it is {percent(bands.overall)}, where {bands.model} expects "
        f"{percent(bands.expected)}.",
        spread,
        f"It stands out beyond chance at {in_words(words for _, words in clearest[:3])}."
        if clearest
        else features and "No level or range of a factor differs from the overall ratio beyond chance.",
    )


def ratios_caption(results: Sequence[LossRatios]) -> str:
    grouped = [str(each.feature) for each in results if each.sample == "test"]
    return paragraph(
        f"Loss ratios by {in_words(each.feature for each in results)}, with 95% intervals.",
        len(grouped) < len(results) and "They cover all rows, including those that the model was fitted on.",
        grouped and f"The groups of {in_words(grouped)} cover the test rows only.",
    )


def plotted(capped: LargeLosses) -> list[Row]:
    """The numbers behind the chart of results by cap."""
    ginis = capped.ranking.pivot(index="threshold", columns="model", values="gini").add_prefix("gini of ")
    table = capped.table[["threshold", "actual_to_expected", "lower", "upper"]].join(ginis, on="threshold")
    return rows(table.assign(threshold=table.threshold.map(cap_label)))

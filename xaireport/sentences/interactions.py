"""The section on features whose effects depend on each other."""

from collections.abc import Sequence

import pandas as pd

from xaireport.evidence.effects import Effect
from xaireport.evidence.interactions import Interactions
from xaireport.evidence.wording import counted, in_words, is_defined, number, share
from xaireport.sentences.phrases import paragraph


def conclusion(own: Interactions) -> str:
    scale = own.units.scale_words
    if own.total and not is_defined(own.total.h2):
        return f"The predictions of {own.model} do not vary, so there is no interaction to measure."
    if own.additive:
        meaning = "each feature's effect is the same whatever the other features are"
        return paragraph(f"On the {scale}, {own.model} has no interactions: {meaning}.", _strongest(own))
    return paragraph(
        own.total
        and f"Interactions account for {share(own.total.h2)} of the variation in the predictions of {own.model}, "
        f"on the {scale}.",
        _strongest(own),
    )


def _strongest(own: Interactions) -> str:
    if not own.interacting:
        return "" if own.additive else "None of the pairs that were measured interacts."
    first, *rest = own.interacting
    second = f"; next is {' with '.join(rest[0].features)}, at {number(rest[0].h_abs)}" if rest else ""
    return (
        f"The strongest {'measured ' if own.screening else ''}is between {in_words(first.features)}, "
        f"with an absolute H of {number(first.h_abs)}{second}."
    )


def caption(shown: Sequence[Interactions]) -> str:
    lead = shown[0]
    rows = counted(lead.rows, f"{lead.sample} row")
    scope = f", on {rows} for {lead.model}" if shown[1:] else f" in {lead.model}, on {rows}"
    return paragraph(
        f"Strength of interactions{scope}.",
        len({each.units.scale_words for each in shown}) > 1
        and "Absolute H is shown only for the models on the same scale.",
        lead.screening and f"To bound the work, it covers {lead.screening}.",
    )


def other_models(every: Sequence[Interactions], subject: str) -> str:
    """Empty if no other model's total was measured."""
    shares = ", ".join(
        f"{'none' if each.additive else share(each.total.h2)} in {each.model}"
        for each in every
        if each.model != subject and each.total and is_defined(each.total.h2)
    )
    return shares and f"Interactions' share of the variation in the other models: {shares}."


def reading(lead: Interactions) -> str:
    example = ": 0.1 moves a prediction by about 10%" if lead.units.link == "log" else ""
    return (
        f"Absolute H is the typical size of what a pair adds to its two separate effects{example}. Pairs are "
        "ranked by it, as H² can be large for two features that hardly matter."
    )


def pair_ranges(pairs: Sequence[Effect]) -> str:
    """In place of a chart: how much the range of one feature's effect depends on the other feature."""
    said = []
    for each in pairs:
        lines = pd.DataFrame(each.values)
        spans = lines.max(axis=1) - lines.min(axis=1)
        said.append(
            f"The effect of {each.feature} spans between {number(spans.min())} and {number(spans.max())} on the "
            f"{each.units.scale_words}, depending on {each.by_feature}."
        )
    return paragraph(*said)


def pairs_reading(pairs: Sequence[Effect]) -> str:
    return paragraph(
        any(each.stratified for each in pairs)
        and "Each line averages over the rows of one level or band. Without interactions the lines would "
        "be parallel.",
        not all(each.stratified for each in pairs)
        and "In a heat map, an interaction shows as a pattern that changes from one row of cells to the next.",
    )

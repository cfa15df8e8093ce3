"""The section on which features matter most."""

from collections.abc import Sequence

from xaireport.evidence.importance import Importance
from xaireport.evidence.inputs import Associations
from xaireport.evidence.wording import counted, fixed, in_words, is_defined, share
from xaireport.sentences.phrases import paragraph


def conclusion(lead: Importance, methods: Sequence[Importance]) -> str:
    """The first features by `lead`, which ranks at least one, and how many of the other `methods` agree."""
    table = lead.table
    top, *following = table[table.feature.isin(lead.ranks)].head(3).itertuples()
    if lead.method != "permutation":
        ahead = f", ahead of {in_words(row.feature for row in following)}" if following else ""
        text = f"{top.feature} ranks first by the measure “{lead.title}”{ahead}."
    elif lead.stands_out(top.feature):
        is_close = following and not lead.stands_out(top.feature, following[0].feature)
        doubt = ", though its lead is within the noise of the shuffles" if is_close else ""
        rises = in_words(f"{row.feature} ({share(row.relative)})" for row in following)
        text = paragraph(
            f"{top.feature} matters most{doubt}: with its values shuffled, the error on the test rows "
            f"(their deviance) rises by {share(top.relative)}.",
            following and f"Next {'come' if following[1:] else 'comes'} {rises}.",
        )
    else:
        text = (
            f"No feature clearly matters to the accuracy of {lead.model}: even for {top.feature}, the rise in test "
            "deviance after shuffling is within the noise of the shuffles."
        )
    firsts = [each.ranking[0] for each in methods if each.method != lead.method and each.ranks]
    return paragraph(text, firsts and following and _agreement(firsts.count(top.feature), len(firsts)))


def _agreement(agreeing: int, others: int) -> str:
    if agreeing < others:
        verb = "put" if agreeing > 1 else "puts"
        return f"Of {counted(others, 'other method')}, {agreeing or 'none'} {verb} it first too."
    who = "The other method agrees" if others == 1 else f"All {others} other methods agree"
    return f"{who} on the first place."


def caption(lead: Importance, shown: Sequence[Importance], limit: int) -> str:
    part = f", for the leading {limit} of {len(lead.features)} features" if len(lead.features) > limit else ""
    errors = any(each.std_errors for each in shown) and "Black lines span one standard error each way."
    return paragraph(f"Importance in {lead.model}{part}.", errors)


def leaders(results: Sequence[Importance]) -> str:
    """In place of a chart: what ranks first in each model."""
    firsts = {each.model: each.ranking[0] for each in reversed(results) if each.ranks}
    named = in_words(f"{feature} in {model}" for model, feature in reversed(firsts.items()))
    return f"The most important is {named}." if firsts else "Nothing has a positive importance."


def reading(shuffled: Importance | None, associations: Associations | None) -> str:
    """What the measures mean, with the two features that depend most on each other as the example of a blur."""
    meaning = (
        "Shuffling shows what the model's accuracy rests on; the other methods show what moves its predictions"
        if shuffled
        else "These measures show what moves the predictions"
    )
    pairs = associations.table.itertuples() if associations else []
    example = ""
    if tied := [pair for pair in pairs if is_defined(pair.value) and pair.value >= 0.5]:
        further = f"; {counted(len(tied) - 1, 'further pair')} above 0.5" if tied[1:] else ""
        strength = f"{fixed(tied[0].value, 2)} on a scale from 0 to 1{further}"
        example = f", as {tied[0].feature_1} and {tied[0].feature_2} do here ({strength})"
    return f"{meaning}, rightly or not. Features that depend on each other blur all of them{example}."


def groups(grouped: Importance) -> str:
    members = "; ".join(f"{name} holds {in_words(features, 6)}" for name, features in grouped.members.items())
    how = "The features of a group are shuffled together, which keeps their dependence on each other intact:"
    return paragraph(how, members and f"{members}.")

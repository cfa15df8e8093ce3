"""What a change of model does to the total, and to whom."""

from collections.abc import Sequence

from xaireport.evidence.impact import LARGE_CHANGE, Impact, Moves, VersionImpact
from xaireport.evidence.losses import ClaimSizes
from xaireport.evidence.wording import in_words, number, percent, share
from xaireport.sentences.phrases import Row, paragraph, rows
from xaireport.sentences.tariff import at_level

_VISIBLE = 0.0005
"""A smaller change prints as 0.0%."""
_ROUNDING = 1e-9
"""A smaller change comes from the arithmetic alone."""
_BRIEF_RULE = 100
"""Page one names no segment whose rule has more characters."""


def _part(share: float) -> str:
    if share in (0, 1):
        return "all" if share else "none"
    return (
        "under 0.1%"
        if share < 0.001
        else "over 99.9%"
        if share > 0.999
        else percent(share, 0 if 0.02 < share < 0.98 else 1)
    )


def _moved(moves: Moves, weight_word: str) -> str:
    large = percent(LARGE_CHANGE, 0)
    if not moves.up + moves.down:
        return f"no row moves by more than {large}"
    plural = "" if weight_word == "rows" else "s"
    return (
        f"{_part(moves.up)} of the {weight_word} rise{plural} by more than {large}, and {_part(moves.down)} "
        f"fall{plural} by more than {large}"
    )


def _total(impact: Impact) -> str:
    if abs(impact.change) < _VISIBLE:
        return f"leaves the predicted total of {impact.column} within {percent(_VISIBLE, 2)}"
    verb = "raises" if impact.change > 0 else "lowers"
    amount = number(impact.off_balance, sign=True)
    return f"{verb} the predicted total of {impact.column} by {percent(abs(impact.change))} ({amount})"


def headline(impact: Impact) -> str:
    """One sentence for page one."""
    if not impact.moves.moved:
        return f"{impact.model} gives the same prediction as {impact.incumbent} for every row."
    return (
        f"Against {impact.incumbent}, {impact.model} {_total(impact)}; {_moved(impact.moves, impact.weight_word)}."
    )


def conclusion(impact: Impact, sizes: ClaimSizes | None = None) -> str:
    return paragraph(headline(impact), _loaded(impact, sizes), *(text for _, text in _extremes(impact)))


def on_page_one(impact: Impact, sizes: ClaimSizes | None) -> str:
    """The conclusion, with the factor that matters most in the place of segments that take long to describe."""
    if all(len(rule) <= _BRIEF_RULE for rule, _ in _extremes(impact)):
        return conclusion(impact, sizes)
    return paragraph(headline(impact), _loaded(impact, sizes), levels_conclusion(impact))


def _loaded(impact: Impact, sizes: ClaimSizes | None) -> str:
    """A model of the capped cost looks cheaper than a tariff of the whole cost, by the loading alone."""
    if not (sizes and sizes.loading and impact.moves.moved):
        return ""
    total = impact.subject_total * (1 + sizes.loading)
    change = percent(total / impact.incumbent_total - 1, sign=True)
    amount = number(total - impact.incumbent_total, sign=True)
    return (
        f"If {impact.incumbent} covers large losses and {impact.model} still needs its loading of "
        f"{share(sizes.loading)}, the total changes by {change} ({amount})."
    )


def _extremes(impact: Impact) -> list[tuple[str, str]]:
    """The rule and the sentence of the segments at either end."""
    segments = rows(impact.segments.dropna(subset="change"))
    ends = [(segments[0], True), (segments[-1], False)] if len(segments) > 1 else []
    return [(row["rule"], _segment(impact, row, is_top)) for row, is_top in ends]


def _segment(impact: Impact, row: Row, is_top: bool) -> str:
    size = f"{_part(row['weight'] / impact.weight)} of the {impact.weight_word}"
    rises, extent = row["change"] > 0, abs(row["change"])
    if extent < _VISIBLE:
        verb = "does not change" if extent < _ROUNDING else f"changes by under {percent(_VISIBLE, 2)}"
        return f"The segment where {row['rule']} ({size}) {verb}."
    which = f"{'rises' if rises else 'falls'} {'most' if rises == is_top else 'least'}"
    change = percent(row["change"], 1 if extent < 0.01 else 0, sign=True)
    return f"The segment that {which} ({change}, on {size}) is where {row['rule']}."


def reading(impact: Impact) -> str:
    charged, moved = impact.premium or (0, 0)
    return paragraph(
        f"Both models are applied to all {impact.rows:,} rows, whatever their sample. Nobody is assumed to leave "
        "or join because of a change, and no cap on changes is applied.",
        charged > 0
        and f"If each row's premium moved as its prediction does, the {number(charged)} charged would become "
        f"{number(moved)} ({number(moved - charged, sign=True)}).",
    )


def spread(impact: Impact, rebalanced: bool = False) -> str:
    moves = impact.rebalanced if rebalanced else impact.moves
    low, median, high = (percent(each, sign=True) for each in (moves.low, moves.median, moves.high))
    return f"The median change is {median}, and 98% of the {impact.weight_word} lies between {low} and {high}."


def rebalancing(impact: Impact) -> str:
    scaled = f"Scaled by {number(impact.rebalancing, 5)}, {impact.model} has the same total as {impact.incumbent}."
    if not impact.rebalanced.moved:
        return f"{scaled} Then no row moves at all: the two differ only in their level."
    return f"{scaled} Then {_moved(impact.rebalanced, impact.weight_word)}."


def by_feature(impact: Impact) -> list[Row]:
    """For each feature, the rows of the levels that rise and fall most."""
    found = []
    for name, own in impact.shown.dropna(subset="change").groupby("feature", sort=False):
        ordered = rows(own.sort_values("change", kind="stable"))
        found.append({"feature": name, "low": ordered[0], "high": ordered[-1]})
    return found


def levels_conclusion(impact: Impact) -> str:
    first = by_feature(impact)[0]
    low, high = (
        f"{percent(first[end]['change'], sign=True)} ({at_level(first[end]['level'])})" for end in ("low", "high")
    )
    return f"The change differs most by {first['feature']}: from {low} to {high}."


def levels_caption(impact: Impact, features: Sequence[str]) -> str:
    full, shown = (each["feature"].value_counts() for each in (impact.levels, impact.shown))
    grouped = [name for name in features if shown[name] < full[name]]
    return paragraph(
        f"The change in each level's total, by {in_words(features)}.",
        grouped and f"The levels of {in_words(grouped)} are grouped by their change.",
        "After rebalancing, the dashed line is the new 0.",
    )


def since_version(found: VersionImpact, label: str) -> str:
    """For the section on changes."""
    if found.impact is None:
        return f"What the change of model does to the predictions cannot be shown. {found.reason}"
    return paragraph(
        conclusion(found.impact.model_copy(update={"incumbent": f"the model of {label}"})),
        found.error and f"The curves of {label} are read from a table, to within {percent(found.error, 2)}.",
    )

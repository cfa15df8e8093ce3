"""The section on factors with many levels, and on maps."""

from collections.abc import Sequence

import numpy as np

from xaireport.evidence.geography import AreaMap, EffectMap, LevelGroups, effect_label
from xaireport.evidence.wording import MISSING, against_prediction, counted, fixed, in_words, number, percent, share
from xaireport.sentences.phrases import Row, paragraph, rows

_LISTED_AREAS = 5
_EACH_TEST = 0.025
"""The two tests of a factor share a level of 5%."""


def effect(value: float | None, link: str | None) -> str:
    return effect_label(value, link)


def conclusion(grouped: Sequence[LevelGroups], effects: EffectMap | None, areas: AreaMap | None) -> str:
    return paragraph(*map(_verdict, grouped[:2]), effects and map_range(effects), areas and map_verdict(areas))


def _verdict(result: LevelGroups) -> str:
    start, left = f"Across the {result.levels:,} levels of {result.feature}", result.unexplained
    if left is None or left.p_value is None:
        return f"{start}, the test rows are too few to tell whether {result.model} misses any differences."
    has_trend = left.trend_p_value is not None and left.trend_p_value < _EACH_TEST
    trend = has_trend and (
        f"From the lowest group of levels to the highest, outcomes rise {'more' if left.rises else 'less'} than "
        "predicted."
    )
    if left.p_value < _EACH_TEST and left.spread:
        size = percent(left.spread, 0) if left.link != "identity" else number(left.spread, 2)
        typical = f"a typical level lies about {size}{' in the odds' * (left.link == 'logit')} from its prediction"
        return paragraph(f"{start}, {result.model} misses differences that go beyond chance: {typical}.", trend)
    if has_trend:
        return paragraph(
            f"{start}, {result.model} {'understates' if left.rises else 'overstates'} the differences.", trend
        )
    return f"{start}, the test rows show no differences that {result.model} misses, beyond chance."


def spread(result: LevelGroups) -> str:
    """The outcomes of the lowest and the highest cell, against their predictions."""
    cells = result.cells[result.cells.label != MISSING]
    if len(cells) < 2:
        return f"The test rows are too few to show {result.feature} in parts."
    low, high = (
        (cells.loc[at] for at in (cells.predicted.idxmin(), cells.predicted.idxmax()))
        if result.by
        else (cells.iloc[0], cells.iloc[-1])
    )
    ends = [f"{result.by} {each.label}" if result.by else each.label for each in (low, high)]
    return (
        f"On the test rows the mean outcome is {number(low.observed)} in {ends[0]} and {number(high.observed)} in "
        f"{ends[1]}, where {result.model} predicts {number(low.predicted)} and {number(high.predicted)}."
    )


def reading(result: LevelGroups, weight: str) -> str:
    """How the groups came about."""
    if result.basis == "outcomes":
        how = (
            "their own outcomes on the training rows, each trusted as far as its size warrants (the mean "
            f"credibility is {percent(result.credibility, 0)})"
        )
    else:
        how = f"the mean prediction of {result.model}, as no training outcomes tell them apart"
    return (
        f"The levels are ordered by {how}, and cut into groups of about equal {weight}. The outcomes of the "
        "test rows had no part in that, so they are a fair test of the groups."
    )


def groups_caption(result: LevelGroups) -> str:
    parts = f"by {result.by}" if result.by else "in groups"
    if result.link is None:
        return f"{result.feature} {parts}, on the test rows."
    odds = " on the odds" * (result.link == "logit")
    return f"{result.feature} {parts}, on the test rows. The effect is the model's own{odds}, all else equal."


def map_range(result: EffectMap) -> str:
    effects, weight = result.table.effect.to_numpy(), result.table.weight.to_numpy()
    if not np.isfinite(effects).all():
        return ""
    low, high = np.quantile(effects, [0.05, 0.95], weights=weight, method="inverted_cdf")
    what = "odds" if result.link == "logit" else "prediction"
    return (
        f"In {result.model}, the place alone moves the {what} by {effect_label(low, result.link)} to "
        f"{effect_label(high, result.link)}, leaving aside the outer twentieth on each side."
    )


def _areas(result: AreaMap) -> list[Row]:
    """The areas that could be tested, the surest first."""
    tested = (row for row in rows(result.table) if row["p_value"] is not None and row["longitude"] is not None)
    return sorted(tested, key=lambda row: row["p_value"])


def furthest(result: AreaMap) -> list[Row]:
    return _areas(result)[:_LISTED_AREAS]


def map_verdict(result: AreaMap) -> str:
    if len(areas := _areas(result)) < 2:
        return "The test rows hold too few outcomes to compare areas of the map."
    off, first = sum(row["p_value"] < 0.05 for row in areas), areas[0]
    near = f" (around {result.feature} {first['near']})" if first["near"] else ""
    gap = against_prediction(first["actual_to_expected"], first["observed"] - first["predicted"])
    return paragraph(
        f"Outcomes miss the prediction in {off or 'none'} of {counted(len(areas), 'area')} on the map; chance "
        f"alone would give about {fixed(0.05 * len(areas), 1)}.",
        first["p_value"] * len(areas) < 0.05 and f"Area {first['label']}{near} is off beyond chance: it ran {gap}.",
    )


def effect_caption(result: EffectMap) -> str:
    return f"The effect of the place in {result.model}, through {in_words(result.features)}, with all else equal."


def area_caption(result: AreaMap, weight: str) -> str:
    return paragraph(
        f"Outcomes against the predictions of {result.model} on the test rows, in numbered areas of about equal "
        "expected outcome. A ring marks an area whose 95% interval excludes the prediction; other shades may "
        "be chance.",
        result.off_map and f"{share(result.off_map).capitalize()} of the {weight} has no place on the map.",
    )

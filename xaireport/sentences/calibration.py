"""Performance: calibration along the predictions, by feature, and in the weakest segments."""

from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.segments import Segments
from xaireport.evidence.wording import against_prediction, by_place, counted, fixed, is_defined, number
from xaireport.sentences.phrases import Row, paragraph, part_shown, rows, span


def by_band(bands: Calibration, curve: Reliability) -> str:
    slope = curve.slope
    bounds, shape = span(slope.lower, slope.upper), {1: "flat", -1: "spread"}.get(slope.side_of(1))
    meaning = f"so the predictions are too {shape}" if shape else "which is compatible with 1"
    return paragraph(
        f"In {bands.cells_off} of {counted(len(bands.cells), 'band')} of its predictions, {bands.model} lies "
        "outside the 95% interval of the observed mean; one in twenty would by chance.",
        bounds and f"The calibration slope is {fixed(slope.value, 2)} ({bounds}), {meaning}.",
    )


def level_of(cell: Row) -> str:
    return f"outcomes ran {_place(None, cell)[1]}"


def _place(feature: str | None, cell: Row) -> tuple[str, str]:
    gap = against_prediction(cell["actual_to_expected"], cell["observed"] - cell["predicted"])
    return f"{feature} is {cell['label']}", gap


def by_feature(features: list[Calibration], exposure: Calibration | None, noun: str, over: str = "all") -> str:
    """The feature with the largest errors is named only if its clearest bin is off, allowing for all the bins."""
    worst, bins = max(features, key=lambda each: each.excess), sum(len(each.cells) for each in features)
    said = []
    if (cell := worst.clearest) and cell["p_value"] * bins < 0.05:
        said += [
            f"The errors of {worst.model} follow {worst.feature} most.",
            by_place(noun, [_place(worst.feature, cell)]),
        ]
    off = sum(each.cells_off for each in features)
    said.append(
        f"Over {over} features, the 95% interval misses the prediction in {off:,} of {counted(bins, 'bin')}; one "
        "in twenty would by chance."
    )
    if exposure:
        said.append(by_place(noun, [_place(exposure.feature, end) for end in rows(exposure.cells.iloc[[0, -1]])]))
    return paragraph(*said)


def cells_caption(opening: str, shown: int, total: int, of: str) -> str:
    return (
        f"{opening}, with 95% intervals, largest errors first{part_shown(shown, total, 'calibration.csv', of)}. "
        "Grey bars show the weight, and a range may be labelled by its lower end alone."
    )


def shown_segments(weakest: Segments) -> list[Row]:
    """Up to eight segments that stray beyond chance, or else the three that come closest."""
    leading = rows(weakest.leading)
    return [row for row in leading if row["p_value"] <= 0.05][:8] or leading[:3]


def segments(weakest: Segments) -> str:
    first, tested = shown_segments(weakest)[0], counted(weakest.tests, "segment")
    if first["p_value"] > 0.05:
        return (
            f"None of {tested} strays from the predictions of {weakest.model} by more than chance explains. "
            "The table shows those that come closest."
        )
    side = "more" if first["deviation"] > 0 else "less"
    observed = number(first["observed"]) if is_defined(first["observed"]) else side
    half = "in the half of the test rows that had no part in finding it, " * (first["found"] == "other half")
    return (
        f"Of {tested} tested, {weakest.model} is most surely wrong where {first['segment']}: {half}it predicts "
        f"{number(first['predicted'])} there, and {observed} is observed."
    )

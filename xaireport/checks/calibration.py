"""Checks of calibration apart from the overall level: along the predictions, by exposure and by segment."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from xaireport.analysis.uncertainty.buckets import TAIL
from xaireport.analysis.uncertainty.buckets import p_value as p_value_of
from xaireport.checks.accuracy import on_test_rows, outcome_spread
from xaireport.checks.context import CheckContext, multiplied
from xaireport.checks.definition import Basis, Tested, check
from xaireport.checks.verdicts import ERROR_BUDGET
from xaireport.errors import NotRun, TooLittleData
from xaireport.evidence.calibration import Calibration, Reliability
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import RAISED, Finding
from xaireport.evidence.inputs import DataSummary
from xaireport.evidence.performance import Performance
from xaireport.evidence.segments import Segments
from xaireport.evidence.wording import against_prediction, by_place, counted, fixed, percent

_HEAVY_SHARE = 0.05
"""A check passes only if it rules out a grave error wherever this share of the expected outcomes lies."""
_Z = float(ndtri(1 - TAIL))


def _level_apart(calibration: Calibration, test: Performance) -> pd.DataFrame:
    """The cells that have an interval, with their errors once the overall level is corrected.

    It adds the `deviation`, its 95% interval from `low` to `high`, its normal `score`, and the cell's `share` of
    all. The score is the lower of two: against the corrected predictions, so that an error of the level is not
    reported twice, and against the predictions as they are, which allows for skew.
    """
    cells = calibration.cells
    means = cells[["observed", "observed_lower", "observed_upper"]].to_numpy().T
    with np.errstate(all="ignore"):
        if test.is_signed:
            expected, mass = cells.predicted.to_numpy() + test.observed - test.predicted, cells.weight
            deviation, low, high = value, bottom, top = (means - expected) / outcome_spread(test)
        else:
            positive = cells.predicted.where(cells.predicted > 0)
            expected = positive.to_numpy() * test.observed / (test.predicted or np.nan)
            mass = cells.weight * positive.fillna(cells.observed)
            deviation, low, high = means / expected - 1
            # The square root steadies the variance, so the interval's end can be carried on to the expected mean.
            value, bottom, top = np.sqrt(means / expected) - 1
        score = _Z * np.abs(value) / np.where(value > 0, value - bottom, top - value)
    score = np.fmin(score, -ndtri(cells.p_value / 2))
    cells = cells.assign(deviation=deviation, low=low, high=high, score=score, share=mass / mass.sum())
    return cells[np.isfinite(cells[["deviation", "low", "high", "p_value"]]).all(axis=1)]


def _tested_bands(calibration: Calibration, test: Performance, lacking: str) -> pd.DataFrame:
    """`_level_apart`, if there are two bands to compare. `lacking` is the reason to give if there are not."""
    if len(calibration.cells) < 2:
        raise NotRun(lacking)
    cells = _level_apart(calibration, test)
    if len(cells) < 2:
        raise TooLittleData("Fewer than two bands hold enough to be tested.")
    return cells


def _covers_all(cells: pd.DataFrame) -> bool:
    return bool(cells.share.sum() > 1 - _HEAVY_SHARE)


@check(
    "miscalibration",
    "Calibration",
    Tested("typical error of a band of predictions, level apart", warn=0.05, fail=0.15),
    audit=Basis(("metrics", "calibration"), "performance", "calibration"),
)
def miscalibration(context: CheckContext) -> Iterator[Finding]:
    """Two tests share the budget: the slope, and the bands together, which also see a bend."""
    test = on_test_rows(context)
    bands = context.need(Calibration, sample=context.sample, by="prediction")
    cells = _tested_bands(bands, test, "The predictions do not fall into two bands.")
    reliability = context.find(Reliability, sample=context.sample)
    slope = reliability.slope if reliability else Estimate()
    tilted, bent = p_value_of(slope, 1) if slope.std_error else None, chdtrc(len(cells), np.sum(cells.score**2))
    p_value = multiplied(float(bent if tilted is None else min(tilted, bent)), 2)

    variance = ((cells.high - cells.low) / (2 * _Z)) ** 2
    square = max(0.0, float(np.sum(cells.share * (cells.deviation**2 - variance))))
    noise = float(np.sqrt(np.sum(cells.share**2 * variance * (2 * variance + 4 * square))))
    size = square**0.5
    status = context.status(size, p_value, (square + 2 * noise) ** 0.5 if _covers_all(cells) else None)
    unit = " of the outcome's standard deviation" if test.is_signed else ""
    message = f"Level and noise apart, a band of predictions is typically off by {percent(size)}{unit}"
    if not square:
        message = "Level apart, the bands of predictions are off by no more than noise"
    message += "." if slope.value is None else f"; the calibration slope is {fixed(slope.value, 2)}."
    side = slope.side_of(1)
    if status in RAISED:
        shape = {1: "too flat", -1: "too spread", 0: "bent"}[side]
        message = f"The predictions are {'in the wrong order' if slope.side_of(0) < 0 else shape}. {message}"
    advice = "Recalibrate on held-out rows, or refit with other regularisation."
    cause = "overfit" if side < 0 else None
    yield context.finding(status, message, size, p_value=p_value, cause=cause, recommendation=advice)


@check(
    "exposure-bias",
    "Proportionality to exposure",
    Tested("distance of a band's A/E from the overall A/E", warn=0.10),
    audit=Basis(("metrics", "feature_calibration"), "performance", "calibration-exposure"),
)
def exposure_bias(context: CheckContext) -> Iterator[Finding]:
    weight = context.need(DataSummary).outcome.weight
    if weight is None:
        raise NotRun("The rows have no exposure or weight.")
    test = on_test_rows(context)
    if not context.find(Calibration, by="exposure") and not context.skipped:
        raise NotRun(f"{weight} does not fall into two bands, or follows from the outcome.")
    bands = context.need(Calibration, sample="test", by="exposure")
    cells = _tested_bands(bands, test, f"{weight} does not fall into two bands.")
    p_values, size = np.minimum(1, 2 * ndtr(-cells.score) * len(cells)), cells.deviation.abs()
    sure = p_values <= context.level
    chosen = size[sure].idxmax() if sure.any() else cells.score.idxmax()
    # A light band is too noisy to rule anything out by itself, which matters only if it is the one that looks off.
    looks_off = (cells.index == chosen) & context.rule.is_material(size[chosen])
    light = cells.share < _HEAVY_SHARE
    worst = max(_reach(cells[light]), np.fmax(-cells.low, cells.high)[~light | looks_off].max())
    status = context.status(size[chosen], p_values[chosen], worst if _covers_all(cells) else None)
    shown = cells.loc[sorted({cells.index[0], chosen, cells.index[-1]})]
    gaps = [(f"{weight} is {cell.label}", _gap(cell, bands.relative)) for cell in shown.itertuples()]
    message = by_place(context.noun, gaps)
    if status in RAISED:
        message = f"Outcomes are not proportional to {weight}. {message}"
    yield context.finding(
        status,
        message,
        size[chosen],
        p_value=p_values[chosen],
        recommendation="Check the offset, and whether an event shortens the exposure, as when a claim ends a "
        "policy. If so, the level holds only for this mix of durations.",
    )


def _reach(cells: pd.DataFrame) -> float:
    """The largest deviation that the interval of these cells together allows; 0 if even together they are light."""
    if cells.share.sum() < _HEAVY_SHARE:
        return 0.0
    share = cells.share / cells.share.sum()
    mean = share @ cells.deviation
    below, above = (np.linalg.norm(share * (cells[end] - cells.deviation)) for end in ("low", "high"))
    return float(max(below - mean, mean + above))


def _gap(cell: Any, relative: bool) -> str:
    if np.isnan(cell.observed):
        size = percent(abs(cell.deviation), 0) + ("" if relative else " of a standard deviation")
        return f"at least {size} {'above' if cell.deviation > 0 else 'below'} the prediction, level apart"
    return against_prediction(cell.actual_to_expected, cell.observed - cell.predicted)


@check(
    "segment-bias",
    "Mispredicted segments",
    Tested("distance of a segment's A/E from the overall A/E", warn=0.10, fail=0.50),
    audit=Basis(("segments",), "performance", "segments"),
)
def segment_bias(context: CheckContext) -> list[Finding]:
    """One finding per feature or pair. It names its surest segments, and takes the largest error among them all."""
    found = context.need(Segments)
    word = context.need(DataSummary).outcome.weight_word
    table = found.table.assign(size=found.table.deviation.abs())
    material = np.array([context.rule.is_material(size) for size in table["size"]], dtype=bool)
    findings = []
    for about, rows in table[material & (table.p_value <= context.level)].groupby("about", sort=False):
        named = rows[~(rows.deviation > 0).duplicated()]
        largest = rows["size"].idxmax()
        if largest not in named.index and rows["size"].max() > 1.25 * named["size"].max():
            named = pd.concat([named, rows.loc[[largest]]])
        places = [_place(row, word, found.relative) for row in named.itertuples()]
        findings.append(
            context.graded(
                named["size"].max(),
                by_place(context.noun, places),
                about=about,
                p_value=rows.p_value.min(),
                recommendation=_segment_advice(context, about),
            )
        )
    if findings:
        return findings
    if len(likely := table[material & (table.p_value <= ERROR_BUDGET)]):
        row = next(likely.sort_values("size", ascending=False).itertuples())
        return [
            context.tested(row.size, row.p_value, None, by_place(context.noun, [_place(row, word, found.relative)]))
        ]
    none = f"None of {counted(found.tests, 'segment')}"
    if context.status(0.0, 1.0, found.reach) == "not_enough_data":
        raise TooLittleData(f"{none} is shown to be off, but a grave error could hide.")
    return [context.finding("pass", f"{none} is off both materially and beyond noise.")]


def _place(segment: Any, weight_word: str, relative: bool) -> tuple[str, str]:
    half = ", measured on half of the test rows" if segment.found == "other half" else ""
    place = f"{segment.segment} ({percent(segment.weight_share)} of the {weight_word}{half})"
    return place, _gap(segment, relative)


def _segment_advice(context: CheckContext, about: str) -> str:
    settings: Any = context.evidence.settings
    if about in (settings.get("models", {}).get(context.subject, {}).get("codes") or {}):
        return f"Check the level codes of {about} against those used in training. If they are right, refit."
    return "Give the model a term for the segment, or correct it with a documented overlay."

"""Text in figures: ticks, the names of rows and levels, and users' text cut to the room that there is."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import ceil
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.textpath import text_to_path
from matplotlib.ticker import FixedLocator, Formatter, FuncFormatter, MaxNLocator

from xaireport.evidence import wording
from xaireport.figures import fonts
from xaireport.figures.style import MUTED, TEXT_SIZE

_UNITS = ((1e12, "tn"), (1e9, "bn"), (1e6, "m"))


class _EvenDecimals(Formatter):
    """Writes all of an axis's ticks with the fewest decimals that show them exactly."""

    def __init__(self, percent: bool) -> None:
        self._factor, self._suffix = (100, "%") if percent else (1, "")

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        ticks = np.asarray(values, dtype=float) * self._factor
        largest = np.abs(ticks).max(initial=0)
        if largest >= 1e15 or 0 < largest < 1e-6:
            rounded = {n: [float(f"{x:.{n}g}") for x in ticks] for n in range(2, 9)}
            digits = next((n for n in rounded if np.allclose(rounded[n], ticks, 0, largest / 1e9)), 3)
            return [wording.scientific(x, digits) + self._suffix if abs(x) > largest / 1e9 else "0" for x in ticks]
        factor, unit = next((each for each in _UNITS if largest >= each[0]), (1, ""))
        ticks = ticks / factor
        tolerance = 1e-6 * (np.ptp(ticks) if len(ticks) > 1 else largest)
        decimals = next((d for d in range(9) if np.all(np.abs(ticks.round(d) - ticks) <= tolerance)), 9)
        texts = [wording.fixed(tick, decimals) + unit * bool(tick) + self._suffix for tick in ticks]
        return [text.replace(",", "") for text in texts] if largest < 10_000 else texts


def number_ticks(axis: Axis, percent: bool = False, count: int = 5, whole: bool = False) -> None:
    """A few round ticks, written as in the text."""
    axis.set_major_locator(MaxNLocator(count, steps=[1, 2, 2.5, 5, 10], integer=whole))
    axis.set_major_formatter(_EvenDecimals(percent))


def named_ticks(axis: Axis, places: Sequence[float], names: Sequence[str]) -> None:
    """Like `set_ticks` for places within the limits, but it makes no object for each tick."""
    by_place = dict(zip(places, names, strict=True))
    axis.set_major_locator(FixedLocator(places))
    axis.set_major_formatter(FuncFormatter(lambda x, _: by_place.get(x, "")))


def date_ticks(axis: Axis) -> None:
    """Labels for an axis of days since 1970."""
    axis.set_major_locator(MaxNLocator(3, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda x, _: wording.date_label(x)))


@lru_cache(4096)
def text_width(text: str, size: float = TEXT_SIZE) -> float:
    """The width of one line, in inches."""
    font = font_manager.FontProperties(family=fonts.families(), size=size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def panel_width(panel: Axes) -> float:
    """In inches."""
    return panel.get_position().width * panel.figure.get_figwidth()  # type: ignore[union-attr]


def shorten(text: object, inches: float = 1.7, size: float = TEXT_SIZE) -> str:
    """A user's text on one line of at most this width. The middle is cut, since names often differ at the end."""
    label = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", str(text)).split())
    # No glyph is wider than the type is high.
    if len(label) * size / 72 <= inches or (width := text_width(label[:300], size)) <= inches:
        return label
    keep = int(min(len(label), 300) * inches / width)
    while True:
        short = label[: keep - keep // 3] + "…" + label[len(label) - keep // 3 :]
        if keep <= 1 or text_width(short, size) <= inches:
            return short
        keep -= 1


def label_margin(labels: Sequence[object], inches: float = 1.7) -> float:
    """The `left` margin that `row_labels` needs."""
    return 0.16 + max((text_width(shorten(label, inches)) for label in labels), default=0)


def row_labels(panel: Axes, labels: Sequence[object], inches: float = 1.7) -> None:
    """Names the rows 0, 1, ... of a horizontal chart, the first on top."""
    named_ticks(panel.yaxis, range(len(labels)), [shorten(label, inches) for label in labels])
    panel.set_ylim(len(labels) - 0.4, -0.6)
    panel.tick_params(axis="y", length=0)


def level_ticks(panel: Axes, labels: Sequence[object], inches: float = 0.6) -> None:
    """Names the positions 0, 1, ... along x. Crowded labels are slanted, and take up to `inches` in length."""
    room = panel_width(panel) / max(1, len(labels))
    panel.set_xlim(-0.6, len(labels) - 0.4)
    texts = [shorten(label, max(inches, room - 0.04)) for label in labels]
    if all(text_width(text) <= room - 0.04 for text in texts):
        named_ticks(panel.xaxis, range(len(texts)), texts)
    elif 0.085 <= room < 0.17:
        # Too close to slant, but upright every level can still be named.
        upright = [shorten(label, 0.75 * inches, 6.4) for label in labels]
        panel.set_xticks(range(len(labels)), upright, rotation=90, size=6.4)
    else:
        step = ceil(0.17 / room)
        positions = range(0, len(texts), step)
        panel.set_xticks(positions, texts[::step], rotation=40, ha="right", rotation_mode="anchor", size=7.4)


def label_at(panel: Axes, text: str, point: tuple[float, float], offset: tuple[float, float], **style: Any) -> None:
    """Writes the text near a point of the data. `offset` is in typographic points, rightwards and upwards."""
    panel.annotate(text, point, offset, textcoords="offset points", **style)


def say_instead(panel: Axes, text: str) -> None:
    """Writes in the middle of a panel why it is empty."""
    panel.text(0.5, 0.5, text, ha="center", color=MUTED, transform=panel.transAxes)

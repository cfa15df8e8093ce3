"""The one look of all figures: size, type and colours, and which colour and marker each model gets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from threading import RLock
from typing import Any

import matplotlib as mpl
from matplotlib.rcsetup import cycler

from xaireport.figures import fonts

WIDTH = 6.85
"""The width of the page's text, in inches. Figures are drawn at their printed size."""
HALF_WIDTH = 3.3
TEXT_SIZE = 8.0

INK, MUTED, RULE, FILL = "#1d2730", "#5d6974", "#dfe4e8", "#e3e7eb"
UP, DOWN = "#c8501e", "#2b7bb9"
"""For contributions that raise and that lower a prediction."""
SERIES = ("#0b5d9e", "#e69f00", "#009e73", "#cc5f9e", "#56b4e9", "#b04a00", "#6b5ca5", "#7d7d2e")
DASHED: dict[str, Any] = {"color": INK, "linewidth": 0.6, "linestyle": (0, (3, 2))}
"""For the line that a curve is compared with, such as the diagonal."""
MARKERS = "osD^vP<>"
_TICKS = {"color": "#9aa5ae", "labelcolor": INK, "major.size": 2.5, "major.width": 0.6, "major.pad": 2.5}

current_models: ContextVar[list[str] | None] = ContextVar("models", default=None)
_styling = RLock()


@cache
def _style() -> dict[Any, Any]:
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if not key.startswith("backend")}
    return defaults | {
        "font.family": fonts.families(),
        "font.size": TEXT_SIZE,
        "text.parse_math": False,
        "text.color": INK,
        # At print resolution hinting shows no gain, and it doubles the time that text takes.
        "text.hinting": "no_hinting",
        "axes.titlesize": 8.8,
        "axes.titleweight": 600,
        "axes.titlelocation": "left",
        "axes.titley": 1.0,
        "axes.titlepad": 5,
        "axes.labelcolor": MUTED,
        "axes.edgecolor": "#9aa5ae",
        "axes.linewidth": 0.6,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.prop_cycle": cycler(color=SERIES),
        "grid.color": RULE,
        "grid.linewidth": 0.5,
        "lines.linewidth": 1.4,
        "lines.markersize": 3.2,
        "legend.frameon": False,
        **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
    }


@contextmanager
def in_style() -> Iterator[None]:
    """Applies the style, and then restores the user's. matplotlib's settings are global, so threads take turns."""
    with _styling, mpl.rc_context(_style()), fonts.without_font_warnings():
        yield


@contextmanager
def model_order(models: Sequence[str]) -> Iterator[None]:
    """Within it, each model keeps the colour and marker of its position."""
    token = current_models.set(list(models))
    try:
        yield
    finally:
        current_models.reset(token)


def _position(model: str) -> int:
    models = current_models.get()
    if models is None:
        return 0
    if model not in models:
        models.append(model)
    return models.index(model) % len(SERIES)


def colour(model: str) -> str:
    return SERIES[_position(model)]


def marker(model: str) -> str:
    """The model's marker, which tells it from the others on a page printed in grey."""
    return MARKERS[_position(model)]

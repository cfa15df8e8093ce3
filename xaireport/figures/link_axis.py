"""Axes that are drawn on a model's link scale, where its effects add, and labelled in the user's units."""

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, Locator, MaxNLocator

from xaireport.evidence import wording

TRANSLATED = ("log", "logit")
"""The links whose axes are translated."""

_ROUND = (1, 2, 5, 3, 1.5, 7, 4, 2.5, 6, 8)
"""Leading digits, the roundest first."""
_NARROW = 1.0
"""Over less than this span of the link scale, evenly spaced values look even."""
_REACH = {"log": 600, "logit": 25}
"""Beyond these, the response is too near its limit to be told from it."""


def response(values: object, link: str) -> np.ndarray:
    """The values in the user's units."""
    array = np.asarray(values, dtype=float)
    if link not in TRANSLATED:
        return array
    raised = np.exp(np.minimum(array, 700))
    return raised if link == "log" else raised / (1 + raised)


class _RoundResponses(Locator):
    def __init__(self, link: str, count: int) -> None:
        self._link, self._count = link, count

    def __call__(self) -> list[float]:
        assert self.axis
        return self.tick_values(*self.axis.get_view_interval())

    def tick_values(self, vmin: float, vmax: float) -> list[float]:
        low, high = np.clip(sorted((vmin, vmax)), -_REACH[self._link], _REACH[self._link])
        if high - low < _NARROW:
            values = np.array(
                MaxNLocator(self._count, steps=[1, 2, 2.5, 5, 10]).tick_values(*response([low, high], self._link))
            )
        else:
            powers = sorted(range(-260, 261), key=abs)
            values = np.outer(_ROUND, 10.0 ** np.array(powers)).ravel()
            if self._link == "logit":
                values = np.r_[0.5, np.c_[values, 1 - values][values < 0.5].ravel()]
        with np.errstate(all="ignore"):
            places = np.log(values if self._link == "log" else values / (1 - values))
        gap = 0 if high - low < _NARROW else (high - low) / (self._count + 2)
        chosen: list[float] = []
        for place in places[(places >= low) & (places <= high)]:
            if all(abs(place - other) >= gap for other in chosen):
                chosen.append(place)
        return sorted(chosen)


def response_ticks(axis: Axis, link: str, count: int = 5) -> None:
    """Round predictions along an axis of their logarithm or log-odds. Any other axis stays as it is."""
    if link in TRANSLATED:
        axis.set_major_locator(_RoundResponses(link, count))
        axis.set_major_formatter(FuncFormatter(lambda place, _: response_text(place, link, 10)))


def factor_ticks(axis: Axis, link: str, count: int = 5) -> None:
    """Round factors, such as ×1.5, along an axis of contributions that multiply."""
    if link in TRANSLATED:
        axis.set_major_locator(_RoundResponses("log", count))
        axis.set_major_formatter(FuncFormatter(lambda place, _: "×" + response_text(place, "log", 10)))


def response_text(value: float, link: str, digits: int = 3) -> str:
    """A value of the link scale in the user's units. A probability is a percentage."""
    shown = float(response(value, link))
    return (
        wording.number_label(100 * shown, digits) + "%" if link == "logit" else wording.number_label(shown, digits)
    )

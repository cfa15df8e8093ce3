"""A figure's panel, whose axes draw like matplotlib's own but make far fewer objects on the way."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis, YAxis
from matplotlib.ticker import NullLocator

from xaireport.figures.surface import Surface


class _StampingAxis(Axis):
    """On a `Surface`, one tick is moved along the axis and drawn at each place, where matplotlib makes many.

    Ticks that exist already are used, since they may have a style of their own.
    """

    def draw(self, renderer: Any) -> None:
        formatter = self.get_major_formatter()
        is_plain = isinstance(self.get_minor_locator(), NullLocator) and self.get_scale() == "linear"
        if not (isinstance(renderer, Surface) and is_plain and self.get_visible()):
            return super().draw(renderer)
        places = list(self.get_majorticklocs())
        low, high = sorted(self.get_view_interval())
        slack, ticks, boxes = 1e-10 * (high - low), self.majorTicks, []
        for index, (place, text) in enumerate(zip(places, formatter.format_ticks(places), strict=True)):
            if low - slack <= place <= high + slack:
                tick = ticks[min(index, len(ticks) - 1)]
                tick.update_position(place)
                tick.label1.set_text(text)
                tick.draw(renderer)
                if self.label.get_text() and tick.label1.get_visible():
                    boxes.append(tick.label1.get_window_extent(renderer))
        if self.label.get_text():
            self._place_label([self.axes.bbox, *boxes], renderer.points_to_pixels(self.labelpad))
            self.label.draw(renderer)
        return None

    def _place_label(self, boxes: list[Any], pad: float) -> None:
        if isinstance(self, XAxis):
            self.label.set_y(np.min([box.ymin for box in boxes]) - pad)
        else:
            self.label.set_x(np.min([box.xmin for box in boxes]) - pad)


class _XAxis(_StampingAxis, XAxis):
    pass


class _YAxis(_StampingAxis, YAxis):
    pass


class Panel(Axes):
    """Axes with their ticks and labels at the bottom and on the left."""

    def _init_axis(self) -> None:
        self.xaxis, self.yaxis = _XAxis(self, clear=False), _YAxis(self, clear=False)
        for side, axis in {
            "bottom": self.xaxis,
            "top": self.xaxis,
            "left": self.yaxis,
            "right": self.yaxis,
        }.items():
            self.spines[side].register_axis(axis)

"""The surface on which a figure becomes pixels. Text is most of that work, and a document repeats most of it."""

from functools import lru_cache
from math import ceil, cos, radians, sin
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties

_KEPT_TEXTS = 2000

Font = tuple[Any, ...]
"""The arguments of a `FontProperties`, which unlike that cannot change."""


class Surface(RendererAgg):
    """Measures and shapes each text once, and from then on copies its pixels.

    `texts` are those that it drew, and `cuts_text` says whether any of them reached beyond the paper.
    """

    def __init__(self, width: int, height: int, dpi: float) -> None:
        super().__init__(width, height, dpi)
        self.texts: set[str] = set()
        self.cuts_text = False

    def get_text_width_height_descent(
        self, s: str, prop: FontProperties, ismath: Any
    ) -> tuple[float, float, float]:
        return _extent(s, _font(prop), self.dpi)

    def draw_text(
        self,
        gc: Any,
        x: float,
        y: float,
        s: str,
        prop: FontProperties,
        angle: float,
        ismath: Any = False,
        mtext: Any = None,
    ) -> None:
        self.texts.add(s)
        pixels, left, below = _stamp(s, _font(prop), self.dpi, angle, tuple(gc.get_rgb()))
        if pixels.size:
            # The colour holds the text's opacity already. Texts count y from the top, and images from the bottom.
            gc.set_alpha(1.0)
            x, y = round(x) - left, int(self.height) - round(y) - below
            self.draw_image(gc, x, y, pixels)
            self.cuts_text |= not (0 <= x <= self.width - pixels.shape[1] and 0 <= y <= self.height - len(pixels))


def _font(prop: FontProperties) -> Font:
    look = prop.get_style(), prop.get_variant(), prop.get_weight(), prop.get_stretch()
    return tuple(prop.get_family()), *look, prop.get_size_in_points()


def _properties(font: Font) -> FontProperties:
    return FontProperties(
        **dict(zip(("family", "style", "variant", "weight", "stretch", "size"), font, strict=True))
    )


@lru_cache(4 * _KEPT_TEXTS)
def _extent(text: str, font: Font, dpi: float) -> tuple[float, float, float]:
    return _ruler(dpi).get_text_width_height_descent(text, _properties(font), False)


@lru_cache
def _ruler(dpi: float) -> RendererAgg:
    return RendererAgg(1, 1, dpi)


@lru_cache(_KEPT_TEXTS)
def _stamp(text: str, font: Font, dpi: float, angle: float, colour: tuple[float, ...]) -> tuple[Any, int, int]:
    """The text's pixels from the bottom row up, and how far they reach to the left of its start and below it."""
    width, height, _ = _extent(text, font, dpi)
    across, up = width * cos(radians(angle)), width * sin(radians(angle))
    room = ceil(height + font[-1] * dpi / 72)
    left, below = room + ceil(max(0, -across)), room + ceil(max(0, -up))
    scrap = RendererAgg(2 * room + ceil(abs(across)), 2 * room + ceil(abs(up)), dpi)
    pen = scrap.new_gc()
    pen.set_foreground(colour)  # type: ignore[arg-type]
    scrap.draw_text(pen, left, scrap.height - below, text, _properties(font), angle)
    pixels = np.asarray(scrap.buffer_rgba())[::-1]
    rows, columns = (np.flatnonzero(pixels[..., 3].any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return pixels[:0].copy(), 0, 0
    return pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1].copy(), left - columns[0], below - rows[0]

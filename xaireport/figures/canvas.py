"""What every figure function needs: its registration, a figure with panels, and the conversion to PNG."""

import re
from collections.abc import Callable, Sequence
from functools import wraps
from importlib import import_module, resources
from io import BytesIO
from itertools import islice
from math import ceil
from typing import Any, ParamSpec

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.transforms import Bbox
from PIL import Image

from xaireport.errors import InputError
from xaireport.figures import fonts
from xaireport.figures.glyphs import warn_of_missing_glyphs
from xaireport.figures.labels import number_ticks
from xaireport.figures.panel import Panel
from xaireport.figures.style import WIDTH, current_models, in_style, model_order
from xaireport.figures.surface import Surface

DPI = 220

_EDGE_PIXELS = 5
_FILL_PIXELS = 8

P = ParamSpec("P")
_drawings: dict[str, Callable[..., Figure]] = {}


class _StyledFigure(Figure):
    """Keeps the style whenever it is drawn, since matplotlib makes tick labels only then."""

    def draw(self, renderer: Any) -> None:
        with in_style():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return to_png(self, dpi=130)


def drawing(function: Callable[P, Figure]) -> Callable[P, Figure]:
    """Marks a figure function: it draws in the product's style, and templates may call it by name."""

    @wraps(function)
    def styled(*arguments: P.args, **options: P.kwargs) -> Figure:
        with in_style(), model_order(current_models.get() or ()):
            figure = function(*arguments, **options)
        # A document, or a figure function that called this one, gives one warning for all its figures.
        if current_models.get() is None:
            warn_of_missing_glyphs(fonts.missing_glyphs(_texts(figure)))
        return figure

    _drawings[f"{function.__module__.removeprefix('xaireport.figures.')}.{function.__name__}"] = styled
    return styled


def _texts(figure: Figure) -> list[str]:
    with in_style():
        ticks = [label for panel in figure.axes for label in (*panel.get_xticklabels(), *panel.get_yticklabels())]
    return [each.get_text() for each in (*ticks, *figure.findobj(Text))]


def drawing_named(name: str) -> Callable[..., Figure]:
    """The figure function "module.function"."""
    module = name.partition(".")[0]
    if re.fullmatch(r"\w+\.\w+", name) and (resources.files(__package__) / f"{module}.py").is_file():
        import_module(f"xaireport.figures.{module}")
    if name not in _drawings:
        raise InputError(f'There is no figure "{name}". Copy the name from one of the product\'s templates.')
    return _drawings[name]


def canvas(
    height: float,
    columns: int = 1,
    count: int | None = None,
    *,
    left: float = 0.62,
    right: float = 0.12,
    top: float = 0.3,
    bottom: float = 0.45,
    across: float = 0.7,
    down: float = 0.75,
    widths: Sequence[float] | None = None,
    width: float = WIDTH,
) -> tuple[Figure, list[Axes]]:
    """A figure and its `count` panels in reading order, by default one row of them.

    All lengths are inches. `across` and `down` are the gaps, and `widths` gives the columns' relative widths.
    """
    rows = ceil((count or 1) / columns)
    figure = _StyledFigure(figsize=(width, height))
    FigureCanvasAgg(figure)
    shares = np.array(widths or [1.0] * columns)
    panel_widths = (width - left - right - across * (columns - 1)) * shares / shares.sum()
    panel_height = (height - top - bottom - down * (rows - 1)) / rows
    panels = []
    for row, column in islice(np.ndindex(rows, columns), count):
        x = left + panel_widths[:column].sum() + across * column
        y = height - top - panel_height - row * (panel_height + down)
        place = x / width, y / height, panel_widths[column] / width, panel_height / height
        panel = figure.add_axes(place, axes_class=Panel)
        number_ticks(panel.xaxis)
        number_ticks(panel.yaxis)
        panels.append(panel)
    return figure, panels


def tidy_columns(count: int) -> int:
    """Three or four columns, whichever suits this many small panels."""
    return 4 if count in (4, 7, 8) or count > 9 else 3


def _whole_picture(figure: Figure, surface: Surface) -> np.ndarray:
    """The drawn figure's pixels. The paper grows if a label, such as a very long number, would be cut off."""
    pixels, edge = np.asarray(surface.buffer_rgba()), _EDGE_PIXELS
    strips = pixels[:edge], pixels[-edge:], pixels[:, :edge], pixels[:, -edge:]
    # Measuring every label costs about as much as drawing it, so only a cut text or ink at an edge leads to that.
    if surface.cuts_text or any((strip < 255).any() for strip in strips):
        with in_style():
            needed = Bbox.union([figure.get_tightbbox(surface), figure.bbox_inches])
            if np.subtract(needed.size, figure.bbox_inches.size).max() > 2 / figure.dpi:
                figure.savefig(stream := BytesIO(), format="png", dpi=figure.dpi, bbox_inches=needed.padded(0.01))
                return np.asarray(Image.open(stream))
    return pixels


def _with_palette(pixels: np.ndarray) -> Image.Image:
    """The picture in 256 colours. Most pixels repeat their neighbour, so only the first of each run is read."""
    colours = pixels.view(np.uint32).ravel()
    starts = np.append(0, np.flatnonzero(colours[1:] != colours[:-1]) + 1)
    lengths, firsts = np.diff(starts, append=len(colours)), pixels.reshape(-1, 4).take(starts, axis=0)
    runs = Image.fromarray(firsts[None]).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    places, palette = np.asarray(runs)[0], np.array(runs.getpalette()).reshape(-1, 3)
    # The octree averages its cells, which would tint the paper and the fills. Each takes its longest run's colour.
    long = np.flatnonzero(lengths >= _FILL_PIXELS)
    long = long[np.argsort(-lengths[long], kind="stable")]
    filled, longest = np.unique(places[long], return_index=True)
    palette[filled] = firsts[long[longest], :3]
    indexed = Image.fromarray(np.repeat(places, lengths).reshape(pixels.shape[:2]))
    indexed.putpalette(palette.ravel().tolist())
    return indexed


def to_png(figure: Figure, dpi: int = DPI) -> bytes:
    """The figure as a palette PNG, whose size does not depend on how many points it shows."""
    return png_with_texts(figure, dpi)[0]


def png_with_texts(figure: Figure, dpi: int = DPI) -> tuple[bytes, set[str]]:
    """As `to_png`, with the texts that the picture shows."""
    figure.set_dpi(dpi)
    figure.draw(surface := Surface(*figure.canvas.get_width_height(), dpi))
    indexed = _with_palette(_whole_picture(figure, surface))
    indexed.save(stream := BytesIO(), "PNG", bits=8)
    return stream.getvalue(), surface.texts

"""The one look of all figures: size, type, colours and axes."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from importlib import import_module, resources
from io import BytesIO
from threading import RLock
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.textpath import text_to_path
from matplotlib.ticker import Formatter, FuncFormatter, MaxNLocator
from matplotlib.transforms import Bbox
from PIL import Image

from xaireport.errors import InputError
from xaireport.evidence import wording
from xaireport.figures import fonts
from xaireport.figures.glyphs import warn_of_missing_glyphs

WIDTH = 6.85
"""The width of the page's text, in inches. Figures are drawn at their printed size."""
DPI = 220
TEXT_SIZE = 8.0

INK, MUTED, RULE, FILL = "#1d2730", "#5d6974", "#dfe4e8", "#e3e7eb"
UP, DOWN = "#c8501e", "#2b7bb9"
"""For contributions that raise and that lower a prediction."""
SERIES = ("#0b5d9e", "#e69f00", "#009e73", "#cc5f9e", "#56b4e9", "#b04a00", "#6b5ca5", "#7d7d2e")
_MARKERS = "osD^vP<>"
_UNITS = ((1e12, "tn"), (1e9, "bn"), (1e6, "m"))
_EDGE_PIXELS = 5

P = ParamSpec("P")
_models: ContextVar[list[str] | None] = ContextVar("models", default=None)
_drawings: dict[str, Callable[..., Figure]] = {}
_styling = RLock()


@cache
def _style() -> dict[Any, Any]:
    defaults = {key: value for key, value in mpl.rcParamsDefault.items() if not key.startswith("backend")}
    return defaults | {
        "font.family": fonts.families(),
        "font.size": TEXT_SIZE,
        "text.parse_math": False,
        "text.color": INK,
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


_TICKS = {"color": "#9aa5ae", "labelcolor": INK, "major.size": 2.5, "major.width": 0.6, "major.pad": 2.5}


@contextmanager
def _styled() -> Iterator[None]:
    """matplotlib's settings are global, so threads take turns, and each puts the user's own back."""
    with _styling, mpl.rc_context(_style()), fonts.without_font_warnings():
        yield


class _StyledFigure(Figure):
    """Keeps the style whenever it is drawn, since matplotlib makes tick labels only then."""

    def draw(self, renderer: Any) -> None:
        with _styled():
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        return to_png(self, dpi=130)


@contextmanager
def model_order(models: Sequence[str]) -> Iterator[None]:
    """Within it, each model keeps the colour and marker of its position."""
    token = _models.set(list(models))
    try:
        yield
    finally:
        _models.reset(token)


def drawing(function: Callable[P, Figure]) -> Callable[P, Figure]:
    """Marks a figure function: it draws in the product's style, and templates may call it by name."""

    @wraps(function)
    def styled(*arguments: P.args, **options: P.kwargs) -> Figure:
        with _styled(), model_order(_models.get() or ()):
            figure = function(*arguments, **options)
        # Within a document or another figure, that one warns for all.
        if _models.get() is None:
            warn_of_missing_glyphs(fonts.missing_glyphs(figure))
        return figure

    _drawings[f"{function.__module__.removeprefix('xaireport.figures.')}.{function.__name__}"] = styled
    return styled


def drawing_named(name: str) -> Callable[..., Figure]:
    """The figure function "module.function"."""
    if (
        re.fullmatch(r"\w+\.\w+", name)
        and resources.files(__package__).joinpath(name.split(".")[0] + ".py").is_file()
    ):
        import_module(f"xaireport.figures.{name.split('.')[0]}")
    if name not in _drawings:
        raise InputError(f'There is no figure "{name}". Copy the name from one of the product\'s templates.')
    return _drawings[name]


def _position(model: str) -> int:
    models = _models.get()
    if models is None:
        return 0
    if model not in models:
        models.append(model)
    return models.index(model) % len(SERIES)


def colour(model: str) -> str:
    return SERIES[_position(model)]


def marker(model: str) -> str:
    """Tells the models apart in grey."""
    return _MARKERS[_position(model)]


def canvas(
    height: float,
    columns: int = 1,
    rows: int = 1,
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
    """A figure and its panels in reading order. All lengths are inches; `across` and `down` are the gaps."""
    figure = _StyledFigure(figsize=(width, height))
    FigureCanvasAgg(figure)
    shares = np.array(widths or [1.0] * columns)
    panel_widths = (width - left - right - across * (columns - 1)) * shares / shares.sum()
    panel_height = (height - top - bottom - down * (rows - 1)) / rows
    panels = []
    for row in range(rows):
        y = height - top - panel_height - row * (panel_height + down)
        for column in range(columns):
            x = left + panel_widths[:column].sum() + across * column
            panel = figure.add_axes((x / width, y / height, panel_widths[column] / width, panel_height / height))
            number_ticks(panel.xaxis)
            number_ticks(panel.yaxis)
            panels.append(panel)
    return figure, panels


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
            exact = (
                n
                for n in range(2, 9)
                if np.allclose([float(f"{x:.{n - 1}e}") for x in ticks], ticks, 0, largest / 1e9)
            )
            digits = next(exact, 3)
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


def date_ticks(axis: Axis) -> None:
    """Labels for an axis of days since 1970."""
    axis.set_major_locator(MaxNLocator(3, integer=True))
    axis.set_major_formatter(FuncFormatter(lambda x, _: wording.date_label(x)))


def text_width(text: str, size: float = TEXT_SIZE) -> float:
    """The width of one line, in inches."""
    font = font_manager.FontProperties(family=fonts.families(), size=size)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72


def shorten(text: object, inches: float = 1.7, size: float = TEXT_SIZE) -> str:
    """A user's text on one line of at most this width; its middle gives way, since ends tell names apart."""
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
    panel.set_yticks(range(len(labels)), [shorten(label, inches) for label in labels])
    panel.set_ylim(len(labels) - 0.4, -0.6)
    panel.tick_params(axis="y", length=0)


def level_ticks(panel: Axes, labels: Sequence[object], inches: float = 0.6) -> None:
    """Names the positions 0, 1, ... along x. Crowded labels are slanted, and take up to `inches` in length."""
    room = panel.get_position().width * panel.figure.get_figwidth() / max(1, len(labels))  # type: ignore[union-attr]
    panel.set_xlim(-0.6, len(labels) - 0.4)
    texts = [shorten(label, max(inches, room - 0.04)) for label in labels]
    if all(text_width(text) <= room - 0.04 for text in texts):
        panel.set_xticks(range(len(texts)), texts)
    elif 0.085 <= room < 0.17:
        # Too close to slant, but upright every level can still be named.
        upright = [shorten(label, 0.75 * inches, 6.4) for label in labels]
        panel.set_xticks(range(len(labels)), upright, rotation=90, size=6.4)
    else:
        step = int(np.ceil(0.17 / room))
        positions = range(0, len(texts), step)
        panel.set_xticks(positions, texts[::step], rotation=40, ha="right", rotation_mode="anchor", size=7.4)


def legend(figure: Figure, entries: Sequence[tuple[Artist | Any, str]], left: float = 0.55) -> None:
    """One row of (handle, label) along the top edge. It needs 0.25 inches of the `top` margin."""
    room = (figure.get_figwidth() - left) / max(1, len(entries)) - 0.4
    total = sum(text_width(label) + 0.42 for _, label in entries)
    fits = total <= figure.get_figwidth() - left
    figure.legend(
        [handle for handle, _ in entries],
        [shorten(label, np.inf if fits else max(room, 0.3)) for _, label in entries],
        loc="upper left",
        bbox_to_anchor=(left / figure.get_figwidth(), 1),
        ncols=max(1, len(entries)),
        borderaxespad=0,
        handlelength=1.7,
        handletextpad=0.5,
        columnspacing=1.4,
    )


def _whole_picture(figure: Figure) -> Image.Image:
    """The figure's pixels. The paper grows if a label, such as a very long number, would be cut off."""
    surface = FigureCanvasAgg(figure)
    surface.draw()
    pixels, edge = np.asarray(surface.buffer_rgba()), _EDGE_PIXELS
    # Measuring every label costs about as much as drawing it, so only ink at an edge leads to that.
    if any((strip < 255).any() for strip in (pixels[:edge], pixels[-edge:], pixels[:, :edge], pixels[:, -edge:])):
        with _styled():
            needed = Bbox.union([figure.get_tightbbox(), figure.bbox_inches])
            if np.subtract(needed.size, figure.bbox_inches.size).max() > 2 / figure.dpi:
                figure.savefig(stream := BytesIO(), format="png", dpi=figure.dpi, bbox_inches=needed.padded(0.01))
                return Image.open(stream)
    return Image.fromarray(pixels)


def to_png(figure: Figure, dpi: int = DPI) -> bytes:
    """The figure as a palette PNG, whose size does not depend on how many points it shows."""
    figure.set_dpi(dpi)
    indexed = _whole_picture(figure).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    # The octree averages its cells, which would tint the paper.
    palette = np.array(indexed.getpalette()).reshape(-1, 3)
    palette[palette.min(axis=1) >= 250] = 255
    indexed.putpalette(palette.ravel().tolist())
    stream = BytesIO()
    indexed.save(stream, "PNG", bits=8)
    return stream.getvalue()

"""The figures' fonts, and the characters that none of them has."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import resources

from matplotlib import font_manager

_FALLBACKS = (
    "DejaVu Sans",
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "Noto Sans SC",
    "Microsoft YaHei",
    "PingFang SC",
    "Hiragino Sans GB",
    "WenQuanYi Zen Hei",
    "WenQuanYi Micro Hei",
    "Malgun Gothic",
    "Arial Unicode MS",
)


@cache
def families() -> list[str]:
    """The product's font, and then the installed ones that supply what it lacks."""
    for font in resources.files("xaireport_templates").joinpath("fonts").iterdir():
        if font.name.endswith(".ttf"):
            font_manager.fontManager.addfont(str(font))
    installed = set(font_manager.get_font_names())
    return ["Source Sans 3", *(name for name in _FALLBACKS if name in installed)]


@contextmanager
def without_font_warnings() -> Iterator[None]:
    """Silences matplotlib on fallback fonts without a semibold, and on missing glyphs, which we report once."""

    def is_of_interest(record: logging.LogRecord) -> bool:
        return "font weight" not in record.getMessage()

    logger = logging.getLogger(font_manager.__name__)
    logger.addFilter(is_of_interest)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            yield
    finally:
        logger.removeFilter(is_of_interest)


def missing_glyphs(texts: Iterable[str]) -> frozenset[str]:
    """The characters of these texts that show as boxes."""
    characters = set("".join(texts))
    return frozenset(each for each in characters if not each.isascii() and not _has_glyph(each))


@cache
def _has_glyph(character: str) -> bool:
    with without_font_warnings():
        paths = [font_manager.findfont(font_manager.FontProperties(family=[name])) for name in families()]
    return any(font_manager.get_font(path).get_char_index(ord(character)) for path in paths)

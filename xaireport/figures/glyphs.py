"""The warning about characters that no font has. The PDF shares it, so it does not import matplotlib."""

import logging
from collections.abc import Collection

from xaireport.errors import listing

_log = logging.getLogger(__name__)


def warn_of_missing_glyphs(characters: Collection[str]) -> None:
    if characters:
        shown = [each if each.isprintable() else f"U+{ord(each):04X}" for each in sorted(characters)]
        _log.warning(
            "Some characters show as boxes (%s). Install a font that has their glyphs, such as Noto Sans CJK.",
            listing(shown, 5),
        )

"""The organisation's logo and people's own pictures, as images that a document can carry."""

import io
import re
from base64 import b64encode
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from xaireport.errors import InputError
from xaireport.limits import require_within
from xaireport.text import read_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_LOGO_BYTES = 10_000_000
PICTURE_DPI = 220

_MAX_SVG_BYTES = 500_000
_MAX_SVG_SHAPES = 50_000
_MAX_SVG_DEPTH = 50
_MAX_GIVEN_PIXELS = 50_000_000
_MAX_PIXELS = (900, 300)
_PAGE_PIXELS = (1507, 1500)
_SCREEN_DPI = 96
_ADDRESS = re.compile(r"""(?:url\(|@import)\s*["']?([^"')\s]*)""", re.IGNORECASE)
_EMBEDDED = re.compile(r"#|data:(?!image/svg)", re.IGNORECASE)


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def logo_uri(path: Path) -> str:
    """The logo as a data URI. A bitmap is cut down to print size, and loses its metadata."""
    content, name = read_bytes(path), f'The logo "{path.name}"'
    if path.suffix.lower() == ".svg":
        return _svg_uri(content, name)
    image = _opened(content, name)
    image.thumbnail(_MAX_PIXELS)
    return _saved(image, "PNG")


def picture_uri(content: bytes, file: str) -> str:
    """A picture as a data URI. A bitmap keeps its size on paper as far as it fits, at the figures' resolution."""
    name = f'The picture "{file}"'
    if file.lower().endswith(".svg"):
        return _svg_uri(content, name)
    image = _opened(content, name)
    dots = max(float(image.info.get("dpi", [0])[0]), _SCREEN_DPI)
    scale = min(PICTURE_DPI / dots, _PAGE_PIXELS[0] / image.width, _PAGE_PIXELS[1] / image.height)
    image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    return _saved(image.convert("RGB"), "JPEG") if content.startswith(b"\xff\xd8") else _saved(image, "PNG")


def _svg_uri(content: bytes, name: str) -> str:
    _require_small(content, name, _MAX_SVG_BYTES)
    return data_uri("image/svg+xml", _self_contained(content, name))


def _require_small(content: bytes, name: str, limit: int) -> None:
    if len(content) > limit:
        raise InputError(f"{name} is larger than {limit // 1000:,} kB. Use a smaller file.")


def _opened(content: bytes, name: str) -> "Image":
    from PIL import Image, ImageOps

    _require_small(content, name, MAX_LOGO_BYTES)
    try:
        image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"])
        require_within(image.width * image.height, _MAX_GIVEN_PIXELS, name, "pixels", "Scale it down.")
        return ImageOps.exif_transpose(image).convert("RGBA")
    except InputError:
        raise
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} cannot be read as an image. Save it as PNG, JPEG or SVG.") from error


def _saved(image: "Image", kind: str) -> str:
    image.info.clear()
    file = io.BytesIO()
    image.save(file, kind, quality=90)
    return data_uri(f"image/{kind.lower()}", file.getvalue())


def _self_contained(content: bytes, name: str) -> bytes:
    """The SVG as it came. Raises InputError if it is invalid, loads another file or is too complex to draw."""
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f"{name} is not valid SVG: {error}. Save it again, or as PNG.") from error
    if root.tag.rpartition("}")[2] != "svg":
        raise InputError(f"{name} is XML, but not an SVG drawing. Name a picture.")
    if not all(_EMBEDDED.match(address) for element in root.iter() for address in _addresses(element)):
        raise InputError(f"{name} refers to another file, and documents load nothing. Save it as PNG.")
    by_address = {f"#{element.get('id')}": element for element in root.iter()}

    @cache
    def shapes(element: ElementTree.Element, depth: int) -> int:
        """How many elements are drawn for this one, with each reference counted as a copy."""
        if depth > _MAX_SVG_DEPTH:
            raise InputError(f"{name} nests too deeply, or refers to itself. Save it as PNG.")
        referred = [by_address[address] for address in _addresses(element) if address in by_address]
        return 1 + sum(shapes(each, depth + 1) for each in (*element, *referred))

    require_within(shapes(root, 0), _MAX_SVG_SHAPES, name, "shapes", "Save it as PNG.")
    return content


def _addresses(element: ElementTree.Element) -> list[str]:
    """The addresses that an element loads. A hyperlink's is not among them, since it loads nothing."""
    linked = [value for attribute, value in element.items() if attribute.endswith("href")]
    styles = [*element.attrib.values(), *[element.text or ""] * element.tag.endswith("style")]
    return linked * (not element.tag.endswith("}a")) + [
        each for style in styles for each in _ADDRESS.findall(style)
    ]

"""The organisation's logo, as an image that a document can carry."""

import io
import re
from base64 import b64encode
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from xaireport.errors import InputError
from xaireport.limits import require_within
from xaireport.text import read_bytes

MAX_LOGO_BYTES = 10_000_000

_MAX_SVG_BYTES = 500_000
_MAX_SVG_SHAPES = 50_000
_MAX_SVG_DEPTH = 50
_MAX_GIVEN_PIXELS = 50_000_000
_MAX_PIXELS = (900, 300)
_ADDRESS = re.compile(r"""(?:url\(|@import)\s*["']?([^"')\s]*)""", re.IGNORECASE)
_EMBEDDED = re.compile(r"#|data:(?!image/svg)", re.IGNORECASE)


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{b64encode(content).decode()}"


def logo_uri(path: Path) -> str:
    """The logo as a data URI. A bitmap is cut down to print size, and loses its metadata."""
    content = read_bytes(path)
    is_svg = path.suffix.lower() == ".svg"
    limit = _MAX_SVG_BYTES if is_svg else MAX_LOGO_BYTES
    if len(content) > limit:
        raise InputError(f'The logo "{path.name}" is larger than {limit // 1000:,} kB. Use a smaller file.')
    if is_svg:
        return data_uri("image/svg+xml", _self_contained(content, path.name))
    return data_uri("image/png", _as_png(content, path.name))


def _as_png(content: bytes, name: str) -> bytes:
    from PIL import Image, ImageOps

    try:
        image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"])
        require_within(
            image.width * image.height, _MAX_GIVEN_PIXELS, f'The logo "{name}"', "pixels", "Scale it down."
        )
        upright = ImageOps.exif_transpose(image).convert("RGBA")
    except InputError:
        raise
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f'The logo "{name}" cannot be read as an image. Save it as PNG, JPEG or SVG.') from error
    upright.thumbnail(_MAX_PIXELS)
    upright.info.clear()
    png = io.BytesIO()
    upright.save(png, "PNG")
    return png.getvalue()


def _self_contained(content: bytes, name: str) -> bytes:
    """The SVG as it came. Raises InputError if it is invalid, loads another file or is too complex to draw."""
    try:
        root = ElementTree.fromstring(content)
    except ElementTree.ParseError as error:
        raise InputError(f'The logo "{name}" is not valid SVG: {error}. Save it again, or as PNG.') from error
    if root.tag.rpartition("}")[2] != "svg":
        raise InputError(f'The logo "{name}" is XML, but not an SVG drawing. Name a picture.')
    if not all(_EMBEDDED.match(address) for element in root.iter() for address in _addresses(element)):
        raise InputError(f'The logo "{name}" refers to another file, and documents load nothing. Save it as PNG.')
    by_address = {f"#{element.get('id')}": element for element in root.iter()}

    @cache
    def shapes(element: ElementTree.Element, depth: int) -> int:
        """How many elements are drawn for this one, with each reference counted as a copy."""
        if depth > _MAX_SVG_DEPTH:
            raise InputError(f'The logo "{name}" nests too deeply, or refers to itself. Save it as PNG.')
        referred = [by_address[address] for address in _addresses(element) if address in by_address]
        return 1 + sum(shapes(each, depth + 1) for each in (*element, *referred))

    require_within(shapes(root, 0), _MAX_SVG_SHAPES, f'The logo "{name}"', "shapes", "Save it as PNG.")
    return content


def _addresses(element: ElementTree.Element) -> list[str]:
    """The addresses that an element loads. A hyperlink's is not among them, since it loads nothing."""
    linked = [value for attribute, value in element.items() if attribute.endswith("href")]
    styles = [*element.attrib.values(), *[element.text or ""] * element.tag.endswith("style")]
    return linked * (not element.tag.endswith("}a")) + [
        each for style in styles for each in _ADDRESS.findall(style)
    ]

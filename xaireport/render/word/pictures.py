"""A page's pictures in the Word file, at the size that they have in the PDF."""

import io
import re
from base64 import b64decode
from itertools import count
from typing import Any
from urllib.parse import unquote_to_bytes
from xml.etree import ElementTree

from docx.opc.constants import RELATIONSHIP_TYPE
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from docx.oxml.shape import CT_Inline
from docx.shared import Inches
from lxml import etree
from PIL import Image, ImageDraw, ImageFont

from xaireport.errors import InputError
from xaireport.render.environment import TEMPLATES

_FIGURE_DPI, _SCREEN_DPI = 220, 96
_LOGO_INCHES = (1.8, 0.55)
_TALLEST = 7.5
_SVG_EXTENSION = (
    f'<a:extLst {nsdecls("a", "r")}><a:ext uri="{{{{96DAC541-7B7A-43D3-8B79-37D633B846F1}}}}"><asvg:svgBlip '
    'xmlns:asvg="http://schemas.microsoft.com/office/drawing/2016/SVG/main" r:embed="{}"/></a:ext></a:extLst>'
)


class Pictures:
    """Adds pictures to the document's main `part`."""

    def __init__(self, part: Any) -> None:
        self._part = part
        # The firm's header may number its own pictures from 1.
        self._ids = count(10_000)

    def run(self, image: Any, room: float) -> str:
        """The run that shows an <img>, at most `room` inches wide. Raises InputError if it is not in the page."""
        address, alt = image.get("src", ""), image.get("alt", "")
        header, _, data = address.partition(",")
        try:
            if not header.startswith("data:"):
                raise ValueError(address)
            content = b64decode(data + "==") if header.endswith(";base64") else unquote_to_bytes(data)
            drawing = content if "svg" in header else None
            bitmap, pixels = _stand_in(drawing, alt) if drawing else _readable(content)
        except (OSError, ValueError, ElementTree.ParseError, Image.DecompressionBombError) as error:
            raise InputError(
                f'The Word file would lack the picture "{alt or address:.60}". Documents load nothing: the '
                "templates must hold each image, whole, as a data: address."
            ) from error
        width, height = _inches(image, pixels, room, is_drawing=bool(drawing))
        key, _ = self._part.get_or_add_image(io.BytesIO(bitmap))
        inline = CT_Inline.new_pic_inline(next(self._ids), key, "picture", Inches(width), Inches(height))
        inline.docPr.set("descr", alt)
        if drawing:
            name = self._part.package.next_partname("/word/media/drawing%d.svg")
            part = Part(name, "image/svg+xml", drawing, self._part.package)
            extension = _SVG_EXTENSION.format(self._part.relate_to(part, RELATIONSHIP_TYPE.IMAGE))
            next(inline.iter(qn("a:blip"))).append(parse_xml(extension))
        return f"<w:r><w:drawing>{etree.tostring(inline, encoding='unicode')}</w:drawing></w:r>"


def _inches(image: Any, pixels: tuple[float, float], room: float, is_drawing: bool) -> tuple[float, float]:
    dpi = _FIGURE_DPI if image.xpath("ancestor::figure") and not is_drawing else _SCREEN_DPI
    width, height = pixels[0] / dpi, pixels[1] / dpi
    if stated := re.search(
        r"(?<![\w-])width: *([\d.]+)(%|px|in|mm)", f"{image.get('style')} width:{image.get('width')}px"
    ):
        wanted = float(stated[1]) * {"%": room / 100, "px": 1 / _SCREEN_DPI, "in": 1, "mm": 1 / 25.4}[stated[2]]
        width, height = (wanted, height * wanted / width) if wanted else (width, height)
    widest, tallest = _LOGO_INCHES if "logo" in image.classes else (room, _TALLEST)
    scale = min(1, widest / width, tallest / height)
    return width * scale, height * scale


def _readable(content: bytes) -> tuple[bytes, tuple[float, float]]:
    """The picture as a PNG, which every Word reads, and its size."""
    picture = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP", "BMP"])
    if picture.format == "PNG" or "jfif" in picture.info:
        return content, picture.size
    picture.convert("RGBA").save(stream := io.BytesIO(), "PNG")
    return stream.getvalue(), picture.size


def _stand_in(drawing: bytes, alt: str) -> tuple[bytes, tuple[float, float]]:
    """An SVG's size, and its description as a picture for programs that cannot draw it, like Word before 2016."""
    root = ElementTree.fromstring(drawing)
    units = {"": 1, "px": 1, "pt": 96 / 72, "in": 96, "mm": 96 / 25.4, "cm": 96 / 2.54}
    stated = [re.fullmatch(r"([\d.]+) *(px|pt|in|mm|cm|)", root.get(side, "")) for side in ("width", "height")]
    sizes = [float(each[1]) * units[each[2]] for each in stated if each]
    if len(sizes) < 2:
        sizes = [float(each) for each in re.split(r"[\s,]+", root.get("viewBox", "0 0 300 150").strip())[2:]]
    width, height = (max(1.0, each) for each in sizes)
    picture = Image.new("L", (600, min(2000, max(60, round(600 * height / width)))), "white")
    font = ImageFont.truetype(TEMPLATES / "fonts/SourceSans3-Semibold.ttf", min(56, 1100 // max(1, len(alt[:90]))))
    ImageDraw.Draw(picture).text((300, picture.height / 2), " ".join(alt[:90].split()), 90, font, "mm")
    picture.save(stream := io.BytesIO(), "PNG")
    return stream.getvalue(), (width, height)

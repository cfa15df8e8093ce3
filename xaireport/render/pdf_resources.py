"""Hands a page's fonts and figures to WeasyPrint as bytes, which spares its parsers megabytes of base64.

WeasyPrint would unpack each figure to full colour and compress it twice, which takes a third of its time and
doubles the file. So it lays out a blank JPEG of the figure's size, which it passes through untouched, and the
figure's own compressed pixels then take that one's place.
"""

import io
import re
import struct
import zlib
from base64 import b64decode
from typing import Any

import pydyf
from PIL import Image
from weasyprint.urls import URLFetcher, URLFetcherResponse

_LARGEST_SIDE = 6000
_FONT = re.compile(r"(?<=src: url\()data:(font/ttf);base64,([A-Za-z0-9+/=]+)")
_PNG = re.compile(r'(?<= src=")data:(image/png);base64,([A-Za-z0-9+/=]+)')


class Resources(URLFetcher):
    """Serves what `take_from` took out of the page, and data: addresses. Any other address is an error."""

    def __init__(self) -> None:
        super().__init__(allowed_protocols=["data"], fail_on_errors=True)
        self._held: dict[str, tuple[bytes, dict[str, str]]] = {}
        self._figures: dict[bytes, dict[bytes, bytes]] = {}

    def take_from(self, page: str) -> str:
        """The page with short addresses in place of its fonts and figures."""
        head, divider, body = page.partition("</head>")
        return _FONT.sub(self._take, head) + divider + _PNG.sub(self._take, body)

    def _take(self, match: re.Match[str]) -> str:
        address = f"held:{match[1]}/{len(self._held)}"
        content, kind = b64decode(match[2].rstrip("=") + "=="), match[1]
        if chunks := _palette_chunks(content):
            Image.new("L", _size(chunks)).save(blank := io.BytesIO(), "JPEG", comment=address)
            content, kind = blank.getvalue(), "image/jpeg"
            self._figures[content] = chunks
        self._held[address] = content, {"Content-Type": kind}
        return address

    def put_figures_into(self, pdf: Any) -> None:
        """Replaces each blank in the finished PDF by its figure. PDF reads a PNG's compressed rows as they are."""
        sizes = {_size(chunks) for chunks in self._figures.values()}
        for image in pdf.objects:
            if not isinstance(image, pydyf.Stream) or image.extra.get("Filter") != "/DCTDecode":
                continue
            if chunks := self._figures.get(image.stream[0].data):
                palette = chunks[b"PLTE"]
                image.stream = [chunks[b"IDAT"]]
                image.extra["Filter"] = "/FlateDecode"
                image.extra["DecodeParms"] = pydyf.Dictionary({"Predictor": 15, "Columns": _size(chunks)[0]})
                image.extra["ColorSpace"] = pydyf.Array(
                    ["/Indexed", "/DeviceRGB", len(palette) // 3 - 1, f"<{palette.hex()}>"]
                )
            elif (image.extra["Width"], image.extra["Height"]) in sizes and image.extra[
                "ColorSpace"
            ] == "/DeviceGray":
                raise RuntimeError("WeasyPrint changed a figure's stand-in, and the PDF would show it blank.")

    def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
        return URLFetcherResponse(url, *self._held[url]) if url in self._held else super().fetch(url, headers)


def pack_attachments(pdf: Any) -> None:
    """Compresses the attached files. WeasyPrint's own level takes ten times as long, to save a tenth."""
    for file in pdf.objects:
        if isinstance(file, pydyf.Stream) and file.compress and file.extra.get("Type") == "/EmbeddedFile":
            file.stream, file.compress = [zlib.compress(b"".join(file.stream), 4)], False
            file.extra["Filter"] = "/FlateDecode"


def _palette_chunks(png: bytes) -> dict[bytes, bytes] | None:
    """The parts of a sound PNG like our figures: opaque, with a palette and a byte per pixel. Else None."""
    chunks: dict[bytes, bytes] = {}
    place = 8
    while png.startswith(b"\x89PNG") and place + 12 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, place)
        end = place + 8 + length
        if zlib.crc32(png[place + 4 : end]).to_bytes(4) != png[end : end + 4]:
            return None
        chunks[kind], place = chunks.get(kind, b"") + png[place + 8 : end], end + 4
    is_plain = set(chunks) == {b"IHDR", b"PLTE", b"IDAT", b"IEND"} and chunks[b"IHDR"][8:] == bytes([8, 3, 0, 0, 0])
    return chunks if is_plain and 0 < min(_size(chunks)) <= max(_size(chunks)) <= _LARGEST_SIDE else None


def _size(chunks: dict[bytes, bytes]) -> tuple[int, int]:
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    return width, height

"""Hands a page's fonts and figures to WeasyPrint as bytes, which spares its parsers megabytes of base64."""

import re
from base64 import b64decode
from typing import Any

from weasyprint.urls import URLFetcher, URLFetcherResponse

_FONT = re.compile(r"(?<=src: url\()data:(font/ttf);base64,([A-Za-z0-9+/=]+)")
_PNG = re.compile(r'(?<= src=")data:(image/png);base64,([A-Za-z0-9+/=]+)')


class Resources(URLFetcher):
    """Serves what `take_from` took out of the page, and data: addresses. Any other address is an error."""

    def __init__(self) -> None:
        super().__init__(allowed_protocols=["data"], fail_on_errors=True)
        self._held: dict[str, tuple[bytes, dict[str, str]]] = {}

    def take_from(self, page: str) -> str:
        """The page with short addresses in place of its fonts and figures."""
        head, divider, body = page.partition("</head>")
        return _FONT.sub(self._take, head) + divider + _PNG.sub(self._take, body)

    def _take(self, match: re.Match[str]) -> str:
        address = f"held:{match[1]}/{len(self._held)}"
        self._held[address] = b64decode(match[2].rstrip("=") + "=="), {"Content-Type": match[1]}
        return address

    def fetch(self, url: str, headers: Any = None) -> URLFetcherResponse:
        return URLFetcherResponse(url, *self._held[url]) if url in self._held else super().fetch(url, headers)

"""Turning a user's text file into text."""

import codecs
from dataclasses import dataclass
from pathlib import Path

from xaireport.errors import InputError

_NAMES = {"utf-8": "UTF-8", "utf-16-le": "UTF-16", "utf-16-be": "UTF-16", "cp1252": "Windows-1252"}


@dataclass(frozen=True)
class Text:
    """A decoded file. `encoding` is a name to print; `assumed` says that other code pages would have fitted too."""

    text: str
    encoding: str
    assumed: bool = False


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f'"{path}" cannot be read: {error.strerror}. Check the path.') from error


def read_text(path: Path, encoding: str | None = None) -> Text:
    return decoded_text(read_bytes(path), path.name, encoding)


def decoded_text(content: bytes, name: str, encoding: str | None = None) -> Text:
    """A file's text: by its byte-order mark, else in `encoding` if given, else as UTF-8, else as Windows-1252."""
    if not content or (content.isascii() and not encoding):
        # Most settings files end here, and the library is slow to import.
        return Text(content.decode(), "UTF-8")
    from bs4.dammit import UnicodeDammit

    candidates = [codecs.lookup(encoding).name] if encoding else ["utf-8", "cp1252"]
    decoded = UnicodeDammit(content, user_encodings=candidates)
    # Where these fail, the library goes on to guess, and then to replace characters. Neither is wanted.
    allowed = [marked] if (marked := decoded.detector.sniffed_encoding) else candidates
    found = codecs.lookup(decoded.original_encoding or "ascii").name
    if decoded.contains_replacement_characters or found not in (codecs.lookup(each).name for each in allowed):
        tried = marked or encoding or "UTF-8 or Windows-1252"
        raise InputError(f"{name} is not text in {tried}. Save it as UTF-8; a table can also have data.encoding.")
    return Text(decoded.unicode_markup or "", _NAMES.get(found, found), found == "cp1252" and not encoding)

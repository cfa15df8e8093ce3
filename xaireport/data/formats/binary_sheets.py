"""The few records of a binary workbook (.xlsb) that say where its sheets and their cells are."""

import struct
from collections.abc import Iterator
from itertools import islice

_ROW, _DIMENSION, _SHEET = 0, 148, 156
_FILLED_CELLS = frozenset([*range(2, 12), 62])


def _records(content: bytes) -> Iterator[tuple[int, int]]:
    """Each record's kind, and where its data starts. Kind and length are written in seven bits to the byte."""
    position = 0
    while position < len(content):
        numbers = []
        for most_bytes in (2, 4):
            number = 0
            for place, byte in enumerate(content[position : position + most_bytes]):
                number |= (byte & 0x7F) << 7 * place
                position += 1
                if byte < 0x80:
                    break
            numbers.append(number)
        yield numbers[0], position
        position += numbers[1]


def sheet_relations(book: bytes) -> dict[str, str]:
    """By each sheet's name, the id under which the workbook refers to its file."""
    found = {}
    for kind, start in _records(book):
        if kind == _SHEET:
            relation, end = _text(book, start + 8)
            found[_text(book, end)[0]] = relation
    return found


def _text(content: bytes, start: int) -> tuple[str, int]:
    (length,) = struct.unpack_from("<i", content, start)
    end = start + 4 + 2 * max(length, 0)
    return content[start + 4 : end].decode("utf-16-le", "replace"), end


def spanned_area(sheet: bytes) -> int:
    """The cells from A1 to the last one, as the sheet declares at its start."""
    for kind, start in islice(_records(sheet), 10):
        if kind == _DIMENSION:
            _, last_row, _, last_column = struct.unpack_from("<4I", sheet, start)
            return (last_row + 1) * (last_column + 1)
    return 0


def closed_up(sheet: bytes) -> tuple[bytes, list[int], list[int], int]:
    """The sheet without its empty rows and columns, where the others stood, and the number of filled cells."""
    cells, row_start = [], None
    for kind, start in _records(sheet):
        if kind == _ROW:
            row_start = start
        elif kind in _FILLED_CELLS and row_start is not None:
            cells.append((row_start, start))
    moved, places = bytearray(sheet), []
    for starts in ({row for row, _ in cells}, [cell for _, cell in cells]):
        old = {start: struct.unpack_from("<I", sheet, start)[0] for start in starts}
        new = {place: rank for rank, place in enumerate(sorted(set(old.values())))}
        for start, place in old.items():
            struct.pack_into("<I", moved, start, new[place])
        places.append(list(new))
    return bytes(moved), places[0], places[1], len(cells)

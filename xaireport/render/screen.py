"""Makes the page usable in a browser: charts give their numbers and enlarge, and tables scroll and print whole.

It works on the finished page, so that every section and every user's template gains this without asking for it.
"""

import io
import re
import zipfile
from collections.abc import Mapping
from html import escape, unescape
from itertools import count, zip_longest

import pandas as pd
from pandas.api import types

from xaireport.evidence.wording import counted
from xaireport.render.chart_numbers import chart_numbers
from xaireport.render.csv_files import to_csv, with_mentions
from xaireport.render.look import data_uri
from xaireport.render.pictures import Order
from xaireport.sentences import tables as words

_SHOWN_ROWS = 500
_PLAIN_BYTES = 500_000
_PROSE = 90
"""A table with so long a cell is read row by row, not down its columns."""
_PRINTABLE = 140
"""The characters that fit across a sheet of paper in type that can be read."""
_BREAKABLE = 10
"""A name that may break anywhere still needs about this many characters."""

_FIGURE = re.compile(r"<figure\b[^>]*>(?:(?!<figure\b).)*?</figure>", re.DOTALL)
_IMAGE = re.compile(r"<img\b[^>]*>")
_CAPTIONED = re.compile(
    r'<p class="caption">((?:(?!</p>).)*)</p>\s*<div class="scroll">(<table\b[^>]*>)', re.DOTALL
)
_INNERMOST_TABLE = re.compile(r'(<div class="scroll">)?<table\b([^>]*)>((?:(?!<table\b).)*?)</table>', re.DOTALL)
_ROW = re.compile(r"<tr\b.*?</tr>", re.DOTALL)
_CELL = re.compile(r"<(t[dh])\b([^>]*)>(.*?)</\1>", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")


def for_screen(page: str, style: str, files: Mapping[str, bytes], orders: Mapping[str, Order]) -> str:
    """The page with its controls, and with the CSV `files` that it names.

    The controls' `style` goes before the page's own, which can then overrule it.
    """
    head, divider, body = page.partition("</head>") if "</head>" in page else ("", "", page)
    body = _CAPTIONED.sub(r'<div class="scroll">\2<caption><span class="caption">\1</span></caption>', body)
    body = _INNERMOST_TABLE.sub(_usable_table, body)
    body = _with_downloads(body, files)
    places = count(1)
    body = _FIGURE.sub(lambda figure: _usable_figure(figure[0], next(places), orders), body)
    before, opening, after = head.partition("<style")
    return f"{before}<style>\n{style}\n</style>\n{opening}{after}{divider}{body}"


def _usable_table(table: re.Match[str]) -> str:
    """The table with row headers, in a box that scrolls, and with the width that it needs in print."""
    box, attributes, content = table.groups()
    if 'role="presentation"' in attributes or "<th" not in content:
        return table[0]
    needs = [[_least_width(cell[2], cell[3]) for cell in _CELL.finditer(row)] for row in _ROW.findall(content)]
    characters = sum(max(column) + 2 for column in zip_longest(*needs, fillvalue=0))
    headings = [_TAG.sub("", cell[3]) for cell in _CELL.finditer(content.rpartition("</thead>")[0])]
    is_prose = any(len(_TAG.sub("", cell[3])) > _PROSE for cell in _CELL.finditer(content))
    # Page one's findings have fixed columns, which a phone would squeeze however short their text is.
    is_prose |= 'class="attention' in attributes
    if headings and (is_prose or characters > _PRINTABLE):
        attributes += " data-prose" * is_prose + " data-wide" * (characters > _PRINTABLE)
        content = _ROW.sub(lambda row: _with_labels(row[0], headings), content)
    content = _ROW.sub(lambda row: _with_row_header(row[0]), content)
    opened = f'<div class="scroll" tabindex="0" style="--characters: {characters}">'
    return f"{opened}<table{attributes}>{content}</table>{'' if box else '</div>'}"


def _least_width(attributes: str, content: str) -> int:
    """The characters of the cell that cannot be broken over lines."""
    if "colspan" in attributes:
        return 0
    lines = unescape(_TAG.sub("", re.sub(r"<br\s*/?>|</p>", "\n", content)))
    is_unbroken = ('class="n"' in attributes and "scope" not in attributes) or 'class="status' in content[:30]
    longest = max(map(len, lines.splitlines() if is_unbroken else lines.split()), default=0)
    return min(longest, _BREAKABLE) if re.search(r'class="(name|digest)', attributes) else longest


def _with_labels(row: str, headings: list[str]) -> str:
    """Each cell carries its column's heading, to be shown where there is no room for columns."""
    if len(_CELL.findall(row)) != len(headings) or "<td" not in row:
        return row
    labels = (escape(unescape(heading)) for heading in headings)
    return _CELL.sub(lambda cell: f'<{cell[1]}{cell[2]} data-label="{next(labels)}">{cell[3]}</{cell[1]}>', row)


def _with_row_header(row: str) -> str:
    """The first cell that names something becomes the row's header. A status does not name its row."""
    if "<th" in row:
        return row
    for cell in _CELL.finditer(row):
        if _TAG.sub("", cell[3]).strip() and not cell[3].lstrip().startswith('<span class="status'):
            return f'{row[: cell.start()]}<th scope="row"{cell[2]}>{cell[3]}</th>{row[cell.end() :]}'
    return row


def _with_downloads(body: str, files: Mapping[str, bytes]) -> str:
    """A file of tables/ that a remark names is carried in the page. Its later mentions lead to the first."""
    carried = set()

    def linked(name: str) -> str:
        if name in carried:
            return f'<a href="#file-{name}">{name}</a>'
        carried.add(name)
        return _download(name, files[name], name, f' id="file-{name}"')

    return with_mentions(body, files, linked)


def _download(name: str, content: bytes, label: str, attributes: str = "") -> str:
    """A link that saves a CSV file. A large one is zipped, to keep the page small."""
    if len(content) <= _PLAIN_BYTES:
        return f'<a{attributes} download="{name}" href="{data_uri("text/csv", content)}">{label}</a>'
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    address = data_uri("application/zip", packed.getvalue())
    return f'<a{attributes} download="{name}.zip" href="{address}">{label} (zipped)</a>'


def _usable_figure(figure: str, place: int, orders: Mapping[str, Order]) -> str:
    """A hidden check box enlarges the picture. The numbers follow the figure, folded away."""
    keys = re.findall(r' src="picture:([0-9a-f]{64})', figure)
    numbered = re.search(r"<b>Figure ([\w.]+)</b>", figure, re.ASCII)
    stem = f"figure-{numbered[1]}" if numbered else f"chart-{place}"
    tables = [each for key in keys for each in chart_numbers(orders[key]).items()]
    figure = _IMAGE.sub(
        r'<label class="chart"><input type="checkbox" aria-label="Enlarge the picture"><span>\g<0></span></label>',
        figure,
    )
    if not tables:
        return figure
    listed = "\n".join(_numbers_table(stem, name, table) for name, table in tables)
    whose = f"Figure {numbered[1]}" if numbered else "this chart"
    details = f'<details class="numbers"><summary>The numbers of {whose}</summary>\n{listed}\n</details>\n'
    return figure.removesuffix("</figure>") + details + "</figure>"


def _numbers_table(stem: str, name: str, table: pd.DataFrame) -> str:
    shown = table.head(_SHOWN_ROWS)
    cut = f" The first {_SHOWN_ROWS} of {len(table):,} rows are shown." if len(table) > _SHOWN_ROWS else ""
    aligned = [' class="n"' if types.is_numeric_dtype(kind) else "" for kind in table.dtypes]
    headings = "".join(
        f'<th scope="col"{align}>{escape(str(heading))}</th>' for heading, align in zip(table, aligned, strict=True)
    )
    frames = [f'<th scope="row"{aligned[0]}>{{}}</th>', *(f"<td{align}>{{}}</td>" for align in aligned[1:])]
    row = f"<tr>{''.join(frames)}</tr>"
    columns = [
        ["" if value is pd.NA else escape(words.cell(value), quote=False) for value in column.tolist()]
        for _, column in shown.items()
    ]
    link = _download(f"{stem}-{name}.csv", to_csv(table), f"Download as CSV ({counted(len(table), 'row')})")
    return (
        f'<p class="download">{link}</p><div class="scroll" tabindex="0"><table>'
        f'<caption><span class="caption">{escape(words.about(name))}{cut}</span></caption>'
        f"<thead><tr>{headings}</tr></thead><tbody>\n{''.join(map(row.format, *columns))}\n</tbody></table></div>"
    )

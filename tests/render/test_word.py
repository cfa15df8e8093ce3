"""The Word file is read back with python-docx, and compared with the page that it was made from."""

import io
import re
import zipfile
from datetime import UTC, datetime

import docx
import pytest
from docx.enum.section import WD_ORIENT
from docx.oxml.ns import qn
from docx.shared import Inches
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree
from markdown_it import MarkdownIt
from markupsafe import escape
from PIL import Image

from xaireport.errors import InputError
from xaireport.evidence.document import Look
from xaireport.render.look import data_uri
from xaireport.render.word.document import require_usable, write_word
from xaireport.render.word.markup import elements, tag

CREATED = datetime(2030, 1, 2, tzinfo=UTC)
FRONT = '<div id="running-title">Motor</div><section class="front"><h1>Motor</h1></section>'


def written(body, template=None):
    return write_word(
        f"<html><head><title>Motor</title></head><body>{body}</body></html>", Look(), CREATED, template
    )


def opened(body, template=None):
    return docx.Document(io.BytesIO(written(body, template)))


def styled(document):
    return [(each.style.name, each.text) for each in document.paragraphs if each.text]


def png(width=440, height=220):
    Image.new("RGB", (width, height), "red").save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def saved(document):
    document.save(stream := io.BytesIO())
    return stream.getvalue()


def edited(content, change):
    """The file with each part passed through `change(name, content)`, which drops it by returning None."""
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(stream := io.BytesIO(), "w") as new:
        for name in old.namelist():
            if (part := change(name, old.read(name))) is not None:
                new.writestr(name, part)
    return stream.getvalue()


def house():
    """A firm's template: a cover with a picture, the main section, and a sideways annex."""
    document = docx.Document()
    document.styles["Heading 1"].font.name = "Georgia"
    document.core_properties.last_modified_by = "A template's author"
    document.sections[0].header.paragraphs[0].text = "Model risk"
    document.add_paragraph("Sample text")
    document.add_picture(io.BytesIO(png()))
    document.add_section().left_margin = Inches(2)
    annex = document.add_section()
    annex.orientation, annex.page_width, annex.page_height = WD_ORIENT.LANDSCAPE, Inches(11), Inches(8.5)
    return document


def test_markdown_keeps_its_structure():
    text = (
        "## Scope\n\nSee *this* and [that](https://example.org/?a=1&b=2).\n\n3. one\n   - inner `a<b`\n\n   more\n"
        "4. two\n\n> Quoted\n\n```\nx  = 1\ny = 2\n```\n\n| a | b |\n|---|--:|\n| 01 | 2 |\n"
    )
    document = opened(MarkdownIt().enable("table").render(text))
    assert styled(document) == [
        ("Heading 1", "Scope"),
        ("Body Text", "See this and that."),
        ("List Number", "one"),
        ("List Bullet", "inner a<b"),
        ("Body Text", "more"),
        ("List Number", "two"),
        ("Quote", "Quoted"),
        ("Code", "x  = 1\ny = 2"),
    ]
    assert document.paragraphs[1].hyperlinks[0].url == "https://example.org/?a=1&b=2"
    assert document.element.xpath("//w:numPr/w:ilvl/@w:val") == ["0", "1", "0"]
    assert document.part.numbering_part.element.xpath("//w:startOverride/@w:val") == ["3"]
    (table,) = document.tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [["a", "b"], ["01", "2"]]
    assert [bool(row._tr.xpath("w:trPr/w:tblHeader")) for row in table.rows] == [True, False]
    assert table.cell(1, 1).paragraphs[0].alignment.name == "RIGHT"


def test_the_contents_are_filled_in_and_every_link_has_its_bookmark():
    document = opened(
        FRONT + '<section id="a"><h2>1 First</h2><p><a href="#row">There</a>, <a href="#nowhere">not</a></p>'
        '<h3>1.1 Part</h3><table><tr id="row"><td></td><td><a href="#a">Back</a></td></tr></table></section>'
    )
    assert [each for each in styled(document) if each[0].startswith("toc")] == [
        ("toc 1", "1 First"),
        ("toc 2", "1.1 Part"),
    ]
    assert document.element.xpath("//w:instrText/text()")[0].split()[0] == "TOC"
    anchors = document.element.xpath("//w:hyperlink/@w:anchor")
    assert len(anchors) == 4
    assert set(anchors) <= set(document.element.xpath("//w:bookmarkStart/@w:name"))


def test_a_figure_has_its_size_its_description_and_a_numbered_caption():
    image = f'<img src="{data_uri("image/png", png())}" alt="Claims rise &amp; fall">'
    document = opened(f"<figure>{image}<figcaption><b>Figure 4.2</b> Claims.</figcaption></figure>")
    (shape,) = document.inline_shapes
    assert (shape.width.inches, shape.height.inches, shape._inline.docPr.get("descr")) == (
        2,
        1,
        "Claims rise & fall",
    )
    assert document.paragraphs[0].paragraph_format.keep_with_next
    assert styled(document) == [("Caption", "Figure 4.2 Claims.")]
    assert document.element.xpath("//w:instrText/text()") == [r" SEQ Figure \r 2 "]


def test_an_svg_logo_is_carried_as_a_drawing_and_a_picture_from_elsewhere_is_refused():
    svg = b'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 100"><rect width="9" height="9"/></svg>'
    content = written(f'<img class="logo" src="{data_uri("image/svg+xml", svg)}" alt="Firm">')
    (shape,) = docx.Document(io.BytesIO(content)).inline_shapes
    assert shape.width / shape.height == 4
    assert zipfile.ZipFile(io.BytesIO(content)).read("word/media/drawing1.svg") == svg
    with pytest.raises(InputError, match="would lack the picture"):
        written('<img src="chart.png">')


def test_cells_that_span_keep_their_places():
    (table,) = opened(
        '<table><tr><td rowspan="2">a</td><td colspan="2">b</td></tr><tr><td>c</td>'
        "<td><table><tr><td>inner</td></tr></table></td></tr><tr><td>short</td></tr></table>"
    ).tables
    assert [[cell.text.strip() for cell in row.cells] for row in table.rows] == [
        ["a", "b", "b"],
        ["a", "c", ""],
        ["short", "", ""],
    ]
    assert table.cell(1, 2).tables[0].cell(0, 0).text == "inner"


def test_a_table_too_wide_for_the_page_continues_with_its_first_column():
    numbers = [f"{1_000_000 + each:,}" for each in range(80)]
    cells = "".join(f'<td class="n">{each}</td>' for each in numbers)
    document = opened(f"<table><tr><td>Name</td>{cells}</tr></table>")
    rows, section = [[cell.text for cell in table.rows[0].cells] for table in document.tables], document.sections[0]
    assert {row[0] for row in rows} == {"Name"}
    assert [text for row in rows for text in row[1:]] == numbers
    room = section.page_width - section.left_margin - section.right_margin
    assert all(sum(column.width for column in table.columns) <= room for table in document.tables)


@given(st.text(st.characters(exclude_categories=["Cs"]), max_size=30))
def test_any_text_stays_text(text):
    shown = "".join(each.text for each in opened(f"<p>[{escape(text)}]</p>").paragraphs)
    legal = re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", "\ufffd", text)
    assert shown.split() == f"[{legal}]".split()


@pytest.mark.parametrize("kind", [b"document.main", b"template.main"])
def test_a_template_gives_its_styles_page_and_header_and_none_of_its_text(kind):
    template = edited(saved(house()), lambda _, part: part.replace(b"document.main", kind))
    content = written(FRONT + "<h2>First</h2>", template)
    document = docx.Document(io.BytesIO(content))
    (section,) = document.sections
    assert document.paragraphs[-1].style.font.name == "Georgia"
    assert (section.left_margin.inches, section.orientation) == (2, WD_ORIENT.PORTRAIT)
    assert [each.text for each in section.header.paragraphs] == ["Model risk"]
    assert "Page 1 of" in section.footer.paragraphs[-1].text
    with zipfile.ZipFile(io.BytesIO(content)) as parts:
        assert not [name for name in parts.namelist() if "media" in name]
        assert not [name for name in parts.namelist() if re.search(b"Sample text|s author", parts.read(name))]


@pytest.mark.parametrize("name", [b"heading 1", "Überschrift 1".encode()])
def test_a_localised_and_numbered_heading_style_is_used_without_a_second_number(name):
    document = house()
    document.styles["Heading 1"].element.get_or_add_pPr().get_or_add_numPr().get_or_add_numId().val = 1

    def german(_, part):
        return part.replace(b'"Heading1"', b'"berschrift1"').replace(b'"heading 1"', b'"' + name + b'"')

    heading = opened("<h2>1 First</h2>", edited(saved(document), german)).paragraphs[0]
    assert (heading.style.style_id, heading.style.font.name) == ("berschrift1", "Georgia")
    assert heading._p.xpath("w:pPr/w:numPr/w:numId/@w:val") == ["0"]


def test_a_bare_template_gains_every_style_that_is_used():
    bare = docx.Document()
    bare.styles.element[:] = [bare.styles["Normal"].element]
    for key, relation in list(bare.part.rels.items()):
        if relation.reltype.endswith(("/numbering", "/settings")):
            del bare.part.rels[key]
    body = (
        FRONT
        + '<h2>A</h2><ul><li><span class="status fail">Fail</span></li></ul><table><tr><td>1</td></tr></table>'
    )
    document = opened(body, saved(bare))
    used = document.element.xpath("//w:pStyle/@w:val | //w:rStyle/@w:val | //w:tblStyle/@w:val")
    assert len(set(used)) > 6
    assert set(used) <= {style.style_id for style in document.styles}
    assert document.part.numbering_part.element.findall(qn("w:num"))


def test_a_footer_that_numbers_its_pages_stays_as_it_is():
    document = house()
    codes = ["PA", "GE"], ['HYPERLINK "https://example.org/link"']
    for pieces in codes:
        runs = [
            tag("fldChar", fldCharType="begin"),
            *(tag("instrText", each) for each in pieces),
            tag("fldChar", fldCharType="end"),
        ]
        document.sections[0].footer.paragraphs[0]._p.extend(elements("".join(tag("r", each) for each in runs)))
    assert [each.text for each in opened(FRONT, saved(document)).sections[0].footer.paragraphs] == [""]


def linking():
    document = house()
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/image"
    document.sections[0].header.part.relate_to("logo.png", kind, is_external=True)
    return saved(document)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: b"", "damaged"),
        (lambda: saved(house())[:-200], "damaged"),
        (lambda: edited(saved(house()), lambda name, part: part[:-9] if "styles" in name else part), "damaged"),
        (lambda: edited(saved(house()), lambda name, part: None if "document.xml" in name else part), "damaged"),
        (lambda: edited(saved(house()), lambda _, part: part.replace(b"document.main", b"macroEnabled")), "macros"),
        (linking, "links to another file"),
    ],
)
def test_an_unusable_template_is_refused(content, cause):
    with pytest.raises(InputError, match=f'Word template "house.docx".*{cause}'):
        require_usable(content(), "house.docx")


def test_every_part_is_xml_and_bears_no_time():
    with zipfile.ZipFile(io.BytesIO(written(FRONT))) as parts:
        assert {each.date_time for each in parts.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        assert all(etree.fromstring(parts.read(name)) is not None for name in parts.namelist())

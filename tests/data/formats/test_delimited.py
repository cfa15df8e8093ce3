"""Bytes become the text that was written, and no row is lost or shifted on the way to cells."""

import csv
import io

import numpy as np
import pytest

from xaireport import InputError
from xaireport.data.reading import open_source
from xaireport.render.environment import environment
from xaireport.spec.audit import read_toml
from xaireport.spec.data import FileSpec

NAMES = ["note", "age", "region"]


def load(tmp_path, content, names=NAMES, **spelling):
    path = tmp_path / "rows.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_source(path, FileSpec(**spelling), names).load(names)


def lines(count=30, separator=","):
    return [separator.join(NAMES), *(separator.join(["ok", str(20 + row), "North"]) for row in range(count))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("levels", [["Å", "Ö", "AB"], ["MÜ", "LÖ"], ["ÎLE", "CRÉÉ", "€ 5"]])
def test_levels_come_back_as_written(tmp_path, levels, encoding):
    content = "region,age\n" + "".join(f"{level},30\n" for level in levels * 20)
    assert load(tmp_path, content.encode(encoding), ["region"])["region"].tolist() == levels * 20


def test_another_code_page_is_named_and_never_guessed(tmp_path):
    content = "region,age\nŤahanovce,30\nПлзень,40\n"
    czech = content.replace("Плзень", "Plzeň").encode("cp1250")
    assert load(tmp_path, czech, ["region"], encoding="cp1250")["region"].tolist() == ["Ťahanovce", "Plzeň"]
    marked = b"\xfe\xff" + content.encode("utf-16-be")
    assert load(tmp_path, marked, ["region"], encoding="utf-16")["region"].tolist() == ["Ťahanovce", "Плзень"]
    for bad, spelling in [(czech, {}), (czech, {"encoding": "utf-8"}), (b"\xef\xbb\xbfregion\nZ\xfcrich\n", {})]:
        with pytest.raises(InputError, match=r"is not text in .* data\.encoding"):
            load(tmp_path, bad, ["region"], **spelling)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("seed", range(12))
def test_stray_quotes_never_cost_a_row(tmp_path, seed, separator):
    rng = np.random.default_rng(seed)
    rows = [line.split(separator) for line in lines(30, separator)]
    opening, closing = sorted(rng.choice(np.arange(1, 31), 2, replace=False))
    closing = opening + 1 if seed % 3 == 0 else closing
    rows[opening][rng.choice([0, 2])] = '"Big van'
    if seed % 4:
        rows[closing][rng.choice([0, 2])] = 'wheels 17"'
    with pytest.raises(InputError, match=f"a quote in row {opening + 1} opens a cell"):
        load(tmp_path, "\n".join(map(separator.join, rows)) + "\n", ["age"])


def test_quotes_line_breaks_and_spaces_that_belong_to_a_cell_stay(tmp_path):
    notes = ["1 High St,\nLeeds", 'a "big" van', "two\n\nlines", " padded", '17" wheels', "a,b"] * 3
    csv.writer(content := io.StringIO()).writerows([NAMES, *([note, 30, "North"] for note in notes)])
    assert load(tmp_path, content.getvalue())["note"].tolist() == notes
    assert load(tmp_path, 'age, note, region\n30, "a, b", North\n')["note"].tolist() == ["a, b"]


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("ok,50,North,,x\n", "row 32 has more cells"),
        ("ok,50,\nbig, van,51,\n", "row 33 has more cells"),
        ("ok,50,\n51,North\n", "row 33 has fewer cells"),
        ("ok,5", "row 32 has fewer cells"),
    ],
)
def test_a_row_whose_cells_slipped_is_refused(tmp_path, last, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, "\n".join([*lines(), last]))


def test_empty_cells_may_be_left_off_the_end_of_a_row(tmp_path):
    rows = load(tmp_path, "\n".join([*lines(), "ok,50", "ok,51,South"]))
    assert rows.iloc[-2:].to_numpy().tolist() == [["ok", "50", ""], ["ok", "51", "South"]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_and_templates_are_read_as_notepad_saves_them(tmp_path, encoding):
    (path := tmp_path / "audit.toml").write_bytes('title = "Zürich"\r\nid = "a"\r'.encode(encoding))
    assert read_toml(path) == {"title": "Zürich", "id": "a"}
    assert environment({"page.html": "Zürich".encode(encoding)}).get_template("page.html").render() == "Zürich"


def test_whatever_is_read_is_what_the_csv_module_reads(tmp_path):
    """Files with a few characters slipped in or lost are refused, or else give exactly their rows."""
    rng, read = np.random.default_rng(0), 0
    for _ in range(150):
        characters = list("\n".join(lines(4)[1:]) + "\n")
        for place in rng.integers(0, len(characters), rng.integers(1, 3)):
            characters[place] = rng.choice(['"', ",", "\n", "", '""', ",,\n"]) + characters[place] * rng.integers(2)
        content = "sep=,\n" + lines(0)[0] + "\n" + "".join(characters)
        try:
            found = load(tmp_path, content).to_numpy().tolist()
        except InputError:
            continue
        expected = [row for row in list(csv.reader(io.StringIO(content)))[2:] if any(row)]
        assert found == [[*row, "", ""][:3] for row in expected] and not any(any(row[3:]) for row in expected)
        read += 1
    assert 30 < read < 150

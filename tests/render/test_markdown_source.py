"""Comments and footnotes in a section of the user's own."""

import pytest

from xaireport.paths import Confines
from xaireport.pipeline.own_sections import own_section
from xaireport.spec.sections import SectionSpec


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("Sound. <!-- ask legal -->\r\nNext", "Sound. \nNext"),
        ("| a |\n<!-- two\n\nlines -->\n| b |", "| a |\n| b |"),
        ("`<!-- code -->`\n```\n<!-- code --> [^a]\n```", "`<!-- code -->`\n```\n<!-- code --> [^a]\n```"),
        ("Never <!-- closed", "Never <!-- closed"),
        ("Old[^a][^b] [^c]\n[^a]: Ibid.\n[^b]: Minutes", "Old¹ ² [^c]\n\n¹ Ibid.\n\n² Minutes"),
    ],
)
def test_comments_are_not_stored_and_no_footnote_is_lost(tmp_path, written, stored):
    assert own_section("scope", SectionSpec(text=written), Confines(tmp_path), "Scope").parts == (stored,)

import runpy
import shutil
from pathlib import Path

from tests.pages import assert_reads_well, visible_text
from xaireport import audit
from xaireport.evidence.governance import Response
from xaireport.evidence.register import register_of


def test_the_validators_words_match_what_the_checks_find(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[2] / "examples" / "validation", tmp_path / "validation")
    runpy.run_path(str(folder / "prepare.py"), run_name="__main__")
    skip = ["surrogate", "interactions", "glm", "shap", "importance", "effects", "design"]
    report = audit(folder / "audit.toml", analysis={"skip": skip})
    register = register_of(report.evidence)
    assert all(register.entry(each.key) for each in report.evidence.find_all(Response))
    assert [each.key for each in register.open if each.severity == "high"] == ["VAL-01", "segment-bias:age"]
    assert all(each.has_plan for each in register.open)
    assert_reads_well(page := report.to_html())
    for words in ("Amber", "1.1 What was reviewed", "Figure 6.1 Visits per year of cover", "5 Back-testing"):
        assert words in visible_text(page)

"""What users state, name and tabulate is kept, even where it looks like a default or a word of ours."""

from types import SimpleNamespace

import pandas as pd
import pytest
from lxml import html

from xaireport.errors import InputError
from xaireport.evidence.advice import Relativities
from xaireport.evidence.calibration import Calibration
from xaireport.evidence.document import Evidence, Look
from xaireport.evidence.labelling import labelled_results
from xaireport.evidence.sections import Exhibit, OwnSection
from xaireport.pipeline.own_sections import own_section
from xaireport.pipeline.revision import require_same_numbers
from xaireport.pipeline.stored_settings import folder_digests, stored_settings
from xaireport.render.word.text import is_hidden
from xaireport.spec.audit import parse_spec
from xaireport.spec.sections import SectionSpec


def spec_of(**tables):
    return parse_spec(
        {"report": {"id": "a"}, "data": {"path": "in/book.csv", "target": "y"}} | tables, "audit.toml"
    )


def version_of(spec):
    evidence = Evidence(id="a", title="a", models=("m",), settings=stored_settings(spec))
    return SimpleNamespace(name="v0001", evidence=evidence, info=SimpleNamespace(label="v0001", folders={}))


def labelled(labels, *results):
    return labelled_results(Evidence(id="a", title="a", models=("m",), look=Look(labels=labels), results=results))


@pytest.mark.parametrize(
    ("table", "key", "default"),
    [
        ("decisions", "most_reasons", 4),
        ("decisions", "reasons", {}),
        ("analysis", "shap_method", "interventional"),
        ("analysis", "background_rows", None),
    ],
)
def test_a_default_that_counts_when_stated_cannot_come_or_go_in_a_revision(table, key, default):
    plain, stated = spec_of(), spec_of(**{table: {key: default}})
    require_same_numbers(version_of(stated), stated)
    for before, after in ((plain, stated), (stated, plain)):
        with pytest.raises(InputError, match=f"{table}.{key} was"):
            require_same_numbers(version_of(before), after)


def test_an_interaction_of_the_rating_table_is_labelled_and_a_level_is_not():
    table = pd.DataFrame(
        {"kind": ["main", "interaction"], "factor": ["reason", "bm:fuel"], "level": ["bm", "bm is 0"]}
    )
    (rating,) = labelled({"bm": "Bonus"}, Relativities(model="m", link="log", table=table))
    assert rating.table.level.tolist() == ["bm", "Bonus is 0"]


def test_a_stated_length_of_periods_is_stored():
    assert stored_settings(spec_of(monitoring={"every": "quarter"}))["monitoring"] == {"every": "quarter"}


def test_only_paths_lose_their_folders():
    text = "The PD/LGD scale is sound."
    own = {
        "commentary": {"scale": text},
        "decisions": {"reasons": {"file": text}, "reference": {"path": "A/B"}},
        "monitoring": {"commentary": {"logo": text}},
        "grades": {"scale": ["AAA/AA", "A"]},
    }
    spec = spec_of(
        **own,
        report={"id": "a", "logo": "look/logo.png", "frameworks": ["ours/rules.toml"]},
        models={"values": {"path": "models/m.txt"}},
        sections={"codes": {"file": "words/codes.md"}},
    )
    assert stored_settings(spec) == own | {
        "report": {"id": "a", "logo": "logo.png", "frameworks": ["rules.toml"]},
        "data": {"path": "book.csv", "target": "y"},
        "models": {"values": {"path": "m.txt"}},
        "sections": {"codes": {"file": "codes.md"}},
    }
    assert set(folder_digests(spec)) == {"data.path", "models.values.path"}


@pytest.mark.parametrize("by", ["exposure", "prediction", "feature"])
def test_a_fixed_word_is_not_taken_for_a_column(by):
    result = Calibration(model="m", sample="test", by=by, feature=by, relative=False, cells=pd.DataFrame())
    [shown] = labelled({by: "Label"}, result)
    assert (shown.by, shown.feature) == (by, "Label")


def test_labels_leave_a_users_table_as_written():
    table = pd.DataFrame({name: ["age"] for name in ("feature", "column", "description", "segment")})
    [shown] = labelled({"age": "Driver's age"}, OwnSection(key="k", title="T", parts=(Exhibit(table=table),)))
    assert shown.parts[0].table.iloc[0].tolist() == ["age"] * 4


def test_word_hides_the_running_heads_and_no_section_named_like_them():
    names = ("title", "version", "digest", "costs")
    assert [is_hidden(html.fromstring(f'<div id="running-{x}"></div>')) for x in names] == [True, True, True, False]


@pytest.mark.parametrize("kind", [pd.Series, pd.DataFrame])
@pytest.mark.parametrize(
    ("index", "kept"), [([2021, 2022], True), (range(1, 3), True), (None, False), ([1, 0], False), ([0, 0], False)]
)
def test_an_unnamed_index_is_kept_unless_it_numbers_the_rows(kind, index, kept):
    [exhibit] = own_section("k", SectionSpec(title="T", content=[kind([0.5, 0.7], index=index)]), None).parts
    assert exhibit.labels == kept
    assert exhibit.table.iloc[:, 0].tolist() == (list(index) if kept else [0.5, 0.7])


def test_the_parts_of_a_product_are_stored_without_their_folders():
    spec = spec_of(models={"premium": {"product": [{"path": "/home/ann/f.txt"}, {"path": "fits/s.txt"}]}})
    assert stored_settings(spec)["models"]["premium"] == {"product": [{"path": "f.txt"}, {"path": "s.txt"}]}
    assert "models.premium.product.2.path" in folder_digests(spec)

"""The firm's outline and people's own sections, in audits and in monitoring reports."""

import base64
import io
import re

import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image

from tests.archives import command, evidence_of
from tests.pages import assert_reads_well, visible_text
from tests.samples import portfolio
from xaireport import InputError, audit, monitor
from xaireport.archive.versions import draft_version_info
from xaireport.evidence.document import Evidence, Skipped
from xaireport.evidence.governance import Response
from xaireport.evidence.inputs import ModelFacts
from xaireport.evidence.sections import OwnSection
from xaireport.paths import Confines
from xaireport.pipeline.words import Words
from xaireport.render.composition import Composer
from xaireport.render.links import warn_of_lost_links
from xaireport.render.outlines import arranged, outline
from xaireport.render.pictures import Pictures
from xaireport.spec.audit import parse_spec

SCOPE = """# Scope

We read the <b>code</b>, {{ 7 * 7 }}, [the policy](policy.pdf) and [the plan](#plan).

## Interviews

Table: Who was heard

| Team | Hours |
|---|---|
| *Pricing* | 1,200 |

### In detail

![The flow of data](pictures/flow%201.png)

## Plan
"""
OWN = {"scope": {"title": "Scope", "text": "All of it."}}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "text/pictures").mkdir(parents=True)
    Image.new("RGB", (96, 48), "red").save(tmp_path / "text/pictures/flow 1.png")
    (tmp_path / "text/scope.md").write_text(SCOPE)
    return tmp_path


def words_in(folder, report=(), **tables):
    spec = parse_spec({"report": {"id": "a", **dict(report)}, "data": {"target": "y"}, **tables}, "audit.toml")
    return Words.of(spec, Confines(folder))


def composed(words, **fields):
    """The sections by key and the page, from evidence that has been stored and read again."""
    evidence = Evidence.from_json(evidence_of(*words.of_audit(), **fields).to_json())
    templates = words.spec.report.templates
    composer = Composer(Pictures(), templates and words.confines.folder / templates)
    sections = composer.sections(evidence, info := draft_version_info(evidence))
    page = composer.render("page.html", evidence, info, sections=sections, medium="html", font=str)
    return {section.key: section for section in sections}, page


def keys_of(kind, results):
    evidence = Evidence(kind=kind, id="a", title="A", models=("m",), results=results)
    return [each.key for each in arranged(outline(kind), evidence, {})]


def test_a_section_is_numbered_with_the_rest_and_its_text_stays_text(folder):
    order = {"outline": ["card", "scope", "findings"], "appendices": ["settings"]}
    written = {"scope": {"file": "text/scope.md"}, "card": {"title": "The model"}}
    sections, page = composed(words_in(folder, order, sections=written))
    assert [(each.number, each.title) for each in sections.values()][1:] == [
        ("1", "The model"),
        ("2", "Scope"),
        ("3", "Findings register"),
        ("A", "Settings and fingerprints"),
    ]
    scope = sections["scope"]
    assert [heading[1:] for heading in scope.headings] == [("2.1", "Interviews"), ("2.2", "Plan")]
    text = visible_text(scope.body)
    assert "the <b>code</b>, {{ 7 * 7 }}, the policy (policy.pdf) and" in text
    assert "Table 2.1 Who was heard Team Hours Pricing 1,200 In detail Figure 2.1 The flow of data" in text
    assert 'href="#scope--plan"' in scope.body
    assert '<td class="n">1,200</td>' in scope.body
    picture = Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', scope.body)[1])))
    assert (picture.size, picture.getpixel((5, 5))) == ((220, 110), (255, 0, 0, 255))
    assert_reads_well(page)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_gives_the_same_section(folder, encoding):
    def read(content):
        (folder / "text/scope.md").write_bytes(content)
        return words_in(folder, sections={"scope": {"file": "text\\scope.md"}}).of_audit()

    text = SCOPE + "Prämie – € 5\n"
    assert read(text.replace("\n", "\r\n").replace("# ", "#\xa0").encode(encoding)) == read(text.encode())


def test_tables_and_figures_from_python(folder):
    table = pd.DataFrame({"share": [0.25, None], "day": pd.to_datetime(["2030-01-31", None]), ">x": ["a|b", "<i>"]})
    figure = Figure(figsize=(2, 1))
    figure.subplots().plot([1, 2])
    content = ["## Data", ("By year", table.set_axis(pd.Index([2029, 2030], name="year"))), ("A *line*]", figure)]
    words = words_in(folder, sections={"models": {"title": "Exhibits", "content": content}})
    sections, page = composed(words)
    assert "By year year share day >x 2029 0.25 2030-01-31 a|b 2030 <i> Figure 1.1 A *line*]" in visible_text(
        sections["models"].body
    )
    assert evidence_of(*words.of_audit()).tables()["exhibit_models_1"]["share"][0] == 0.25
    assert "content" not in words.spec.model_dump()["sections"]["models"]
    assert_reads_well(page)


@pytest.mark.parametrize(
    ("report", "tables", "cause"),
    [
        ({"outline": ["perfomance"]}, {}, 'Did you mean "performance"'),
        ({"outline": ["card", "card"]}, {}, "listed 2 times"),
        ({"outline": ["card", "decision"]}, {}, "is page one"),
        ({"outline": ["card"]}, {"sections": OWN}, "sections.scope would not be printed"),
        ({"outline": ["card"]}, {"commentary": {"performance": "Good."}}, "commentary.performance would not be"),
        (
            {},
            {"monitoring": {"outline": ["trend"]}, "commentary": {"drift": "Seen."}},
            "commentary.drift would not",
        ),
        ({}, {"monitoring": {"outline": ["shap"]}}, 'no section "shap"'),
        ({}, {"sections": {"data": {"text": "Mine."}}}, "change only the title"),
        ({}, {"sections": {"scope": {"title": "Scope"}}}, "has no content"),
        ({}, {"sections": {"scope": {"text": "No heading."}}}, "has no title"),
        ({}, {"sections": {"a b": OWN["scope"]}}, "cannot be the key"),
        ({}, {"sections": {"scope": {"file": "scope.docx"}}}, "not a Markdown file"),
        ({}, {"sections": {"scope": {"file": "../scope.md"}}}, "outside"),
        ({}, {"sections": {"scope": {"text": "# S\n![](absent.png)"}}}, "no such file"),
        ({}, {"sections": {"scope": {"text": "# S\n![](text/scope.md)"}}}, "cannot be read as an image"),
        ({}, {"sections": {"scope": {"text": "# S\n![](https://example.org/a.png)"}}}, "load nothing"),
        ({}, {"sections": {"scope": {"text": "# S\n![](my flow.png)"}}}, "path with spaces"),
        ({}, {"sections": {"scope": {"title": "S", "content": [3]}}}, "holds a int"),
        ({}, {"findings": {"overfit": {"title": "T", "severity": "low"}}}, "belongs to a check"),
    ],
)
def test_what_would_be_lost_is_refused(folder, report, tables, cause):
    with pytest.raises(InputError, match=cause):
        words_in(folder, report, **tables).of_audit()


def test_dropping_the_register_hides_no_failure(folder):
    statuses = {f"check-{number}": "fail" for number in range(12)}
    sections, page = composed(words_in(folder, {"outline": ["card"]}), statuses=statuses)
    assert list(sections) == ["decision", "card"]
    assert all(f'id="finding-{key}"' in page for key in statuses)
    assert_reads_well(page)


def test_an_outline_file_among_the_templates_is_followed_or_refused(folder):
    for name in ("outlines", "sections"):
        (folder / "house" / name).mkdir(parents=True)
    file = folder / "house/outlines/audit.toml"
    file.write_text('sections = ["decision", { key = "seal", title = "Our seal" }, "scope"]\nappendices = ["card"]')
    with pytest.raises(InputError, match='no section "seal"'):
        words_in(folder, {"templates": "house"}, sections=OWN).of_audit()
    (folder / "house/sections/seal.html").write_text("<p>Sealed {{ subject }}</p>")
    sections, _ = composed(words_in(folder, {"templates": "house"}, sections=OWN))
    assert [each.number + each.title for each in sections.values()][1:] == ["1Our seal", "2Scope", "AModel card"]
    file.rename(file.with_name("mine.toml"))
    with pytest.raises(InputError, match="would not be read"):
        words_in(folder, {"templates": "house"})


def test_a_template_of_no_section_is_reported(folder, caplog):
    (folder / "house/sections").mkdir(parents=True)
    for name in ("card", "perfomance"):
        (folder / f"house/sections/{name}.html").write_text("<p>Ours</p>")
    words_in(folder, {"templates": "house"}).of_audit()
    assert [each.args for each in caplog.records] == [("sections/perfomance.html",)]


def test_methods_for_black_boxes_follow_the_register_only_for_a_glm():
    for engine, is_later in (("terms", True), ("trees", False)):
        keys = keys_of("audit", [ModelFacts(model="m", origin="given", description="", engine=engine)])
        assert (keys.index("shap") > keys.index("findings")) is is_later


def test_one_settings_file_serves_audits_and_monitoring(folder):
    usual = keys_of("monitoring", [])
    words = words_in(folder, {"outline": ["decision", "performance", "scope", "findings"]}, sections=OWN)
    keys = keys_of("monitoring", words.of_period(evidence_of()))
    assert (keys.pop(keys.index("performance") + 1), keys) == ("scope", usual)
    words = words_in(folder, {"outline": ["verdict", "scope", "drift"]}, sections=OWN)
    assert keys_of("monitoring", words.of_period(evidence_of())) == ["verdict", "scope", "drift"]
    assert keys_of("audit", words.of_audit()) == ["decision", "scope", *keys_of("audit", [])[1:]]


def test_accepting_the_audits_finding_accepts_no_later_one(folder):
    responses = {key: {"text": "Known.", "state": "accepted"} for key in ("global-bias", "feature-drift")}
    words = words_in(folder, responses=responses)
    later = words.of_period(evidence_of(*words.of_audit(), statuses={"global-bias": "warn"}))
    assert [each.key for each in later if isinstance(each, Response)] == ["feature-drift"]


def test_words_and_named_checks_reach_the_version_and_its_monitoring(folder):
    frame = portfolio(600).assign(tariff=0.2)
    frame.to_csv(folder / "book.csv", index=False)
    (folder / "rules.py").write_text(
        "from xaireport import Finding\n"
        "def cap(study): return Finding(code='cap', status='warn', message=f'{len(study.test)} rows.')"
    )
    spec = folder / "audit.toml"
    spec.write_text("""
        report = { id = "a", outline = ["scope", "findings"] }
        data = { path = "book.csv", target = "frequency", weight = "exposure", features = ["age"] }
        split.holdout = "all"
        models.tariff.predictions = "tariff"
        analysis = { checks = ["rules:cap"], add_challengers = false }
        sections.scope.file = "text/scope.md"
        commentary = { drift = "A new broker.", findings = "All known." }
    """)
    with pytest.raises(InputError, match="runs code"):
        audit(spec)
    report = audit(spec, trust_code=True)
    assert report.findings.set_index("key").loc["cap", "status"] == "warn"
    version = report.save(formats=["html"])
    assert "Reproduced to the byte" in command("reproduce", version, spec, "--trust-code")[1]
    (folder / "text/scope.md").unlink()
    finding = {"M-1": {"title": "Late feed", "severity": "high"}}
    period = monitor(version, frame, "May", commentary={"verdict": "Agreed."}, findings=finding)
    assert period.evidence.find(OwnSection) == report.evidence.find(OwnSection)
    text = visible_text(period.to_html())
    for words in ("A new broker.", "Agreed.", "from the audit All known.", "Late feed", "The flow of data"):
        assert words in text


def test_dropped_sections_hide_no_fault_and_no_response(folder, caplog):
    written = {"responses": {"overfti": {"text": "Refit."}}, "commentary": {"card": "See [below](#shap)."}}
    words = words_in(folder, {"outline": ["card"]}, **written)
    fault = Skipped(step="lime", title="LIME", section="shap", reason="A fault stopped it.", broke=True)
    _, page = composed(words, skipped=(fault,))
    assert all(each in visible_text(page) for each in ("LIME. A fault stopped it.", "overfti Refit.", "See below."))
    warn_of_lost_links(evidence_of(*words.of_audit()), page)
    assert '"#shap" leads nowhere' in caplog.text

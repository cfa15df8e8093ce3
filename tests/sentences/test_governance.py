"""The sentences on page one, the findings, the changes and the regulatory index."""

from datetime import UTC, datetime

import pytest

from tests.archives import evidence_of
from xaireport.evidence.findings import Finding, Findings, Rule
from xaireport.evidence.governance import Clause, Pointer, RegulatoryIndex, Response
from xaireport.evidence.version_info import Changes, Previous, VersionInfo
from xaireport.sentences import changes, findings, regulatory

DAY = datetime(2030, 1, 31, tzinfo=UTC)


def warnings(codes):
    return evidence_of(statuses=dict.fromkeys(codes, "warn")).find(Findings)


@pytest.mark.parametrize(
    ("raised", "answered", "words"),
    [
        ("a", "z", "1 finding needs attention, and none of them has a response."),
        ("abc", "az", "3 findings need attention, and 1 of them has a response."),
        ("abc", "ab", "3 findings need attention, and 2 of them have a response."),
    ],
)
def test_only_responses_to_open_findings_count(raised, answered, words):
    assert findings.conclusion(warnings(raised), [Response(key=key, text="Noted.") for key in answered]).endswith(
        words
    )


@pytest.mark.parametrize(
    ("value", "threshold", "low_is_bad", "text"),
    [(1, 0.8, True, "< 0.80"), (1, 0, False, "> 0.00"), (1, 0.8, False, "0.80"), (None, 0.8, True, "")],
)
def test_a_threshold_shows_its_side(value, threshold, low_is_bad, text):
    finding = Finding(code="a", status="pass", message="", value=value, threshold=threshold)
    assert findings.threshold(finding, Rule(code="a", title="A", low_is_bad=low_is_bad)) == text


def test_a_response_names_its_owner_and_date():
    response = Response(key="a", text="Noted.", owner="Pricing", due="2030-01-31")
    assert findings.response_heading(response) == "Response from Pricing, due 2030-01-31."


@pytest.mark.parametrize(
    ("version", "previous", "words"),
    [
        (None, None, "This is a draft."),
        (1, None, "This is the first version"),
        (2, Previous(version=1, digest=None), "This version could not be compared with v0001"),
        (
            2,
            Previous(version=1, digest="", created=DAY, changes=Changes(identical=True)),
            "Since v0001 of 2030-01-31: no input",
        ),
    ],
)
def test_a_version_says_what_it_was_compared_with(version, previous, words):
    info = VersionInfo(version=version, created=DAY, evidence_digest="", previous=previous)
    assert changes.conclusion(info).startswith(words)


def test_the_index_counts_topics_by_their_coverage():
    def said(*clauses):
        listed = [Clause(reference="", topic="", **each) for each in clauses]
        return regulatory.conclusion([RegulatoryIndex(key="k", title="", scope="", clauses=listed)])

    held, gap = {"evidence": [Pointer(title="data", anchor="data")]}, {"gaps": ["a policy"]}
    assert said(held).startswith("Of 1 topic in 1 framework, this report holds evidence on 1. ")
    assert "holds evidence on 2, part of the evidence on 1 and none on 3. " in said(
        held, held, held | gap, *[gap] * 3
    )

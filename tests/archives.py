"""Small hand-made evidence, and shortcuts to publish, sign and run commands on it."""

from types import SimpleNamespace

import pandas as pd
from markupsafe import Markup

from tests.commands import xaireport
from xaireport.archive.versions import publish
from xaireport.evidence.document import Evidence
from xaireport.evidence.estimates import Estimate
from xaireport.evidence.findings import Finding, Findings
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.inputs import DataSummary, ModelFacts, Outcome
from xaireport.evidence.performance import Performance
from xaireport.render.composition import Composer, Section, outline
from xaireport.render.pictures import Pictures

PASSPHRASE = "only for tests"


def evidence_of(*more, deviance=0.5, statuses=None, rows=1000, developer="Pricing team", **fields):
    """`statuses` maps the findings' keys to their status."""
    findings = [
        Finding(code=key.partition(":")[0], about=key.partition(":")[2], model="m", status=status, message="Seen.")
        for key, status in (statuses or {"overfit": "pass"}).items()
    ]
    results = (
        DataSummary(
            source="policies.csv",
            digest=f"{rows:064x}"[::-1],
            outcome=Outcome(target="claims", family="poisson"),
            features=("age",),
            rows_read=rows,
            total_weight=rows,
            total_outcome=100.0,
            rules=pd.DataFrame({"column": ["age"], "rule": ["at least 18"], "result": ["held"]}),
        ),
        ModelFacts(model="m", origin="given", description="a rating table", digest="a" * 64),
        ModelCard(purpose="Pricing", developer=developer, owner="Motor line"),
        Performance(
            model="m",
            sample="test",
            family="poisson",
            rows=rows,
            events=100,
            weight=rows,
            observed=0.1,
            predicted=0.1,
            constant=0.1,
            metrics={"deviance": Estimate(value=deviance), "gini": Estimate(value=0.3)},
        ),
        Findings(model="m", findings=findings),
    )
    return Evidence(**{"id": "motor", "title": "Motor", "models": ("m",), "results": (*results, *more), **fields})


class BriefComposer(Composer):
    """Lays out only the signature fields and the changes, which is quick and draws no figure."""

    def sections(self, evidence, version_info, only=None):
        front = Section(outline(evidence.kind)[0].key, "Summary", "parts/signatures.html")
        front.body = Markup(self.render("section.html", evidence, version_info, section=front, sections=[front]))
        return [front, *(each for each in super().sections(evidence, version_info, ["changes"]) if each.body)]


def published(folder, evidence=None, formats=("html",), templates=None):
    models = {"../my glm": SimpleNamespace(suffix=".json", content=b'{"intercept": 1}')}
    composer = BriefComposer(Pictures(), templates)
    return publish(folder, evidence or evidence_of(), formats=formats, composer=composer, models=models)


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(*words):
    """The exit status of the command line, and all that it printed."""
    ran = xaireport(*words)
    return ran.status, ran.out + ran.err

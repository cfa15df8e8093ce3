"""Small audits that run only the steps under the checks at hand."""

import numpy as np
from audits import steps_under

from tests.samples import portfolio, true_log_rate
from tests.studies import PORTFOLIO, steps_named, study_of
from xaireport.checks.register import judge
from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Findings
from xaireport.evidence.importance import Importance
from xaireport.pipeline.run import run_steps

FRAME = portfolio(8000)


def truth(rows):
    return np.exp(true_log_rate(rows))


def steps_for(*codes):
    return steps_named("checks", *steps_under(codes))


def evidence_of(codes, frame=FRAME, model=truth, checks=(), rivals=None, **keywords):
    study = study_of(frame, {"m": model, **(rivals or {})}, **PORTFOLIO | keywords)
    study.custom_checks = checks
    return run_steps(study, steps_for(*codes)).evidence


def findings_of(*codes, **keywords):
    return evidence_of(codes, **keywords).find(Findings)


def raised(findings, code):
    return {each.about: each for each in findings.of(code) if each.needs_attention}


def judged(*results):
    return judge(Evidence(id="a", title="A", models=("m",), results=results), {})


def importance(values, rows):
    names = tuple(f"x{i}" for i in range(len(values)))
    return Importance(model="m", method="permutation", features=names, values=values, rows=rows, baseline=1.0)

"""Work that is moved to other threads and processes gives the bytes that it gives in its turn."""

import time

from tests.samples import FEATURES, portfolio
from xaireport import budgets
from xaireport.api import report
from xaireport.api.keywords import request_from
from xaireport.pipeline import plan, prepare
from xaireport.pipeline.run import run_steps
from xaireport.pipeline.steps import refitting
from xaireport.render import helpers
from xaireport.render.composition import Composer
from xaireport.render.pictures import Pictures

STEPS = [step for step in plan.STEPS if step.key in ("coefficients", "cross_validation", "leakage_experiment")]


def request():
    frame = portfolio(1_200).assign(holder=lambda rows: rows.index // 2)
    settings = {"target": "frequency", "weight": "exposure", "family": "poisson", "features": list(FEATURES)}
    settings |= {"split": {"group": "holder"}, "analysis": {"add_challengers": False}}
    return request_from(None, frame, {"glm": {"fit": "glm"}, "gam": {"fit": "gam"}}, settings, (), False)


def study():
    return prepare.prepare(request())


def test_glms_fitted_at_once_and_refitted_by_a_helper(monkeypatch):
    monkeypatch.setattr(budgets, "REFIT_CELLS", 0)
    monkeypatch.setattr(budgets, "FEWEST_REFIT_ROWS", 700)
    monkeypatch.setattr(refitting, "_CELLS_WORTH_HELP", 0)
    monkeypatch.setattr(helpers, "cpu_count", lambda: 2)
    helped, crew = study(), helpers.Helpers(time.time)
    with crew.at_work(1):
        refitting.start_refits(helped, crew)
        deadline = time.monotonic() + 120
        while not all(each.__self__.is_done for each in helped.ahead.values()):
            assert time.monotonic() < deadline
            time.sleep(0.05)
    assert len(helped.ahead) == 4
    monkeypatch.setattr(prepare, "_MOST_CELLS_AT_ONCE", 0)
    expected = run_steps(study(), STEPS).evidence
    assert not expected.skipped
    assert run_steps(helped, STEPS).evidence.to_json() == expected.to_json()


def test_on_a_large_table_the_refits_wait_for_the_advisor_and_their_helpers_are_replaced(monkeypatch):
    events, done = [], helpers.Errand(lambda run: None)
    done.result()
    monkeypatch.setattr(prepare, "_MOST_CELLS_AT_ONCE", 0)
    monkeypatch.setattr(report, "run_steps", lambda study, steps, progress: events.append(steps[0].key))
    monkeypatch.setattr(report, "start_refits", lambda study, crew: events.append("refits") or [done])
    monkeypatch.setattr(helpers.Helpers, "renew", lambda crew: events.append("renew"))
    monkeypatch.setattr(Composer, "sections", lambda *arguments, only: [])
    report.run_audit(request(), Composer(Pictures()), (), prepare.quietly, draw_early=True)
    assert events[events.index("advisor") :][:4] == ["advisor", "refits", "coefficients", "renew"]
    assert events.count("refits") == events.count("renew") == 1

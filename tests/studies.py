"""Shortcuts from a table to a study, to its evidence, and to rendered sections."""

from tests.samples import FEATURES
from xaireport.api.keywords import request_from
from xaireport.archive.versions import draft_version_info
from xaireport.pipeline import plan
from xaireport.pipeline.prepare import prepare
from xaireport.pipeline.run import run_steps
from xaireport.render.composition import Composer
from xaireport.render.pictures import Pictures

PORTFOLIO = {
    "target": "frequency",
    "weight": "exposure",
    "family": "poisson",
    "features": FEATURES,
    "split": {"column": "split", "group": "customer"},
}
"""The keywords that audit `samples.portfolio`."""


def study_of(frame, models=None, **keywords):
    """A prepared study, with the keywords of `audit`. No challenger is added unless `analysis` asks for it."""
    keywords["analysis"] = {"add_challengers": False, **keywords.get("analysis", {})}
    request = request_from(None, frame, models, keywords)
    return run_steps(prepare(request), ())


def steps_named(*keys):
    """The steps with these keys or of these sections, in the audit's order."""
    return [step for step in plan.STEPS if step.key in keys or step.section in keys]


def render_sections(evidence, *keys):
    """These sections' HTML. Their figures are drawn, so that one that cannot be raises."""
    pictures = Pictures()
    sections = Composer(pictures).sections(evidence, draft_version_info(evidence), only=keys)
    html = "".join(section.body for section in sections)
    for address in html.split('src="picture:')[1:]:
        pictures.drawn([address[:64]])
    return html

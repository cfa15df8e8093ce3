"""The step that turns all evidence into findings."""

from collections.abc import Iterator

from xaireport.checks.custom import with_custom
from xaireport.checks.register import judge
from xaireport.evidence.base import Result
from xaireport.pipeline.study import Step, Study


def _findings(study: Study) -> Iterator[Result]:
    yield with_custom(judge(study.evidence, study.spec.thresholds), study.custom_checks, study, study.evidence)


FINDING_STEPS = (Step("checks", "Checks", "findings", _findings),)

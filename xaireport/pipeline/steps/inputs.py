"""The steps that describe the table."""

from collections.abc import Iterator

from xaireport.analysis.samples.profile import associations, profile
from xaireport.evidence.base import Result
from xaireport.pipeline.study import Step, Study

_ASSOCIATION_ROWS = 50_000
_ASSOCIATION_CELLS = 2_000_000


def _profile(study: Study) -> Iterator[Result]:
    yield profile(study.data.whole, {name: rule.description for name, rule in study.spec.data.columns.items()})


def _associations(study: Study) -> Iterator[Result]:
    whole = study.data.whole
    rows = min(_ASSOCIATION_ROWS, _ASSOCIATION_CELLS // len(whole.schema))
    yield associations(whole.at_most(rows, study.rng("associations")))


STEPS = (
    Step("profile", "Data dictionary", "data", _profile),
    Step("associations", "Dependence between features", "data", _associations),
)

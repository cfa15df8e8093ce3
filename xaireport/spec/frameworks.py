"""A framework file: a supervisor's text or a company's policy, as a list of clauses."""

from pydantic import Field

from xaireport.spec.base import Names, Settings


class ClauseSpec(Settings):
    """One requirement. `evidence` names the report's parts that bear on it, and `elsewhere` what no report has."""

    model_config = {"coerce_numbers_to_str": True}

    reference: str = ""
    topic: str
    evidence: Names = ()
    elsewhere: Names = ()


class FrameworkSpec(Settings):
    title: str
    scope: str
    clauses: tuple[ClauseSpec, ...] = Field(min_length=1)

"""The findings register."""

from xaireport.evidence.document import Evidence
from xaireport.evidence.findings import Finding, Findings, Rule
from xaireport.evidence.governance import Response
from xaireport.evidence.register import Register, register_of
from xaireport.evidence.version_info import VersionInfo
from xaireport.evidence.wording import counted


def register(evidence: Evidence, version: VersionInfo) -> Register:
    """The checks' findings and people's own, as they stand on the version's date."""
    return register_of(evidence, version)


def conclusion(checks: Findings, responses: list[Response]) -> str:
    if not checks.attention:
        return checks.conclusion
    keys, raised = {each.key for each in responses}, len(checks.attention)
    answered = sum(each.key in keys for each in checks.attention)
    return (
        f"{checks.conclusion} {counted(raised, 'finding needs', 'findings need')} attention, and "
        f"{answered or 'none'} of them {'have' if answered > 1 else 'has'} a response."
    )


def threshold(finding: Finding, rule: Rule) -> str:
    """Empty unless there is a value to hold against it."""
    side = "< " if rule.low_is_bad else "> " if finding.threshold == 0 else ""
    return side + finding.threshold_text if finding.value_text and finding.threshold_text else ""


def response_heading(response: Response) -> str:
    owner = f" from {response.owner}" if response.owner else ""
    return f"Response{owner}, due {response.due}." if response.due else f"Response{owner}."

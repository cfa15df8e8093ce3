"""The state of every model in a folder of reports."""

from collections import Counter
from pathlib import Path

from xaireport.archive.manifest import now
from xaireport.archive.programme import Programme, programme
from xaireport.archive.stored import Version, latest_version
from xaireport.archive.verification import Verification, inspect_version
from xaireport.errors import InputError
from xaireport.evidence.findings import Findings
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.register import register_of

_DAMAGED = "DAMAGED: run xaireport verify"
COLUMNS = ("Model", "Version", "Date", "Owner", "Tier", "Next review", "Open findings", "Sign-off", "Monitoring")


def inventory(folder: Path) -> list[dict[str, str]]:
    """A row of text by `COLUMNS` for each model under `folder`, or for `folder` itself if it is one model's."""
    if not folder.is_dir():
        raise InputError(f'"{folder}" is not a folder. Name the folder that holds the reports.')
    homes = [folder.resolve(), *sorted(folder.iterdir())]
    return [_row(latest) for home in homes if (latest := latest_version(home))]


def _row(path: Path) -> dict[str, str]:
    found = inspect_version(path)
    names = {"Model": path.parent.name, "Version": path.name}
    if found.version is None or found.damaged:
        return names | {"Sign-off": _DAMAGED, "Monitoring": programme(path.parent).call_in_words(now().date())}
    card = found.version.evidence.find(ModelCard) or ModelCard()
    return names | {
        "Date": found.version.info.created.date().isoformat(),
        "Owner": card.owner or "",
        "Tier": card.risk_tier or "",
        "Next review": card.next_review or "",
        "Open findings": _open_findings(found.version),
        "Sign-off": _sign_off(found),
        "Monitoring": _monitoring(programme(path.parent)),
    }


def _sign_off(found: Verification) -> str:
    """Each role's decision, flagged in capitals if someone rejected or the signers are not independent."""
    decisions = ", ".join(f"{each.role}: {each.decision}" for each in found.signatures) or "unsigned"
    flags = ["REJECTED"] * bool(found.rejections) + ["NOT INDEPENDENT"] * bool(found.conflicts)
    return f"{', '.join(flags)} ({decisions})" if flags else decisions


def _open_findings(version: Version) -> str:
    """The checks' answers by status, people's open findings by severity, and those accepted or overdue today."""
    findings, register = version.evidence.find(Findings), register_of(version.evidence, version.info, now().date())
    counts: Counter[str] = Counter([each.status for each in findings.attention] if findings else [])
    counts.update(each.severity for each in register.open if not (each.finding and each.finding.needs_attention))
    marks = [(len(register.accepted), "accepted"), (len(register.overdue), "OVERDUE")]
    parts = [f"{count} {word}" for word, count in counts.items()]
    if findings is None or any(finding.broke for finding in findings.findings):
        parts.append("a check broke" if findings else "not checked")
    return "; ".join([", ".join(parts) or "none", *(f"{count} {word}" for count, word in marks if count)])


def _monitoring(found: Programme) -> str:
    """The call that stands, and the verdict on the latest period with its sign-off."""
    checked = inspect_version(found.latest.path) if found.latest else Verification()
    call = found.call_in_words(now().date())
    if found.damaged or checked.damaged:
        return "; ".join(filter(None, (_DAMAGED, call)))
    return "; ".join(filter(None, (call, found.latest_in_words, _sign_off(checked) if checked.signatures else "")))

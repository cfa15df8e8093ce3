"""The state of every model in a folder of reports."""

from collections import Counter
from pathlib import Path

from xaireport.archive.stored import latest_version, open_version, versions_in
from xaireport.archive.verification import Verification, inspect_version
from xaireport.errors import InputError
from xaireport.evidence.findings import Findings
from xaireport.evidence.governance import ModelCard
from xaireport.evidence.monitoring import Trend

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
        return names | {"Sign-off": _DAMAGED}
    card = found.version.evidence.find(ModelCard) or ModelCard()
    return names | {
        "Date": found.version.info.created.date().isoformat(),
        "Owner": card.owner or "",
        "Tier": card.risk_tier or "",
        "Next review": card.next_review or "",
        "Open findings": _open_findings(found.version.evidence.find(Findings)),
        "Sign-off": _sign_off(found),
        "Monitoring": _last_verdict(path.parent / "monitoring"),
    }


def _sign_off(found: Verification) -> str:
    """Each role's decision, flagged in capitals if someone rejected or the signers are not independent."""
    decisions = ", ".join(f"{each.role}: {each.decision}" for each in found.signatures) or "unsigned"
    flags = ["REJECTED"] * bool(found.rejections) + ["NOT INDEPENDENT"] * bool(found.conflicts)
    return f"{', '.join(flags)} ({decisions})" if flags else decisions


def _open_findings(findings: Findings | None) -> str:
    if findings is None:
        return "not checked"
    counts = Counter(finding.status for finding in findings.attention)
    broken = ["a check broke"] if any(finding.broke for finding in findings.findings) else []
    return ", ".join([*(f"{count} {status}" for status, count in counts.items()), *broken]) or "none"


def _last_verdict(folder: Path) -> str:
    """The verdict on the latest period, even if an earlier period was monitored more recently."""
    periods = {each.name: list(found.values()) for each in sorted(folder.glob("*")) if (found := versions_in(each))}
    if not periods:
        return "none"
    try:
        newest = sorted(periods, key=lambda name: open_version(periods[name][0]).info.created)[-1]
        trend = open_version(periods[newest][-1]).evidence.find(Trend)
        last = trend.points[-1].period if trend else newest
        path = periods.get(last, periods[newest])[-1]
        evidence = open_version(path).evidence
    except InputError:
        return _DAMAGED
    checked = inspect_version(path)
    if checked.damaged:
        return _DAMAGED
    return f"{evidence.period}: {evidence.verdict}" + (f"; {_sign_off(checked)}" if checked.signatures else "")

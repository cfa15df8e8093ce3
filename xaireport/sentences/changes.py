"""What changed since the previous version."""

from xaireport.evidence.version_info import VersionInfo


def conclusion(version: VersionInfo) -> str:
    previous = version.previous
    if version.version is None:
        return "This is a draft. It has no version number, and has not been compared with an earlier report."
    if not previous:
        return "This is the first version, so there is nothing to compare it with."
    if not previous.changes:
        return f"This version could not be compared with {previous.label}, whose files are damaged or missing."
    return f"Since {previous.label} of {previous.created:%Y-%m-%d}: {previous.changes.summary}"

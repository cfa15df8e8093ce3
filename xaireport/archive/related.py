"""The links from a monitoring report to its audit and to the other periods."""

import os
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from xaireport.archive.stored import latest_version, open_version
from xaireport.errors import InputError
from xaireport.evidence.document import Evidence
from xaireport.evidence.monitoring import Origin, Trend


def related_reports(evidence: Evidence, period_folder: Path, written_to: Path) -> dict[str, str]:
    """By title, the address of each such report that exists, as seen from the folder `written_to`.

    A copy outside the folder that holds reports/ gets none: the way from there would name the user's own folders.
    """
    origin, trend = evidence.find(Origin), evidence.find(Trend)
    period_folder, written_to = period_folder.resolve(), written_to.resolve()
    above = period_folder.parents
    if not origin or len(above) < 4 or above[0].name != "monitoring" or not written_to.is_relative_to(above[3]):
        return {}
    versions = {}
    with suppress(InputError):
        # The baseline may have come from another folder, and then this is another audit.
        if open_version(above[1] / origin.version).digest == origin.digest:
            versions[f"The audit, {origin.version}"] = above[1] / origin.version
    order = {point.period: place for place, point in enumerate(trend.points if trend else ())}
    for folder in sorted(above[0].iterdir(), key=lambda each: (order.get(each.name, len(order)), each.name)):
        if folder != period_folder and (latest := latest_version(folder)):
            versions[f"Period {folder.name}, {latest.name}"] = latest
    documents = {
        title: next((path for name in ("report.html", "report.pdf") if (path := version / name).is_file()), None)
        for title, version in versions.items()
    }
    return {
        title: quote(Path(os.path.relpath(path, written_to)).as_posix())
        for title, path in documents.items()
        if path
    }

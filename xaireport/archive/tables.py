"""The files under tables/."""

from xaireport.evidence.document import Evidence
from xaireport.render.csv_files import to_csv


def table_files(evidence: Evidence) -> dict[str, bytes]:
    return {f"tables/{name}.csv": to_csv(table) for name, table in evidence.tables().items()}

"""The command that writes a GLM of a stored audit as a rating table or as SQL."""

from pathlib import Path
from typing import Annotated

from xaireport.cli.options import VersionFolder, option, show


def export(
    folder: VersionFolder,
    to: Annotated[Path, option("The file to write: .csv or .xlsx for a rating table, or .sql.", "FILE")],
    model: Annotated[str | None, option("A GLM of the audit. Default: the model under review.", "NAME")] = None,
) -> None:
    """Write a GLM as a rating table or as SQL, without data or model."""
    from xaireport.api.export import export_glm

    exported = export_glm(folder, to, model)
    show(exported.statement)
    show(str(exported.path))

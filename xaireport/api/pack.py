"""The committee's pack from Python. The command line runs this too."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import pandas as pd

from xaireport.archive.manifest import now
from xaireport.archive.portfolio import model_folders, model_states
from xaireport.archive.writing import refusing_disk_errors, require_writable, write_files
from xaireport.errors import InputError, suggestion, unwrapping_fatal_errors
from xaireport.evidence.governance import written_date
from xaireport.render.documents import require_formats
from xaireport.render.pack import PACK_FORMATS, pack_files, pack_tables
from xaireport.sentences.pack import conclusion, worst_first

TITLE = "Model risk committee pack"


@dataclass(frozen=True, repr=False)
class Pack:
    """The result of `pack`.

    Attributes
    ----------
    folder : pathlib.Path
        Where the files were written.
    conclusion : str
        How many models need action, and which comes first.
    tables : dict of DataFrame
        The sheets of pack.xlsx: "models", "findings", "calls", "periods" and "damage".
    """

    folder: Path
    conclusion: str
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return self.conclusion


@unwrapping_fatal_errors()
def pack(
    reports: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    as_of: date | str | None = None,
    title: str = TITLE,
    formats: Collection[str] = PACK_FORMATS,
) -> Pack:
    """Writes one document over all models in a folder of reports, with the worst first.

    Parameters
    ----------
    reports : path
        The folder that holds a folder for each model.
    to : path
        The folder for pack.html, pack.pdf and pack.xlsx. Those of an earlier pack are replaced.
    as_of : date or str, optional
        The day on which findings and reviews count as overdue, such as that of the meeting. By default today.
    title : str, optional
        The pack's title.
    formats : list of str, default ("html", "pdf", "xlsx")
        The files to write.

    Returns
    -------
    Pack
        Its folder, conclusion and tables.

    Raises
    ------
    InputError
        If there is no report in `reports`. A damaged version is shown as damaged, and raises nothing.

    Examples
    --------
    >>> from xaireport import audit, pack
    >>> from xaireport.demo import demo_data
    >>> version = audit(
    ...     data=demo_data().head(1000).assign(rate=1.0),
    ...     models={"flat": {"predictions": "rate", "per": "unit"}},
    ...     target="visits",
    ...     exposure="exposure",
    ...     features=["age"],
    ...     split={"holdout": "all"},
    ...     analysis={"add_challengers": False},
    ... ).save("inventory", formats=["xlsx"])
    >>> pack("inventory", "committee", formats=["html"]).tables["models"]["status"].tolist()
    ['action']
    """
    formats = formats.split(",") if isinstance(formats, str) else formats
    for name in set(formats) - set(PACK_FORMATS):
        raise InputError(f'A pack has no format "{name}". {suggestion(name, PACK_FORMATS)}')
    require_formats(formats)
    if not (today := now().date() if as_of is None else written_date(str(as_of))):
        raise InputError(f'"{as_of}" is not a date that can be read in only one way. Write it as 2027-06-30.')
    root, target = Path(reports).resolve(), Path(to).resolve()
    if not (homes := model_folders(root)):
        raise InputError(
            f'There are no reports in "{reports}". Name the folder that holds a folder for each model.'
        )
    require_writable(target)
    models = worst_first(model_states(homes, root, today))
    # Between two Windows drives there is no relative path.
    address = Path(os.path.relpath(root, target) if root.drive == target.drive else root).as_posix()
    files = pack_files(models, title, today, address, formats)
    with refusing_disk_errors(target):
        write_files(target, files)
    return Pack(Path(to), conclusion(models), pack_tables(models, address))

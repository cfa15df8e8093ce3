"""The embedded example: an extract of the RAND Health Insurance Experiment. CREDIT.md names its source."""

from pathlib import Path
from typing import TYPE_CHECKING

from xaireport.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_HERE = Path(__file__).parent
_FILES = ("audit.toml", "visits.parquet", "CREDIT.md")


def demo_data() -> "pd.DataFrame":
    """The demo's table: visits to a physician in the RAND Health Insurance Experiment.

    Returns
    -------
    DataFrame
        20,190 person-years of 5,912 people. `visits` is the count, `exposure` the part of the year that was
        covered, and `person` the group.

    Examples
    --------
    >>> from xaireport.demo import demo_data
    >>> data = demo_data()
    >>> len(data), data["person"].nunique()
    (20190, 5912)
    """
    import pandas as pd

    return pd.read_parquet(_HERE / "visits.parquet")


def write_demo(folder: Path) -> Path:
    """Puts the example's files into the folder, and returns its audit.toml. No other file is ever replaced."""
    contents = {folder / name: (_HERE / name).read_bytes() for name in _FILES}
    try:
        if others := [path for path, content in contents.items() if path.exists() and path.read_bytes() != content]:
            raise InputError(
                f'"{others[0]}" exists and is not the demo\'s own. Choose another folder with --out, or audit what '
                "is there with xaireport run."
            )
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            if not path.exists():
                path.write_bytes(content)
    except OSError as error:
        raise InputError(f'"{folder}" cannot be written: {error.strerror}. Choose another with --out.') from error
    return folder / "audit.toml"

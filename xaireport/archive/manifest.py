"""manifest.json: the digests that seal one version."""

import hashlib
import os
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from typing import Self

from xaireport import __version__
from xaireport.errors import InputError
from xaireport.evidence.base import Record
from xaireport.evidence.document import FORMAT_VERSION, Evidence
from xaireport.evidence.inputs import DataSummary, ModelFacts
from xaireport.evidence.version_info import VersionInfo
from xaireport.render.environment import TEMPLATES

MANIFEST = "manifest.json"
RESULTS = "results.json"
PDF = "report.pdf"
SIGNED = "report.signed.pdf"

_LIBRARIES = (
    *("numpy", "pandas", "scipy", "scikit-learn", "numba", "glum", "formulaic", "lightgbm"),
    *("xgboost", "xgboost-cpu", "catboost", "interpret-core", "statsmodels", "matplotlib", "jinja2", "weasyprint"),
    *("python-docx", "xlsxwriter", "onnxruntime", "pypmml"),
)
_BLANK = "0" * 64
_CHECKSUM = re.compile(rb'(?<=\n  "checksum": ")[0-9a-f]{64}')


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Manifest(Record):
    """`data`, `models` and `files` hold SHA-256 digests. `stored_models` gives each stored model's file.

    `figures` has the digest of each picture in report.html by the key of its order. A revision reuses them if it
    has the software that they were `drawn_with`.

    `checksum` is the digest of this file with zeros in its place. It shows an edit of the manifest itself,
    unless the editor computes it again.
    """

    format_version: int = FORMAT_VERSION
    kind: str
    id: str
    period: str | None
    edition: VersionInfo
    seed: int | None
    data: str | None
    models: dict[str, str | None]
    stored_models: dict[str, str]
    settings: dict[str, object]
    files: dict[str, str]
    figures: dict[str, str] = {}
    drawn_with: str | None = None
    checksum: str = _BLANK

    @classmethod
    def of(
        cls,
        evidence: Evidence,
        info: VersionInfo,
        files: Mapping[str, bytes],
        stored_models: dict[str, str],
        figures: dict[str, str],
    ) -> Self:
        data, report = evidence.find(DataSummary), evidence.settings.get("report")
        return cls(
            kind=evidence.kind,
            id=evidence.id,
            period=evidence.period,
            edition=info,
            seed=report.get("seed", 0) if isinstance(report, dict) else None,
            data=data.digest if data else None,
            models={facts.model: facts.digest for facts in evidence.find_all(ModelFacts)},
            stored_models=stored_models,
            settings=dict(evidence.settings),
            files={name: digest(files[name]) for name in sorted(files)},
            figures=figures,
            drawn_with=software_digest(),
        )

    def to_json(self) -> bytes:
        blank = self.model_copy(update={"checksum": _BLANK}).model_dump_json(indent=2).encode() + b"\n"
        return _CHECKSUM.sub(digest(blank).encode(), blank)

    def matches_checksum(self, content: bytes) -> bool:
        """Whether `content`, the file that this manifest was read from, is unedited according to `checksum`."""
        return self.checksum == digest(_CHECKSUM.sub(_BLANK.encode(), content))


def now() -> datetime:
    """The current time to the second, or SOURCE_DATE_EPOCH if that is set."""
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        return datetime.fromtimestamp(int(fixed), UTC) if fixed else datetime.now(UTC).replace(microsecond=0)
    except (ValueError, OverflowError, OSError) as error:
        raise InputError(f'SOURCE_DATE_EPOCH is "{fixed}". Set it to whole seconds since 1970.') from error


@cache
def libraries() -> dict[str, str]:
    """The installed software that numbers and documents depend on."""
    found = {
        "xaireport": __version__,
        "Python": platform.python_version(),
        "Platform": f"{platform.system()} {platform.machine()}",
    }
    for name in _LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def software_digest() -> str:
    return digest(f"{libraries()} {templates_digest({})}".encode())


def templates_digest(overrides: Mapping[str, bytes]) -> str:
    """One digest of the templates in force: the product's, with the user's in their place."""
    own = (path for pattern in ("*.html", "*.css") for path in TEMPLATES.rglob(pattern))
    files = {path.relative_to(TEMPLATES).as_posix(): path.read_bytes() for path in own} | dict(overrides)
    return digest("".join(f"{digest(files[name])}  {name}\n" for name in sorted(files)).encode())

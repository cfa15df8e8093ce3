"""The figures of a stored version, so that a revision need not draw them again."""

import re
from base64 import b64decode

from xaireport.archive.manifest import digest, software_digest
from xaireport.archive.stored import Version

_PNG = re.compile(rb' src="data:image/png;base64,([^"]+)"')


def stored_pictures(version: Version) -> dict[str, bytes]:
    """The PNGs in the version's report.html, by the key of their order. None if other software drew them."""
    if "report.html" not in version.manifest.files or version.manifest.drawn_with != software_digest():
        return {}
    by_digest = {digest(png): png for png in map(b64decode, _PNG.findall(version.read("report.html")))}
    return {key: by_digest[sealed] for key, sealed in version.manifest.figures.items() if sealed in by_digest}

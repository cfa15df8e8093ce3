"""Keeps links within the document from pointing at a part that this report does not have."""

import re

from markupsafe import Markup

from xaireport.render.outlines import Section

_ID = re.compile(r'<[^<>]* id="([^"]+)"')
_LINK = re.compile(r'<a (?:[^<>]* )?href="#([^"]+)"[^<>]*>(.*?)</a>', re.DOTALL)


def without_dead_links(sections: list[Section], frame: bytes) -> list[Section]:
    """Turns each link without a target into its text. `frame` is the user's own page.html, if there is one."""
    texts = [frame.decode(errors="replace"), *(section.body for section in sections)]
    targets = {"contents", *(name for text in texts for name in _ID.findall(text))}
    for section in sections:
        section.body = Markup(_LINK.sub(lambda link: link[0] if link[1] in targets else link[2], str(section.body)))
    return sections

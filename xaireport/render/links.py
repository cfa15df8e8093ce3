"""Keeps links within the document from pointing at a part that this report does not have."""

import logging
import re

from markupsafe import Markup

from xaireport.evidence.document import Evidence
from xaireport.evidence.governance import Commentary
from xaireport.evidence.sections import OwnSection
from xaireport.render.outlines import Section

_ID = re.compile(r'<[^<>]* id="([^"]+)"')
_LINK = re.compile(r'<a (?:[^<>]* )?href="#([^"]+)"[^<>]*>(.*?)</a>', re.DOTALL)
_WRITTEN_LINK = re.compile(r"\]\(#([\w-]+)\)")


def warn_of_lost_links(evidence: Evidence, page: str) -> None:
    """Logs each link in a commentary or in a section of the user's own to a place that the page lacks."""
    texts = [each.text for each in evidence.find_all(Commentary)]
    texts += [part for each in evidence.find_all(OwnSection) for part in each.parts if isinstance(part, str)]
    for target in dict.fromkeys(_WRITTEN_LINK.findall(" ".join(texts))):
        if f' id="{target}"' not in page and f'--{target}"' not in page:
            logging.getLogger(__name__).warning('The link to "#%s" leads nowhere, and is printed as text.', target)


def without_dead_links(sections: list[Section], frame: bytes) -> list[Section]:
    """Turns each link without a target into its text. `frame` is the user's own page.html, if there is one."""
    _free_own_keys(sections)
    texts = [frame.decode(errors="replace"), *(section.body for section in sections)]
    targets = {"contents", *(name for text in texts for name in _ID.findall(text))}
    for section in sections:
        section.body = Markup(_LINK.sub(lambda link: link[0] if link[1] in targets else link[2], str(section.body)))
    return sections


def _free_own_keys(sections: list[Section]) -> None:
    """Renames each place in the product's sections whose anchor is the key of one of the user's own."""
    products = [section for section in sections if not section.is_own]
    taken = {name for section in products for name in _ID.findall(section.body)}
    for key in taken & {section.key for section in sections if section.is_own}:
        for section in products:
            section.body = Markup(re.sub(rf'( id="| href="#){key}"', rf'\g<1>{key}--evidence"', section.body))
            section.headings = [
                (f"{key}--evidence" if anchor == key else anchor, number, title)
                for anchor, number, title in section.headings
            ]

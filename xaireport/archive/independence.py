"""The rule that developer, validator and approver are three different people."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

from xaireport.evidence.document import Evidence
from xaireport.evidence.governance import ModelCard

if TYPE_CHECKING:
    from xaireport.archive.signatures import Signature

_SEPARATE_ROLES = (("developer", "validator"), ("developer", "approver"), ("validator", "approver"))


def conflicts(signatures: Sequence["Signature"], evidence: Evidence) -> list[str]:
    """A sentence for each signer who holds two of those roles, going by key, by name or by the model card."""
    card = evidence.find(ModelCard)
    named = _possible_names(card.developer or "") if card else []
    twice = [
        f'"{second.signer}" cannot sign both as {first.role} and as {second.role}.'
        for first, second in product(signatures, repeat=2)
        if (first.role, second.role) in _SEPARATE_ROLES
        and (first.key == second.key or _name_words(first.signer) == _name_words(second.signer))
    ]
    return twice or [
        f'"{each.signer}" is the model card\'s developer, and cannot sign as {each.role}.'
        for each in signatures
        if ("developer", each.role) in _SEPARATE_ROLES and _name_words(each.signer) in named
    ]


def _name_words(name: str) -> frozenset[str]:
    """A name without its case, accents, order, punctuation, or asides in brackets."""
    plain = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    words = re.findall(r"[^\W_]+", re.sub(r"\(.*?\)|<.*?>", " ", plain.casefold()))
    return frozenset(words or [name])


def _possible_names(text: str) -> list[frozenset[str]]:
    """Every name that the text could hold. A comma may separate two people, or a surname from a first name."""
    entries = re.split(r"[;&/\n]|\band\b", text)
    parts = [part for entry in entries for part in re.split(r"[,:()]|\s[-–—]\s", entry)]
    return [_name_words(each) for each in (text, *entries, *parts)]

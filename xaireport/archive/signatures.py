"""Reading the signatures of report.signed.pdf."""

import io
import logging
import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self, TypeVar

from asn1crypto.x509 import Certificate
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.validation import SignatureCoverageLevel, validate_pdf_signature
from pyhanko_certvalidator import ValidationContext

from xaireport.archive.keys import distrust, holder
from xaireport.archive.manifest import SIGNED
from xaireport.archive.revisions import appended_problems, only_signing
from xaireport.errors import raise_if_fatal

T = TypeVar("T")

DECISIONS = {"approve": "Approved", "conditional": "Approved with conditions", "reject": "Rejected"}

_STATEMENT = re.compile(
    rf"Role: (\w+); decision: ({'|'.join(DECISIONS)}); manifest SHA-256: ([0-9a-f]{{64}})(?:; comment: (.*))?",
    re.DOTALL,
)


@dataclass(frozen=True)
class Signature:
    """One person's decision on the version whose manifest has the digest `manifest`.

    `time` is the signer's own clock. `key` and `certificate` are SHA-256 digests, of the public key and of the
    whole certificate. `distrust` says why the signer is not trusted, and is None for one who is.
    """

    signer: str
    role: str
    decision: str
    comment: str
    time: datetime
    manifest: str
    key: str
    certificate: str
    distrust: str | None = "it was not checked"

    @classmethod
    def by(
        cls, certificate: Certificate, role: str, decision: str, comment: str, time: datetime, manifest: str
    ) -> Self:
        """The signature of the certificate's holder, whose trust is not yet checked."""
        digests = certificate.public_key.sha256.hex(), certificate.sha256.hex()
        return cls(holder(certificate), role, decision, comment, time, manifest, *digests)

    @property
    def trusted(self) -> bool:
        return self.distrust is None

    @property
    def statement(self) -> str:
        """The signed text. It is stored as the PDF signature's reason, so that any PDF reader shows it."""
        text = f"Role: {self.role}; decision: {self.decision}; manifest SHA-256: {self.manifest}"
        return f"{text}; comment: {self.comment}" if self.comment else text

    @property
    def decision_words(self) -> str:
        return DECISIONS[self.decision]


def run_pyhanko(work: Callable[[], T]) -> T:
    """Runs `work` on a thread of its own, because pyHanko starts an event loop and a notebook already runs one."""
    # pyHanko logs a traceback for each signer whom it does not trust, and we report that in our own words.
    loggers, quiet = list(map(logging.getLogger, ("pyhanko", "pyhanko_certvalidator"))), logging.NullHandler()
    try:
        for logger in loggers:
            logger.addHandler(quiet)
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    finally:
        for logger in loggers:
            logger.removeHandler(quiet)


def read_signatures(
    signed: bytes, original: bytes, manifest: str, trusted: Sequence[Certificate] = (), brief: bool = False
) -> tuple[list[Signature], list[str]]:
    """The valid signatures for this report.pdf and this manifest digest, and a sentence for each problem.

    `brief` saves nine tenths of the time if the last signature covers the whole file. It then does not look for
    other changes to the PDF that a signer made and signed.
    """
    if not signed.startswith(original):
        return [], [f"{SIGNED} is not this version's report.pdf with signatures added."]
    try:
        return run_pyhanko(lambda: _read(signed, original, manifest, trusted, brief))
    except Exception as error:
        raise_if_fatal(error)
        # A damaged PDF or signature fails anywhere in three parsers, and with any type of error.
        return [], [f"{SIGNED} is damaged: its signatures cannot be read."]


def _read(
    signed: bytes, original: bytes, manifest: str, trusted: Sequence[Certificate], brief: bool
) -> tuple[list[Signature], list[str]]:
    reader = PdfFileReader(io.BytesIO(signed))
    embedded = reader.embedded_regular_signatures
    if not embedded:
        return [], [f"{SIGNED} holds no signature."]
    brief = brief and embedded[-1].evaluate_signature_coverage() == SignatureCoverageLevel.ENTIRE_FILE
    signatures, problems = [], []
    for each in embedded:
        whose = f'{SIGNED}: the signature in the field "{each.field_name}"'
        status = validate_pdf_signature(each, ValidationContext(trust_roots=[]), skip_diff=brief)
        statement = _STATEMENT.fullmatch(str(each.sig_object.get("/Reason", "")))
        if not (status.intact and status.valid) or each.coverage < SignatureCoverageLevel.ENTIRE_REVISION:
            problems.append(f"{whose} is broken: what it signed has changed.")
        elif statement is None or statement[1] != each.field_name:
            problems.append(f'{whose} states no role and decision. Sign with "xaireport sign".')
        elif statement[3] != manifest:
            problems.append(f"{whose} is for another manifest.json ({statement[3][:12]}), not for this one.")
        elif not (brief or only_signing(each.diff_result)):
            problems.append(f"{whose} was followed by changes other than signing.")
        elif (time := each.self_reported_timestamp) is None:
            raise ValueError("the signature has no time")
        else:
            role, decision, _, comment = statement.groups("")
            signature = Signature.by(each.signer_cert, role, decision, comment, time, manifest)
            signatures.append(replace(signature, distrust=distrust(each, trusted, time)))
    return signatures, problems if brief else problems + appended_problems(reader, signed, original)

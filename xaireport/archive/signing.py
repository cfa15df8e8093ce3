"""Adding one signature to a version."""

import io
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from asn1crypto.x509 import Certificate
from pyhanko.pdf_utils.content import ImportedPdfPage
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.layout import AxisAlignment, SimpleBoxLayoutRule
from pyhanko.sign.fields import SigSeedSubFilter, enumerate_sig_fields
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, SimpleSigner
from pyhanko.stamp import StaticStampStyle

from xaireport.archive.independence import conflicts
from xaireport.archive.manifest import PDF, SIGNED
from xaireport.archive.signatures import DECISIONS, Signature, read_signatures, run_pyhanko
from xaireport.archive.stored import Version, require_version
from xaireport.archive.verification import inspect_version
from xaireport.archive.writing import locked_scratch, refusing_disk_errors, write_files
from xaireport.errors import InputError, listing, suggestion
from xaireport.evidence.governance import require_role
from xaireport.evidence.register import register_of
from xaireport.render.environment import TEMPLATES, environment
from xaireport.render.look import data_uri
from xaireport.render.pdf import to_pdf

_MAX_COMMENT = 2000


def sign(path: Path, key: SimpleSigner, role: str, decision: str, comment: str = "") -> Signature:
    """Signs report.signed.pdf, which starts as a copy of report.pdf. Earlier signatures stay valid."""
    require_role(role)
    if decision not in DECISIONS:
        raise InputError(f'There is no decision "{decision}". {suggestion(decision, DECISIONS)}')
    if len(comment) > _MAX_COMMENT:
        raise InputError(f"The comment has {len(comment):,} characters. Shorten it to {_MAX_COMMENT:,}.")
    require_version(path)
    path = path.resolve()
    # The work is done beside the version, so that an interruption leaves nothing inside it.
    with locked_scratch(path.parent, "signing") as scratch:
        found = inspect_version(path)
        if found.version is None or found.problems:
            raise InputError(*found.problems, "Nothing was signed. Restore this version, or run the audit again.")
        version, now = found.version, datetime.now(UTC).replace(microsecond=0)
        comment = " ".join("".join(each if each.isprintable() else " " for each in comment).split())
        signature = Signature.by(cast(Certificate, key.signing_cert), role, decision, comment, now, version.digest)
        _require_allowed(signature, found.signatures, version)
        original = version.read(PDF)
        with refusing_disk_errors(path):
            so_far = (path / SIGNED).read_bytes() if found.signatures else original
            signed = _signed(so_far, key, signature, scratch)
            if problems := read_signatures(signed, original, version.digest)[1]:
                raise InputError(*problems, "Nothing was signed. Check that the key matches its certificate.")
            write_files(scratch, {SIGNED: signed})
            (scratch / SIGNED).replace(path / SIGNED)
    return signature


def _require_allowed(signature: Signature, earlier: list[Signature], version: Version) -> None:
    """Refuses a role that has signed, a signer who is not independent, or approval of an unanswered failure."""
    if PDF not in version.manifest.files:
        raise InputError(f"{version.info.label} has no {PDF} to sign. Run the audit with --format html,pdf.")
    for each in earlier:
        if each.role == signature.role:
            raise InputError(
                f'"{each.signer}" has signed {version.info.label} as {each.role}, and a signature is never '
                "replaced. To decide anew, run the audit again and sign the new version."
            )
    if clashes := conflicts([*earlier, signature], version.evidence):
        raise InputError(*clashes, "Development, validation and approval need three different people.")
    register = register_of(version.evidence, version.info, signature.time.date())
    grave = [each for each in register.open if "high" in (each.severity, each.first_severity)]
    unanswered = [each.key for each in grave if not each.has_plan]
    if unanswered and signature.decision != "reject" and not signature.comment:
        raise InputError(
            f"These findings failed or rank high, and are overdue or have no response: {listing(unanswered)}. Give "
            'your reason for approving with --comment, or answer them in audit.toml and run "xaireport revise".'
        )


def _signed(content: bytes, key: SimpleSigner, signature: Signature, scratch: Path) -> bytes:
    """The PDF with the signature added in its role's field."""
    writer = IncrementalPdfFileWriter(io.BytesIO(content))
    fields = list(enumerate_sig_fields(writer, with_name=signature.role))
    if not fields:
        raise InputError(
            f'{PDF} has no field for the {signature.role}: its templates lack the id "signature-{signature.role}". '
            "Restore parts/signatures.html and run the audit again."
        )
    left, bottom, right, top = map(float, fields[0][2].get_object()["/Rect"])
    stamp = scratch / "stamp.pdf"
    stamp.write_bytes(_stamp(signature, right - left, top - bottom))
    style = StaticStampStyle(
        border_width=0,
        background=ImportedPdfPage(str(stamp)),
        background_layout=SimpleBoxLayoutRule(AxisAlignment.ALIGN_MID, AxisAlignment.ALIGN_MID),
    )
    details = PdfSignatureMetadata(
        field_name=signature.role,
        name=signature.signer,
        reason=signature.statement,
        subfilter=SigSeedSubFilter.PADES,
    )
    signer = PdfSigner(details, key, stamp_style=style)
    return run_pyhanko(lambda: signer.sign_pdf(writer, existing_fields_only=True).getvalue())


def _stamp(signature: Signature, width: float, height: float) -> bytes:
    """The visible signature as a small PDF. pyHanko's text stamp embeds no font, which PDF/A requires."""
    files = {400: "fonts/SourceSans3-Regular.ttf", 600: "fonts/SourceSans3-Semibold.ttf"}
    fonts = {weight: data_uri("font/ttf", (TEMPLATES / name).read_bytes()) for weight, name in files.items()}
    template = environment().get_template("parts/stamp.html")
    return to_pdf(template.render(signature=signature, width=width, height=height, fonts=fonts))

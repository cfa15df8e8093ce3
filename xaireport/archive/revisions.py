"""What may be appended to report.pdf: signatures, document timestamps, and the data that validates them."""

import io
import re

from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.sign.diff_analysis import DEFAULT_DIFF_POLICY, DiffResult, ModificationLevel
from pyhanko.sign.fields import enumerate_sig_fields
from pyhanko.sign.validation import EmbeddedPdfSignature, SignatureCoverageLevel, validate_pdf_timestamp
from pyhanko_certvalidator import ValidationContext

from xaireport.archive.manifest import SIGNED

_SET_BY_ANY_WRITER = ("/ModDate", "/Producer")


def only_signing(changes: object, most: ModificationLevel = ModificationLevel.FORM_FILLING) -> bool:
    """Whether pyHanko's review of a PDF's revisions found no change beyond the level `most`."""
    return isinstance(changes, DiffResult) and changes.modification_level <= most


def appended_problems(reader: PdfFileReader, signed: bytes, original: bytes) -> list[str]:
    """What is wrong with the parts appended to `original`, signatures aside. `reader` has `signed` open."""
    unsigned = PdfFileReader(io.BytesIO(original))
    if broken := [each.field_name for each in reader.embedded_timestamp_signatures if not _is_intact(each)]:
        fault = "is broken: what it stamped has changed"
        return [f'{SIGNED}: the timestamp in the field "{name}" {fault}.' for name in broken]
    last = reader.embedded_signatures[-1]
    is_sealed = last.evaluate_signature_coverage() == SignatureCoverageLevel.ENTIRE_FILE
    if not is_sealed and not _ends_in_validation_data(reader, signed, last):
        return [f"{SIGNED} has changed since its last signature."]
    changes = DEFAULT_DIFF_POLICY.review_file(reader, unsigned.total_revisions - 1)
    if (
        not only_signing(changes)
        or _document_info(reader) != _document_info(unsigned)
        or _shows_other_field(reader, unsigned)
    ):
        return [f"{SIGNED} differs from report.pdf by more than signatures."]
    return []


def _is_intact(timestamp: EmbeddedPdfSignature) -> bool:
    """Whether what the timestamp covers is unchanged. Its issuer is not checked, since its time is never used."""
    if timestamp.evaluate_signature_coverage() < SignatureCoverageLevel.ENTIRE_REVISION:
        return False
    status = validate_pdf_timestamp(timestamp, ValidationContext(trust_roots=[]), skip_diff=True)
    return status.intact and status.valid


def _ends_in_validation_data(reader: PdfFileReader, signed: bytes, last: EmbeddedPdfSignature) -> bool:
    """Whether all that follows the last signature is validation data, which long-term archiving appends."""
    offset = reader.xrefs.get_startxref_for_revision(reader.total_revisions - 1)
    ending = re.compile(rb"startxref\s+%d\s+%%%%EOF\s{0,2}" % offset).search(signed, offset)
    return (
        reader.total_revisions - 1 > last.signed_revision
        and "/DSS" in reader.root
        and ending is not None
        and ending.end() == len(signed)
        and only_signing(
            DEFAULT_DIFF_POLICY.review_file(reader, last.signed_revision), ModificationLevel.LTA_UPDATES
        )
    )


def _document_info(reader: PdfFileReader) -> dict[str, object]:
    """The title, author and dates that a PDF reader shows. pyHanko lets any revision change them."""
    info = reader.trailer_view["/Info"] if "/Info" in reader.trailer_view else {}  # noqa: SIM401  (no dict)
    return {key: info[key] for key in info if key not in _SET_BY_ANY_WRITER}


def _shows_other_field(reader: PdfFileReader, unsigned: PdfFileReader) -> bool:
    """Whether a field that is no role's signature shows on a page, where it could cover or imitate anything."""
    roles = {name for name, _, _ in enumerate_sig_fields(unsigned)}
    stamped = {each.field_name for each in reader.embedded_timestamp_signatures}
    for name, _, reference in enumerate_sig_fields(reader):
        if name in stamped or name not in roles:
            field = reference.get_object()
            for widget in (field, *(each.get_object() for each in field.get("/Kids", ()))):
                left, bottom, right, top = widget.get_and_apply("/Rect", tuple, default=(0, 0, 0, 0))
                if left != right and bottom != top:
                    return True
    return False

"""Keys as a company would issue them, and signatures and timestamps as other programs would add them."""

import io
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign.signers import PdfSignatureMetadata, PdfSigner, SimpleSigner

from tests.archives import PASSPHRASE
from xaireport.archive.stored import open_version


def issue(folder, name, issuer=None, authority=False, last_day=30, key=None):
    """Writes NAME.p12 and NAME.pem. `issuer` is an earlier result."""
    key, now = key or ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, chain = issuer or (key, [])
    certificate = (
        x509.CertificateBuilder(chain[0].subject if chain else subject, subject, key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(days=9))
        .not_valid_after(now + timedelta(days=last_day))
        .add_extension(x509.BasicConstraints(authority, None), critical=True)
        .add_extension(x509.KeyUsage(True, *[False] * 4, authority, *[False] * 3), critical=True)
        .sign(signer, hashes.SHA256())
    )
    encryption = serialization.BestAvailableEncryption(PASSPHRASE.encode())
    (folder / f"{name}.p12").write_bytes(
        pkcs12.serialize_key_and_certificates(None, key, certificate, chain, encryption)
    )
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    return key, [certificate, *chain]


def writer_of(version):
    signed = version / "report.signed.pdf"
    return IncrementalPdfFileWriter(
        io.BytesIO((signed if signed.exists() else version / "report.pdf").read_bytes())
    )


def sign_elsewhere(version, key_file, role, hash_name="sha256"):
    """A well-formed approval that has not passed the rules of `sign`."""
    reason = f"Role: {role}; decision: approve; manifest SHA-256: {open_version(version).digest}"
    details = PdfSignatureMetadata(field_name=role, reason=reason, md_algorithm=hash_name)
    key = SimpleSigner.load_pkcs12(key_file, passphrase=PASSPHRASE.encode())
    (version / "report.signed.pdf").write_bytes(PdfSigner(details, key).sign_pdf(writer_of(version)).getvalue())

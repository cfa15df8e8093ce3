"""Signing keys and certificates: making, opening and trusting them, all offline."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from asn1crypto import x509 as asn1
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.sign.signers import SimpleSigner
from pyhanko.sign.validation import EmbeddedPdfSignature
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.errors import PathError, ValidationError

from xaireport.archive.writing import refusing_disk_errors
from xaireport.errors import InputError
from xaireport.text import read_bytes

_YEARS_VALID = 5
_MAX_NAME_BYTES = 64
_LEAST_BITS = {"rsa": 2048, "rsassa_pss": 2048, "ec": 256, "ed25519": 0, "ed448": 0}
_WEAK_HASHES = ("md2", "md5", "sha1")


def generate_key(name: str, path: Path, passphrase: str) -> Path:
    """Writes an RSA key with a self-signed certificate to `path`, and returns the certificate's own file."""
    name, public = " ".join(name.split()), path.with_suffix(".pem")
    if not 0 < len(name.encode()) <= _MAX_NAME_BYTES:
        raise InputError(f"--name needs from 1 to {_MAX_NAME_BYTES} bytes of text. Give the signer's name.")
    if path == public:
        raise InputError(f'"{path}" is where the certificate goes. Name the key "{path.with_suffix(".p12")}".')
    if not passphrase:
        raise InputError("The passphrase is empty, so anyone with the file could sign. Choose one.")
    for each in (path, public):
        if each.exists():
            raise InputError(f'"{each}" exists, and keys are never overwritten. Choose another name.')
    key = rsa.generate_private_key(public_exponent=65537, key_size=3072)
    subject, now = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), datetime.now(UTC)
    uses = dict.fromkeys(("key_encipherment", "data_encipherment", "key_agreement", "key_cert_sign"), False)
    uses |= dict.fromkeys(("crl_sign", "encipher_only", "decipher_only"), False)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=365.25 * _YEARS_VALID))
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.KeyUsage(digital_signature=True, content_commitment=True, **uses), critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .sign(key, hashes.SHA256())
    )
    encryption = serialization.BestAvailableEncryption(passphrase.encode())
    with refusing_disk_errors(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        path.write_bytes(pkcs12.serialize_key_and_certificates(name.encode(), key, certificate, None, encryption))
        public.write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    return public


def open_key(path: Path, passphrase: str) -> SimpleSigner:
    """The key in a PKCS#12 file. Refuses it if its certificate may not sign today."""
    content = read_bytes(path)
    try:
        signer = SimpleSigner.load_pkcs12_data(content, (), passphrase.encode() or None)
    except (ValueError, AttributeError) as error:
        raise InputError(
            f'"{path.name}" does not open: the passphrase is wrong, or it is not a PKCS#12 file (.p12 or .pfx) '
            "with a key and its certificate."
        ) from error
    if fault := _signing_fault(signer.signing_cert, datetime.now(UTC)):
        raise InputError(f'The certificate in "{path.name}" {fault}. Use another key.')
    return signer


def _validity_fault(certificate: asn1.Certificate, moment: datetime) -> str | None:
    """Why a signer's or an authority's certificate is out of date or too weak at `moment`; None if it is sound."""
    first, last = certificate.not_valid_before, certificate.not_valid_after
    if not first <= moment <= last:
        return f"is valid only from {first:%Y-%m-%d} to {last:%Y-%m-%d}"
    key = certificate.public_key
    least = _LEAST_BITS.get(key.algorithm)
    if least is None or (least and key.bit_size < least):
        return "has a weak key (accepted are RSA from 2,048 bits, elliptic curves from 256 bits, and EdDSA)"
    # A self-signed certificate is trusted only by being listed, so its own hash does not matter.
    if not certificate.self_issued and certificate.hash_algo in _WEAK_HASHES:
        return f"was issued with the weak hash {certificate.hash_algo.upper()}"
    return None


def _signing_fault(certificate: asn1.Certificate, moment: datetime) -> str | None:
    """Why a certificate cannot sign documents at `moment`; None if it can."""
    uses = certificate.key_usage_value
    if uses is not None and not uses.native & {"digital_signature", "non_repudiation"}:
        return "is not issued for signing"
    return _validity_fault(certificate, moment)


def holder(certificate: asn1.Certificate) -> str:
    """The name that a certificate is made out to."""
    name = certificate.subject.native.get("common_name", certificate.subject.human_friendly)
    return name if isinstance(name, str) else name[-1]


def read_certificates(path: Path) -> list[asn1.Certificate]:
    """The certificates in a PEM or DER file."""
    content = read_bytes(path)
    try:
        is_pem = b"-----BEGIN" in content
        found = x509.load_pem_x509_certificates(content) if is_pem else [x509.load_der_x509_certificate(content)]
    except ValueError as error:
        raise InputError(
            f"\"{path.name}\" holds no certificate. Give the signer's or the issuer's .pem, .crt or .cer file."
        ) from error
    return [asn1.Certificate.load(each.public_bytes(serialization.Encoding.DER)) for each in found]


def distrust(signature: EmbeddedPdfSignature, trusted: Sequence[asn1.Certificate], moment: datetime) -> str | None:
    """Why a signature that was made at `moment` is not trusted; None if it is.

    Its certificate must be one of `trusted`, or be issued under an authority among them, and each link must have
    been valid and strong. A person's certificate vouches for that person alone, or its holder could issue one in
    any name.
    """
    certificate, intermediates = signature.signer_cert, signature.other_embedded_certs
    if not trusted:
        return "no certificates were given"
    if fault := _signing_fault(certificate, moment):
        return f"its certificate {fault}"
    if signature.md_algorithm in _WEAK_HASHES:
        return f"it was made with the weak hash {signature.md_algorithm.upper()}"
    if any(each.sha256 == certificate.sha256 for each in trusted):
        return None
    # pyHanko does not check a root's dates or key.
    roots = [each for each in trusted if each.ca and not _validity_fault(each, moment)]
    links = [each for each in intermediates if not _validity_fault(each, moment)]
    context = ValidationContext(trust_roots=roots, moment=moment)
    try:
        asyncio.run(CertificateValidator(certificate, links, context).async_validate_path())
    except (PathError, ValidationError):
        issuers = [each.issuer for each in (certificate, *intermediates)]
        for each in (*intermediates, *trusted):
            if each.subject in issuers and (fault := _validity_fault(each, moment)):
                return f'the certificate of its issuer "{holder(each)}" {fault}'
        return "none of them is its certificate or its issuer's"
    return None

"""X.509 certificates and the authorities that sign them. Keys are P-256, which every gRPC stack accepts."""

import ipaddress
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hedgerow_common.errors import InputError, StorageError
from hedgerow_common.storage.files import write_file

AUTHORITY_DAYS = 20 * 365
_CLOCK_SKEW = timedelta(days=1)
_SIGNS_CERTIFICATES = x509.KeyUsage(
    key_cert_sign=True,
    crl_sign=True,
    digital_signature=False,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    encipher_only=False,
    decipher_only=False,
)


@dataclass(frozen=True)
class KeyPair:
    """A certificate with its key. They share a file, so that renewal replaces both at once."""

    certificate: x509.Certificate
    key: ec.EllipticCurvePrivateKey

    @classmethod
    def load(cls, path: Path) -> "KeyPair":
        content = path.read_bytes()
        try:
            certificate = x509.load_pem_x509_certificate(content)
            key = serialization.load_pem_private_key(content, None)
            if isinstance(key, ec.EllipticCurvePrivateKey):
                return cls(certificate, key)
        except ValueError:
            pass
        raise StorageError(
            f"{path} is not a certificate with its P-256 key. Restore it, or if it is not a CA run `hedgerow renew`."
        )

    def save(self, path: Path) -> None:
        write_file(path, pem(self.certificate) + self.key_pem)

    @property
    def key_pem(self) -> bytes:
        return self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )


def new_authority(name: str) -> KeyPair:
    key = ec.generate_private_key(ec.SECP256R1())
    # TLS libraries look an issuer up by name, so two organisations that chose the same name must still differ.
    subject = _subject(name, uuid.uuid4().hex)
    builder = (
        _builder(subject, subject, key, AUTHORITY_DAYS)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_SIGNS_CERTIFICATES, critical=True)
    )
    return KeyPair(builder.sign(key, hashes.SHA256()), key)


def issue(authority: KeyPair, name: str, unit: str, days: float, hostnames: Sequence[str] = ()) -> KeyPair:
    """A server's certificate if it has host names, and otherwise a client's. Neither can act as the other."""
    key = ec.generate_private_key(ec.SECP256R1())
    purpose = ExtendedKeyUsageOID.SERVER_AUTH if hostnames else ExtendedKeyUsageOID.CLIENT_AUTH
    builder = (
        _builder(_subject(name, unit), authority.certificate.subject, key, days)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(authority.key.public_key()), critical=False)
    )
    if hostnames:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hostnames)), critical=False)
    return KeyPair(builder.sign(authority.key, hashes.SHA256()), key)


def _subject(name: str, unit: str) -> x509.Name:
    return x509.Name(
        [
            x509.NameAttribute(NameOID.ORGANIZATION_NAME, name),
            x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, unit),
        ]
    )


def _builder(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, days: float
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    end = now + timedelta(days=days)
    start = min(now, end) - _CLOCK_SKEW
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), start, end)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _host(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def read_authority(path: Path) -> x509.Certificate:
    """The public file that another organisation's `init` wrote."""
    try:
        (certificate,) = x509.load_pem_x509_certificates(path.read_bytes())
        if certificate.extensions.get_extension_for_class(x509.BasicConstraints).value.ca:
            return certificate
    except (ValueError, x509.ExtensionNotFound):
        pass
    raise InputError(f"{path} is not one CA certificate. Ask the peer for the NAME.pem that its `hedgerow init` wrote.")


def pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.PEM)


def fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex(":", 2)


def has_fingerprint(certificate: x509.Certificate, typed: str) -> bool:
    """Whatever its letter case, spaces and colons."""
    return re.sub(r"[\s:]", "", typed).lower() == fingerprint(certificate).replace(":", "")


def name_of(certificate: x509.Certificate) -> str:
    return _subject_part(certificate, NameOID.ORGANIZATION_NAME)


def unit_of(certificate: x509.Certificate) -> str:
    return _subject_part(certificate, NameOID.ORGANIZATIONAL_UNIT_NAME)


def _subject_part(certificate: x509.Certificate, oid: x509.ObjectIdentifier) -> str:
    return "".join(str(part.value) for part in certificate.subject.get_attributes_for_oid(oid))


def days_left(certificate: x509.Certificate) -> float:
    return (certificate.not_valid_after_utc - datetime.now(UTC)) / timedelta(days=1)


@lru_cache(maxsize=1024)
def parse(certificate: bytes) -> x509.Certificate:
    return x509.load_pem_x509_certificate(certificate)


@lru_cache(maxsize=4096)
def issued_by(certificate: bytes, authority: bytes) -> bool:
    try:
        parse(certificate).verify_directly_issued_by(parse(authority))
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def is_current(certificate: bytes) -> bool:
    """TLS checks this only when a connection opens."""
    return days_left(parse(certificate)) > 0

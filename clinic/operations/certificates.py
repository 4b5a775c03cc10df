"""HTTPS with no internet: the clinic is its own certificate authority, unless it brings a certificate.

Written on `cryptography`, since trustme is for tests and cannot limit an authority to the clinic's own names.
"""

import os
import secrets
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from ipaddress import ip_network
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from clinic import store
from clinic.operations.addresses import as_address, in_url

AUTHORITY_FILE = "authority.pem"  # in the data folder, each with its private key
SERVER_FILE = "server.pem"
_LIFETIME = timedelta(days=800)  # Apple's devices refuse more than 825; each start makes a new one
# Staff install the authority on their devices, so it must be useless for any site outside the clinic.
_PRIVATE_NETWORKS = ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "169.254.0.0/16", "127.0.0.0/8", "fc00::/7")


def files() -> tuple[Path, Path]:
    """The certificate to serve, and its key."""
    certificate = os.environ.get("DIASCREEN_TLS_CERT") or store.data_folder() / SERVER_FILE
    return Path(certificate), Path((is_brought() and os.environ.get("DIASCREEN_TLS_KEY")) or certificate)


def is_brought() -> bool:
    return bool(os.environ.get("DIASCREEN_TLS_CERT"))


def served_names() -> list[str]:
    """In the form of Django's ALLOWED_HOSTS. Raises OSError unless the certificate and its key belong together."""
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(*files(), password="")
    certificate = x509.load_pem_x509_certificate(files()[0].read_bytes())
    lists = [found.value for found in certificate.extensions if isinstance(found.value, x509.SubjectAlternativeName)]
    return [in_url(str(name.value).removeprefix("*")) for names in lists for name in names]


def authority() -> x509.Certificate | None:
    file = store.data_folder() / AUTHORITY_FILE
    return x509.load_pem_x509_certificate(file.read_bytes()) if file.exists() and not is_brought() else None


def as_pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.PEM)


def fingerprint(certificate: x509.Certificate) -> str:
    return certificate.fingerprint(hashes.SHA256()).hex(":").upper()


def may_name(name: str) -> bool:
    """Whether the present authority can vouch for this name."""
    if not (issuer := authority()):
        return False
    limits = issuer.extensions.get_extension_for_class(x509.NameConstraints).value.permitted_subtrees or []
    if address := as_address(name):
        return any(isinstance(limit, x509.IPAddress) and address in ip_network(limit.value) for limit in limits)
    return any(f".{name}".endswith(f".{limit.value}") for limit in limits if isinstance(limit, x509.DNSName))


def issue(names: Sequence[str]) -> None:
    """Make the server's certificate, and first a new authority if the present one cannot vouch for these names."""
    names = list(dict.fromkeys([*names, "localhost", "127.0.0.1"]))
    if not all(map(may_name, names)):
        _make_authority(names)
    pem = (store.data_folder() / AUTHORITY_FILE).read_bytes()
    issuer, signer = x509.load_pem_x509_certificate(pem), serialization.load_pem_private_key(pem, None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    listed = [x509.IPAddress(address) if (address := as_address(name)) else x509.DNSName(name) for name in names]
    draft = (
        _draft(_name("DiaScreen server"), issuer.subject, key, now - timedelta(days=7), now + _LIFETIME)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(listed), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    _save(SERVER_FILE, draft.sign(signer, hashes.SHA256()), key)


def _make_authority(names: Sequence[str]) -> None:
    key, subject = ec.generate_private_key(ec.SECP256R1()), _name(f"DiaScreen clinic {secrets.token_hex(3)}")
    limits = [
        x509.IPAddress(ip_network(address)) if (address := as_address(name)) else x509.DNSName(name)
        for name in (*names, "local")
    ] + [x509.IPAddress(ip_network(network)) for network in _PRIVATE_NETWORKS]
    others = ("digital_signature", "content_commitment", "key_encipherment", "data_encipherment", "key_agreement")
    usage = dict.fromkeys((*others, "encipher_only", "decipher_only"), False)
    # Fixed dates, so that a PC whose clock is wrong on its first day does not spoil it.
    draft = (
        _draft(subject, subject, key, datetime(2020, 1, 1, tzinfo=UTC), datetime(2060, 1, 1, tzinfo=UTC))
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(x509.KeyUsage(key_cert_sign=True, crl_sign=True, **usage), critical=True)
        .add_extension(x509.NameConstraints(permitted_subtrees=limits, excluded_subtrees=None), critical=True)
    )
    _save(AUTHORITY_FILE, draft.sign(key, hashes.SHA256()), key)


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, start: datetime, end: datetime
) -> x509.CertificateBuilder:
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _save(name: str, certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> None:
    pem = serialization.Encoding.PEM
    with store.writing(store.data_folder() / name) as file:
        file.write(as_pem(certificate))
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))

"""The console's TLS: the user's certificate, or one of its own making."""

import datetime
import logging
from collections.abc import Sequence
from pathlib import Path

from cheroot.ssl.builtin import BuiltinSSLAdapter
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from edgeface.core.errors import SettingsError
from edgeface.core.files import replacing
from edgeface.core.settings import Settings
from edgeface.web.guard import as_address, listed_hosts, own_names

OWN_FILE = "console.pem"
_VALID_DAYS, _RENEW_DAYS = 800, 30  # Apple's devices refuse more than 825.

log = logging.getLogger(__name__)


def adapter(settings: Settings) -> BuiltinSSLAdapter:
    if settings.web_key_file and not settings.web_cert_file:
        raise SettingsError("`web_key_file` is set without `web_cert_file`. Set both.")
    certificate = settings.web_cert_file or own_certificate(settings)
    try:
        # The empty passphrase keeps OpenSSL from asking on the terminal.
        return BuiltinSSLAdapter(str(certificate), str(settings.web_key_file or certificate), private_key_password="")
    except OSError as error:
        raise SettingsError(
            f"The console cannot use {certificate} and its key ({error.strerror}). "
            "Set `web_cert_file` and `web_key_file` to a PEM certificate and its key, without a passphrase."
        ) from None


def own_certificate(settings: Settings) -> Path:
    """It is kept, so that a browser's exception for it lasts, until it is old or lacks a name."""
    path, now = settings.home / OWN_FILE, datetime.datetime.now(datetime.UTC)
    hosts = sorted(host for host in {"localhost"} | own_names() | listed_hosts(settings) if host.isascii())
    names = [x509.IPAddress(address) if (address := as_address(host)) else x509.DNSName(host) for host in hosts]
    if not (path.exists() and _serves(_read(path), names, now)):
        with replacing(path) as scratch:
            scratch.write_bytes(_self_signed(names, now))
    fingerprint = _read(path).fingerprint(hashes.SHA256()).hex(":").upper()
    log.info("Browsers will warn of the console's own certificate. Its SHA-256 fingerprint is %s", fingerprint)
    return path


def _serves(certificate: x509.Certificate, names: Sequence[x509.GeneralName], now: datetime.datetime) -> bool:
    covered = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return set(names) <= set(covered) and (certificate.not_valid_after_utc - now).days >= _RENEW_DAYS


def _read(path: Path) -> x509.Certificate:
    try:
        return x509.load_pem_x509_certificate(path.read_bytes())
    except ValueError:
        raise SettingsError(f"{path} is damaged. Delete it, and the console will make another.") from None


def _self_signed(names: Sequence[x509.GeneralName], now: datetime.datetime) -> bytes:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "edgeface console")])
    span = now - datetime.timedelta(days=1), now + datetime.timedelta(days=_VALID_DAYS)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *span)
        .add_extension(x509.SubjectAlternativeName(names), False)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.SERVER_AUTH]), False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(Encoding.PEM) + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

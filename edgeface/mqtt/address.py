"""Where the broker is, and how to log in to it."""

import ssl
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from urllib.parse import unquote, urlsplit

from edgeface.core.errors import SettingsError
from edgeface.core.settings import Settings

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    ca_file: Path | None = None  # In place of the system's authorities
    cert_file: Path | None = None
    key_file: Path | None = None
    version: str = "auto"  # 5, and 3.1.1 if the broker refuses that

    @classmethod
    def parse(cls, url: str) -> Self:
        try:
            parts = urlsplit(url.strip())
            if parts.scheme not in _PORTS or not parts.hostname or parts.port == 0 or " " in parts.hostname:
                raise ValueError
            if parts.path.strip("/") or parts.query or parts.fragment:
                raise ValueError
            parts.hostname.encode("idna")
        except ValueError:
            # The URL is not repeated, as it may hold a password.
            raise SettingsError(
                "The broker's URL is not valid. Write it as mqtt://HOST:1883, or mqtts://USER:PASSWORD@HOST:8883 "
                "with any / ? # @ in the password percent-encoded."
            ) from None
        user, password = (part and unquote(part) for part in (parts.username, parts.password))
        return cls(parts.hostname, parts.port or _PORTS[parts.scheme], parts.scheme == "mqtts", user, password)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.ca_file)
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 would refuse most home-made authorities.
        if self.cert_file:
            context.load_cert_chain(self.cert_file, self.key_file, password="")  # Never prompt.
        return context


def broker_from(settings: Settings) -> Broker | None:
    """Return the configured broker. `broker_user` and `broker_password` win over a login in the URL."""
    if not settings.broker:
        return None
    broker = Broker.parse(settings.broker)
    broker = replace(
        broker,
        user=settings.broker_user or broker.user,
        password=settings.broker_password or broker.password,
        ca_file=settings.broker_ca_file,
        cert_file=settings.broker_cert_file,
        key_file=settings.broker_key_file,
        version=settings.mqtt_version,
    )
    if broker.password and not broker.user:
        raise SettingsError("The broker has a password but no user. Set `broker_user`.")
    if broker.key_file and not broker.cert_file:
        raise SettingsError("`broker_key_file` is set without its certificate. Set `broker_cert_file`.")
    if files := [str(file) for file in (broker.ca_file, broker.cert_file, broker.key_file) if file]:
        if not broker.tls:
            raise SettingsError("Certificates are set, but mqtt:// is not encrypted. Start `broker` with mqtts://.")
        try:
            broker.tls_context()
        except OSError as error:
            raise SettingsError(
                f"Cannot load {' or '.join(files)} ({error.strerror}). "
                "`broker_ca_file`, `broker_cert_file` and `broker_key_file` take PEM files with no passphrase."
            ) from None
    return broker

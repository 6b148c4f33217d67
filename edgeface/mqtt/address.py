"""A broker's URL."""

from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote, urlsplit

from edgeface.core.errors import SettingsError

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)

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

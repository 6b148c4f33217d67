"""Fetching from a camera over HTTP. The errors of `requests` repeat the path, so none is passed on."""

import io
import time
import warnings
from typing import Literal
from urllib.parse import urlsplit

import requests
from requests.auth import HTTPBasicAuth, HTTPDigestAuth
from urllib3.exceptions import HTTPError, InsecureRequestWarning

from edgeface.cameras import jpeg_end
from edgeface.cameras.address import NO_ANSWER, Address, LoginRefused
from edgeface.core.errors import SourceError

MAX_BYTES = 32 * 2**20
WAIT_S = 8.0

warnings.filterwarnings("ignore", category=InsecureRequestWarning)  # It comes only where the user has opted out.


class WebClient:
    def __init__(self, address: Address) -> None:
        self._address, self.url = address, address.parts.geturl()
        self._login: HTTPBasicAuth | HTTPDigestAuth | None = None
        self.part_fault: SourceError | None = None
        self._session = requests.Session()
        self._session.trust_env = False  # No proxy is to see the faces.
        self._session.verify = str(address.ca_file) if address.ca_file else False

    def offer(self) -> Literal["picture", "playlist", "stream"]:
        """Return what the address gives. Cameras often misname it, so its first bytes count too."""
        with self._get(self.url) as response:
            kind = response.headers.get("Content-Type", "").lower()
            start = b"" if kind.startswith("multipart/") else _read(response, 3)
        if start == b"#EX" or "mpegurl" in kind:
            if self._is_own(response.url):  # FFmpeg is not told of a redirect, and looks for the parts beside this.
                self.url = response.url
            return "playlist"
        if kind.startswith(("text/html", "application/json")) and start[:1] in b"<[{ \r\n":
            raise SourceError("it answers with a web page, not a picture or a stream. Check its path and login.")
        whole_jpeg = start == jpeg_end.START and "Content-Length" in response.headers
        return "picture" if kind.startswith("image/") or whole_jpeg else "stream"

    def fetch(self, url: str, headers: dict[str, str] | None = None) -> bytes:
        with self._get(url, headers) as response:
            data = _read(response, MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise SourceError(f"what it sends is over the limit of {MAX_BYTES >> 20} MB. Ask it for a smaller size.")
        return data

    def open_part(self, url: str, _: int, options: dict[str, str]) -> io.BytesIO:
        """For PyAV. FFmpeg would fetch the parts of a playlist without checking any certificate."""
        end = int(options.get("end_offset", 0))
        try:
            return io.BytesIO(self.fetch(url, {"Range": f"bytes={options['offset']}-{end - 1}"} if end else None))
        except SourceError as error:  # PyAV would end the stream for one lost part, and print a traceback for more.
            self.part_fault = error
            return io.BytesIO()

    def close(self) -> None:
        self._session.close()

    def _get(self, url: str, headers: dict[str, str] | None = None) -> requests.Response:
        address = self._address
        try:
            login = self._login if self._is_own(url) else None
            response = self._session.get(url, headers=headers, auth=login, stream=True, timeout=WAIT_S)
        except requests.Timeout:
            raise SourceError(NO_ANSWER) from None
        except (requests.RequestException, HTTPError, ValueError):
            raise address.unreachable("no connection") from None
        if response.ok:
            return response
        response.close()
        if response.status_code not in (401, 403):
            raise SourceError(f"it answers with status {response.status_code}. Check the path of its address.")
        if self._login or not (address.user or address.password) or not self._is_own(response.url):
            raise LoginRefused
        # Only now, so that a camera that takes Digest never gets the password in the clear.
        if "digest" in response.headers.get("WWW-Authenticate", "").lower():
            self._login = HTTPDigestAuth(address.user, address.password)
        else:
            self._login = HTTPBasicAuth(address.user.encode(), address.password.encode())
        return self._get(url, headers)

    def _is_own(self, url: str) -> bool:
        """The login goes to the camera alone, and never from TLS to plain HTTP."""
        parts, own = urlsplit(url), self._address.parts
        return parts.hostname == own.hostname and parts.scheme in (own.scheme, "https")


def _read(response: requests.Response, most: int) -> bytes:
    data, until_s = bytearray(), time.monotonic() + WAIT_S
    try:
        while len(data) < most and (chunk := response.raw.read1(min(most - len(data), 2**16), decode_content=True)):
            data += chunk
            if time.monotonic() > until_s:
                raise SourceError(
                    f"one answer takes over {WAIT_S:.0f} s. Check its network, or ask for a smaller size."
                )
    except (HTTPError, OSError):
        raise SourceError("it broke off in the middle of an answer. Check its power and its network.") from None
    return bytes(data)

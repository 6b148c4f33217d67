"""Serving the console on threads of its own, alone or beside a daemon or an indexer."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self

from cheroot import wsgi

from edgeface.core.errors import SettingsError
from edgeface.core.settings import Settings
from edgeface.gallery.state import Gallery
from edgeface.web import ingress, passwords
from edgeface.web.app import create_app
from edgeface.web.guard import is_loopback
from edgeface.web.site import Site

if TYPE_CHECKING:
    from edgeface.agent.configuration import Configuration
    from edgeface.agent.view import CameraView
    from edgeface.mqtt.connection import Connection

_THREADS = 12
_LINGER_S, _WAKE_S = 5, 0.05
_MAX_HEADER_BYTES = 32 * 2**10

log = logging.getLogger(__name__)


class _Gateway(wsgi.Gateway_10):
    """Left to itself, cheroot would read a refused request's whole body into memory before it answered."""

    def start_response(self, *arguments: Any) -> Any:
        if self.req.chunked_read or self._unread():
            self.req.close_connection = True
        return super().start_response(*arguments)

    def respond(self) -> None:
        super().respond()
        # Closing on a client that is still sending would keep the answer from it.
        deadline_s = time.monotonic() + _LINGER_S
        # Ingress sends every POST in chunks. They are read raw, as cheroot would hold a chunk of any size.
        chunks = self.req.chunked_read and not self.req.rfile.closed and not self.req.chunked_write
        read = self.req.conn.rfile.read1 if chunks else self.req.rfile.read
        with suppress(OSError):
            while (chunks or self._unread()) and time.monotonic() < deadline_s and read(2**16):
                pass

    def _unread(self) -> bool:
        return getattr(self.req.rfile, "remaining", 0) > 0


class _Server(wsgi.Server):
    max_request_header_size = _MAX_HEADER_BYTES
    keep_alive_conn_limit = 64
    expiration_interval = 10  # Seconds. Waking twice a second, as by default, would add 1% to an idle daemon's CPU.

    def error_log(self, msg: str = "", level: int = logging.INFO, traceback: bool = False) -> None:
        log.debug("%s", msg, exc_info=traceback)  # Dropped connections and refused certificates are routine.


class Console:
    """A context manager. It opens the database anew, so that a page never waits on the daemon's connection."""

    def __init__(
        self,
        settings: Settings,
        cameras: Mapping[str, "CameraView"] | None = None,
        configuration: "Configuration | None" = None,
        broker: Callable[[], "Connection | None"] = lambda: None,
    ) -> None:
        self.site = Site(Gallery(settings), cameras or {}, configuration=configuration, broker=broker)
        if not settings.web_ingress:
            passwords.current(self.site.gallery)  # Refuses to start without one
        if settings.web_password and len(settings.web_password) < passwords.MIN_LENGTH:
            log.warning("The console's password is easy to guess. Give it %d characters or more.", passwords.MIN_LENGTH)
        address, port = settings.web_address, settings.web_port
        app = create_app(self.site)
        self._server = _Server((address, port), app, _THREADS, "edgeface", request_queue_size=64, shutdown_timeout=0)
        self._server.gateway = _Gateway
        if settings.web_ingress:
            self._server.ConnectionClass = ingress.Connection
        if needs_tls(settings):
            from edgeface.web import tls

            self._server.ssl_adapter = tls.adapter(settings)
        host = f"[{address}]" if ":" in address else address
        self.url = f"{'https' if needs_tls(settings) else 'http'}://{host}:{port}"

    def __enter__(self) -> Self:
        try:
            self._server.prepare()
        except (OSError, ValueError) as error:
            cause = str(error).rpartition("] ")[2].rstrip(")")
            raise SettingsError(
                f"The console cannot listen on {self.url} ({cause}). Give another `web_port` or `web_address`."
            ) from None
        threading.Thread(target=self._server.serve, name="console", daemon=True).start()
        log.info("The console is at %s", self.url)
        return self

    def __exit__(self, *_: object) -> None:
        self.site.worker.close()
        (stopping := threading.Thread(target=self._server.stop)).start()
        while stopping.is_alive():
            with suppress(OSError):  # A connection wakes the server, which then sees that it should stop.
                socket.create_connection(self._server.bind_addr[:2], _WAKE_S).close()
            stopping.join(_WAKE_S)
        self.site.db.close()


def needs_tls(settings: Settings) -> bool:
    if settings.web_ingress:  # The Supervisor speaks plain HTTP, and nobody else is answered.
        return False
    return bool(settings.web_cert_file or settings.web_key_file) or not is_loopback(settings.web_address)

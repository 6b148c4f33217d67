"""A stand-in for Home Assistant's Supervisor, written from its source and the core's: its MQTT service, and ingress."""

import json
import secrets
import threading
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import ThreadingUnixStreamServer
from typing import Any, Self

USER = {"X-Remote-User-Id": "0123456789abcdef0123456789abcdef", "X-Remote-User-Name": "ada"}
_OWN_HEADERS = {"content-length", "transfer-encoding", "connection"}
_CORE_HEADERS = {"Referrer-Policy": "no-referrer", "X-Frame-Options": "SAMEORIGIN"}  # They replace the app's.


class Supervisor:
    """It serves at `address`, and from there passes requests under `url` on to the app. `/` frames that, as a panel."""

    def __init__(
        self,
        app: tuple[str, int],
        address: str = "127.0.0.2",
        api_port: int = 0,
        mqtt: dict[str, Any] | None = None,
        api_socket: Path | None = None,
    ) -> None:
        self.app, self.address, self.mqtt, self.user = app, address, mqtt, USER
        self.token, self.base = secrets.token_hex(16), f"/api/hassio_ingress/{secrets.token_urlsafe(32)}"
        supervisor = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self) -> None:
                with suppress(ConnectionError):
                    self.reply(*supervisor._answer(self))

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def reply(self, status: int, headers: list[tuple[str, str]], body: bytes) -> None:
                self.send_response_only(status)
                for header in (*headers, ("Content-Length", str(len(body)))):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        api, panel = (ThreadingHTTPServer(place, Handler) for place in ((address, api_port), ("127.0.0.1", 0)))
        self._servers: list[ThreadingHTTPServer | ThreadingUnixStreamServer] = [api, panel]
        if api_socket:
            self._servers.append(ThreadingUnixStreamServer(str(api_socket), Handler))
            api_socket.chmod(0o600)
        self.api, self.panel = f"{address}:{api.server_port}", f"http://127.0.0.1:{panel.server_port}"
        self.url = self.panel + self.base
        for server in self._servers:
            server.socket.listen(64)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for server in self._servers:
            server.shutdown()
            server.server_close()

    def _answer(self, request: BaseHTTPRequestHandler) -> tuple[int, list[tuple[str, str]], bytes]:
        if request.path == self.base:
            return 302, [("Location", f"{self.base}/")], b""
        if request.path.startswith(f"{self.base}/"):
            return self._pass_on(request)
        if request.path == "/":
            frame = f'<iframe src="{self.base}/" width="100%" height="800"></iframe>'
            return 200, [("Content-Type", "text/html")], frame.encode()
        if request.path != "/services/mqtt":
            return 404, [], b""
        by_socket = isinstance(request.server, ThreadingUnixStreamServer)  # The socket itself says who asks.
        if not by_socket and request.headers["Authorization"] != f"Bearer {self.token}":
            return 401, [], b""
        reply = {"result": "ok", "data": self.mqtt} if self.mqtt else {"result": "error", "message": "Not enabled"}
        return 200 if self.mqtt else 400, [("Content-Type", "application/json")], json.dumps(reply).encode()

    def _pass_on(self, request: BaseHTTPRequestHandler) -> tuple[int, list[tuple[str, str]], bytes]:
        body = request.rfile.read(int(request.headers["Content-Length"] or 0))
        # It drops a visitor's user headers only in its own spelling, and of two spellings aiohttp sends the later.
        sent = [one for one in request.headers.items() if one[0].lower() not in _OWN_HEADERS and one[0] not in USER]
        headers = dict({key.lower(): (key, value) for key, value in (*self.user.items(), *sent)}.values())
        headers |= {"X-Ingress-Path": self.base, "X-Forwarded-Host": request.headers["Host"]}
        # With `ingress_stream`, a POST is passed on in chunks, with no length.
        chunks = (body[start : start + 2**16] for start in range(0, len(body), 2**16))
        path, streamed = request.path.removeprefix(self.base), request.command == "POST"
        try:
            with closing(HTTPConnection(*self.app, timeout=300, source_address=(self.address, 0))) as app:
                app.request(request.command, path, chunks if streamed else body or None, headers)
                answer = app.getresponse()
                kept = {key: value for key, value in answer.getheaders() if key.lower() not in _OWN_HEADERS}
                kept |= _CORE_HEADERS | {"Content-Type": answer.headers.get_content_type()}  # With no charset
                return answer.status, list(kept.items()), answer.read()
        except OSError:
            return 502, [], b""

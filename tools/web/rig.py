"""A console in a real process, a camera on loopback that plays footage to it, and a browser."""

import os
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import requests
from cheroot import wsgi
from playwright.sync_api import Browser, sync_playwright

from edgeface.cameras.video import VideoFile
from edgeface.core.config_file import save_changes
from edgeface.vision.crops import to_jpeg
from tools.door.supervisor import USER, Supervisor
from tools.fleet.rig import EDGEFACE, wait_until

PASSWORD = "correct horse battery"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
WALL = [to_jpeg(np.full((480, 640, 3), 150, np.uint8))]
_QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")


def footage(path: Path) -> list[bytes]:
    return [to_jpeg(frame.bgr) for frame in VideoFile(path).frames()]


class Camera:
    """Plays `frames` forwards and backwards without end, ten a second."""

    def __init__(self, frames: Sequence[bytes] = WALL) -> None:
        self.frames = frames
        self._server = wsgi.Server(("127.0.0.1", 0), self._stream, 2)
        self._server.prepare()
        self.url = f"http://127.0.0.1:{self._server.bind_addr[1]}/video"
        threading.Thread(target=self._server.serve).start()

    def close(self) -> None:
        self._server.stop()

    def _stream(self, _: Any, start_response: Any) -> Iterator[bytes]:
        start_response("200 OK", [("Content-Type", "multipart/x-mixed-replace;boundary=frame")])
        for step in count():
            if not self._server.ready:
                return
            frames = self.frames
            jpeg = frames[abs(step % (2 * len(frames) - 1) - len(frames) + 1)]
            yield b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
            time.sleep(0.1 - time.monotonic() % 0.1)


class Served:
    """An edgeface command with the console switched on, and a logged-in HTTP session with it.

    With the variable BEHIND_INGRESS, `url` leads there through a stand-in Supervisor.
    """

    def __init__(self, home: Path, *arguments: object, console: bool = True, **variables: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.http = f"http://127.0.0.1:{self.port}", requests.Session()
        self.home, self.http.trust_env = home, False
        variables = {"EDGEFACE_HOME": str(home), "EDGEFACE_DEVICE": "front"} | variables
        if console:
            variables |= {"EDGEFACE_WEB_PORT": str(self.port), "EDGEFACE_WEB_PASSWORD": PASSWORD}
        self.supervisor: Supervisor | None = None
        if console and "BEHIND_INGRESS" in os.environ and "EDGEFACE_WEB_INGRESS" not in variables:
            self.supervisor = Supervisor(("127.0.0.1", self.port))
            self.url, variables["EDGEFACE_WEB_INGRESS"] = self.supervisor.url, self.supervisor.address
        if "EDGEFACE_WEB_INGRESS" in variables:
            home.mkdir(0o700, parents=True, exist_ok=True)
            save_changes(home, {("web_ingress_users",): [USER["X-Remote-User-Name"]]})
        self._log = home.with_name(f"{home.name}-{self.port}.log")
        with self._log.open("wb") as log:
            command = [*EDGEFACE, *map(str, arguments)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | variables)
        if console:
            wait_until(lambda: "The console is at" in self.log or self.process.poll() is not None, 0.05)
            assert self.process.poll() is None, self.log
        if console and "EDGEFACE_WEB_INGRESS" not in variables:
            self.call("POST", "/login", data={"password": PASSWORD}).raise_for_status()

    @property
    def log(self) -> str:
        return self._log.read_text()

    def call(self, method: str, path: str, **options: Any) -> requests.Response:
        return self.http.request(method, self.url + path, timeout=120, **options)

    def close(self) -> None:
        if self.supervisor:
            self.supervisor.__exit__()
        self.process.terminate()
        assert self.process.wait(30) == 0 and "Traceback" not in self.log and PASSWORD not in self.log, self.log


@contextmanager
def chromium() -> Iterator[Browser]:
    """Playwright would turn off the back/forward cache, which every user's browser has."""
    kept = ["--disable-back-forward-cache"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET, ignore_default_args=kept) as browser,
    ):
        yield browser

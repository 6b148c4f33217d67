"""The listeners that answer to systemd: its watchdog, and a status file in its runtime folder for `doctor`."""

import logging
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import msgspec

from edgeface.agent.listener import Listener
from edgeface.agent.view import CameraView
from edgeface.cameras.live import LiveCamera

_FRESH_S = 10

log = logging.getLogger(__name__)


class Watchdog(Listener):
    """Fed by the frame loop alone, so that systemd restarts a daemon that is alive but no longer looks."""

    def __init__(self, address: str) -> None:
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def start(self) -> None:
        self._notify("READY=1")

    def on_tick(self) -> None:
        views = self.views.values()
        if wedged := [view.name for view in views if isinstance(view.source, LiveCamera) and view.source.wedged]:
            log.error("The driver of camera %s is stuck, so systemd will restart edgeface", wedged[0])
            return
        health = ", ".join(f"{view.name} {'online' if view.online else 'offline'}" for view in views)
        self._notify(f"WATCHDOG=1\nSTATUS=Cameras: {health}")

    def close(self) -> None:
        self._notify("STOPPING=1")
        self._socket.close()

    def _notify(self, message: str) -> None:
        with suppress(OSError):  # systemd is busy or reloading; the next tick tells it again.
            self._socket.sendto(message.encode(), self._address)


class CameraStatus(msgspec.Struct):
    name: str
    online: bool
    fault: str | None
    size: tuple[int, int] | None
    brightness: float | None  # The mean, from 0 to 255
    looks: dict[str, int]
    events: dict[str, int]

    @classmethod
    def of(cls, view: CameraView) -> "CameraStatus":
        size = brightness = None
        if newest := view.newest:
            bgr = newest[0].bgr
            size, brightness = (bgr.shape[1], bgr.shape[0]), float(bgr[::32, ::32].mean())
        return cls(view.name, view.online, view.fault, size, brightness, dict(view.look_counts), view.event_counts)


class _Status(msgspec.Struct):
    monotonic_s: float
    cameras: list[CameraStatus]


def status_path() -> Path | None:
    """systemd's runtime folder is in memory, so writing there does not wear the card."""
    folder = os.environ.get("RUNTIME_DIRECTORY")
    return Path(folder, "status.json") if folder else None


class StatusFile(Listener):
    def __init__(self, path: Path) -> None:
        self._path = path

    def on_tick(self) -> None:
        status = _Status(time.monotonic(), [CameraStatus.of(view) for view in self.views.values()])
        with suppress(OSError):  # Only `doctor` would miss it.
            (scratch := self._path.with_suffix(".part")).write_bytes(msgspec.json.encode(status))
            scratch.replace(self._path)


def running_cameras() -> list[CameraStatus] | None:
    """Return what the running service sees, or None if none runs."""
    if not (path := status_path()) or not path.exists():
        return None
    status = msgspec.json.decode(path.read_bytes(), type=_Status)
    return status.cameras if time.monotonic() - status.monotonic_s < _FRESH_S else None

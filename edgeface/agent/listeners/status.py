"""A status file in systemd's runtime folder, from which `doctor` learns what the service sees."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec

from edgeface.agent.listener import Listener
from edgeface.agent.view import CameraView
from edgeface.cameras.stuck import Stuck
from edgeface.core.errors import StoreError

_FRESH_S = 10


class CameraStatus(msgspec.Struct):
    name: str
    online: bool
    fault: str | None
    size: tuple[int, int] | None
    brightness: float | None  # The mean, from 0 to 255
    looks: dict[str, int]
    events: dict[str, int]
    stuck: Stuck | None = None
    right_rotation: int | None = None

    @classmethod
    def of(cls, view: CameraView) -> "CameraStatus":
        size = brightness = None
        if newest := view.newest:
            size, brightness = newest[0].size, float(newest[0].grey((32, 24)).mean())
        counts = dict(view.look_counts), view.event_counts
        return cls(view.name, view.online, view.fault, size, brightness, *counts, view.stuck, view.right_rotation)


class _Status(msgspec.Struct):
    monotonic_s: float
    cameras: list[CameraStatus]
    format: Literal[1] = 1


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
    try:
        status = msgspec.json.decode(path.read_bytes(), type=_Status)
    except ValueError:
        raise StoreError(f"{path} is from another version of edgeface. Restart the service.") from None
    return status.cameras if time.monotonic() - status.monotonic_s < _FRESH_S else None

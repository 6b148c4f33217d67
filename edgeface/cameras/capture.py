"""USB cameras and network streams, through OpenCV."""

import math
import sys
import time
from pathlib import Path

import cv2

from edgeface.cameras.device import Picture
from edgeface.cameras.opencv import MAX_PIXELS, MOST_DAMAGED, grab_intact
from edgeface.core.errors import SourceError
from edgeface.core.settings import CameraSettings

VIDEO_NODES = Path("/sys/class/video4linux")
_USB_SIZE = 1280, 720
# Both must cover the wait for a key frame. A silent camera is reported long before either ends.
_OPEN_MS, _READ_MS = 12_000, 8_000
_LATE_S, _HOPELESS_S = 0.3, 2.0
_CLOCK_DRIFT = 0.002  # How much slower than ours a camera's clock may run
_DECODER_BOUND = 0.1  # The share of a core over which a growing delay is ours, not the timestamps'


def usb_cameras() -> list[Path]:
    """Return each USB camera's capture node. On a Pi, most of /dev/video* are codecs and the Pi camera's parts."""
    nodes = sorted(VIDEO_NODES.glob("video*"), key=lambda node: int(node.name.removeprefix("video")))
    return [
        Path("/dev", node.name)
        for node in nodes
        if "/usb" in str(node.resolve()) and (node / "index").read_text().strip() == "0"
    ]


class _Capture:
    def __init__(self, capture: cv2.VideoCapture, cure: str) -> None:
        self._capture = capture
        if not capture.isOpened():
            raise SourceError(f"it cannot be opened. {cure}")
        if capture.get(cv2.CAP_PROP_FRAME_WIDTH) * capture.get(cv2.CAP_PROP_FRAME_HEIGHT) > MAX_PIXELS:
            self.close()
            raise SourceError(f"its frames are over the limit of {MAX_PIXELS:,} pixels. Use a smaller stream.")

    def grab(self) -> float | None:
        if not grab_intact(self._capture):
            raise SourceError("it stopped sending frames. Check its power and its cable or network.")
        return time.monotonic()

    def retrieve(self) -> Picture:
        """A USB camera's JPEG is decoded only now, so a damaged one shows only now."""
        for _ in range(MOST_DAMAGED + 1):
            if (bgr := self._capture.retrieve()[1]) is not None:
                return Picture(bgr)
            self.grab()
        raise SourceError("its frames cannot be decoded. Check its cable or network.")

    def close(self) -> None:
        self._capture.release()


class UsbCamera(_Capture):
    def __init__(self, node: Path | int, camera: CameraSettings) -> None:
        linux = sys.platform == "linux"
        capture = cv2.VideoCapture(node if isinstance(node, int) else str(node), cv2.CAP_V4L2 if linux else cv2.CAP_ANY)
        super().__init__(capture, "Check that it is plugged in, not held by the service, and the group `video`.")
        width, height = camera.size or _USB_SIZE
        # Wishes: a camera takes the nearest that it has. Uncompressed, two cameras would fill USB 2.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        capture.set(cv2.CAP_PROP_FPS, camera.fps)
        capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)


class Backlog:
    """Tells from a stream's timestamps how long its frames have queued in the network's buffers."""

    def __init__(self) -> None:
        self._least_s, self._delay_s = math.inf, 0.0  # Arrival minus timestamp: the least yet, and the last excess
        self._last_s = self._stamp_s = 0.0
        self._on_time = 0.0, 0.0  # Wall and CPU time of the last frame that was not late

    def is_stale(self, stamp_s: float, now_s: float, cpu_s: float) -> bool:
        """Return whether to skip the frame. Raises if decoding cannot catch up, as reopening then can."""
        if stamp_s <= self._stamp_s:  # The timestamps have started again, or there are none.
            self._least_s = math.inf
        self._stamp_s = stamp_s
        self._least_s = min(self._least_s + _CLOCK_DRIFT * (now_s - self._last_s), now_s - stamp_s)
        before_s, self._delay_s, self._last_s = self._delay_s, now_s - stamp_s - self._least_s, now_s
        if self._delay_s < _LATE_S:
            self._on_time = now_s, cpu_s
            return False
        late_for_s = now_s - self._on_time[0]
        if self._delay_s > max(_HOPELESS_S, before_s) and cpu_s - self._on_time[1] > _DECODER_BOUND * late_for_s:
            raise SourceError("it sends more than this CPU can decode. Use its sub-stream, or fewer frames a second.")
        if late_for_s > 5 * _HOPELESS_S and cpu_s - self._on_time[1] <= _DECODER_BOUND * late_for_s:
            self._least_s = now_s - stamp_s  # The timestamps have slipped.
        return not -0.01 < self._delay_s - before_s < _LATE_S  # Catching up, or the first after a pause


class Stream(_Capture):
    def __init__(self, url: str) -> None:
        timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, _OPEN_MS, cv2.CAP_PROP_READ_TIMEOUT_MSEC, _READ_MS]
        # Each further decoding thread would hold back one frame.
        capture = cv2.VideoCapture(url, cv2.CAP_FFMPEG, [*timeouts, cv2.CAP_PROP_N_THREADS, 1])
        super().__init__(capture, "Check its address, path and login.")
        self._backlog = Backlog() if url.startswith("rtsp") else None  # MJPEG over HTTP has no timestamps.

    def grab(self) -> float | None:
        super().grab()
        now_s, stamp_s = time.monotonic(), self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
        return None if self._backlog and self._backlog.is_stale(stamp_s, now_s, time.thread_time()) else now_s

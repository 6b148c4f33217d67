"""Frames from a video file, as fast as they decode."""

import math
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2

from edgeface.cameras.device import upright
from edgeface.cameras.opencv import MAX_PIXELS, grab_intact
from edgeface.cameras.photos import is_still
from edgeface.core.errors import SourceError
from edgeface.core.files import utf8_name
from edgeface.core.settings import CameraSettings
from edgeface.core.types import Frame

DEFAULT_CAMERA = "door"
_ENDINGS = {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".3gp", ".mts", ".ts", ".mpg", ".h264"}
_TEXT_CODEC = cv2.VideoWriter.fourcc(*"ansi")  # FFmpeg plays a text file as scrolling letters.


def is_video(path: Path) -> bool:
    return path.suffix.lower() in _ENDINGS


def every(step_s: float) -> Callable[[float], bool]:
    """Return a filter for `frames` that lets one through each step."""
    next_s = -math.inf

    def wanted(now_s: float) -> bool:
        nonlocal next_s
        if due := now_s >= next_s:
            next_s = now_s + step_s
        return due

    return wanted


class VideoFile:
    def __init__(self, path: Path, name: str = DEFAULT_CAMERA, settings: CameraSettings | None = None) -> None:
        if not path.is_file():
            raise SourceError(f"{path} is not a file. Check the path.")
        if not os.access(path, os.R_OK):
            raise SourceError(f"{path} cannot be read by this user. Check its permissions.")
        if is_still(path):  # FFmpeg would play it for one frame, on its side or only a tile of it.
            raise SourceError(f"{path} is a photo, not a video. Name its faces with `edgeface identify`.")
        self.path, self.name, self.settings = path, name, settings or CameraSettings()
        with utf8_name(path) as file:
            # One thread: more would decode no cheaper, and each holds frames of its own.
            self._capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # OpenCV 4.11 would leave a phone's video on its side.
        self.size = (
            int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)),
            int(self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)),
        )
        self.fps = fps if 0 < (fps := self._capture.get(cv2.CAP_PROP_FPS)) <= 1000 else 25
        self.length_s = max(self._capture.get(cv2.CAP_PROP_FRAME_COUNT), 0) / self.fps
        if not self._capture.isOpened() or self._capture.get(cv2.CAP_PROP_FOURCC) == _TEXT_CODEC:
            self.close()
            raise SourceError(f"{path} is not a video, or is cut off. Copy it again, or convert it to H.264 MP4.")
        if self.size[0] * self.size[1] > MAX_PIXELS:
            self.close()
            raise SourceError(f"{path} has frames over the limit of {MAX_PIXELS:,} pixels. Scale it down.")

    def frames(self, wanted: Callable[[float], bool] = lambda _: True) -> Iterator[Frame]:
        """Yield the frames whose position in seconds is wanted. The others are never converted to BGR."""
        start_unix_s, index, position_s = time.time(), 0, 0.0
        promised = self.length_s * self.fps
        try:
            while grab_intact(self._capture):
                stamped_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000  # Phones vary their frame rate.
                position_s = stamped_s if stamped_s > position_s or not index else position_s + 1 / self.fps
                if wanted(position_s) and (bgr := self._capture.retrieve()[1]) is not None:
                    yield Frame(upright(bgr, self.settings), index, position_s, start_unix_s + position_s)
                index += 1
        finally:
            self.close()
        # Some containers only estimate their length, so a small shortfall proves nothing.
        if not index or max(index, position_s * self.fps) < 0.9 * promised - 2:
            raise SourceError(f"{self.path} is cut off after {index} of {promised:.0f} frames. Copy it again.")

    def close(self) -> None:
        self._capture.release()

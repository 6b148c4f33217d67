"""The seam between an open camera and the rest, and the one place where a picture is turned upright."""

from typing import NamedTuple, Protocol

import cv2
import numpy as np

from edgeface.core.settings import CameraSettings

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class Picture(NamedTuple):
    bgr: np.ndarray  # (H, W, 3) uint8, the caller's to keep
    small_grey: np.ndarray | None = None


class Device(Protocol):
    """An open camera, used from one thread. Every fault is a SourceError, after which it is only closed."""

    def grab(self) -> float | None:
        """Wait for the next frame. Return its monotonic time, or None if it is too old to be worth a look."""

    def retrieve(self) -> Picture:
        """Convert the frame last grabbed, which is most of the cost that can be spared."""

    def close(self) -> None: ...


def upright(image: np.ndarray, camera: CameraSettings) -> np.ndarray:
    """Rotate, then mirror."""
    if camera.rotation:
        image = cv2.rotate(image, _TURNS[camera.rotation])
    return cv2.flip(image, 1) if camera.mirror else image

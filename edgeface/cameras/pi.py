"""The Raspberry Pi's own cameras, through the system's picamera2."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import cv2

from edgeface.cameras.device import Picture
from edgeface.core.errors import SettingsError, SourceError
from edgeface.core.settings import CameraSettings

_WIDTH, _SMALL_WIDTH = 1280, 320
_WAIT_S = 3.0
_START_UP_FRAMES = 10  # libcamera holds back the first ones, while exposure and white balance settle.
# picamera2 names a format by its bits, so the bytes come in the opposite order.
_TO_BGR = {"RGB888": None, "BGR888": cv2.COLOR_RGB2BGR, "XRGB8888": cv2.COLOR_BGRA2BGR, "XBGR8888": cv2.COLOR_RGBA2BGR}
# Continuous focus, as Module 3 starts fixed at 1 m; short exposures, as people walk.
_WISHES = {"AfMode": 2, "AeExposureMode": 1}
# picamera2's cameras share a thread, and closing the last would wait for ever if another were opened meanwhile.
_opening_or_closing = threading.Lock()


@cache
def _imported() -> Any:
    """Return the class or the fault. A second import after a failed one would give a misleading error."""
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:FATAL")  # It would log on every attempt, for ever.
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # ValueError: this numpy is not the one that it was built for.
        return error
    return Picamera2


def picamera2_fault() -> SettingsError | None:
    if not isinstance(error := _imported(), Exception):
        return None
    return SettingsError(
        f"The Pi camera needs the system's picamera2 and numpy ({error}). "
        "Install edgeface with systemd/install.sh, which sets up both."
    )


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise SourceError("it stopped sending frames. Check both ends of its ribbon cable.") from None
    except (RuntimeError, OSError, IndexError) as error:
        raise SourceError(f"it cannot be used ({error}). Stop whatever has it, such as the service.") from None


def pi_cameras() -> list[int]:
    """Return their places in picamera2's list, which is what it opens them by; their `Num` is libcamera's.

    The list has USB cameras too, but those cannot give two streams.
    """
    if picamera2_fault():
        return []
    with _translated():
        return [place for place, one in enumerate(_imported().global_camera_info()) if "usb" not in one["Id"].lower()]


def widest_mode(modes: list[dict[str, Any]], width: int) -> dict[str, Any]:
    """Return the smallest sensor mode that sees everything. Left to itself, picamera2 crops for a small picture."""

    def seen(mode: dict[str, Any]) -> int:
        return mode["crop_limits"][2] * mode["crop_limits"][3]

    whole = [mode for mode in modes if seen(mode) >= 0.95 * max(map(seen, modes))]
    whole.sort(key=lambda mode: mode["size"][0])
    return next((mode for mode in whole if mode["size"][0] >= width), whole[-1])


def _check_free(place: int) -> None:
    """picamera2 leaks a file descriptor each time it fails to open a camera, and one in use is tried for ever."""
    from libcamera import CameraManager

    camera = CameraManager.singleton().get(_imported().global_camera_info()[place]["Id"])
    camera.acquire()
    camera.release()


class PiCamera:
    def __init__(self, place: int, camera: CameraSettings) -> None:
        self._request: Any = None
        self._wait_s = _WAIT_S + _START_UP_FRAMES / camera.fps
        with _opening_or_closing, _translated():
            _check_free(place)
            self._camera = _imported()(place)
            try:
                self._start(camera)
            except Exception:
                self._camera.close()
                raise

    def _start(self, settings: CameraSettings) -> None:
        camera, (width, height) = self._camera, settings.size or (_WIDTH, 0)
        modes = [mode for mode in camera.sensor_modes if "crop_limits" in mode]
        mode = widest_mode(modes, width) if modes else None
        across, down = mode["size"] if mode else camera.sensor_resolution
        if not height:
            width = min(width, across)
            height = width * down // across
        small_width, frame_us = min(_SMALL_WIDTH, width), round(1e6 / settings.fps)
        controls = _WISHES | {"FrameDurationLimits": (frame_us, frame_us)}
        for wish in _TO_BGR:  # A Pi grants the first. An unsupported format is swapped without a word.
            configuration = camera.create_preview_configuration(
                main={"size": _even(width, height), "format": wish},
                lores={"size": _even(small_width, small_width * height // width), "format": "YUV420"},
                sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]} if mode else {},
                controls={name: value for name, value in controls.items() if name in camera.camera_controls},
                buffer_count=3,
                display=None,
                queue=False,
            )
            camera.configure(configuration)
            granted = camera.camera_configuration()
            self._format, self._small_size = granted["main"]["format"], granted["lores"]["size"]
            if self._format in _TO_BGR:
                camera.start()
                return
        raise SourceError(f"it offers no colour format but {self._format}. Use it as a USB camera, if it is one.")

    def grab(self) -> float:
        with _translated():
            self._release()
            self._request = self._camera.capture_request(wait=self._wait_s)
        self._wait_s = _WAIT_S
        return time.monotonic()

    def retrieve(self) -> Picture:
        """Both streams come from one request, so they show the same moment."""
        with _translated():
            main, small = self._request.make_array("main"), self._request.make_array("lores")
            self._release()
        conversion, (width, height) = _TO_BGR[self._format], self._small_size
        return Picture(main if conversion is None else cv2.cvtColor(main, conversion), small[:height, :width])

    def close(self) -> None:
        with _opening_or_closing, _translated():
            self._release()
            self._camera.cancel_all_and_flush()  # A capture that timed out is still queued, and would hang the stop.
            self._camera.close()

    def _release(self) -> None:
        request, self._request = self._request, None
        if request:
            request.release()


def _even(width: int, height: int) -> tuple[int, int]:
    return width // 2 * 2, height // 2 * 2

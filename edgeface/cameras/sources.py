"""From what the user calls a source to a camera or a video."""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from msgspec.structs import replace

from edgeface.cameras.capture import Stream, UsbCamera, usb_cameras
from edgeface.cameras.device import Device
from edgeface.cameras.live import LiveCamera
from edgeface.cameras.pi import PiCamera, pi_cameras, picamera2_fault
from edgeface.cameras.video import DEFAULT_CAMERA, VideoFile
from edgeface.core.errors import SettingsError, SourceError
from edgeface.core.settings import MAX_CAMERAS, CameraSettings, Settings

_SCHEMES = ("rtsp", "rtsps", "http", "https")


def open_sources(settings: Settings, given: Sequence[str] = (), patient: bool = False) -> VideoFile | list[LiveCamera]:
    """Return the sources given, else the configured cameras, else the camera that is attached.

    Unless `patient`, it is an error that no camera is attached, as someone is waiting to hear it.
    """
    cameras = _named(settings, given)
    if len(cameras) > MAX_CAMERAS:
        raise SettingsError(f"{len(cameras)} sources are over the limit of {MAX_CAMERAS}. Run a second edgeface.")
    sources = [_source(name, camera) for name, camera in cameras.items()]
    if len(sources) == 1 and isinstance(sources[0], VideoFile):
        return sources[0]
    live = [source for source in sources if isinstance(source, LiveCamera)]
    if len(live) < len(sources):
        raise SettingsError("A video file is read as fast as it decodes, so it must be the only source. Run it alone.")
    if not patient and [camera.label for camera in live] == ["auto"] and not (pi_cameras() or _usb_nodes()):
        raise SourceError(f"There is no camera: {_none_found()}")
    return live


def _named(settings: Settings, given: Sequence[str]) -> dict[str, CameraSettings]:
    if not given:
        return settings.cameras or {DEFAULT_CAMERA: CameraSettings()}
    cameras = {source: settings.cameras[source] for source in given if source in settings.cameras}
    names = (DEFAULT_CAMERA + str(number if number > 1 else "") for number in range(1, 2 * len(given) + 1))
    free = [name for name in names if name not in cameras]
    for name, source in zip(free, [source for source in given if source not in settings.cameras], strict=False):
        # A table that names another source is another camera's, and so are its password and zones.
        table = settings.cameras.get(name, CameraSettings())
        cameras[name] = replace(table if table.source in ("auto", source) else CameraSettings(), source=source)
    return cameras


def _source(name: str, camera: CameraSettings) -> VideoFile | LiveCamera:
    source = camera.source.strip()
    live = partial(LiveCamera, name, camera)
    if source == "auto":
        return live(source, partial(_open_attached, camera))
    if found := re.fullmatch(r"(picam|usb)(?::([0-9]{1,2}))?", source):
        if found[1] == "picam" and (fault := picamera2_fault()):
            raise fault
        return live(source, partial(_open_pi if found[1] == "picam" else _open_usb, int(found[2] or 0), camera))
    if re.fullmatch(r"[0-9]{1,2}", source):
        return live(f"/dev/video{source}", partial(UsbCamera, int(source), camera))
    if source.startswith(("/dev/video", "/dev/v4l/")):
        return live(source, partial(UsbCamera, Path(source), camera))
    if is_url(source):
        url, label = stream_url(name, camera)
        return live(label, partial(Stream, url))
    if not Path(source).exists() and not re.search(r"[./]", source):
        raise SourceError(f"{source!r} is no file or camera. Give picam, usb, rtsp://HOST/PATH or a video's path.")
    return VideoFile(Path(source), name, camera)


def is_url(source: str) -> bool:
    """Also one that lacks its scheme, which must not be repeated as a missing file's name."""
    return bool(re.search(r":/|:.*@", source)) and not os.path.isfile(source)  # noqa: PTH113 (Path's can raise.)


def stream_url(name: str, camera: CameraSettings) -> tuple[str, str]:
    """Return the URL with its login, and a label with only the host: some cameras take a password in the path."""
    try:
        parts = urlsplit(camera.source.strip())
        if parts.scheme not in _SCHEMES or not parts.hostname or parts.port == 0:
            raise ValueError
        # An @ further on means that a / ? or # in the password has cut the login short, and made it the host.
        if parts.fragment or (parts.username is None and "@" in parts.path + parts.query):
            raise ValueError
        camera.source.encode()
    except ValueError:
        raise SettingsError(
            f"The source of camera {name} is not a valid URL. Write it as rtsp://USER:PASSWORD@HOST:554/PATH "
            "with any / ? # @ in the password percent-encoded, or set `user` and `password` apart."
        ) from None
    host = parts.netloc.rpartition("@")[2]
    user, password = camera.user or unquote(parts.username or ""), camera.password or unquote(parts.password or "")
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user or password else ""
    return parts._replace(netloc=login + host).geturl(), f"{parts.scheme}://{host}"


def _usb_nodes() -> Sequence[Path | int]:
    return usb_cameras() if sys.platform == "linux" else range(10)  # Elsewhere, only opening one tells.


def _open_attached(camera: CameraSettings) -> Device:
    if pi_cameras():
        return _open_pi(0, camera)
    if _usb_nodes():
        return _open_usb(0, camera)
    raise SourceError(_none_found())


def _none_found() -> str:
    if picamera2_fault():
        return "no USB camera was found, and the Pi camera needs picamera2. Plug one in, or give a --source."
    return "no Pi camera or USB camera was found. Check its cable, or give a --source."


def _open_pi(index: int, camera: CameraSettings) -> Device:
    if index >= len(places := pi_cameras()):
        raise SourceError("it was not found. Check its ribbon cable, and `rpicam-hello --list-cameras`.")
    return PiCamera(places[index], camera)


def _open_usb(index: int, camera: CameraSettings) -> Device:
    if index >= len(nodes := _usb_nodes()):
        raise SourceError("it was not found. Check that it is plugged in.")
    return UsbCamera(nodes[index], camera)

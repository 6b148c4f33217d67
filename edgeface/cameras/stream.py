"""A network stream, through PyAV. Its errors repeat the address with the password, so none is passed on."""

import os
import time
from collections import deque
from typing import TYPE_CHECKING

import av

from edgeface.cameras.address import NO_ANSWER, Address, LoginRefused
from edgeface.cameras.backlog import Backlog
from edgeface.cameras.decoding import Decoder, open_container
from edgeface.cameras.device import Device
from edgeface.cameras.hardware import HardwareDecoder
from edgeface.core.errors import SourceError
from edgeface.core.types import Pixels

if TYPE_CHECKING:
    from edgeface.cameras.web import WebClient

_OPEN_S = 10.0
_KEY_FRAME_S = 30.0  # Cameras that save bandwidth send one rarely.
_PLAYLIST_S = 20.0  # Its frames come a whole part at a time.
_STOPPED = "it stopped sending frames. Check its power and its cable or network."
_OPTIONS = {
    "rtsp_flags": "prefer_tcp",  # Over UDP, each packet that Wi-Fi loses smears the picture.
    "allowed_media_types": "video",
    "analyzeduration": "500000",  # Microseconds. The decoder learns the rest as it goes.
    "fpsprobesize": "0",
    "fflags": "-genpts",
    "http_persistent": "0",  # A playlist's parts do not come through FFmpeg's own connections.
    "http_proxy": "",  # No proxy is to see the faces, whatever the environment says.
}


def _exempt_from_proxy(host: str) -> None:
    """FFmpeg hands its option `http_proxy` to the TLS of every protocol but this one."""
    exempt = [name for name in os.environ.get("no_proxy", "").split(",") if name]
    if os.environ.get("http_proxy") and host not in exempt and exempt != ["*"]:
        os.environ["no_proxy"] = ",".join([*exempt, host])


class Stream(Device):
    def __init__(self, address: Address, hardware: bool = True, playlist: "WebClient | None" = None) -> None:
        tls = {"tls_verify": "1", "ca_file": str(address.ca_file)} if address.ca_file else {"tls_verify": "0"}
        if address.parts.scheme == "rtsps":
            _exempt_from_proxy(address.parts.hostname or "")
        self._playlist, self.patience_s = playlist, _PLAYLIST_S if playlist else self.patience_s
        try:
            self._container = open_container(
                playlist.url if playlist else address.with_login(),
                format="hls" if playlist else None,
                io_open=playlist.open_part if playlist else None,
                options=_OPTIONS | tls,
                timeout=(_OPEN_S, self.patience_s + 1),
            )
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError):
            raise LoginRefused from None
        except av.ExitError:
            raise self._part_fault() or SourceError(NO_ANSWER) from None
        except av.FFmpegError as error:
            raise self._part_fault() or address.unreachable(error.strerror or "no reason given") from None
        try:
            self._decoder = HardwareDecoder(self._container, address.label) if hardware else Decoder(self._container)
        except SourceError as error:
            self._container.close()
            raise self._part_fault() or error from None
        for other in self._container.streams.video:
            if other is not self._decoder.stream:  # A playlist's other sizes would all be downloaded.
                other.discard = av.stream.Discard.all
        self._packets = self._container.demux()  # Of every track, so that sound alone cannot keep a read waiting
        self._ready: deque[av.VideoFrame] = deque()
        # MJPEG over HTTP has no timestamps, and other streams over HTTP come in bursts.
        self._backlog = None if address.parts.scheme.startswith("http") else Backlog()

    def grab(self) -> float | None:
        until_s = time.monotonic() + _KEY_FRAME_S
        while not self._ready:
            try:
                packet = next(self._packets, None)
            except av.FFmpegError:
                packet = None
            if packet is None or (not packet.size and packet.dts is None):
                raise self._part_fault() or SourceError(_STOPPED)
            if packet.size and packet.stream is self._decoder.stream:
                self._ready.extend(self._decoder.decode(packet))
            if not self._ready and time.monotonic() > until_s:
                raise SourceError("its frames cannot be decoded. Set it to H.264, with a key frame every 2 s.")
        if self._playlist:
            self._playlist.part_fault = None
        self._frame, now_s = self._ready.popleft(), time.monotonic()
        stale = self._backlog and self._backlog.is_stale(self._frame.time or 0, now_s, time.thread_time())
        return None if stale else now_s

    def retrieve(self) -> Pixels:
        return self._decoder.picture(self._frame)

    def close(self) -> None:
        self._container.close()
        if self._playlist:
            self._playlist.close()

    def _part_fault(self) -> SourceError | None:
        return self._playlist.part_fault if self._playlist else None

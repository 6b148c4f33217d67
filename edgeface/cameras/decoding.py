"""Packets to pictures with PyAV, for files and streams alike."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import av
import av.filter
import numpy as np
from av.container import InputContainer

from edgeface.cameras.decoded import Decoded
from edgeface.cameras.orientation import Orientation
from edgeface.cameras.pictures import MAX_PIXELS, check_size, upright
from edgeface.core.errors import SourceError
from edgeface.core.types import Pixels

# With these, a header cannot ask for gigabytes. The margin lets `check_size` be the one to refuse a real video.
_LIMITS = {"max_pixels": str(4 * MAX_PIXELS)}
_TEXT_CODECS = {"ansi", "bintext", "xbin", "idf"}  # FFmpeg plays a text file as scrolling letters.


def open_container(url: str, options: dict[str, str], **how: Any) -> InputContainer:
    return av.open(url, "r", options=_LIMITS | options, **how)


class Decoder:
    def __init__(self, container: InputContainer) -> None:
        films = [one for one in container.streams.video if not one.disposition & av.stream.Disposition.attached_pic]
        if not films or not films[0].codec_context or films[0].codec_context.name in _TEXT_CODECS:
            raise SourceError("it holds no video that can be decoded. Use H.264, H.265 or MJPEG.")
        self.stream = films[0]
        self.codec = self.stream.codec_context
        self.codec.thread_count = 1  # More would decode no cheaper, and each holds back a frame.
        self.codec.options = dict(_LIMITS)
        check_size((self.codec.width, self.codec.height))
        self._declared_aspect, self._first_aspect = self.stream.sample_aspect_ratio, self.codec.sample_aspect_ratio
        self._aspect: Fraction | None = None
        self._orientation: Orientation | None = None
        self._deinterlacer: _Deinterlacer | None = None

    def decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        """Return the frames that are ready. A damaged packet gives none, and the empty one at the end the rest."""
        frames = []
        for frame in self._decode(packet):
            frame.pts = frame.best_effort_timestamp  # AVI stamps frames in the order of decoding.
            if frame.key_frame or self._orientation is None:
                self._read_shape(frame)
            if self._deinterlacer and not self._deinterlacer.fits(frame):
                frames += self._flush()
            if frame.interlaced_frame and not self._deinterlacer:
                self._deinterlacer = _Deinterlacer(frame)
            frames += self._deinterlacer.filter(frame) if self._deinterlacer else [frame]
        return frames if packet.size else frames + self._flush()

    def picture(self, frame: av.VideoFrame) -> Pixels:
        decoded = Decoded(frame, self._aspect)
        check_size(decoded.size)
        return upright(decoded, self._orientation or Orientation())

    def _read_shape(self, frame: av.VideoFrame) -> None:
        aspect = self.codec.sample_aspect_ratio
        if aspect == self._first_aspect:  # The container's word counts, until the stream changes its own.
            aspect = self._declared_aspect
        self._aspect = Fraction(aspect.numerator, aspect.denominator) if aspect and aspect != 1 else None
        if self._orientation is None:
            matrix = frame.side_data.get("DISPLAYMATRIX")
            self._orientation = (
                Orientation.of_display_matrix(np.frombuffer(bytes(matrix), np.int32)) if matrix else Orientation()
            )

    def _decode(self, packet: av.Packet) -> list[av.VideoFrame]:
        try:
            return self.codec.decode(packet)
        except av.FFmpegError:
            return []

    def _flush(self) -> list[av.VideoFrame]:
        deinterlacer, self._deinterlacer = self._deinterlacer, None
        return deinterlacer.filter(None) if deinterlacer else []


class _Deinterlacer:
    """Keeps both fields where nothing moves, at the price of one frame's delay."""

    def __init__(self, first: av.VideoFrame) -> None:
        self._layout = first.width, first.height, first.format.name
        self._graph = graph = av.filter.Graph()
        graph.threads = 1
        source = graph.add_buffer(
            width=first.width, height=first.height, format=first.format, time_base=first.time_base
        )
        graph.link_nodes(source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink"))
        graph.configure()

    def fits(self, frame: av.VideoFrame) -> bool:
        return (frame.width, frame.height, frame.format.name) == self._layout

    def filter(self, frame: av.VideoFrame | None) -> list[av.VideoFrame]:
        self._graph.vpush(frame)
        frames = []
        with suppress(BlockingIOError, EOFError):
            while True:
                frames.append(self._graph.vpull())
        return frames

"""A frame as the decoder left it. Its grey plane costs nothing, and colour is made only where it is asked for."""

import threading
from fractions import Fraction

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from edgeface.core.types import PixelBox, Size

_PLANAR_420 = {"yuv420p", "yuvj420p"}
_LUMA_FIRST = _PLANAR_420 | {"yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}
_TO_FULL_RANGE = np.clip((np.arange(256) - 16) * 255 / 219, 0, 255).round().astype(np.uint8)
_UNSPECIFIED, _KNOWN_MATRICES = 2, {0, 1, 2, 4, 5, 6, 7, 9}  # FFmpeg's AVColorSpace. Its converter refuses the others.
_BLOCK = 16  # Regions are cut on this grid, which suits both the chroma planes and the vector code.


class _Converters(threading.local):
    """Each keeps its tables while the size stays the same, and serves one thread."""

    def __init__(self) -> None:
        self.whole, self.part = VideoReformatter(), VideoReformatter()


_converters = _Converters()


class Decoded:
    def __init__(self, frame: av.VideoFrame, pixel_aspect: Fraction | None = None) -> None:
        if frame.colorspace not in _KNOWN_MATRICES:
            frame.colorspace = _UNSPECIFIED
        self._frame, self._stored = frame, (frame.width, frame.height)
        self.size = stretched(self._stored, pixel_aspect)

    def grey(self, size: Size) -> np.ndarray:
        frame = self._frame
        if (layout := frame.format.name) not in _LUMA_FIRST:
            return cv2.cvtColor(cv2.resize(_to_bgr(frame, _converters.whole), size), cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(_plane(frame, 0), size)
        full_range = frame.color_range == ColorRange.JPEG or layout.startswith(("yuvj", "gray"))
        return grey if full_range else cv2.LUT(grey, _TO_FULL_RANGE)

    def region(self, box: PixelBox) -> np.ndarray:
        frame, (x1, y1, x2, y2), (width, height) = self._frame, box, self.size
        left, top = x1 - x1 % _BLOCK, y1 - y1 % _BLOCK
        right, bottom = min(x2 + -x2 % _BLOCK, width), min(y2 + -y2 % _BLOCK, height)
        plain = self.size == self._stored and frame.format.name in _PLANAR_420 and not (width % 2 or height % 2)
        if not plain or 2 * (right - left) * (bottom - top) > width * height:
            bgr = _to_bgr(frame, _converters.whole)
            if self.size != self._stored:
                bgr = cv2.resize(bgr, self.size, interpolation=cv2.INTER_CUBIC)
            return bgr[y1:y2, x1:x2]
        part = av.VideoFrame(right - left, bottom - top, frame.format.name)
        part.colorspace, part.color_range = frame.colorspace, frame.color_range
        for number, step in enumerate((1, 2, 2)):
            _plane(part, number)[:] = _plane(frame, number)[top // step : bottom // step, left // step : right // step]
        return _to_bgr(part, _converters.part)[y1 - top : y2 - top, x1 - left : x2 - left]


def stretched(size: Size, pixel_aspect: Fraction | None) -> Size:
    """Return the size with square pixels. The squeezed side grows, so no detail is lost."""
    if not pixel_aspect or not 1 / 4 <= pixel_aspect <= 4:  # Beyond these it is a wrong header.
        return size
    return (round(size[0] * pixel_aspect), size[1]) if pixel_aspect > 1 else (size[0], round(size[1] / pixel_aspect))


def _plane(frame: av.VideoFrame, number: int) -> np.ndarray:
    plane = frame.planes[number]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))


def _to_bgr(frame: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
    return converter.reformat(frame, format="bgr24", threads=1).to_ndarray()

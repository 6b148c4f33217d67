"""Lets the real picamera2 drive libcamera's virtual camera, which has no sensor modes and no DMA heap.

The checks append `import virtual_camera` to picamera2's `__init__.py`, in their tree. While STALL exists, no buffer
goes back to the camera, so that captures time out as they do with a loose cable.
"""

import mmap
import os
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import libcamera
from picamera2 import CompletedRequest, picamera2
from picamera2.allocators.allocator import Allocator

STALL = Path("/srv/stall")
_QUARTERS = {"YUV420": (4, 1, 1), "NV12": (4, 2)}  # Each plane's share of a frame
_FRAME_S = 0.05  # The virtual camera would run as fast as it can.
_held: list[Any] = []
_release = CompletedRequest.release


class MemoryAllocator(Allocator):
    def __init__(self) -> None:
        self._buffers: dict[Any, list[Any]] = {}
        self._memory: dict[Any, mmap.mmap] = {}

    def allocate(self, configuration: Any, _: Any) -> None:
        self._buffers = {one.stream: [self._buffer(one) for _ in range(one.buffer_count)] for one in configuration}

    def buffers(self, stream: Any) -> list[Any]:
        return self._buffers[stream]

    def sync(self, _: Any, buffer: Any, __: bool) -> Any:
        return nullcontext(self._memory[buffer])

    def _buffer(self, stream: Any) -> Any:
        shares, planes, offset = _QUARTERS.get(str(stream.pixel_format), (1,)), [], 0
        os.ftruncate(descriptor := os.memfd_create("frame"), stream.frame_size)
        for share in shares:
            planes.append(plane := libcamera.FrameBuffer.Plane())
            plane.fd, plane.offset, plane.length = descriptor, offset, stream.frame_size * share // sum(shares)
            offset += plane.length
        buffer = libcamera.FrameBuffer(planes)
        self._memory[buffer] = mmap.mmap(descriptor, stream.frame_size)
        os.close(descriptor)
        return buffer


def _paced_release(request: Any) -> None:
    if request.ref_count == 1:
        if STALL.exists():
            _held.append(request)  # Freed at once, it would crash libcamera, which may still be using it.
            return
        time.sleep(_FRAME_S)
    _release(request)


picamera2.DmaAllocator = MemoryAllocator
picamera2.Picamera2._get_raw_modes = lambda _: [{"format": "NV12", "size": (640, 480)}]
picamera2.Picamera2.sensor_modes = [{"format": "NV12"}]
CompletedRequest.release = _paced_release

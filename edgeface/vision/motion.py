"""The motion gate: where the picture has changed since the detector last looked."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.core.types import Frame
from edgeface.vision.geometry import Box, Square
from edgeface.vision.zones import Zones

_CELLS = 80  # Along the longer side
_LEAST_CHANGE = 5  # In hundredths of log brightness, so a dim corner counts like a bright one
_NEW_SCENE = 40  # A lamp was switched, and a visitor could hide in so large a change.
_LOG = (100 * np.log(np.arange(256) + 40) - 360).astype(np.uint8)
_BLOB = np.ones((2, 2), np.uint8)
_HABIT_GAIN = 0.25
_BODY = 1.7  # Face heights to each side
_LEAST_CELLS = 6  # Fewer are an encoder's noise; the smallest face that can be named covers more.


class Motion(NamedTuple):
    cells: np.ndarray  # uint8, 255 where something moved
    cell_size: float  # In frame pixels
    novel: bool  # Somewhere that does not keep moving, as a tree does
    share: float = 1  # Of the picture, those bodies aside

    def within(self, box: Box) -> bool:
        return bool(self.cells[_cells(box, self.cell_size)].any())


class MotionGate:
    def __init__(self, zones: Zones) -> None:
        self._zones = zones
        self.relit = False  # The light has changed since `rebase`, which makes the gate less keen.
        self._faces: Sequence[Square] = ()
        self._faces_then: Sequence[Square] = ()  # In the reference, which shows where they moved from
        self._now = self._reference = self._habit = self._counts = self._moved = np.zeros((0, 0), np.uint8)

    def sense(self, frame: Frame, resting: list[Square], faces: Sequence[Square] = ()) -> Motion | None:
        """Return what has moved since `rebase`, but for resting faces. The bodies of followed faces are no news."""
        width, height = frame.size
        cell_size = max(width, height) / _CELLS
        size = max(round(width / cell_size), 1), max(round(height / cell_size), 1)
        # Sampling 16 pixels a cell quiets noise well enough, and costs the same at any resolution.
        small = cv2.resize(frame.grey((2 * size[0], 2 * size[1])), size, interpolation=cv2.INTER_AREA)
        self._now, self._faces = cv2.LUT(small, _LOG), faces
        if self._now.shape != self._reference.shape:  # Nothing has been looked at yet.
            self._counts = self._moved = self._zones.mask(*size)
            self._habit = np.zeros(self._now.shape, np.float32)
            return Motion(self._moved, cell_size, True) if self._moved.any() else None
        change = cv2.subtract(self._now, self._reference, dtype=cv2.CV_16S)
        typical = int(np.sort(change[::4, ::4], axis=None)[change[::4, ::4].size // 2])  # Flicker, or exposure
        self.relit = abs(typical) > _LEAST_CHANGE
        if abs(typical) > _NEW_SCENE:
            self._moved = self._counts
            return Motion(self._moved, cell_size, False) if self._moved.any() else None
        # Such a change passes burnt-out parts by, and shows in shadows up to twice as much.
        moved = cv2.compare(cv2.convertScaleAbs(change, beta=-typical), _LEAST_CHANGE + abs(typical), cv2.CMP_GT)
        if cv2.countNonZero(moved) < _LEAST_CELLS:
            self._moved = moved
            return None
        self._moved = moved = cv2.morphologyEx(moved, cv2.MORPH_OPEN, _BLOB) & self._counts
        for x, y, side, _ in resting:
            moved[_cells((x - side, y - side, x + side, y + side), cell_size)] = 0
        if cv2.countNonZero(moved) < _LEAST_CELLS:
            return None
        others = moved.copy()
        for x, y, side, _ in (*faces, *self._faces_then):
            others[_cells((x - _BODY * side, y - side, x + _BODY * side, height), cell_size)] = 0
        novel = int(np.count_nonzero(others[self._habit < 40])) >= _LEAST_CELLS
        return Motion(moved, cell_size, novel, cv2.countNonZero(others) / others.size)

    def rebase(self) -> None:
        """The detector has looked: measure from this frame on. Slow movement adds up until then."""
        self._reference, self._faces_then = self._now, self._faces
        cv2.accumulateWeighted(cv2.dilate(self._moved, np.ones((5, 5), np.uint8)), self._habit, _HABIT_GAIN)


def _cells(box: Box, cell_size: float) -> tuple[slice, slice]:
    x1, y1, x2, y2 = (max(round(edge / cell_size), 0) for edge in box)
    return np.s_[y1:y2, x1:x2]

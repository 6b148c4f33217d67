"""Where in a frame the detector looks. A search costs as much as its window's area."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2

from edgeface.core.types import Size
from edgeface.vision.detection import Shares, searchable, tiles
from edgeface.vision.geometry import Box, Square, kept_inside
from edgeface.vision.motion import Motion

_CLOSE_SIDE, _USUAL_SIDE = (
    440,
    600,
)  # In squares so wide, a face just large enough to name is surely, and usually, found.
_COARSE_SIDE = 768  # In one so wide, it is found at the second or third try.
_LEAST_SHARE, _SPARE = 0.5, 0.03  # A face reaches beyond those of its parts that moved.
_ROOM = 100  # Pixels round a small face. Nearer to a window's edge, the detector overstates its size.
_USUAL_ACROSS = 0.6  # So that the window round far faces seldom changes its shape
_PADDING = 1.6
_SHRINK_S = 0.7  # Changing a window's shape costs time, so it shrinks only after this long.


class Window(NamedTuple):
    """The middle of a square, whose side sets how small a face is found."""

    square: Square
    shares: Shares
    partial: bool = False  # Another window shows whole each face that this one cuts.

    @property
    def box(self) -> Box:
        (x, y, side, _), (across, down) = self.square, self.shares
        return x - across * side / 2, y - down * side / 2, x + across * side / 2, y + down * side / 2

    def covers(self, size: Size) -> bool:
        return all(share * self.square.side >= 0.85 * length for share, length in zip(self.shares, size, strict=True))

    def cuts(self, face: Square, size: Size) -> bool:
        """Whether the face reaches over an edge that is not the frame's."""
        (x1, y1, x2, y2), reach = self.box, face.side / 2
        return (
            face.x - reach < x1 > 1
            or face.y - reach < y1 > 1
            or face.x + reach > x2 < size[0] - 1
            or face.y + reach > y2 < size[1] - 1
        )

    def inside(self, size: Size) -> "Window":
        (x, y, side, _), (across, down) = self.square, self.shares
        x, y = kept_inside(x, across * side, size[0]), kept_inside(y, down * side, size[1])
        return self._replace(square=Square(x, y, side))


def whole(size: Size) -> Window:
    (width, height), side = size, max(size)
    return Window(Square(width / 2, height / 2, side), searchable(width / side, height / side))


def padded(size: Size) -> Window:
    """For a face that fills the picture. It is found only with room round it, and needs little detail."""
    return Window(Square(size[0] / 2, size[1] / 2, _PADDING * max(size) / _LEAST_SHARE), (_LEAST_SHARE, _LEAST_SHARE))


def round_faces(faces: Sequence[Square], size: Size) -> Window:
    xs, ys = [face.x for face in faces], [face.y for face in faces]
    across, down = max(xs) - min(xs) + 2 * _ROOM, max(ys) - min(ys) + 2 * _ROOM
    side = min(max(across, down, _USUAL_SIDE), max(size))
    square = Square((min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2, side)
    return Window(
        square, searchable(max(across / side, _USUAL_ACROSS), max(down / side, _LEAST_SHARE)), partial=True
    ).inside(size)


class MotionWindows:
    def __init__(self) -> None:
        self._needed: dict[float, Shares] = {}  # Of late, by time
        self._wide_count = 0

    def round(self, motion: Motion, size: Size, now_s: float, closer: bool, in_company: bool) -> list[Window]:
        """Return a window round all that moved. Given `closer`, every third wide one comes with one on a part."""
        x, y, across, down = (length * motion.cell_size for length in cv2.boundingRect(motion.cells))
        close = max(_CLOSE_SIDE, max(size) / 3)
        side = min(max(1.15 * max(across, down), close, _USUAL_SIDE), max(size))
        wide = side > 1.5 * close
        if in_company:  # Then it runs for as long as they stay, and so spares the faces that are too small to name.
            side = max(side, min(_COARSE_SIDE, 1.2 * max(size)))
        self._needed = {then_s: past for then_s, past in self._needed.items() if now_s - then_s < _SHRINK_S}
        self._needed[now_s] = min(across / side + _SPARE, size[0] / side), min(down / side + _SPARE, size[1] / side)
        shares = searchable(*(max(_LEAST_SHARE, *past) for past in zip(*self._needed.values(), strict=True)))
        windows = [Window(Square(x + across / 2, y + down / 2, side), shares)]
        self._wide_count += wide and closer
        if wide and closer and not self._wide_count % 3:
            parts = [Window(part, shares, partial=True) for part in tiles(x, y, x + across, y + down, close, shares)]
            if parts := [part for part in parts if motion.within(part.box)]:
                windows.append(parts[self._wide_count // 3 % len(parts)])
        return [window.inside(size) for window in windows]

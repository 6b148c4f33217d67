"""Boxes, tilted squares, and cutting them out of an image."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.core.types import PixelBox, Size

Box = tuple[float, float, float, float]  # x1, y1, x2, y2
QUARTER = math.pi / 2


class Square(NamedTuple):
    x: float  # Of the centre
    y: float
    side: float
    angle: float = 0  # Radians, clockwise on screen

    def scaled(self, factor: float) -> "Square":
        return self._replace(side=self.side * factor)

    def to_image(self, size: int, extent: Size | None = None) -> np.ndarray:
        """Return the 2x3 matrix to the image from a size x size cut of this square, or from so much of its middle."""
        step, (x, y) = self.side / size, ((length - 1) / 2 for length in extent or (size, size))
        cos, sin = step * math.cos(self.angle), step * math.sin(self.angle)
        return np.array([[cos, -sin, self.x - x * cos + y * sin], [sin, cos, self.y - x * sin - y * cos]])


def apart(one: Square, other: Square) -> float:
    """Return the distance between two centres, in sides of the larger square."""
    return math.hypot(one.x - other.x, one.y - other.y) / max(one.side, other.side)


def quarter_turns(square: Square) -> int:
    """Return the nearest number of quarter turns clockwise, from 0 to 3."""
    return round(square.angle / QUARTER) % 4


def kept_inside(middle: float, span: float, length: int) -> float:
    """Move the middle of a span just so far that it lies between 0 and `length`."""
    return min(max(middle, span / 2), length - span / 2) if span < length else length / 2


def box_around(square: Square, image_size: Size) -> Box:
    """Return the box of a face of which only the square is known."""
    across, down, (width, height) = 0.42 * square.side, 0.5 * square.side, image_size
    return (
        max(square.x - across, 0),
        max(square.y - down, 0),
        min(square.x + across, width),
        min(square.y + down, height),
    )


def to_pixels(box: Box, scale: float = 1) -> PixelBox:
    x1, y1, x2, y2 = (round(edge * scale) for edge in box)
    return x1, y1, x2, y2


def transform(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the 2x3 least-squares turn, scale and shift that takes (N, 2) source points to the target."""
    start, end = source @ (1, 1j), target @ (1, 1j)
    centred = start - start.mean()
    turn = np.vdot(centred, end) / np.vdot(centred, centred)
    shift = end.mean() - turn * start.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def cut(image: np.ndarray, to_image: np.ndarray, size: int | Size, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    """Return a cut of that side or size. A large area is averaged down first, as interpolation alone would alias."""
    step, size = math.hypot(to_image[0, 0], to_image[1, 0]), (size, size) if isinstance(size, int) else size
    while step >= 2:
        (x1, x2), (y1, y2) = map(_span, to_image.tolist(), (size, size), image.shape[1::-1])
        width, height = (x2 - x1) // 2, (y2 - y1) // 2
        if not width or not height:
            break
        # Halving exactly has a fast path in OpenCV that other factors lack.
        area = image[y1 : y1 + 2 * height, x1 : x1 + 2 * width]
        image = cv2.resize(area, (width, height), interpolation=cv2.INTER_AREA)
        to_image = (to_image - [(0, 0, x1 + 0.5), (0, 0, y1 + 0.5)]) / 2
        step /= 2
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, to_image, size, flags=flags, borderMode=border)


def _span(row: list[float], size: Size, length: int) -> tuple[int, int]:
    """Return the part of one image axis that a cut reaches, with a little to spare for interpolating."""
    (across, down, start), (width, height) = row, size
    middle = (across * (width - 1) + down * (height - 1)) / 2 + start
    reach = (abs(across) * (width + 1) + abs(down) * (height + 1)) / 2
    return min(max(int(middle - reach), 0), length), min(max(int(middle + reach) + 2, 0), length)

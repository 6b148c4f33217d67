"""The ways a copy may lie on its source, and reading a picture in such a pose.

Both pictures are squares from -0.5 to 0.5. A pose is the 3x3 map from a point of the source to the copy.
"""

from functools import cache
from itertools import product

import cv2
import numpy as np

_STEP = 0.04  # Between neighbouring crops, as a share of the source: about one cell of `bits`.


def _crop(width: float, height: float, x: float = 0, y: float = 0) -> np.ndarray:
    return np.linalg.inv(np.array([[width, 0, x], [0, height, y], [0, 0, 1]]))


def _turn(degrees: float) -> np.ndarray:
    return np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), [0, 0, 1]])


def _offsets(size: float) -> np.ndarray:
    steps = round((1 - size) / 2 / _STEP)
    return np.arange(-steps, steps + 1) * _STEP


def _poses() -> np.ndarray:
    sizes = 0.92 ** np.arange(9)
    upright_or_over = [_turn(angle) @ _crop(flip, 1) for angle in (0, 90, 180, 270) for flip in (1, -1)]
    poses = [facing @ _crop(size, size) for size in sizes for facing in upright_or_over]
    poses += [_turn(angle) for angle in range(5, 360, 5) if angle % 90]
    # Straightened by a few degrees, and then cropped, or on a canvas that grew to hold it.
    poses += [_turn(angle) @ _crop(size, size) for angle in (-15, -10, -5, 5, 10, 15) for size in (0.8, 0.9, 1.1, 1.2)]
    poses += [_crop(size, size) for size in (1.08, 1.17, 1.27)]
    for size in sizes[1:6]:
        offsets = _offsets(size)
        poses += [_crop(size, size, x, y) for x, y in product(offsets, offsets) if x or y]
        poses += [_crop(size, 1, x, 0) for x in offsets] + [_crop(1, size, 0, y) for y in offsets]
    return np.array(poses, np.float32)


POSES = _poses()  # The first is "unchanged".


@cache
def lattice(side: int, span: float = 1) -> np.ndarray:
    """Return the cell centres of a square in the middle of the source, float32 (3, side * side): x, y, 1."""
    steps = ((np.arange(side) + 0.5) / side - 0.5) * span
    x, y = np.meshgrid(steps, steps)
    return np.array([x.ravel(), y.ravel(), np.ones(side * side)], np.float32)


def sample(copy: np.ndarray, poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Read a square float32 image where each of (P, 3, 3) poses puts (3, N) points: (P, N) or (P, N, C)."""
    x, y = ((poses[:, axis] @ points + 0.5) * len(copy) - 0.5 for axis in (0, 1))
    return cv2.remap(copy, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


@cache
def _blur_matrix(side: int, sigma: float) -> np.ndarray:
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(side), np.arange(side)) / sigma) ** 2)
    weights[weights < 1e-6] = 0  # Subnormal numbers would slow every product down.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def blur(squares: np.ndarray, sigma: float) -> np.ndarray:
    """Blur a stack (P, side, side) at once."""
    matrix = _blur_matrix(squares.shape[-1], sigma)
    return matrix @ squares @ matrix.T

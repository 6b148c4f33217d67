"""Pyramid of histograms of oriented gradients (Bosch et al.): 30 directions in 1 + 4 + 16 cells.

LIRE's votes ignore the gradient's size, and the farther of two bins gets the larger part of each.
"""

import math

import cv2
import numpy as np

from edgeface.descriptors.lire.cells import scale_to_peak
from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.distances import manhattan
from edgeface.descriptors.lire.greys import luminance
from edgeface.descriptors.picture import Picture

_BINS = 30
_WEAKEST_EDGE = 60
_TAN_PI_8 = math.tan(math.pi / 8)


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (630,), each cell's fullest bin being 15."""
    across, down = cv2.spatialGradient(picture.shared(luminance))
    return scale_to_peak(_votes(across, down), 15).ravel()


@kernel
def _votes(across: np.ndarray, down: np.ndarray) -> np.ndarray:
    height, width = across.shape
    energy = np.zeros((height, width), np.int32)
    for y in range(height - 2):
        for x in range(width - 2):
            energy[y + 1, x + 1] = np.int32(across[y + 1, x + 1]) ** 2 + np.int32(down[y + 1, x + 1]) ** 2
    votes = np.zeros((21, _BINS))
    # Column by column: the order of summing decides whether a peak rounds to 15 or to 14.
    for x in range(1, width - 1):
        for y in range(1, height - 1):
            if energy[y, x] <= _WEAKEST_EDGE**2:
                continue
            slope = down[y, x] / across[y, x] if across[y, x] else np.inf
            right = int(abs(slope) < 1 / _TAN_PI_8)
            below = 0 if abs(slope) < _TAN_PI_8 else 1 if slope > 0 else -1
            if energy[y, x] <= max(energy[y + below, x + right], energy[y - below, x - right]):
                continue
            position = _BINS * (math.atan(slope) / math.pi + 0.5)
            _vote(votes[0], position)
            row, column = y // max(height // 2, 1), x // max(width // 2, 1)
            if max(row, column) < 2:
                _vote(votes[1 + 2 * row + column], position)
            row, column = y // max(height // 4, 1), x // max(width // 4, 1)
            if max(row, column) < 4:
                _vote(votes[5 + 4 * column + row], position)
    return votes


@kernel
def _vote(histogram: np.ndarray, position: float) -> None:
    lower = int(position)
    part = position - lower or 1.0
    histogram[lower % _BINS] += part
    histogram[(lower + 1) % _BINS] += 1 - part


distance = manhattan

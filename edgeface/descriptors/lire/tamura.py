"""Tamura's coarseness, contrast and directionality, on a 64-pixel thumbnail.

LIRE's windows are off-centre, it keeps weak gradients, and only the directions count in its distance.
"""

import cv2
import numpy as np

from edgeface.descriptors.lire.greys import luminance, reduce
from edgeface.descriptors.picture import Picture

_DIRECTIONS = 16
_MARGIN = 2


def describe(picture: Picture) -> np.ndarray:
    """Return float64 (18,): coarseness, contrast, then the count of pixels in each of 16 directions."""
    grey = reduce(picture.shared(luminance)).astype(np.float32)
    return np.concatenate([[_coarseness(grey), _contrast(grey)], _directions(grey)])


def _coarseness(grey: np.ndarray) -> float:
    padded = cv2.copyMakeBorder(grey, *[_MARGIN] * 4, cv2.BORDER_REPLICATE)
    inner = slice(_MARGIN + 1, -_MARGIN - 1)
    changes = []
    for reach, side in ((1, 4), (2, 16)):
        means = cv2.blur(padded, (side, side), anchor=(reach, reach), borderType=cv2.BORDER_REPLICATE)
        before, after = (slice(inner.start + step, inner.stop + step) for step in (-reach, reach))
        across, down = means[inner, after] - means[inner, before], means[after, inner] - means[before, inner]
        changes.append(side * np.maximum(abs(across), abs(down)))  # LIRE divides by the side, not the area.
    fine, coarse = changes
    return 2 * (fine.size + np.count_nonzero(coarse > fine)) / grey.size


def _contrast(grey: np.ndarray) -> float:
    squares = np.square(grey - grey.mean(dtype=np.float64), dtype=np.float64)
    return squares.mean() / np.square(squares).sum() ** 0.25 if squares.any() else 0


def _directions(grey: np.ndarray) -> np.ndarray:
    columns, rows = grey[:-2] + grey[1:-1] + grey[2:], grey[:, :-2] + grey[:, 1:-1] + grey[:, 2:]
    across, down = columns[:, 2:] - columns[:, :-2], rows[2:] - rows[:-2]
    slope = np.divide(across, down, out=np.where(across > 0, np.inf, -np.inf), where=down != 0)
    return np.bincount((5 * (np.pi / 2 + np.arctan(slope))).astype(np.intp).ravel(), minlength=_DIRECTIONS)


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the squared Euclidean distance of the directions."""
    differences = np.subtract(rows[:, 2:], query[2:], dtype=np.float64)
    return np.einsum("ij,ij->i", differences, differences)

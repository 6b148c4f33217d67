"""LIRE's luminance layout: 8x8 single pixels of a 32-pixel thumbnail, so only its top-left corner."""

import numpy as np

from edgeface.descriptors.lire.distances import manhattan
from edgeface.descriptors.lire.greys import luminance
from edgeface.descriptors.picture import Picture


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (64,), from 0 to 31. What lies beyond a very narrow picture is black."""
    grey = picture.shared(luminance)
    rows, columns = (_samples(side, max(grey.shape)) for side in grey.shape)
    layout = np.zeros((8, 8), np.uint8)
    layout[: len(rows), : len(columns)] = grey[rows[:, None], columns] // 8
    return layout.ravel()


def _samples(side: int, longer_side: int) -> np.ndarray:
    scaled = max(32 * side // longer_side, 1)
    step = (side << 20) // scaled  # Java's fixed point: a position that should be whole falls just short.
    return (2 * np.arange(min(scaled, 8)) + 1) * step >> 21


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return manhattan(query, rows) / len(query)

"""A 4x4x4 RGB histogram. LIRE's outer intervals are half as wide as the inner two."""

import cv2
import numpy as np

from edgeface.descriptors.lire.cells import scale_to_peak
from edgeface.descriptors.lire.distances import jeffrey
from edgeface.descriptors.lire.greys import pixels
from edgeface.descriptors.picture import Picture

_INTERVAL = ((np.arange(256) + 42) // 85).astype(np.uint8)
_PLACE_BGR = np.array([[1, 4, 16]], np.float32)


def rgb_cells(picture: Picture) -> np.ndarray:
    """Return each pixel's bin, uint8 (H, W)."""
    return cv2.transform(cv2.LUT(picture.shared(pixels), _INTERVAL), _PLACE_BGR)


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (64,), the fullest bin being 255."""
    return scale_to_peak(np.bincount(picture.shared(rgb_cells).ravel(), minlength=64), 255)


distance = jeffrey

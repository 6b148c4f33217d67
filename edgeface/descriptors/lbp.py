"""Local binary patterns (Ojala et al.), counted in blocks (Ahonen et al.)."""

from functools import cache

import cv2
import numpy as np

from edgeface.descriptors.blocks import Grid, histograms, split_blocks
from edgeface.descriptors.picture import Picture, chi_square

UNIFORM_BINS = 59
_TIE = -1e-3  # Interpolating a flat area leaves rounding noise, which must still count as "equal".


def _uniform_bins() -> np.ndarray:
    codes = np.arange(256, dtype=np.uint8)
    changes = np.unpackbits((codes ^ (codes << 1 | codes >> 7)).astype(np.uint8)[:, None], axis=1).sum(axis=1)
    return np.where(changes <= 2, np.cumsum(changes <= 2) - 1, UNIFORM_BINS - 1).astype(np.uint8)


# Each of the 58 codes with at most two 0/1 changes round the circle has a bin; the rest share the last.
UNIFORM_BIN_OF_CODE = _uniform_bins()


@cache
def _difference_kernels(radius: int) -> np.ndarray:
    angles = np.arange(8) * np.pi / 4
    taps = np.arange(-radius, radius + 1)
    across = np.maximum(0, 1 - abs(taps - np.round(radius * np.cos(angles), 5)[:, None]))
    down = np.maximum(0, 1 - abs(taps + np.round(radius * np.sin(angles), 5)[:, None]))
    kernels = down[:, :, None] * across[:, None, :]
    kernels[:, radius, radius] -= 1
    return kernels.astype(np.float32)


def neighbour_differences(grey: np.ndarray, radius: int = 1) -> np.ndarray:
    """Return neighbour minus centre for 8 points on a circle, anticlockwise from the right.

    grey is (H, W), uint8 or float32. Returns float32 (8, H, W); the border is mirrored.
    """
    source = np.ascontiguousarray(grey, dtype=np.float32)
    differences = np.empty((8, *grey.shape), np.float32)
    for kernel, plane in zip(_difference_kernels(radius), differences, strict=True):
        cv2.filter2D(source, -1, kernel, dst=plane)
    return differences


def lbp_codes(grey: np.ndarray, radius: int = 1) -> np.ndarray:
    """Return the uint8 (H, W) codes: bit k is set where neighbour k is at least the centre."""
    bits = (neighbour_differences(grey, radius) >= _TIE).view(np.uint8)
    return np.einsum("k,kyx->yx", 1 << np.arange(8, dtype=np.uint8), bits)


def block_lbp(grey: np.ndarray, grid: Grid = (8, 8), radius: int = 1) -> np.ndarray:
    """Return each block's histogram of uniform codes, float32 (blocks, 59)."""
    return histograms(split_blocks(cv2.LUT(lbp_codes(grey, radius), UNIFORM_BIN_OF_CODE), grid), UNIFORM_BINS)


def describe(picture: Picture) -> np.ndarray:
    return block_lbp(picture.grey).ravel()


distance = chi_square

"""Sums over a grid of cells, the edges inside 2x2 cells, and the two ways that LIRE quantises."""

import numpy as np

from edgeface.descriptors.lire.compiled import kernel

VERTICAL, HORIZONTAL, RISING, FALLING, NON_DIRECTIONAL = range(5)
_ROOT_2 = np.sqrt(2)


def borders(cells: int, side: int) -> np.ndarray:
    """Return the borders of equal cells that start at 0."""
    return np.arange(cells + 1) * side


def cell_sums(image: np.ndarray, row_borders: np.ndarray, column_borders: np.ndarray) -> np.ndarray:
    """Turn integer (H, W) or (H, W, C) into float64 (rows, columns) or (rows, columns, C)."""
    channels = image.size // (image.shape[0] * image.shape[1])
    sums = _cell_sums(image.reshape(len(image), -1), channels, row_borders, column_borders)
    return sums if image.ndim == 3 else sums[..., 0]


@kernel
def _cell_sums(lines: np.ndarray, channels: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    sums = np.empty((len(rows) - 1, len(columns) - 1, channels))
    strip = np.empty(columns[-1] * channels, np.int64)
    for row in range(len(rows) - 1):
        strip[:] = 0
        for y in range(rows[row], rows[row + 1]):
            for i in range(len(strip)):
                strip[i] += lines[y, i]
        for channel in range(channels):
            for column in range(len(columns) - 1):
                total = 0
                for x in range(columns[column], columns[column + 1]):
                    total += strip[np.uint64(x * channels + channel)]  # Unsigned: no test for wrapping.
                sums[row, column, channel] = total
    return sums


@kernel
def edge_strengths(quadrants: np.ndarray) -> np.ndarray:
    """Turn quadrant means (2 rows, 2 columns) into MPEG-7's five edge strengths (5, rows, columns)."""
    strengths = np.empty((5, quadrants.shape[0] // 2, quadrants.shape[1] // 2))
    for y in range(strengths.shape[1]):
        for x in range(strengths.shape[2]):
            a, b = quadrants[2 * y, 2 * x], quadrants[2 * y, 2 * x + 1]
            c, d = quadrants[2 * y + 1, 2 * x], quadrants[2 * y + 1, 2 * x + 1]
            strengths[VERTICAL, y, x] = abs(a - b + c - d)
            strengths[HORIZONTAL, y, x] = abs(a + b - c - d)
            strengths[RISING, y, x] = abs(_ROOT_2 * a - _ROOT_2 * d)
            strengths[FALLING, y, x] = abs(_ROOT_2 * b - _ROOT_2 * c)
            strengths[NON_DIRECTIONAL, y, x] = 2 * abs(a - b - c + d)
    return strengths


def nearest_level(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the uint8 index of the closest of centres (..., 8), which broadcast against values (...)."""
    return abs(values[..., None] - centres).argmin(axis=-1).astype(np.uint8)


def scale_to_peak(counts: np.ndarray, peak: int) -> np.ndarray:
    """Return uint8 counts scaled so that the largest of the last axis becomes `peak`; zeros stay zeros."""
    largest = counts.max(axis=-1, keepdims=True)
    return (peak * counts / np.where(largest > 0, largest, 1)).astype(np.uint8)

"""Fuzzy colour and texture histogram (Chatzichristofis and Boutalis): 8 wavelet classes x 24 colours.

In LIRE a Haar detail overflows 8 bits, so a very strong edge counts as none, and the last row or column
of blocks is lost when a side divides exactly.
"""

import numpy as np

from edgeface.descriptors.lire.cells import cell_sums
from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.distances import tanimoto
from edgeface.descriptors.lire.fuzzy_colours import colours_by_texture, ramp
from edgeface.descriptors.lire.greys import milli_luma
from edgeface.descriptors.picture import Picture

_CENTRES = np.array(
    [
        [130.089, 9317.313, 22434.356, 43120.549, 83168.640, 101430.526, 174840.658, 224480.415],
        [130.089, 9317.313, 22434.356, 43120.549, 83168.640, 151430.526, 174840.658, 224480.415],
        [239.769, 17321.704, 39113.643, 69333.512, 79122.464, 90980.333, 161795.933, 184729.986],
        [180.197, 23730.024, 41457.153, 53918.554, 69122.464, 81980.333, 91795.933, 124729.986],
    ]
).repeat([1, 1, 4, 2], axis=0)


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (192,), from 0 to 7."""
    return picture.shared(_levels)


def _levels(picture: Picture) -> np.ndarray:
    (tall, rows), (wide, columns) = map(_cut, picture.bgr.shape[:2])
    means = cell_sums(picture.shared(milli_luma) // 1000, rows, columns)
    means /= np.diff(rows)[:, None]
    means /= np.diff(columns)
    return colours_by_texture(picture, _textures(means), (tall, wide), _CENTRES)


def _cut(length: int) -> tuple[int, np.ndarray]:
    """Return a block's side along one axis, and the borders of its cells, four to a block."""
    side = max(4, length // 80 * 2)
    return side, np.arange((length - 1) // side * 4 + 1) * side // 4


@kernel
def _folded_square(detail: float) -> int:
    return (((int(abs(detail)) + 128) & 255) - 128) ** 2


@kernel
def _textures(means: np.ndarray) -> np.ndarray:
    """Turn cell means (4 rows, 4 columns) into each block's weight in each class, (8, rows, columns)."""
    weights = np.empty((8, means.shape[0] // 4, means.shape[1] // 4))
    for row in range(weights.shape[1]):
        for column in range(weights.shape[2]):
            horizontal = vertical = diagonal = 0
            for group in range(4):
                y, x = 4 * row + (group & 2), 4 * column + 2 * (group & 1)
                a, b, c, d = means[y, x], means[y, x + 1], means[y + 1, x], means[y + 1, x + 1]
                horizontal += _folded_square(a + b - c - d)
                vertical += _folded_square(a - b + c - d)
                diagonal += _folded_square(a - b - c + d)
            high_horizontal = ramp(np.sqrt(horizontal / 4), 20, 80)
            high_vertical = ramp(np.sqrt(vertical / 4), 20, 90)
            high_diagonal = ramp(np.sqrt(diagonal / 4), 20, 90)
            for texture in range(8):
                weights[texture, row, column] = min(
                    high_horizontal if texture & 1 else 1 - high_horizontal,
                    high_vertical if texture & 2 else 1 - high_vertical,
                    high_diagonal if texture & 4 else 1 - high_diagonal,
                )
    return weights


distance = tanimoto

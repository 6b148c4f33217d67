"""MPEG-7 edge histogram: the shares of five edge types in 4x4 regions.

LIRE's distance has no global bins; their weight of 5 falls on the top-left region instead.
"""

import math

import numpy as np

from edgeface.descriptors.lire import cells
from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.distances import summed_costs
from edgeface.descriptors.lire.greys import studio_luma
from edgeface.descriptors.picture import Picture

_BLOCKS = 1100
_WEAKEST_EDGE = 11
_CENTRES = np.tile(
    [
        [0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128],
        [0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319],
        [0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960],
        [0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745],
        [0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972],
    ],
    (16, 1),
)
# Both terms of the distance rise with the level, so together they are one difference on this scale.
_SCALE = _CENTRES + np.where(np.arange(80) < 5, 5, 1)[:, None] * np.arange(8)


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (80,), from 0 to 7."""
    height, width = picture.bgr.shape[:2]
    half = max(1, int(math.sqrt(height * width / _BLOCKS) / 2))
    rows, columns = (cells.borders(side // (2 * half) * 2, half) for side in (height, width))
    # Multiplying by the reciprocal settles the many exact ties by the same rounding errors as LIRE.
    quadrants = cells.cell_sums(picture.shared(studio_luma), rows, columns) * (1 / half**2)
    shares = _shares(cells.edge_strengths(quadrants), 4 * rows[::2] // height, 4 * columns[::2] // width)
    return cells.nearest_level(shares, _CENTRES)


@kernel
def _shares(strengths: np.ndarray, region_rows: np.ndarray, region_columns: np.ndarray) -> np.ndarray:
    counts, blocks = np.zeros(80), np.zeros(16)
    for y in range(strengths.shape[1]):
        for x in range(strengths.shape[2]):
            region, strongest = 4 * region_rows[y] + region_columns[x], 0
            for kind in range(1, 5):
                if strengths[kind, y, x] > strengths[strongest, y, x]:
                    strongest = kind
            counts[5 * region + strongest] += strengths[strongest, y, x] >= _WEAKEST_EDGE
            blocks[region] += 1
    for i in range(80):
        counts[i] /= max(blocks[i // 5], 1)
    return counts


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    costs = np.full((80, 256), np.inf)
    costs[:, :8] = abs(_SCALE - _SCALE[np.arange(80), np.asarray(query, np.uint8), None])
    return summed_costs(costs, rows)

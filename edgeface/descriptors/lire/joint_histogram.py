"""Joint histogram (Pass and Zabih) of a pixel's colour and its rank among its eight neighbours."""

import numpy as np

from edgeface.descriptors.lire.cells import scale_to_peak
from edgeface.descriptors.lire.color_histogram import rgb_cells
from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.distances import jeffrey
from edgeface.descriptors.lire.greys import pixels
from edgeface.descriptors.picture import Picture


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (576,), 9 ranks x 64 colours, the fullest bin being 127."""
    return scale_to_peak(_count(picture.shared(pixels), picture.shared(rgb_cells)), 127)


@kernel
def _count(bgr: np.ndarray, colours: np.ndarray) -> np.ndarray:
    height, width = colours.shape
    grey = np.empty((height, width), np.uint8)
    for y in range(height):
        for x in range(width):
            grey[y, x] = (29 * bgr[y, x, 0] + 150 * bgr[y, x, 1] + 77 * bgr[y, x, 2] + 128) >> 8
    counts = np.zeros(9 * 64, np.int64)
    ranks = np.empty(width, np.uint8)
    for y in range(height - 2):
        for x in range(width - 2):  # Apart from the counting, so that this loop can use vector instructions.
            rank = 0
            for down in range(3):
                for across in range(3):
                    rank += grey[y + down, x + across] > grey[y + 1, x + 1]
            ranks[x] = rank
        for x in range(width - 2):
            counts[64 * ranks[x] + colours[y + 1, x + 1]] += 1
    return counts


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return jeffrey(query, rows) / 2

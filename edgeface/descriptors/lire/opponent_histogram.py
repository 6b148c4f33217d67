"""One joint 4x4x4 histogram over the opponent colour axes (van de Sande et al. use three separate ones)."""

import numpy as np

from edgeface.descriptors.lire.cells import scale_to_peak
from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.distances import jeffrey
from edgeface.descriptors.lire.greys import pixels
from edgeface.descriptors.picture import Picture

# Which quarter of its range each axis's value lies in, already multiplied by the axis's place.
_RED_GREEN, _YELLOW_BLUE, _INTENSITY = (
    (place * np.minimum(4 * np.arange(span + 1) // span, 3)).astype(np.uint8)
    for place, span in ((1, 510), (4, 1020), (16, 765))
)


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (64,), the fullest bin being 127."""
    return scale_to_peak(_count(picture.shared(pixels)), 127)


@kernel
def _count(bgr: np.ndarray) -> np.ndarray:
    counts = np.zeros(64, np.int64)
    for y in range(1, bgr.shape[0] - 1):
        for x in range(1, bgr.shape[1] - 1):
            blue, green, red = np.int64(bgr[y, x, 0]), np.int64(bgr[y, x, 1]), np.int64(bgr[y, x, 2])
            cell = _RED_GREEN[red - green + 255] + _YELLOW_BLUE[red + green - 2 * blue + 510]
            counts[cell + _INTENSITY[red + green + blue]] += 1
    return counts


distance = jeffrey

"""Joint composite descriptor: CEDD and FCTH merged into 7 texture classes x 24 colours."""

import numpy as np

from edgeface.descriptors.lire import cedd, fcth
from edgeface.descriptors.lire.distances import tanimoto
from edgeface.descriptors.lire.fuzzy_colours import COLOURS
from edgeface.descriptors.picture import Picture


def describe(picture: Picture) -> np.ndarray:
    """Return float32 (168,), from 0 to 14 in halves."""
    flat, non_directional, horizontal, vertical, rising, falling = cedd.describe(picture).reshape(6, COLOURS)
    wavelets = fcth.describe(picture).reshape(2, 4, COLOURS).sum(axis=0)  # The diagonal band is ignored.
    classes = [
        (wavelets[0] + flat) / 2,
        (wavelets[1] + horizontal) / 2,
        rising,
        (wavelets[2] + vertical) / 2,
        falling,
        wavelets[3],
        non_directional,
    ]
    return np.concatenate(classes, dtype=np.float32)


distance = tanimoto

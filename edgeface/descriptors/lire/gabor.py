"""LIRE's "Gabor", which filters nothing: 60 fixed multiples of the red channel's mean and deviation.

Every tap of its wavelets meets the same pixel. `gabor_bank` is the texture descriptor of that name.
"""

import numpy as np

from edgeface.descriptors.lire.compiled import summing_kernel
from edgeface.descriptors.lire.distances import checked
from edgeface.descriptors.lire.greys import reduce
from edgeface.descriptors.picture import Picture

_LOWEST, _HIGHEST = 0.05, 0.4  # Cycles a pixel
_TAPS = 4


def _gains() -> np.ndarray:
    """Return the size of the sum of each wavelet's taps, 5 scales x 6 orientations, in LIRE's order."""
    ratio, log_4 = (_HIGHEST / _LOWEST) ** 0.25, 2 * np.log(2)
    dilation = ratio ** np.array([4, 0, 1, 2, 3])
    sigma_x = (ratio + 1) * np.sqrt(log_4) / (2 * np.pi * dilation * (ratio - 1) * _LOWEST)
    sigma_y = 1 / (2 * np.pi * np.tan(np.pi / 12) * np.sqrt(_HIGHEST**2 / log_4 - (2 * np.pi * sigma_x) ** -2))
    angle, s, t = np.ogrid[:6, :_TAPS, :_TAPS]
    phase = 2 * np.pi * _LOWEST * (s * np.cos(angle * np.pi / 6) + t * np.sin(angle * np.pi / 6))
    carrier = abs(np.exp(1j * phase).sum(axis=(1, 2)))
    return np.outer(1 / (2 * np.pi * dilation * sigma_x * sigma_y), carrier).ravel()


_GAINS = _gains()


def describe(picture: Picture) -> np.ndarray:
    """Return float64 (60,): a mean and a deviation for each wavelet."""
    red = reduce(picture.bgr[..., 2])
    inner = red[_TAPS:, _TAPS:]
    mean = inner.sum() / red.size
    return np.outer(_GAINS, [mean, np.sqrt(np.square(inner - mean).sum()) / red.size]).ravel()


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the sum of the Euclidean distances between corresponding pairs."""
    return _pair_distances(*checked(query, rows, np.float64))


@summing_kernel
def _pair_distances(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distances = np.empty(len(rows))
    for n in range(len(rows)):
        total = 0.0
        for i in range(len(query) // 2):
            total += np.sqrt((rows[n, 2 * i] - query[2 * i]) ** 2 + (rows[n, 2 * i + 1] - query[2 * i + 1]) ** 2)
        distances[n] = total
    return distances

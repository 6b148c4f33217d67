"""MPEG-7 colour layout: the low frequencies of an 8x8 YCbCr thumbnail, 21 + 6 + 6 as LIRE stores them."""

import numpy as np

from edgeface.descriptors.lire.compiled import kernel
from edgeface.descriptors.lire.greys import milli_luma, pixels, studio_luma
from edgeface.descriptors.picture import Picture

_COSINES = np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / np.sqrt([[8]] + [[4]] * 7)
_DCT = _COSINES.round(7)  # As short as LIRE's basis, which decides the coefficients that end in a half.
_ZIGZAG = np.array([0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40])
_KEPT = np.concatenate([_ZIGZAG, 64 + _ZIGZAG[:6], 128 + _ZIGZAG[:6]])
_PLANE = _KEPT // 64
_IS_MEAN = _KEPT % 64 == 0
_DIVISOR = np.where(_IS_MEAN, 8, np.where(_PLANE == 0, 2, 1))
_LUMA_CURVE = ([0, 64, 96, 160, 192, 256], [0, 8, 16, 48, 56, 64])
_CHROMA_CURVE = ([64, 96, 112, 144, 160, 188], [0, 8, 16, 48, 56, 63])
_WEIGHTS = np.array([2, 2, 2] + [1] * 18 + [2, 1, 1, 1, 1, 1] + [4, 2, 2, 1, 1, 1], np.float32)
_WEIGHTS_BY_PLANE = _WEIGHTS[:, None] * np.eye(3, dtype=np.float32)[_PLANE]


def _codes() -> np.ndarray:
    """Tabulate each kept coefficient's code for scaled values from -256 to 255."""
    value = np.arange(-256, 256)
    size = abs(value)
    compressed = np.select([size < 64, size < 128], [size, 32 + size // 2], 64 + size // 4)
    codes = np.tile((128 + np.sign(value) * compressed) // 8, (len(_KEPT), 1))
    curves = (_LUMA_CURVE, _CHROMA_CURVE, _CHROMA_CURVE)
    codes[_IS_MEAN] = [np.interp(value, *curve) for curve in curves]
    return codes.astype(np.uint8)


_CODES = _codes()


def describe(picture: Picture) -> np.ndarray:
    """Return uint8 (33,), from 0 to 63."""
    thumbnail = _thumbnail(*map(picture.shared, (pixels, milli_luma, studio_luma)))
    spectrum = (_DCT @ thumbnail @ _DCT.T).ravel()
    scaled = np.floor(spectrum[_KEPT] + 0.499999).astype(np.int64) // _DIVISOR
    return _CODES[np.arange(len(_KEPT)), np.minimum(np.maximum(scaled, -256), 255) + 256]


@kernel
def _thumbnail(bgr: np.ndarray, milli: np.ndarray, studio: np.ndarray) -> np.ndarray:
    """Return the floored means of Y, Cb and Cr in 8x8 cells, float64 (3, 8, 8)."""
    height, width = milli.shape
    means = np.empty((3, 8, 8))
    for row in range(8):
        top, bottom = (row * height + 7) // 8, ((row + 1) * height + 7) // 8
        strips = np.zeros((3, width), np.int32)
        for y in range(top, bottom):
            line = bgr[y].ravel()
            for x in range(width):
                # Each pixel's chroma is rounded before it is averaged.
                strips[0, x] += studio[y, x]
                strips[1, x] += np.int32(224 * 0.564 / 256_000 * (1000.0 * line[3 * x] - milli[y, x]) + 128.5)
                strips[2, x] += np.int32(224 * 0.713 / 256_000 * (1000.0 * line[3 * x + 2] - milli[y, x]) + 128.5)
        for column in range(8):
            left, right = (column * width + 7) // 8, ((column + 1) * width + 7) // 8
            for plane in range(3):
                total = strips[plane, left:right].sum()
                means[plane, row, column] = total // max((bottom - top) * (right - left), 1)
    return means


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the sum of the three planes' weighted Euclidean distances."""
    squares = np.square(np.subtract(rows, query, dtype=np.float32))
    return np.sqrt(squares @ _WEIGHTS_BY_PLANE, dtype=np.float64) @ np.ones(3)

"""A bank of 5 x 8 complex Gabor filters, from 1/4 cycle a pixel down in steps of the root of two."""

from functools import lru_cache

import cv2
import numpy as np
from scipy import fft

from edgeface.descriptors.blocks import Grid, split_blocks
from edgeface.descriptors.picture import Picture, euclidean

SCALES, DIRECTIONS = 5, 8
TOP_FREQUENCY = 1 / 4
SHARPNESS = np.sqrt(2)  # The envelope's width in wavelengths, along the wave and across it
SIDE = 64  # The filters' sizes are in pixels, so `describe` brings every picture to this.
_MARGIN = 8  # Mirrored, so that the transform does not wrap one edge onto the other.


@lru_cache(maxsize=4)
def _frequency_responses(height: int, width: int) -> np.ndarray:
    down, across = np.meshgrid(fft.fftfreq(height), fft.fftfreq(width), indexing="ij")
    centres = (TOP_FREQUENCY / np.sqrt(2) ** np.arange(SCALES))[:, None, None, None]
    angles = (np.arange(DIRECTIONS) * np.pi / DIRECTIONS)[:, None, None]
    along = across * np.cos(angles) + down * np.sin(angles)
    aside = down * np.cos(angles) - across * np.sin(angles)
    responses = np.exp(-((np.pi * SHARPNESS / centres) ** 2) * ((along - centres) ** 2 + aside**2))
    responses[responses < 1e-6] = 0  # Denormal floats would slow the transform.
    return responses.reshape(-1, height, width).astype(np.float32)


def gabor_magnitudes(grey: np.ndarray) -> np.ndarray:
    """Return float32 (40, H, W) for a grey (H, W) image: finest scale first, eight directions a scale."""
    padded = np.pad(grey.astype(np.float32), _MARGIN, mode="symmetric")
    filtered = fft.ifft2(fft.fft2(padded) * _frequency_responses(*padded.shape), overwrite_x=True)
    return np.abs(filtered[:, _MARGIN:-_MARGIN, _MARGIN:-_MARGIN])


def block_gabor(grey: np.ndarray, grid: Grid = (8, 8)) -> np.ndarray:
    """Return each filter's mean magnitude in each block, float32 (blocks, 40)."""
    blocks = split_blocks(gabor_magnitudes(grey), grid)
    pixels = blocks.shape[-1]
    return (blocks @ np.full(pixels, 1 / pixels, np.float32)).T


def describe(picture: Picture) -> np.ndarray:
    return block_gabor(cv2.resize(picture.grey, (SIDE, SIDE), interpolation=cv2.INTER_AREA)).ravel()


distance = euclidean

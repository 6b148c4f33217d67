"""The binary-level co-occurrence matrix (BLCM) of a Laplacian-binarised image, as 21 figures a block.

The paper's text names the figures but its equations are not available; `block_blcm` states our reading.
"""

import cv2
import numpy as np

from edgeface.descriptors.blocks import Grid, split_blocks
from edgeface.descriptors.picture import Picture, euclidean

FIGURES = 21
# (down, right) to the neighbour at 0, 45, ... 315 degrees.
DIRECTIONS = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))


def binarise(grey: np.ndarray, aperture: int = 5) -> np.ndarray:
    """Return uint8 (H, W): 1 where the Laplacian is positive, on the dark side of an edge; else 0."""
    return (cv2.Laplacian(grey, cv2.CV_32F, ksize=aperture) > 0).view(np.uint8)


def block_blcm(binary: np.ndarray, grid: Grid = (8, 8)) -> np.ndarray:
    """Return float32 (blocks, 21) for a uint8 (H, W) image of 0 and 1, whose border is repeated.

    With P the 2x2 shares of (pixel, neighbour) values at 0, 45, 90 and 135 degrees, the columns are:
    0-3 angular second moment, sum of P squared; 4-7 correlation of pixel and neighbour, 0 if either is flat;
    8-11 homogeneity, each angle's share of all 1-1 pairs; 12-19 organisation angle, the share of 1 pixels
    with a 1 in each of eight directions; 20 probability value, the angle with most 1-1 pairs over 135.
    """
    height, width = binary.shape
    padded = cv2.copyMakeBorder(binary, 1, 1, 1, 1, cv2.BORDER_REPLICATE)
    shifted = np.stack([padded[1 + y : 1 + y + height, 1 + x : 1 + x + width] for y, x in DIRECTIONS])
    blocks = split_blocks(np.concatenate([binary[None], shifted[:4], shifted & binary]), grid)
    pixels = blocks.shape[-1]
    shares = blocks.astype(np.float32) @ np.ones(pixels, np.float32) / np.float32(pixels)
    centre, neighbour, both = shares[0], shares[1:5], shares[5:]
    pairs = both[:4]
    neither = 1 - centre - neighbour + pairs
    moment = pairs**2 + (centre - pairs) ** 2 + (neighbour - pairs) ** 2 + neither**2
    spread = np.sqrt(centre * (1 - centre) * neighbour * (1 - neighbour))
    figures = [
        moment,
        _ratio(pairs - centre * neighbour, spread),
        _ratio(pairs, pairs.sum(axis=0)),
        _ratio(both, centre),
        pairs.argmax(axis=0)[None] / 3,
    ]
    return np.concatenate(figures, dtype=np.float32).T


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.float32(np.inf))


def describe(picture: Picture) -> np.ndarray:
    return block_blcm(binarise(picture.grey)).ravel()


distance = euclidean

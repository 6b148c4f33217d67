"""Fuzzy LBP: a pixel adds to every code in proportion to how well its neighbours fit that code."""

import numpy as np

from edgeface.descriptors.blocks import Grid, split_blocks
from edgeface.descriptors.lbp import UNIFORM_BIN_OF_CODE, UNIFORM_BINS, neighbour_differences
from edgeface.descriptors.picture import Picture, chi_square

_TO_UNIFORM = np.eye(UNIFORM_BINS, dtype=np.float32)[UNIFORM_BIN_OF_CODE]


def block_flbp(
    grey: np.ndarray, grid: Grid = (8, 8), radius: int = 1, fuzziness: float = 5, hesitation: float = 0
) -> np.ndarray:
    """Return each block's fuzzy histogram, float32 (blocks, 256), for a grey (H, W) image.

    A bit's membership m of "1" rises linearly over differences from -fuzziness to +fuzziness.
    Its membership of "0" is Sugeno's complement (1 - m) / (1 + hesitation * m). With no hesitation
    a row sums to 1; with some, the memberships are intuitionistic and doubtful pixels count for less.
    """
    ramps = split_blocks(neighbour_differences(grey * np.float32(0.5 / fuzziness), radius), grid)
    parts = np.empty((8, 2, *ramps.shape[1:]), np.float32)
    one = np.clip(np.add(ramps, 0.5, out=ramps), 0, 1, out=parts[:, 1])
    zero = np.subtract(1, one, out=parts[:, 0])
    if hesitation:
        zero /= 1 + np.float32(hesitation) * one
    # Joining bits to pairs and pairs to half-codes leaves one 16x16 matrix product a block.
    for _ in range(2):
        parts = (parts[1::2, :, None] * parts[::2, None, :]).reshape(len(parts) // 2, -1, *one.shape[1:])
    low, high = parts
    blocks, pixels = one.shape[1:]
    return (high.transpose(1, 0, 2) @ low.transpose(1, 2, 0)).reshape(blocks, 256) / np.float32(pixels)


def to_uniform(full_histograms: np.ndarray) -> np.ndarray:
    """Fold (blocks, 256) into the 59 uniform bins."""
    return full_histograms @ _TO_UNIFORM


def describe(picture: Picture) -> np.ndarray:
    return to_uniform(block_flbp(picture.grey)).ravel()


distance = chi_square

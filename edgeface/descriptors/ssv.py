"""Strings of successive values (Zaaraoui et al.), as we read the paper's abstract.

Two walks leave each pixel: one steps to the brightest of its eight neighbours for as long as values rise,
the other to the darkest for as long as they fall. A walk's string has a letter for each step's direction.
"""

import cv2
import numpy as np

from edgeface.descriptors.blcm import DIRECTIONS
from edgeface.descriptors.blocks import histograms, split_blocks
from edgeface.descriptors.picture import Picture

LETTER_BITS = 4
MAX_LETTERS = 8  # A string is packed into 32 bits.


def strings(grey: np.ndarray, letters: int = MAX_LETTERS) -> np.ndarray:
    """Return the rising and the falling string of each pixel of a grey (H, W) image, uint32 (2, H, W).

    Step k is hexadecimal digit k from the right: 1 to 8 anticlockwise from "right", 0 once the walk is over.
    """
    if not 1 <= letters <= MAX_LETTERS:
        raise ValueError(f"a string has 1 to {MAX_LETTERS} letters, not {letters}")
    values = grey.astype(np.float32)
    return np.stack([_climb(values, letters), _climb(-values, letters)])


def _climb(values: np.ndarray, letters: int) -> np.ndarray:
    height, width = values.shape
    padded = cv2.copyMakeBorder(values, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=-np.inf)
    best, step = values, np.zeros(values.shape, np.uint32)
    for letter, (y, x) in enumerate(DIRECTIONS, start=1):
        neighbour = padded[1 + y : 1 + y + height, 1 + x : 1 + x + width]
        step = np.maximum(step, (neighbour > best) * np.uint32(letter))
        best = np.maximum(best, neighbour)
    first = step.ravel()
    following = np.arange(first.size) + np.array([0, *(y * width + x for y, x in DIRECTIONS)])[first]
    packed = first
    for _ in range(letters - 1):
        packed = packed[following] << LETTER_BITS | first
    return packed.reshape(height, width)


def spell(packed: int) -> str:
    """Write a packed string out, first step first."""
    return f"{packed:x}".lstrip("0")[::-1]


def describe(picture: Picture) -> np.ndarray:
    """Count the first two letters of both strings in 4x4 blocks, which needs no fitted dictionary."""
    second, first = np.divmod(strings(picture.grey, letters=2), 1 << LETTER_BITS)
    words = np.where(first > 0, (first - 1) * 9 + second + 1, 0)
    blocks = split_blocks(words, (4, 4))
    return histograms(blocks.reshape(-1, blocks.shape[-1]), 8 * 9 + 1).ravel()


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the Hellinger distances from one (D,) histogram to each of (N, D)."""
    return np.linalg.norm(np.sqrt(rows) - np.sqrt(query), axis=1) / np.sqrt(2)

"""Haralick's figures of the grey-level co-occurrence matrix (GLCM), at 0, 45, 90 and 135 degrees."""

import numpy as np
from skimage.feature import graycomatrix, graycoprops

from edgeface.descriptors.blocks import Grid, split_blocks
from edgeface.descriptors.picture import Picture, euclidean

LEVELS = 16
ANGLES = np.arange(4) * np.pi / 4
# Each figure with its largest value, so that none outweighs the others in a distance.
FIGURES = {
    "ASM": 1,
    "homogeneity": 1,
    "dissimilarity": LEVELS - 1,
    "variance": (LEVELS - 1) ** 2 / 4,
    "correlation": 1,
}


def block_glcm(grey: np.ndarray, grid: Grid = (8, 8)) -> np.ndarray:
    """Return float32 (blocks, 20) for a uint8 (H, W) image: each of FIGURES at the four angles."""
    pixels = split_blocks(grey // (256 // LEVELS), grid)
    blocks = pixels.reshape(len(pixels), grey.shape[0] // grid[0], -1)
    # graycoprops treats its "distances" axis as independent matrices, so the blocks go there.
    matrices = np.concatenate([graycomatrix(block, [1], ANGLES, LEVELS, symmetric=True) for block in blocks], axis=2)
    figures = [graycoprops(matrices, name) / largest for name, largest in FIGURES.items()]
    return np.concatenate(figures, axis=1, dtype=np.float32)


def describe(picture: Picture) -> np.ndarray:
    return block_glcm(picture.grey).ravel()


distance = euclidean

"""Cutting an image into a grid of equal blocks, and counting codes in each."""

import numpy as np

Grid = tuple[int, int]  # rows, columns


def split_blocks(planes: np.ndarray, grid: Grid) -> np.ndarray:
    """Turn (..., H, W) into (..., blocks, pixels), row by row. Leftover edge pixels are dropped evenly."""
    rows, columns = grid
    *lead, height, width = planes.shape
    tall, wide = height // rows, width // columns
    if not tall or not wide:
        raise ValueError(f"{width}x{height} usable pixels are too few for a grid of {rows}x{columns} blocks")
    top, left = height % rows // 2, width % columns // 2
    kept = planes[..., top : top + rows * tall, left : left + columns * wide]
    tiles = kept.reshape(*lead, rows, tall, columns, wide).swapaxes(-3, -2)
    return tiles.reshape(*lead, rows * columns, tall * wide)


def histograms(codes: np.ndarray, bins: int) -> np.ndarray:
    """Turn integer codes (blocks, pixels) into float32 shares (blocks, bins); each row sums to 1."""
    blocks, pixels = codes.shape
    keyed = codes + np.arange(0, blocks * bins, bins)[:, None]
    counts = np.bincount(keyed.ravel(), minlength=blocks * bins)
    return counts.reshape(blocks, bins).astype(np.float32) / np.float32(pixels)

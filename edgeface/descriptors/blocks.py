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
    kept = np.ascontiguousarray(planes[..., top : top + rows * tall, left : left + columns * wide])
    lines = kept.view(f"V{wide * planes.itemsize}")  # numpy moves a block's line as one item several times as fast.
    tiles = np.ascontiguousarray(lines.reshape(*lead, rows, tall, columns).swapaxes(-2, -1))
    return tiles.view(planes.dtype).reshape(*lead, rows * columns, tall * wide)


def histograms(codes: np.ndarray, bins: int) -> np.ndarray:
    """Turn integer codes (blocks, pixels) into float32 shares (blocks, bins); each row sums to 1."""
    blocks, pixels = codes.shape
    keyed = codes + np.arange(0, blocks * bins, bins)[:, None]
    counts = np.bincount(keyed.ravel(), minlength=blocks * bins)
    return counts.reshape(blocks, bins).astype(np.float32) / np.float32(pixels)

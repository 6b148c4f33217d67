"""256 bits a picture: where its middle is lighter than the surroundings. A change of tone keeps them."""

from typing import Any, cast

import cv2
import numpy as np
from numba import types
from numba.extending import intrinsic

from edgeface.descriptors.lire.compiled import kernel
from edgeface.search.fusion.poses import blur, lattice, sample

WORDS = 4
_SIDE = 16
_SPAN = 0.72  # Only the middle, which most crops keep.
_SMOOTHING, _SURROUND = 0.7, 1.0
_COUNTED = 160  # The faintest bits are left out: noise, or a burnt-out highlight, decides them.
_POSE_BITS = 16
_LEAST_SIFTED = 5_000
_BLOCK = 512  # Pictures whose bits stay in the processor's first cache while every pose passes over them.


def of_poses(grey: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """Return the bits that the source would have, were this thumbnail its copy in each pose.

    The result is uint64 (P, 2, 4): the bits, then a mask of those that are clear enough to count.
    """
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), _SMOOTHING)
    cells = sample(smooth, poses, lattice(_SIDE, _SPAN)).reshape(-1, _SIDE, _SIDE)
    contrast = (cells - blur(cells, _SURROUND)).reshape(len(poses), -1)
    clear = abs(contrast) > np.sort(abs(contrast))[:, -_COUNTED - 1, None]
    return np.packbits(np.stack([contrast > 0, clear], axis=1), axis=2).view(np.uint64)


def shortlist(posed: np.ndarray, stored: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the pictures of stored (4, N) that agree best with any of posed (P, 2, 4), and their poses."""
    rows, sifted = np.arange(stored.shape[1]), max(stored.shape[1] // 12, _LEAST_SIFTED, count)
    if len(rows) > 2 * sifted:  # The middle half of the bits rules most pictures out.
        rows = _highest(_best_poses(np.ascontiguousarray(posed[..., 1:3]), tuple(stored[1:3])), sifted)
    best = _best_poses(posed, tuple(stored.take(rows, axis=1)))
    kept = _highest(best, count)
    return rows[kept], -best[kept] % (1 << _POSE_BITS)


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    return np.sort(np.argpartition(-values, min(count, len(values)) - 1)[:count])


@cast(Any, intrinsic)
def _ones(context: object, word: object) -> tuple[Any, Any]:
    """Count a word's set bits with the processor's own instruction."""
    return types.int64(types.uint64), lambda _, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def _best_poses(posed: np.ndarray, stored: tuple[np.ndarray, ...]) -> np.ndarray:
    """Return each picture's best agreement, shifted up, minus its pose's number: a tie takes the plainer.

    `stored` has an array for each word. It is a tuple, so that the loops over it are unrolled.
    """
    best = np.zeros(len(stored[0]), np.int32)
    for start in range(0, len(best), _BLOCK):
        for pose in range(len(posed)):
            bits, clear, counted = posed[pose, 0], posed[pose, 1], 0
            for word in range(len(stored)):
                counted += _ones(clear[word])
            for n in range(np.uint64(start), np.uint64(min(start + _BLOCK, len(best)))):  # Unsigned needs no wrapping.
                differing = 0
                for word in range(len(stored)):
                    differing += _ones((stored[word][n] ^ bits[word]) & clear[word])
                # A negative differs in every bit, which is as telling as differing in none.
                best[n] = max(best[n], np.int32((abs(np.int32(differing - counted // 2)) << _POSE_BITS) - pose))
    return best

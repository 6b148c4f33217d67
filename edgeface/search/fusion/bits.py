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
    best = _best_poses(posed, stored)
    rows = np.sort(np.argpartition(-best, min(count, len(best)) - 1)[:count])
    return rows, -best[rows] % (1 << _POSE_BITS)


@cast(Any, intrinsic)
def _ones(context: object, word: object) -> tuple[Any, Any]:
    """Count a word's set bits with the processor's own instruction."""
    return types.int64(types.uint64), lambda _, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel
def _best_poses(posed: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """Return each picture's best agreement, shifted up, minus its pose's number: a tie takes the plainer."""
    best = np.zeros(stored.shape[1], np.int64)
    for start in range(0, len(best), _BLOCK):
        block = slice(start, start + _BLOCK)
        first, second, third, fourth = stored[0, block], stored[1, block], stored[2, block], stored[3, block]
        so_far = best[block]
        for pose in range(len(posed)):
            (a, b, c, d), (clear_a, clear_b, clear_c, clear_d) = posed[pose, 0], posed[pose, 1]
            half = (_ones(clear_a) + _ones(clear_b) + _ones(clear_c) + _ones(clear_d)) // 2
            for n in range(len(so_far)):
                differing = _ones((first[n] ^ a) & clear_a) + _ones((second[n] ^ b) & clear_b)
                differing += _ones((third[n] ^ c) & clear_c) + _ones((fourth[n] ^ d) & clear_d)
                # A negative differs in every bit, which is as telling as differing in none.
                so_far[n] = max(so_far[n], (abs(differing - half) << _POSE_BITS) - pose)
    return best

"""Finding the source of an altered picture without being told the alteration.

The query is tried in several hundred poses against 256 bits a picture. The best candidates are aligned
with it, and the evidence of detail, tone, colour and pose is fused into one distance.
"""

import cv2
import numpy as np

from edgeface.descriptors.picture import Picture
from edgeface.search.fusion import bits
from edgeface.search.fusion.alignment import SIDE, Overlay, correlation
from edgeface.search.fusion.poses import POSES, lattice, sample

_COLOUR_SIDE = 8
_FINE_SIDE = 4 * SIDE
_SHORTLIST, _FINALISTS, _FINAL_STEPS = 96, 12, 4
_SIGNATURE = np.dtype(
    [
        ("bits", np.uint64, bits.WORDS),
        ("grey", np.uint8, (SIDE, SIDE)),
        ("chroma", np.uint8, (_COLOUR_SIDE**2, 2)),
    ]
)
# Detail decides which scene it is. The rest tell apart the archive's own copies of one scene.
_TONE_WEIGHT, _COLOUR_WEIGHT, _DRIFT_WEIGHT = 0.2, 0.01, 0.5


def _shrink(image: np.ndarray, side: int) -> np.ndarray:
    """Squashing to a square makes every resize of a picture the same picture."""
    return cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)


def _fine(picture: Picture) -> np.ndarray:
    return cv2.cvtColor(_shrink(picture.bgr, _FINE_SIDE), cv2.COLOR_BGR2YCrCb)


def describe(picture: Picture) -> np.ndarray:
    """Return the uint8 signature: the bits, a 32x32 grey thumbnail and an 8x8 one of chroma."""
    fine = _fine(picture)
    grey = _shrink(fine[..., 0], SIDE)
    chroma = _shrink(fine, _COLOUR_SIDE)[..., 1:].reshape(-1, 2)
    return np.array([(bits.of_poses(grey, POSES[:1])[0, 0], grey, chroma)], _SIGNATURE).view(np.uint8)


class FusionRanker:
    def __init__(self, signatures: np.ndarray) -> None:
        self._stored = np.ascontiguousarray(signatures).view(_SIGNATURE)[:, 0]
        self._bits = np.ascontiguousarray(self._stored["bits"].T)

    def rank(self, picture: Picture, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows of the likeliest sources and their distances, nearest first; 0 is a perfect fit."""
        fine = _fine(picture)
        posed = bits.of_poses(_shrink(fine[..., 0], SIDE), POSES)
        rows, pose_numbers = bits.shortlist(posed, self._bits, max(_SHORTLIST, count))
        copy = _grey_and_trust(picture, fine)
        sources = self._stored["grey"][rows].astype(np.float32)

        poses = Overlay(copy, sources, POSES[pose_numbers]).better_poses()
        agreement = abs(Overlay(copy, sources, poses).detail_correlation())
        kept = np.argsort(-agreement, kind="stable")[: max(_FINALISTS, count)]
        rows, sources, poses = rows[kept], sources[kept], poses[kept]
        for _ in range(_FINAL_STEPS):
            poses = Overlay(copy, sources, poses).better_poses()

        overlay = Overlay(copy, sources, poses)
        detail = overlay.detail_correlation()
        polarity = np.sign(detail)
        distances = (
            (1 - abs(detail))
            + _TONE_WEIGHT * (1 - polarity * overlay.tone_correlation())
            + _COLOUR_WEIGHT * (1 - polarity * self._colour_correlation(fine, rows, poses))
            + _DRIFT_WEIGHT * _drift(poses)
        )
        order = np.lexsort((rows, distances))[:count]
        return rows[order], np.maximum(distances[order], 0)

    def _colour_correlation(self, fine: np.ndarray, rows: np.ndarray, poses: np.ndarray) -> np.ndarray:
        cell = _FINE_SIDE // _COLOUR_SIDE + 1
        seen = sample(cv2.blur(fine[..., 1:].astype(np.float32), (cell, cell)), poses, lattice(_COLOUR_SIDE))
        return correlation(self._stored["chroma"][rows].astype(np.float32), seen, np.ones_like(seen))


def _grey_and_trust(picture: Picture, fine: np.ndarray) -> np.ndarray:
    """Return float32 (128, 128, 2), averaged over a thumbnail's pixel wherever it is read."""
    small = _shrink(picture.bgr, _FINE_SIDE)
    # What is burnt out, black or beyond the border says little about the source.
    trust = 1 - 0.9 * ((small >= 254) | (small <= 1)).mean(axis=2, dtype=np.float32)
    trust[[0, 1, -2, -1]] = trust[:, [0, 1, -2, -1]] = 0
    box = np.array([0.125, 0.25, 0.25, 0.25, 0.125])
    planes = cv2.sepFilter2D(np.dstack([fine[..., 0], trust]), -1, box, box)
    planes[..., 1] **= 2
    planes[[0, -1], :, 1] = planes[:, [0, -1], 1] = 0
    return planes


def _drift(poses: np.ndarray) -> np.ndarray:
    """Return how far each pose is from a plain one: the whole source or its middle, turned or mirrored."""
    linear = np.sort(abs(poses[:, :2, :2]).reshape(-1, 4), axis=1)
    slant = linear[:, 0] + linear[:, 1] + linear[:, 3] - linear[:, 2]
    return np.minimum(slant + abs(poses[:, :2, 2]).sum(axis=1), 0.03) + np.minimum(abs(linear[:, 3] - 1), 0.01)

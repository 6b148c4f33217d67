"""Laying a copy over many candidate sources at once, and measuring how well they then agree."""

import numpy as np

from edgeface.search.fusion.poses import blur, lattice, sample

SIDE = 32
_DETAIL_SIGMA = 1.5
_DAMPING = 1e-3
_STRIDE = 0.75  # Central differences understate sharp slopes, so a full step goes too far.


class Overlay:
    """A float32 (S, S, 2) copy, grey and how far to trust it, seen in each candidate's frame."""

    def __init__(self, copy: np.ndarray, sources: np.ndarray, poses: np.ndarray) -> None:
        self._poses = poses
        self._sources = sources
        seen = sample(copy, poses, lattice(SIDE)).reshape(-1, SIDE, SIDE, 2)
        self._copies, self._trust = np.ascontiguousarray(np.moveaxis(seen, -1, 0))
        # Both sides lose their local mean over the same trusted pixels, so the copy's border adds no edge.
        cover = blur(self._trust, _DETAIL_SIGMA) + 1e-6
        self._source_detail, self._copy_detail = (
            grey - blur(grey * self._trust, _DETAIL_SIGMA) / cover for grey in (sources, self._copies)
        )

    def detail_correlation(self) -> np.ndarray:
        return correlation(self._source_detail, self._copy_detail, self._trust)

    def tone_correlation(self) -> np.ndarray:
        return correlation(self._sources, self._copies, self._trust)

    def better_poses(self) -> np.ndarray:
        """Take one Gauss-Newton step (Baker and Matthews' inverse compositional one), with a free gain."""
        count = len(self._poses)
        detail = self._source_detail
        slopes = np.stack(np.gradient(detail, 1 / SIDE, axis=(2, 1)), axis=1).reshape(count, 2, 1, -1)
        terms = np.concatenate([detail.reshape(count, 1, -1), (slopes * lattice(SIDE)).reshape(count, 6, -1)], 1)
        weighted = terms * self._trust.reshape(count, 1, -1)
        normal = weighted @ terms.swapaxes(1, 2)
        normal += np.eye(7, dtype=np.float32) * (_DAMPING * normal + 1)
        fit = np.linalg.solve(normal, weighted @ self._copy_detail.reshape(count, -1, 1))[..., 0]
        # The fitted gain is too low while the two are apart, and dividing by it would overshoot.
        energy = (self._trust * self._copy_detail**2).sum(axis=(1, 2))
        gain = np.copysign(np.sqrt(energy / normal[:, 0, 0]) + 1e-3, fit[:, 0])[:, None]
        step = np.tile(np.eye(3, dtype=np.float32), (count, 1, 1))
        step[:, :2] += np.clip(_STRIDE * fit[:, 1:] / gain, -0.1, 0.1).reshape(count, 2, 3)
        return self._poses @ np.linalg.inv(step)


def correlation(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted Pearson correlation of each pair in two stacks; 0 where either is flat."""
    first, second, weights = (stack.reshape(len(stack), -1) for stack in (first, second, weights))
    weights = weights / (weights.sum(axis=1, keepdims=True) + 1e-6)

    def mean(*factors: np.ndarray) -> np.ndarray:
        return np.einsum(",".join(["ij"] * (len(factors) + 1)) + "->i", weights, *factors)

    first, second = first - mean(first)[:, None], second - mean(second)[:, None]
    return mean(first, second) / np.sqrt(mean(first, first) * mean(second, second) + 1e-4)

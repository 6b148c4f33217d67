"""k-means from the densest starting centres, as map and reduce steps on Dask.

It runs on local threads, or on a cluster if a `dask.distributed.Client` is open.
"""

import dask
import numpy as np
from scipy.spatial.distance import cdist

_CANDIDATES = 1000
_POINTS_PER_TASK = 100_000
_MAX_ROUNDS = 30
_SETTLED = 1e-3  # As a share of the points' range


def dense_kmeans(points: np.ndarray, clusters: int) -> np.ndarray:
    """Return at most `clusters` centres (K, D) for float (N, D) points. Nothing in it is random."""
    centres = dense_centres(points, clusters)
    parts = [dask.delayed(part) for part in np.array_split(points, len(points) // _POINTS_PER_TASK + 1)]
    for _ in range(_MAX_ROUNDS):
        mapped = [dask.delayed(_sums_by_nearest_centre)(part, centres) for part in parts]
        previous, centres = centres, dask.delayed(_means)(mapped).compute()
        if len(previous) == len(centres) and abs(centres - previous).max() <= _SETTLED * np.ptp(points):
            break
    return centres


def dense_centres(points: np.ndarray, clusters: int) -> np.ndarray:
    """Take the point with most neighbours, set it and them aside, and repeat."""
    candidates = points[np.linspace(0, len(points) - 1, min(len(points), _CANDIDATES), dtype=int)]
    distances = cdist(candidates, candidates)
    neighbours = distances <= 2 * distances.mean() / clusters
    free = np.ones(len(candidates), bool)
    chosen: list[int] = []
    while free.any() and len(chosen) < clusters:
        chosen.append((neighbours[:, free].sum(axis=1) * free).argmax())
        free &= ~neighbours[chosen[-1]]
    return candidates[chosen]


def _sums_by_nearest_centre(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Map: return (K, 1 + D), the count and the sum of each centre's points."""
    nearest = cdist(points, centres, "sqeuclidean").argmin(axis=1)
    return np.stack([np.bincount(nearest, column, len(centres)) for column in (None, *points.T)], axis=1)


def _means(mapped: list[np.ndarray]) -> np.ndarray:
    """Reduce: return the new centres, without any that lost all its points."""
    totals = np.sum(mapped, axis=0)
    totals = totals[totals[:, 0] > 0]
    return totals[:, 1:] / totals[:, :1]

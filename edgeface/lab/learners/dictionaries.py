"""Dictionaries of visual words, which turn a face's local descriptors into histograms by sub-region.

Both give the histograms' square roots, between which Euclidean distance is Hellinger's times the root of two.
"""

from typing import Any, Self

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import MiniBatchKMeans

from edgeface.descriptors.blocks import Grid, split_blocks
from edgeface.descriptors.ssv import spell

_FACES_TO_FIT = 250  # An even sample of the training faces is plenty for a few hundred words.
_COMMONEST_STRINGS = 3000
_MEDOID_ROUNDS = 10


def _even_sample(faces: np.ndarray) -> np.ndarray:
    return faces[np.linspace(0, len(faces) - 1, min(len(faces), _FACES_TO_FIT), dtype=int)]


def _root_histogram(words: np.ndarray, counts: np.ndarray, grid: Grid, vocabulary: int) -> np.ndarray:
    """Count (..., H, W) words by block; the whole face's shares sum to 1."""
    blocks = split_blocks(words, grid)
    blocks = blocks.reshape(-1, blocks.shape[-1])
    bins = blocks + vocabulary * np.arange(len(blocks))[:, None]
    totals = np.bincount(bins.ravel(), split_blocks(counts, grid).ravel(), len(blocks) * vocabulary)
    return np.sqrt(totals / max(totals.sum(), 1), dtype=np.float32)


class StringWords(TransformerMixin, BaseEstimator):
    """k-medoids of strings under the Levenshtein distance. X is (faces, 2, ...): packed strings, counts."""

    def __init__(self, words: int, grid: Grid) -> None:
        self.words = words
        self.grid = grid

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        packed, frequency = np.unique(_even_sample(X)[:, 0], return_counts=True)
        commonest = np.argsort(-frequency, kind="stable")[:_COMMONEST_STRINGS]
        spelled = [spell(string) for string in packed[commonest].tolist()]
        medoids = _medoids(_edit_distances(spelled, spelled), frequency[commonest], self.words)
        self.words_ = [spelled[place] for place in medoids]
        return self

    def look_up(self, packed: np.ndarray) -> np.ndarray:
        """Replace each packed string by its nearest word's number."""
        distinct = np.unique(packed.astype(np.uint32))
        nearest = _edit_distances([*map(spell, distinct.tolist())], self.words_).argmin(axis=1)
        return nearest.astype(np.int32)[np.searchsorted(distinct, packed)]

    def transform(self, X: np.ndarray) -> np.ndarray:
        batches = np.array_split(X, len(X) // 64 + 1)
        return np.stack(
            [
                _root_histogram(words, counts, self.grid, len(self.words_))
                for batch in batches
                for words, counts in zip(self.look_up(batch[:, 0]), batch[:, 1], strict=True)
            ]
        )


def _edit_distances(strings: list[str], others: list[str]) -> np.ndarray:
    return cdist(strings, others, scorer=Levenshtein.distance, dtype=np.uint8)


def _medoids(distances: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Start from the first `count` items, and move each medoid to the weighted middle of its cluster."""
    medoids = np.arange(min(count, len(distances)))
    for _ in range(_MEDOID_ROUNDS):
        owner = distances[:, medoids].argmin(axis=1)
        clusters = (np.flatnonzero(owner == cluster) for cluster in range(len(medoids)))
        medoids = np.array([own[(distances[np.ix_(own, own)] @ weights[own]).argmin()] for own in clusters])
    return medoids


class VisualWords(TransformerMixin, BaseEstimator):
    """k-means of local descriptors. X is (faces, rows, columns, D)."""

    def __init__(self, words: int, grid: Grid, random_state: int = 0) -> None:
        self.words = words
        self.grid = grid
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        points = _even_sample(X).reshape(-1, X.shape[-1]).astype(np.float32)
        kmeans = MiniBatchKMeans(self.words, max_iter=3, random_state=self.random_state)
        self.centres_ = kmeans.fit(points).cluster_centers_
        return self

    def look_up(self, descriptors: np.ndarray) -> np.ndarray:
        # KMeans.predict would start a team of threads for each face.
        points = descriptors.reshape(-1, descriptors.shape[-1])
        nearness = points @ self.centres_.T - (self.centres_**2).sum(axis=1) / 2
        return nearness.argmax(axis=1).reshape(descriptors.shape[:-1])

    def transform(self, X: np.ndarray) -> np.ndarray:
        once = np.ones(X.shape[1:-1])
        return np.stack([_root_histogram(self.look_up(face), once, self.grid, self.words) for face in X])

"""Describing whole pictures, and ordering stored ones by their distance from a query."""

from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np

from edgeface.descriptors import registry
from edgeface.descriptors.lire import cedd, hashing_cedd
from edgeface.descriptors.picture import Picture
from edgeface.search import fusion
from edgeface.search.names import FUSION

_CHUNK_BYTES = 4 << 20  # Bounds the temporary arrays of a distance written in NumPy.

cv2.setNumThreads(1)  # The pictures are small, and an indexer shares out the cores by process.


class Ranker(Protocol):
    def rank(self, picture: Picture, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return up to `count` row numbers and their distances, nearest first."""


def describe(name: str, picture: Picture) -> np.ndarray:
    return fusion.describe(picture) if name == FUSION else registry.load(name).describe(picture)


def ranker(name: str, vectors: Mapping[str, np.ndarray]) -> Ranker:
    """vectors holds (N, D) rows for the name and for its companions."""
    if name == FUSION:
        return fusion.FusionRanker(vectors[name])
    if name == "hashing_cedd":
        return _HashingRanker(vectors[name], vectors["cedd"])
    return _DistanceRanker(registry.load(name), vectors[name])


class _DistanceRanker:
    def __init__(self, descriptor: registry.Descriptor, rows: np.ndarray) -> None:
        self._descriptor = descriptor
        self._chunks = np.array_split(rows, rows.nbytes // _CHUNK_BYTES + 1)

    def rank(self, picture: Picture, count: int) -> tuple[np.ndarray, np.ndarray]:
        query = self._descriptor.describe(picture)
        distances = np.concatenate([self._descriptor.distance(query, chunk) for chunk in self._chunks])
        return _nearest(np.arange(len(distances)), distances, count)


class _HashingRanker:
    def __init__(self, words: np.ndarray, levels: np.ndarray) -> None:
        self._words, self._levels = words, levels

    def rank(self, picture: Picture, count: int) -> tuple[np.ndarray, np.ndarray]:
        rows = np.sort(hashing_cedd.shortlist(hashing_cedd.describe(picture), self._words))
        return _nearest(rows, cedd.distance(cedd.describe(picture), self._levels[rows]), count)


def _nearest(rows: np.ndarray, distances: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Of equally near rows the earlier comes first, so that the answer never depends on chance."""
    if count < len(rows):
        near = distances <= np.partition(distances, count)[count]
        rows, distances = rows[near], distances[near]
    order = np.argsort(distances, kind="stable")[:count]
    return rows[order], distances[order]

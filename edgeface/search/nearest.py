"""The nearest of many unit vectors by inner product.

A few are compared exactly. Among many, FAISS scans 4-bit product codes for a shortlist, which is then
scored exactly. Scanning half of all codes, not a few lists, keeps recall high however the faces cluster.

Nothing can be removed: FAISS leaves a removed code's bits in its block, where they corrupt the next code added.
"""

from typing import Any

import faiss as _faiss
import numpy as np

faiss: Any = _faiss  # Its stubs lack much of what it offers.

EXACT_UP_TO = 30_000  # Also the training sample, of which FAISS wants 39 to 256 a list
_LISTS, _PROBED_LISTS = 256, 128
_SHORTLIST = 400
_MOST_SHORTLISTED = 0.05  # Of all vectors. Further out, many of the nearest lie in lists that are not scanned.
_CHUNK = 50_000  # Vectors expanded to float32 at a time.


class NearestVectors:
    """Float (N, D) vectors under int64 ids, in about 2.3 D + 60 bytes each. For one thread at a time."""

    def __init__(self, dimensions: int) -> None:
        self._exact = faiss.index_factory(dimensions, "IDMap2,SQfp16", faiss.METRIC_INNER_PRODUCT)
        self._codes: Any = None

    def __len__(self) -> int:
        return self._exact.ntotal

    @property
    def dimensions(self) -> int:
        return self._exact.d

    def add(self, ids: np.ndarray, vectors: np.ndarray) -> None:
        """Add vectors under ids that are not negative and not yet here."""
        ids, vectors = np.ascontiguousarray(ids, np.int64), self._checked(vectors)
        if ids.shape != vectors.shape[:1] or (ids < 0).any():
            raise ValueError("each vector needs one id, and no id may be negative")
        self._exact.add_with_ids(vectors, ids)
        if self._codes is not None:
            self._codes.add_with_ids(_paired(vectors), ids)
        elif len(self) > EXACT_UP_TO:
            self._codes = self._fitted_codes()

    def search(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and inner products of up to `count` vectors nearest one (D,) query, best first."""
        queries, shortlist = self._checked(query[None]), max(_SHORTLIST, 4 * count)
        if self._codes is None or shortlist > _MOST_SHORTLISTED * len(self):
            ids = self._exact.search(queries, max(min(count, len(self)), 1))[1][0]
        else:
            ids = self._codes.search(_paired(queries), shortlist)[1][0]
        ids = ids[ids >= 0]  # FAISS pads with -1.
        scores = self._exact.reconstruct_batch(ids) @ queries[0]
        best = np.lexsort((ids, -scores))[:count]
        return ids[best], scores[best]

    def _fitted_codes(self) -> Any:
        ids, pairs = faiss.vector_to_array(self._exact.id_map), (self.dimensions + 1) // 2
        codes = faiss.index_factory(2 * pairs, f"IVF{_LISTS},PQ{pairs}x4fs", faiss.METRIC_INNER_PRODUCT)
        codes.nprobe = _PROBED_LISTS
        sample = np.random.default_rng(0).choice(ids, EXACT_UP_TO, replace=False)
        codes.train(_paired(self._exact.reconstruct_batch(sample)))
        for start in range(0, len(ids), _CHUNK):
            chunk = ids[start : start + _CHUNK]
            codes.add_with_ids(_paired(self._exact.index.reconstruct_n(start, len(chunk))), chunk)
        return codes

    def _checked(self, vectors: np.ndarray) -> np.ndarray:
        vectors = np.ascontiguousarray(vectors, np.float32)
        if vectors.shape[1:] != (self.dimensions,) or not np.isfinite(vectors).all():
            raise ValueError(f"expected finite vectors of {self.dimensions} numbers, got shape {vectors.shape}")
        return vectors


def _paired(vectors: np.ndarray) -> np.ndarray:
    """A code stands for two numbers, so an odd length gains a zero."""
    return np.pad(vectors, ((0, 0), (0, 1))) if vectors.shape[1] % 2 else vectors

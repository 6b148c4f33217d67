"""The nearest of many unit vectors by inner product, as they come and go.

A few are compared exactly. Among many, FAISS scans 4-bit product codes for a shortlist, which is then
scored exactly. Scanning half of all codes, not a few lists, keeps recall high however the faces cluster.
"""

from pathlib import Path
from typing import Any, Self

import faiss as _faiss
import numpy as np

from edgeface.core.errors import StoreError
from edgeface.core.files import replacing

faiss: Any = _faiss  # Its stubs lack much of what it offers.

EXACT_UP_TO = 30_000
_LISTS, _PROBED_LISTS = 256, 128
_SHORTLIST = 400
_CHUNK = 50_000  # Vectors expanded to float32 at a time.
_FORMAT = b"edgeface nearest 1\n"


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

    def ids(self) -> np.ndarray:
        return faiss.vector_to_array(self._exact.id_map)

    def add(self, ids: np.ndarray, vectors: np.ndarray) -> None:
        """Add vectors under ids that are not negative and not yet here."""
        ids, vectors = np.ascontiguousarray(ids, np.int64), self._checked(vectors)
        if ids.shape != vectors.shape[:1] or (ids < 0).any():
            raise ValueError("each vector needs one id, and no id may be negative")
        self._exact.add_with_ids(vectors, ids)
        if self._codes is not None:
            self._codes.add_with_ids(_paired(vectors), ids)
        elif len(self) > EXACT_UP_TO:
            self.rebuild()

    def remove(self, ids: np.ndarray) -> int:
        """Remove those of the ids that are here, and count them. A call passes over all: batch them."""
        ids = np.ascontiguousarray(ids, np.int64)
        if self._codes is not None:
            self._codes.remove_ids(ids)
        return self._exact.remove_ids(ids)

    def rebuild(self) -> None:
        """Fit the codes afresh. A removed vector's coarse code can linger in their padding until then."""
        self._codes = None
        if len(self) <= EXACT_UP_TO:
            return
        ids, pairs = self.ids(), (self.dimensions + 1) // 2
        codes = faiss.index_factory(2 * pairs, f"IVF{_LISTS},PQ{pairs}x4fs", faiss.METRIC_INNER_PRODUCT)
        codes.nprobe = _PROBED_LISTS
        codes.cp.min_points_per_centroid = 1  # Otherwise FAISS prints advice.
        sample = np.random.default_rng(0).choice(ids, EXACT_UP_TO, replace=False)
        codes.train(_paired(self._exact.reconstruct_batch(sample)))
        for start in range(0, len(ids), _CHUNK):
            chunk = ids[start : start + _CHUNK]
            codes.add_with_ids(_paired(self._exact.index.reconstruct_n(start, len(chunk))), chunk)
        self._codes = codes

    def search(self, query: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the ids and inner products of up to `count` vectors nearest one (D,) query, best first."""
        queries = self._checked(query[None])
        if self._codes is None:
            ids = self._exact.search(queries, max(min(count, len(self)), 1))[1][0]
        else:
            ids = self._codes.search(_paired(queries), max(_SHORTLIST, min(4 * count, len(self))))[1][0]
        ids = ids[ids >= 0]
        scores = self._exact.reconstruct_batch(ids) @ queries[0]
        best = np.lexsort((ids, -scores))[:count]
        return ids[best], scores[best]

    def save(self, path: Path) -> None:
        with replacing(path) as scratch, scratch.open("wb") as file:
            file.write(_FORMAT)
            for index in (self._exact, self._codes):
                if index is not None:
                    faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote, or raise StoreError. Compare `ids` with the records: it is only a cache."""
        nearest = cls(1)
        try:
            with path.open("rb") as file:
                if file.readline(len(_FORMAT)) != _FORMAT:
                    raise ValueError("unknown format")
                nearest._exact = faiss.read_index(faiss.PyCallbackIOReader(file.read))
                if file.peek(1):
                    nearest._codes = faiss.read_index(faiss.PyCallbackIOReader(file.read))
        except (OSError, RuntimeError, ValueError, MemoryError):
            raise StoreError(f"{path} is missing or damaged. It is only a cache: build it again.") from None
        return nearest

    def _checked(self, vectors: np.ndarray) -> np.ndarray:
        vectors = np.ascontiguousarray(vectors, np.float32)
        if vectors.shape[1:] != (self.dimensions,) or not np.isfinite(vectors).all():
            raise ValueError(f"expected finite vectors of {self.dimensions} numbers, got shape {vectors.shape}")
        return vectors


def _paired(vectors: np.ndarray) -> np.ndarray:
    """A code stands for two numbers, so an odd length gains a zero."""
    return np.pad(vectors, ((0, 0), (0, 1))) if vectors.shape[1] % 2 else vectors

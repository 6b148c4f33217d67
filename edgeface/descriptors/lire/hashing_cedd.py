"""CEDD hashed by random hyperplanes into 100 words, which shortlist the pictures worth comparing by CEDD.

LIRE's hyperplanes are an unseeded draw, so its words differ from these; their overlaps rank alike.
"""

import numpy as np

from edgeface.descriptors.lire import cedd
from edgeface.descriptors.lire.compiled import summing_kernel
from edgeface.descriptors.picture import Picture

SHORTLIST = 1000
_WORDS, _BITS = 100, 12
# RandomState's stream is frozen, so stored words stay valid. In steps of 1/1024 every sum is exact.
_DIRECTIONS = np.random.RandomState(0).randint(-2048, 2048, (_WORDS * _BITS, 144)).astype(np.float32) / 1024


def describe(picture: Picture) -> np.ndarray:
    """Return uint16 (100,), from 0 to 4095."""
    bits = _DIRECTIONS @ cedd.describe(picture).astype(np.float32) >= 0
    return bits.reshape(_WORDS, _BITS) @ (1 << np.arange(_BITS, dtype=np.uint16))


def overlap(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Count, for each row, the pairs of equal words, whichever hash gave them."""
    counts = np.bincount(np.asarray(query, np.uint16), minlength=1 << 16).astype(np.int32)
    return _overlap(counts, np.ascontiguousarray(rows, np.uint16))


@summing_kernel
def _overlap(counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    totals = np.empty(len(rows), np.int64)
    for n in range(len(rows)):
        total = 0
        for i in range(rows.shape[1]):
            total += counts[rows[n, i]]
        totals[n] = total
    return totals


def shortlist(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the numbers of the 1000 rows that overlap most. The right one can be missing."""
    overlaps = overlap(query, rows)
    best = np.argsort(-overlaps.astype(np.int16), kind="stable")[:SHORTLIST]
    return best[overlaps[best] > 0]


def distance(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the share of the query's overlap with itself that a row lacks. A search ranks by CEDD's."""
    return np.maximum(1 - overlap(query, rows) / overlap(query, query[None]), 0)

"""Distances that several descriptors share. Each takes one (D,) vector and (N, D) rows, and returns (N,)."""

from functools import cache

import numpy as np

from edgeface.descriptors.lire.compiled import summing_kernel


def checked(query: np.ndarray, rows: np.ndarray, dtype: type | None) -> tuple[np.ndarray, np.ndarray]:
    """Give both one type, and refuse unequal lengths: the compiled loops check no bounds."""
    rows = np.ascontiguousarray(rows, dtype)
    if rows.shape[1:] != np.shape(query):
        raise ValueError(f"cannot compare a vector of shape {np.shape(query)} with rows of {rows.shape}")
    return np.ascontiguousarray(query, rows.dtype), rows


def tanimoto(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """From 0 to 100, between vectors that are each divided by their own sum."""
    return _tanimoto(*checked(query, rows, None))


@summing_kernel
def _tanimoto(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    query_sum = query_square = 0.0
    for level in query:
        query_sum += level
        query_square += float(level) ** 2
    distances = np.empty(len(rows))
    for n in range(len(rows)):
        total = square = product = np.float32(0)  # Exact for levels this small, and twice as wide a vector.
        for i in range(len(query)):
            level = np.float32(rows[n, i])
            total += level
            square += level * level
            product += level * np.float32(query[i])
        if total == 0 or query_sum == 0:
            distances[n] = 0 if total == query_sum else 100
        else:
            common = product * query_sum * total
            distances[n] = 100 * (1 - common / (query_square * total * total + square * query_sum**2 - common))
    return distances


def jeffrey(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Jeffrey's divergence of whole numbers from 0 to 255."""
    query, rows = checked(query, rows, np.uint8)
    return _look_up(_jeffrey_terms(), query.astype(np.uint32), rows)


@cache
def _jeffrey_terms() -> np.ndarray:
    a, b = np.ogrid[:256, :256]
    one_way = a * np.log(np.where(a > 0, 2 * a / np.maximum(a + b, 1), 1))
    return one_way + one_way.T


def summed_costs(costs: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Add up costs[i, row[i]] for each row of whole numbers from 0 to 255; costs is (D, 256)."""
    _, rows = checked(costs[:, 0], rows, np.uint8)
    return _look_up(costs, np.arange(len(costs), dtype=np.uint32), rows)


@summing_kernel
def _look_up(table: np.ndarray, lines: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distances = np.empty(len(rows))
    for n in range(len(rows)):
        total = 0.0
        for i in range(len(lines)):
            total += table[lines[i], rows[n, i]]
        distances[n] = total
    return distances


def manhattan(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The L1 distance of whole numbers from 0 to 255."""
    return _manhattan(*checked(query, rows, np.uint8))


@summing_kernel
def _manhattan(query: np.ndarray, rows: np.ndarray) -> np.ndarray:
    distances = np.empty(len(rows))
    for n in range(len(rows)):
        total = np.float32(0)
        for i in range(len(query)):
            total += abs(np.float32(rows[n, i]) - np.float32(query[i]))
        distances[n] = total
    return distances

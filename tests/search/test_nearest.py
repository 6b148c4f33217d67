import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.core.errors import StoreError
from edgeface.search.nearest import EXACT_UP_TO, NearestVectors
from tools.benchmark_search import face_like

MANY = EXACT_UP_TO + 10_000


@pytest.fixture(scope="module")
def vectors():
    return face_like(MANY + 50, 129)


def filled(vectors):
    nearest = NearestVectors(vectors.shape[1])
    for ids in np.array_split(np.arange(len(vectors)), 10):
        nearest.add(ids + 2**40, vectors[ids])
    return nearest


def test_a_shortlist_finds_what_an_exact_search_would_as_vectors_come_and_go(vectors):
    nearest = filled(vectors[:MANY])
    kept = np.flatnonzero(np.arange(MANY) % 7)

    assert nearest.remove(np.arange(0, MANY, 7) + 2**40) == MANY - len(kept)

    found = [nearest.search(query, 10)[0] - 2**40 for query in vectors[MANY:]]
    exact = kept[np.argsort(-vectors[MANY:] @ vectors[kept].T)[:, :10]]
    assert np.mean([np.isin(ids, right) for ids, right in zip(found, exact, strict=True)]) >= 0.98
    assert np.isin(found, kept).all()


@pytest.mark.parametrize("count", [0, 100, MANY])
def test_the_cache_answers_as_before_and_can_grow(count, vectors, tmp_path):
    nearest = filled(vectors[:count])
    nearest.save(tmp_path / "cache")

    loaded = NearestVectors.load(tmp_path / "cache")

    np.testing.assert_array_equal(loaded.search(vectors[-1], 10), nearest.search(vectors[-1], 10))
    loaded.add(np.array([5]), vectors[-1:])
    assert loaded.search(vectors[-1], 1)[0].tolist() == [5]


@pytest.mark.parametrize("length", [0, 30, 1000])
def test_a_cut_cache_is_refused(length, vectors, tmp_path):
    filled(vectors[:100]).save(tmp_path / "cache")
    (tmp_path / "cache").write_bytes((tmp_path / "cache").read_bytes()[:length])

    with pytest.raises(StoreError, match="build it again"):
        NearestVectors.load(tmp_path / "cache")


@pytest.mark.parametrize(("ids", "added"), [([1], [[1, 0, 0]]), ([1], [[np.nan, 0]]), ([-1], [[1, 0]]), ([], [[1, 0]])])
def test_unusable_vectors_are_refused(ids, added):
    with pytest.raises(ValueError, match=r"vector"):
        NearestVectors(2).add(np.array(ids), np.array(added))


@given(st.lists(st.integers(0, 19), max_size=30))
def test_a_search_returns_exactly_what_is_there_best_first(toggled):
    angles = np.arange(20) / 7
    circle, nearest, there = np.column_stack([np.cos(angles), np.sin(angles)]), NearestVectors(2), set()
    for number in toggled:
        if number in there:
            nearest.remove(np.array([number]))
        else:
            nearest.add(np.array([number]), circle[[number]])
        there ^= {number}

    ids, scores = nearest.search(circle[0], 25)

    assert ids.tolist() == sorted(there) == sorted(nearest.ids())
    assert scores == pytest.approx(circle[ids, 0], abs=1e-3)

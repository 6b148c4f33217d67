"""The thirteen descriptors against LIRE's own output, within what its rounding makes fair."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from edgeface.descriptors import registry
from edgeface.descriptors.lire import cedd, hashing_cedd, luminance_layout
from edgeface.descriptors.one_channel import OneChannelPicture
from edgeface.descriptors.picture import Picture
from edgeface.search.pictures import read_picture

EXACT = [name for name in registry.LIRE if name not in ("hashing_cedd", "gabor", "phog", "tamura")]
PAIRS = np.triu_indices(24, 1)


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "descriptors" / "reference.json").read_text())


@pytest.fixture(scope="module")
def lire(reference):
    return {name: {key: np.array(got) for key, got in all_.items()} for name, all_ in reference["descriptors"].items()}


@pytest.fixture(scope="module")
def ours(shared, reference):
    pictures = [read_picture(shared / "descriptors" / image["file"]) for image in reference["images"]]
    return {name: np.array([registry.load(name).describe(one) for one in pictures]) for name in registry.LIRE}


def all_pairs(measure, vectors):
    return np.array([measure(vector, vectors) for vector in vectors])


@pytest.mark.parametrize("name", EXACT)
def test_levels_are_identical_to_lires(name, ours, lire):
    np.testing.assert_array_equal(ours[name], lire[name]["vectors"])


@pytest.mark.parametrize(("name", "limit"), [("gabor", 1e-4), ("phog", 0.05), ("tamura", 0.05)])
def test_vectors_that_depend_on_rounding_are_close_and_rank_alike(name, limit, ours, lire):
    expected = lire[name]["vectors"]
    distances = all_pairs(registry.load(name).distance, ours[name])

    assert (abs(ours[name] - expected).sum(axis=1) / expected.sum(axis=1)).max() <= limit
    assert spearmanr(distances[PAIRS], lire[name]["distances"][PAIRS]).statistic >= 0.995


def test_tamuras_coarseness_and_contrast_agree(ours, lire):
    np.testing.assert_allclose(ours["tamura"][:, :2], lire["tamura"]["vectors"][:, :2], rtol=0.02)


@pytest.mark.parametrize("name", [name for name in registry.LIRE if name != "hashing_cedd"])
def test_distances_between_lires_vectors_are_lires(name, lire):
    distances = all_pairs(registry.load(name).distance, lire[name]["vectors"])

    assert distances == pytest.approx(lire[name]["distances"], rel=1e-6, abs=1e-6)


def test_hashed_words_overlap_as_lires_do(ours, lire):
    words, expected = lire["hashing_cedd"]["vectors"], lire["hashing_cedd"]["overlap"]
    overlap = all_pairs(hashing_cedd.overlap, ours["hashing_cedd"])

    np.testing.assert_array_equal(all_pairs(hashing_cedd.overlap, words), expected)
    assert spearmanr(overlap[PAIRS], expected[PAIRS]).statistic >= 0.7


def test_the_shortlist_is_the_thousand_largest_overlaps_above_zero():
    query = np.arange(100, dtype=np.uint16)
    rows = np.full((1500, 100), 4000, np.uint16)
    rows[:1200, 0], rows[1100, 1] = 7, 8

    assert hashing_cedd.shortlist(query, rows).tolist() == [1100, *range(999)]
    assert hashing_cedd.shortlist(query, rows[1199:]).tolist() == [0]


def test_grey_is_darker_as_three_channels_than_as_one():
    bgr = np.full((64, 64, 3), 128, np.uint8)

    assert set(luminance_layout.describe(Picture(bgr))) == {55 // 8}
    assert set(luminance_layout.describe(OneChannelPicture(bgr))) == {128 // 8}


def test_an_empty_histogram_is_near_another_and_far_from_the_rest():
    rows = np.array([[0, 0], [1, 2]], np.uint8)

    assert cedd.distance(rows[0], rows).tolist() == [0, 100]


@pytest.mark.parametrize("name", ["cedd", "color_histogram", "edge_histogram", "gabor", "phog"])
def test_rows_of_another_length_are_refused(name):
    with pytest.raises(ValueError, match="cannot compare"):
        registry.load(name).distance(np.ones(80), np.ones((3, 79)))


@given(st.integers(3, 300), st.integers(3, 300), st.sampled_from([1, 2, 256]), st.integers(0, 99))
def test_any_shape_gives_one_length_and_no_distance_from_itself(height, width, levels, seed):
    bgr = np.random.default_rng(seed).integers(0, levels, (height, width, 3), np.uint8) * np.uint8(255)
    together = Picture(bgr[:, ::-1])

    for name, length in zip(registry.LIRE, [144, 192, 168, 100, 64, 33, 80, 60, 576, 64, 64, 630, 18], strict=True):
        descriptor = registry.load(name)
        vector = descriptor.describe(together)
        assert vector.shape == (length,)
        assert descriptor.distance(vector, vector[None]).tolist() == [0]
        np.testing.assert_array_equal(vector, descriptor.describe(Picture(bgr[:, ::-1].copy())))

"""LBP, fuzzy LBP and BLCM: by hand, and against slow literal versions of their definitions."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from skimage.feature import local_binary_pattern

from edgeface.descriptors.blcm import DIRECTIONS, binarise, block_blcm
from edgeface.descriptors.blocks import split_blocks
from edgeface.descriptors.flbp import block_flbp
from edgeface.descriptors.lbp import UNIFORM_BIN_OF_CODE, block_lbp, lbp_codes
from edgeface.descriptors.pca import Pca

greys = arrays(np.uint8, (6, 6))


def literal_differences(grey, y, x):
    padded = np.pad(grey.astype(float), 2, mode="reflect")
    for angle in np.arange(8) * math.pi / 4:
        row, column = y + 2 - math.sin(angle), x + 2 + math.cos(angle)
        top, left = math.floor(row), math.floor(column)
        down, right = row - top, column - left
        corners = padded[top : top + 2, left : left + 2]
        yield np.array([1 - down, down]) @ corners @ np.array([1 - right, right]) - grey[y, x]


def test_lbp_sets_a_bit_for_each_neighbour_at_least_as_bright():
    grey = np.array([[9, 9, 9], [0, 5, 9], [0, 0, 0]], np.uint8)

    # Right, upper right, up and upper left; the lower right interpolates to under 5.
    assert lbp_codes(grey)[1, 1] == 0b00001111


def test_a_flat_image_is_all_ones():
    assert (lbp_codes(np.full((5, 5), 173, np.uint8)) == 255).all()


@pytest.mark.parametrize("radius", [1, 2, 3])
def test_lbp_agrees_with_scikit_image(radius):
    grey = np.random.default_rng(radius).permutation(256).reshape(16, 16).astype(np.uint8)
    inner = slice(radius, -radius)

    assert (lbp_codes(grey, radius) == local_binary_pattern(grey, 8, radius))[inner, inner].all()


def test_58_codes_have_a_bin_of_their_own():
    assert np.bincount(UNIFORM_BIN_OF_CODE).tolist() == [1] * 58 + [198]
    assert UNIFORM_BIN_OF_CODE[0b01010101] == 58


@given(greys)
def test_block_lbp_counts_each_blocks_codes(grey):
    expected = np.zeros((4, 59))
    for y, x in np.ndindex(grey.shape):
        code = sum(1 << bit for bit, step in enumerate(literal_differences(grey, y, x)) if step >= -1e-3)
        expected[y // 3 * 2 + x // 3, UNIFORM_BIN_OF_CODE[code]] += 1 / 9

    assert block_lbp(grey, (2, 2)) == pytest.approx(expected)


def test_fuzzy_lbp_spreads_a_flat_image_over_every_code():
    assert block_flbp(np.full((4, 4), 80, np.uint8), (1, 1)) == pytest.approx(np.full((1, 256), 1 / 256), abs=1e-5)


@given(greys, st.sampled_from([2, 40]), st.sampled_from([0, 0.5]))
def test_fuzzy_lbp_matches_its_definition(grey, fuzziness, hesitation):
    expected, bits = np.zeros((2, 256)), np.arange(256)[:, None] >> np.arange(8) & 1
    for y, x in np.ndindex(grey.shape):
        one = np.clip([0.5 + step / (2 * fuzziness) for step in literal_differences(grey, y, x)], 0, 1)
        expected[x // 3] += np.where(bits, one, (1 - one) / (1 + hesitation * one)).prod(axis=1) / 18

    assert block_flbp(grey, (1, 2), 1, fuzziness, hesitation) == pytest.approx(expected, abs=1e-4)


def test_binarising_marks_the_dark_side_of_an_edge():
    step = np.repeat([[0, 0, 0, 200, 200, 200]], 3, axis=0).astype(np.uint8)

    assert binarise(step, aperture=1)[1].tolist() == [0, 0, 1, 0, 0, 0]


def test_blcm_of_a_vertical_line():
    figures = block_blcm(np.array([[0, 1, 0, 0]] * 4, np.uint8), (1, 1))[0]

    assert figures[:4].tolist() == [6 / 16, 6 / 16, 10 / 16, 6 / 16]
    assert figures[4:8] == pytest.approx([-1 / 3, -1 / 3, 1, -1 / 3])
    assert figures[8:20].tolist() == [0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0]
    assert figures[20] == pytest.approx(90 / 135)


@given(arrays(np.uint8, (5, 5), elements=st.integers(0, 1)))
def test_blcm_matches_its_definition(binary):
    counts = np.zeros((8, 2, 2))
    for (angle, (down, right)), (y, x) in itertools.product(enumerate(DIRECTIONS), np.ndindex(5, 5)):
        counts[angle, binary[y, x], binary[min(max(y + down, 0), 4), min(max(x + right, 0), 4)]] += 1
    shares, ones = counts[:4] / 25, counts[:, 1, 1]
    centre, neighbour = shares[:, 1].sum(axis=1), shares[:, :, 1].sum(axis=1)
    spread = np.sqrt(np.round(centre * (1 - centre) * neighbour * (1 - neighbour), 12))
    expected = [
        *(shares**2).sum(axis=(1, 2)),
        *[(p - c * n) / s if s else 0 for p, c, n, s in zip(shares[:, 1, 1], centre, neighbour, spread, strict=True)],
        *ones[:4] / max(ones[:4].sum(), 1),
        *ones / max(binary.sum(), 1),
        ones[:4].argmax() / 3,
    ]

    assert block_blcm(binary, (1, 1))[0] == pytest.approx(expected, abs=1e-4)


def test_an_image_smaller_than_the_grid_is_refused():
    with pytest.raises(ValueError, match="too few"):
        split_blocks(np.zeros((4, 4)), (8, 8))


def test_pca_finds_the_line_that_points_lie_on():
    pca = Pca.fit(np.array([[1.0, 1], [4, 5], [7, 9]]), 1)

    assert abs(pca.basis.ravel()) == pytest.approx([0.6, 0.8])
    assert pca.variances == pytest.approx([25])
    assert abs(pca.project(np.array([[7.0, 9]]))) == pytest.approx(5)

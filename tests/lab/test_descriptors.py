import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from edgeface.descriptors import gabor_bank, glcm, ssv
from edgeface.descriptors.blcm import DIRECTIONS
from edgeface.descriptors.picture import Picture


def walk(values, y, x):
    letters = ""
    while len(letters) < ssv.MAX_LETTERS:
        options = {
            letter: (y + down, x + right)
            for letter, (down, right) in enumerate(DIRECTIONS, start=1)
            if 0 <= y + down < values.shape[0] and 0 <= x + right < values.shape[1]
        }
        higher = {letter: place for letter, place in options.items() if values[place] > values[y, x]}
        if not higher:
            break
        letter = max(higher, key=lambda letter: values[higher[letter]])
        letters, (y, x) = letters + str(letter), higher[letter]
    return letters


@given(arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9)), fill=st.nothing()))
def test_strings_are_those_of_a_walk_taken_step_by_step(grey):
    for packed, values in zip(ssv.strings(grey), (grey.astype(int), -grey.astype(int)), strict=True):
        assert [ssv.spell(string) for string in packed.flat] == [walk(values, y, x) for y, x in np.ndindex(grey.shape)]


def test_on_a_ramp_one_string_goes_right_and_the_other_left():
    rising, falling = ssv.strings(np.array([[0, 1, 2, 3]], np.uint8))

    assert [ssv.spell(string) for string in rising[0]] == ["111", "11", "1", ""]
    assert [ssv.spell(string) for string in falling[0]] == ["", "5", "55", "555"]


@pytest.mark.parametrize(("scale", "direction"), [(0, 0), (2, 3), (4, 6)])
def test_a_wave_excites_the_gabor_filter_of_its_frequency_and_direction(scale, direction):
    down, across = np.mgrid[:128, :128]  # Room for the widest filter
    angle, frequency = direction * np.pi / 8, 0.25 / 2 ** (scale / 2)
    wave = 128 + 100 * np.cos(2 * np.pi * frequency * (across * np.cos(angle) + down * np.sin(angle)))

    centre = gabor_bank.gabor_magnitudes(wave)[:, 64, 64]

    assert centre.argmax() == 8 * scale + direction
    assert centre.max() == pytest.approx(50, rel=0.05)


def test_glcm_of_upright_stripes_differs_across_them_and_not_along_them():
    stripes = np.tile(np.array([0, 255], np.uint8), (8, 4))

    figures = dict(zip(glcm.FIGURES, glcm.block_glcm(stripes, (1, 1)).reshape(5, 4), strict=True))

    assert figures["dissimilarity"].tolist() == [1, 1, 0, 1]
    assert figures["correlation"].tolist() == [-1, -1, 1, -1]


@pytest.mark.parametrize("module", [glcm, gabor_bank, ssv])
def test_pictures_of_any_size_are_at_no_distance_from_themselves_only(module):
    noise = np.random.default_rng(0).integers(0, 256, (50, 33, 3), np.uint8)
    rows = np.stack([module.describe(Picture(bgr)) for bgr in (noise, np.zeros((16, 90, 3), np.uint8))])

    same, other = module.distance(rows[0], rows)

    assert same == 0 < other

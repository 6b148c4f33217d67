from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeface.lab.dataset import Dataset, Sample, read_dataset
from edgeface.lab.evaluation import Protocol, evaluate, split
from edgeface.lab.methods.eigenfaces import Eigenfaces
from edgeface.lab.metrics import NOBODY, Trial


@given(st.lists(st.integers(2, 12), min_size=2, max_size=20), st.floats(0.01, 0.99), st.integers(0, 99))
def test_a_split_gives_everybody_photos_on_both_sides_and_none_on_two(counts, share, seed):
    labels = np.repeat(np.arange(len(counts)), counts)

    train, test = split(labels, share, np.random.default_rng(seed))

    assert sorted([*train, *test]) == list(range(len(labels)))
    assert set(labels[train]) == set(labels[test]) == set(labels)


def test_ten_photos_each_give_65_percent_in_all_and_six_or_seven_a_person():
    labels = np.repeat(np.arange(40), 10)

    train, _ = split(labels, 0.65, np.random.default_rng(0))

    assert len(train) == 260
    assert set(np.bincount(labels[train])) == {6, 7}


class Spy(Eigenfaces):
    calls: ClassVar[list] = []

    def fit(self, X, y):
        self.calls.append(set(X))
        return super().fit(X, y)

    def scores(self, X):
        self.calls.append(set(X))
        return super().scores(X)


def test_neither_the_fit_nor_an_open_sets_threshold_sees_a_test_photo():
    images = np.random.default_rng(0).integers(0, 256, (48, 8, 8), np.uint8)
    dataset = Dataset(list("abcdefgh"), [Sample.of(image) for image in images], np.arange(48) // 6, {})

    (trial,) = evaluate(Spy(shift=0), dataset, Protocol(repeats=1, open_set=True)).trials

    fitted_on, tested_on, rehearsed_on, rehearsal_strangers = Spy.calls
    assert not tested_on & fitted_on
    assert rehearsed_on | rehearsal_strangers == fitted_on
    assert np.sum(trial.truth == NOBODY) == 2 * 6


def test_open_set_figures_can_be_checked_by_hand():
    trial = Trial(
        enrolled=np.array([3, 5]),
        truth=np.array([3, 3, 5, 5, NOBODY, NOBODY, NOBODY, NOBODY]),
        scores=np.array([[9, 0], [0, 8], [0, 9], [0, 2], [7, 0], [1, 0], [1, 0], [-np.inf, -np.inf]]),
        accepted=np.array([1, 1, 1, 0, 1, 0, 0, 0], bool),
    )

    figures = trial.figures()

    assert [figures[name] for name in ("accuracy", "far", "frr", "precision")] == [5 / 8, 1 / 4, 1 / 2, 1 / 2]


def test_yales_nine_repeated_files_count_once(data):
    dataset = read_dataset(data / "yale")

    assert (len(dataset.people), len(dataset.samples), len(dataset.left_out)) == (15, 156, 9)


def test_low_resolution_and_binary_input_reach_the_method(data):
    image = read_dataset(data / "orl", resolution=28, binary=True).samples[0].read()

    assert image.shape == (28, 23, 3)
    assert np.unique(image).tolist() == [0, 255]


@pytest.mark.parametrize("gap", [0, 10])
def test_the_equal_error_rate_runs_from_a_half_to_none(gap):
    truth = np.arange(2000) % 2
    scores = np.random.default_rng(0).normal(size=(2000, 2)) + gap * np.eye(2)[truth]

    figures = Trial(np.arange(2), truth, scores, np.ones(2000, bool)).figures()

    assert figures["eer"] == pytest.approx(0 if gap else 0.5, abs=0.03)

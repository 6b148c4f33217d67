import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from edgeface.lab.learners.boosting import FineTunedAdaBoost
from edgeface.lab.learners.dense_kmeans import dense_centres, dense_kmeans
from edgeface.lab.learners.dictionaries import StringWords
from edgeface.lab.learners.kernel_svms import KernelSvms
from edgeface.lab.learners.nearest import NearestNeighbour
from edgeface.lab.learners.segmentation import FaceSegmenter, outline
from edgeface.lab.learners.swarm import SwarmSelector
from edgeface.lab.methods.lbp_pca import mean_eigenvalues


@given(arrays(np.uint8, (12, 8)))
def test_the_mean_eigenvalue_is_that_of_a_real_decomposition(image):
    expected = [np.linalg.eigvalsh(np.cov(half, rowvar=False)).mean() for half in np.hsplit(image, 2)]

    assert mean_eigenvalues(image, (1, 2)) == pytest.approx(expected)


def test_k_means_starts_in_the_crowds_and_ends_at_their_means_over_several_tasks():
    random = np.random.default_rng(0)
    points = np.r_[[500.0], random.normal(0, 1, 150_000), random.normal(50, 1, 100_000)][:, None]

    assert dense_centres(points, 2).max() < 60
    assert dense_kmeans(points, 2).ravel() == pytest.approx([0, 50], abs=0.05)


def test_the_swarm_keeps_the_features_that_tell_classes_apart():
    labels = np.arange(200) % 4
    rows = np.random.default_rng(0).normal(size=(200, 60))
    rows[:, :5] += 3 * labels[:, None]

    chosen = SwarmSelector().fit(rows, labels).get_support()

    assert chosen[:5].any()
    assert chosen[5:].mean() < 0.1


def test_boosted_stumps_learn_three_classes_that_one_stump_cannot():
    rows, labels = np.arange(30.0)[:, None], np.arange(30) // 10

    def accuracy(rounds):
        boosting = FineTunedAdaBoost(DecisionTreeClassifier(max_depth=1), rounds, tune_rounds=False)
        return np.mean(boosting.fit(rows, labels).decision_function(rows).argmax(axis=1) == labels)

    assert (accuracy(1), accuracy(10)) == (pytest.approx(2 / 3), 1)


def test_boosting_stops_early_where_more_rounds_would_only_learn_wrong_labels():
    random = np.random.default_rng(0)
    rows = random.normal(size=(4000, 1))
    labels = (rows[:, 0] > 0) ^ (random.random(4000) < 0.2)

    boosting = FineTunedAdaBoost(DecisionTreeClassifier(max_depth=12), 40).fit(rows, labels.astype(int))

    assert len(boosting.voters_) < 20


def test_a_string_becomes_the_word_fewest_edits_away():
    faces = np.ones((1, 2, 1, 2, 2), np.uint32)
    faces[0, 0] = [[0x111, 0x111], [0x555, 0x555]]

    dictionary = StringWords(words=2, grid=(1, 1)).fit(faces)

    assert [dictionary.words_[word] for word in dictionary.look_up(np.array([0x11, 0x5455]))] == [
        "111",
        "555",
    ]


def test_a_class_scores_by_its_nearest_row():
    nearest = NearestNeighbour().fit(np.array([[0.0], [10], [4]]), np.array([1, 0, 1]))

    assert nearest.decision_function(np.array([[3.0]])).tolist() == [[-7, -1]]


def test_the_stacked_svms_score_as_separate_ones_do():
    rows, labels = np.random.default_rng(0).normal(size=(40, 5)), np.arange(30) % 3
    separate = OneVsRestClassifier(SVC(gamma="auto", class_weight="balanced")).fit(rows[:30], labels)

    scores = KernelSvms().fit(rows[:30], labels).decision_function(rows[30:])

    assert scores == pytest.approx(separate.decision_function(rows[30:]))


def head(left, top):
    """A 32x40 grey head with dark eyes and mouth, on white."""
    image = np.full((64, 64), 255, np.uint8)
    image[top : top + 40, left : left + 32] = 120
    image[top + 10 : top + 16, left + 4 : left + 12] = image[top + 10 : top + 16, left + 20 : left + 28] = 20
    image[top + 28 : top + 32, left + 8 : left + 24] = 20
    return image


@pytest.mark.parametrize("image", [head(10, 6), 255 - head(10, 6)])
def test_the_contour_encloses_a_head_on_a_light_or_dark_ground(image):
    assert np.array_equal(outline(image), head(10, 6) < 255)


def test_the_partition_tree_cuts_out_a_head_in_a_new_place():
    segmenter = FaceSegmenter().fit([head(left, 8) for left in range(8, 20, 2)])

    assert np.array_equal(segmenter.cut(head(28, 18)), head(0, 0)[:40, :32])

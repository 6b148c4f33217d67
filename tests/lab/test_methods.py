from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from edgeface.core.errors import EdgefaceError
from edgeface.lab.dataset import Sample, read_dataset
from edgeface.lab.evaluation import Protocol, evaluate
from edgeface.lab.methods import CLASSIFIERS, METHODS, make_method

PEOPLE = 8
DAEMON = ("hybrid", "texture")
PAPER_FORMS = [(name, published) for name in METHODS if name not in DAEMON for published in (False, True)]
FORMS = PAPER_FORMS + [(name, False) for name in DAEMON]


@pytest.fixture(scope="module")
def few(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for person in sorted((data / "orl").iterdir())[:PEOPLE]:
        (folder / person.name).symlink_to(person)
    return read_dataset(folder)


def accuracy(method, dataset, repeats=1):
    trials = evaluate(method, dataset, Protocol(repeats=repeats)).trials
    return np.mean([trial.figures()["accuracy"] for trial in trials])


@pytest.mark.parametrize(("name", "as_published"), FORMS)
def test_a_method_beats_chance_and_falls_to_it_when_the_labels_are_shuffled(few, name, as_published):
    method = make_method(name, as_published)
    shuffled = replace(few, labels=np.random.default_rng(0).permutation(few.labels))
    # Chance is 1/8, and 0.26 is three standard errors above it for 56 test photos.
    assert accuracy(method, shuffled, repeats=2) < 0.26
    assert accuracy(method, few) > (0.4 if as_published else 0.85)


@pytest.mark.parametrize(("name", "as_published"), PAPER_FORMS)
def test_two_odd_pictures_are_enough_to_fit_name_and_draw(name, as_published):
    images = [np.zeros((1, 1), np.uint8), np.random.default_rng(0).integers(0, 256, (9, 300, 3), np.uint8)]

    method = make_method(name, as_published).fit(images, ["Ada", "Zoë"])

    assert method.predict(images).tolist() == ["Ada", "Zoë"]
    assert np.isfinite(method.decision_function(images)).tolist() == [True, True]
    assert all(picture.ndim == 2 for image in images for _, picture in method.stages(image))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_fblcm_works_with_each_classifier(few, classifier):
    assert accuracy(make_method("fblcm", as_published=True, classifier=classifier), few) > 0.7


def test_published_fblcm_is_47_trees_on_21_figures_and_256_bins(few):
    forest = make_method("fblcm", as_published=True).fit(few.samples, few.labels).learner_[-1]

    assert (len(forest.estimators_), forest.n_features_in_) == (47, 21 + 256)


def test_grid_search_tunes_a_method_on_plain_images(few):
    search = GridSearchCV(make_method("lbp-pca", shift=0), {"components": [1, 40]}, cv=2)

    search.fit([sample.read() for sample in few.samples], few.labels)

    assert search.best_params_ == {"components": 40}


@pytest.mark.parametrize(("name", "form"), [("afta", {"as_published": True, "rounds": 10}), ("lbp-pca", {})])
def test_what_samples_keep_from_other_fits_changes_no_score(few, name, form):
    def scores(samples, start=0, **settings):
        method = make_method(name, **form, **settings)
        return method.fit(samples[start:30:2], few.labels[start:30:2]).scores(samples[:30])

    scores(few.samples, start=1)
    scores(few.samples, grid=(2, 2))

    assert np.array_equal(scores(few.samples), scores(few.afresh().samples))


def test_an_unfitted_method_says_so():
    with pytest.raises(NotFittedError):
        make_method("ssv").predict([np.zeros((8, 8), np.uint8)])


def test_an_image_of_floats_is_refused():
    with pytest.raises(ValueError, match="uint8"):
        Sample.of(np.zeros((8, 8)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "faces", "floor"),
    [("fblcm", "yale", 0.973), *((name, "orl", 0.97) for name in ("fblcm", "lbp-pca", "ssv", "afta"))],
)
def test_a_tuned_method_keeps_its_accuracy(data, name, faces, floor):
    assert accuracy(make_method(name), read_dataset(data / faces), repeats=5) >= floor


def test_a_forest_refuses_more_people_than_it_has_memory_for():
    with pytest.raises(EdgefaceError, match="--classifier svm"):
        make_method("fblcm").fit([np.zeros((8, 8), np.uint8)] * 301, range(301))


def test_the_daemon_accepts_the_enrolled_but_no_stranger_and_no_blank(few):
    known = few.labels < PEOPLE - 2
    method = make_method("hybrid").fit(few.pick(np.flatnonzero(known)[::2]), few.labels[known][::2])
    blank = [np.zeros((100, 100), np.uint8)]

    accepted = method.accepts(few.samples[1::2])

    assert accepted[known[1::2]].mean() > 0.9
    assert not accepted[~known[1::2]].any()
    assert not method.accepts(blank).any()
    assert np.isneginf(method.scores(blank)).all()

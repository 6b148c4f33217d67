"""The protocol: seeded stratified splits, with everything that learns fitted on the training part alone."""

import statistics
import time
import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from edgeface.core.errors import EdgefaceError
from edgeface.lab.dataset import Dataset, Progress, quietly
from edgeface.lab.methods.base import FaceMethod
from edgeface.lab.metrics import NOBODY, Trial

STRANGER_SHARE = 0.25
# One stranger to test on, one to set the threshold with, and two people to tell apart
MIN_OPEN_SET_PEOPLE = 4
_TIMED_PHOTOS = 25


@dataclass(frozen=True)
class Protocol:
    train_share: float = 0.65
    repeats: int = 5
    seed: int = 0  # Of the first split
    open_set: bool = False
    false_name_rate: float = 0.01  # What an open set's threshold aims for

    @property
    def seeds(self) -> range:
        return range(self.seed, self.seed + self.repeats)


@dataclass(frozen=True, eq=False)
class Evaluation:
    protocol: Protocol
    trials: list[Trial]  # One for each seed
    fitted: FaceMethod  # On the last split


def evaluate(method: FaceMethod, dataset: Dataset, protocol: Protocol, progress: Progress = quietly) -> Evaluation:
    if protocol.open_set and len(dataset.people) < MIN_OPEN_SET_PEOPLE:
        raise EdgefaceError(
            f"An open set needs {MIN_OPEN_SET_PEOPLE} people, as some play strangers, and this folder has "
            f"{len(dataset.people)}. Add people, or leave out --open-set."
        )
    if "false_name_rate" in method.get_params():  # The daemon sets its own threshold.
        method = clone(method).set_params(false_name_rate=protocol.false_name_rate)
    trials = []
    for seed in progress(protocol.seeds, "splits"):
        random = np.random.default_rng(seed)
        train, test = split(dataset.labels, protocol.train_share, random)
        if protocol.open_set:
            train, strangers = set_people_aside(train, dataset.labels, random)
            test = np.union1d(test, strangers)
        fitted = fit(method, dataset, train, dataset.labels[train], seed)
        photos, labels = dataset.pick(test), dataset.labels[test]
        scores = fitted.scores(photos)
        if not protocol.open_set:
            accepted = np.isfinite(scores).any(axis=1)
        elif hasattr(fitted, "accepts"):
            accepted = fitted.accepts(photos)
        else:
            # A tie is accepted: a vote cannot be more than unanimous, however a rehearsal went.
            accepted = scores.max(axis=1) >= _threshold(method, dataset, train, protocol.false_name_rate, seed)
        truth = np.where(np.isin(labels, fitted.classes_), labels, NOBODY)
        trials.append(Trial(fitted.classes_, truth, scores, accepted))
    return Evaluation(protocol, trials, fitted)


def split(labels: np.ndarray, train_share: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the places of the training and the test photos. Everybody has a photo in both.

    scikit-learn's stratified splitters do not promise that, and refuse two photos a person.
    """
    train, owed = [], 0.0
    for person in random.permutation(np.unique(labels)):
        own = random.permutation(np.flatnonzero(labels == person))
        owed += train_share * len(own)
        count = round(owed)
        owed -= count  # What rounding leaves goes to the next person, so that the total is right.
        train.append(own[: np.clip(count, 1, len(own) - 1)])
    places = np.sort(np.concatenate(train))
    return places, np.setdiff1d(np.arange(len(labels)), places)


def set_people_aside(
    places: np.ndarray, labels: np.ndarray, random: np.random.Generator, share: float = STRANGER_SHARE
) -> tuple[np.ndarray, np.ndarray]:
    """Part `places` by person: those who stay, and a random share who do not."""
    people = random.permutation(np.unique(labels[places]))
    aside = np.isin(labels[places], people[: max(round(share * len(people)), 1)])
    return places[~aside], places[aside]


def fit(method: FaceMethod, dataset: Dataset, places: np.ndarray, labels: np.ndarray, seed: int) -> FaceMethod:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # The limits on iterations are settings.
        warnings.filterwarnings("ignore", "The number of unique classes")  # Few photos a person is normal.
        return clone(method).set_params(random_state=seed).fit(dataset.pick(places), labels)


def milliseconds_per_face(fitted: FaceMethod, dataset: Dataset) -> float:
    """Return the median time from one decoded photo to its name, with nothing kept from before."""
    times = []
    for sample in dataset.samples[:: max(len(dataset.samples) // _TIMED_PHOTOS, 1)]:
        image = sample.read()
        start = time.perf_counter()
        fitted.predict([image])
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def _threshold(method: FaceMethod, dataset: Dataset, train: np.ndarray, rate: float, seed: int) -> float:
    """Rehearse inside the training part, where some of the enrolled play strangers."""
    known, strangers = set_people_aside(train, dataset.labels, np.random.default_rng(seed))
    rehearsed = fit(method, dataset, known, dataset.labels[known], seed)
    best = rehearsed.scores(dataset.pick(strangers)).max(axis=1)
    return float(np.quantile(best, 1 - rate, method="higher"))

"""Open-set figures on the people that were used neither for fitting nor for calibration."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from edgeface.core.settings import Settings
from edgeface.core.types import Person
from edgeface.core.vectors import SAME_PICTURE_COSINE, identity
from edgeface.matching.cohort import Cohort
from edgeface.matching.fitting import groups_of
from edgeface.matching.matcher import MARGIN, Matcher
from edgeface.matching.svm import fit_person
from edgeface.recognition.calibration import TEST
from tools.corpus import Corpus

_DEFAULT_RATE = Settings().false_name_rate
_GROUPS = ("White", "Black", "Asian", "Indian")  # UTKFace's labels, used for this report only


class Trial(NamedTuple):
    """For each probe, the lowest false-name rate at which it would be named; infinite if at none."""

    own: np.ndarray  # With the right name
    strangers: np.ndarray


def trial(cohort: Cohort, vectors: np.ndarray, people: list[np.ndarray], enrolled: int, photos: int) -> Trial:
    """Enrol a random few of `people` (each an array of rows), several times over, and probe with the rest."""
    random, own, strangers = np.random.default_rng(0), [], []
    eligible = [index for index, rows in enumerate(people) if len(rows) > photos or photos == 1]
    for _ in range(np.clip(4000 // enrolled, 4, 100)):
        chosen = {index: random.permutation(people[index]) for index in random.permutation(eligible)[:enrolled]}
        fitted = np.array([fit_person(cohort, vectors[rows[:photos]]) for rows in chosen.values()])
        matcher = Matcher(cohort, 1, [Person("", "")] * len(fitted), fitted)
        others = vectors[np.concatenate([rows for index, rows in enumerate(people) if index not in chosen])]
        gallery = vectors[[rows[0] for rows in chosen.values()]]
        copies = (identity(others) @ identity(gallery).T).max(axis=1) > SAME_PICTURE_COSINE
        strangers.append(_rates(matcher, others[~copies])[1])
        truth = np.repeat(range(len(chosen)), [len(rows[photos:]) for rows in chosen.values()])
        best, rates = _rates(matcher, vectors[np.concatenate([rows[photos:] for rows in chosen.values()])])
        own.append(np.where(best == truth, rates, np.inf))
    return Trial(np.concatenate(own), np.concatenate(strangers))


def _rates(matcher: Matcher, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scores = np.pad(matcher.scores(probes), ((0, 0), (0, 1)), constant_values=-np.inf)
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    return scores.argmax(axis=1), np.where(first - second >= MARGIN, 10 ** (matcher.threshold - first), np.inf)


def _singles_by_group(corpus: Corpus) -> dict[str, list[np.ndarray]]:
    groups: dict[str, list[np.ndarray]] = {}
    for row in np.flatnonzero((corpus.parts == TEST) & ~corpus.named):
        labels = corpus.people[row].split("_")  # age_gender_group_date
        if len(labels) == 4 and labels[0].isdigit() and labels[2].isdigit():
            names = [*_GROUPS[int(labels[2]) :][:1], *["age 3 to 12"] * (3 <= int(labels[0]) <= 12)]
            for name in names:
                groups.setdefault(name, []).append(np.array([row]))
    return groups


def report(corpus: Corpus, profiles: dict[str, tuple[Cohort, np.ndarray]], plot: Path) -> None:
    rows = np.flatnonzero((corpus.parts == TEST) & corpus.named)
    people = [rows[group] for group in groups_of(corpus.people[rows])]
    figure = Figure((11, 4), layout="constrained")
    named_axes, promise_axes = figure.subplots(1, 2)
    rates = np.geomspace(1e-4, 0.1, 40)
    for profile, (cohort, vectors) in profiles.items():
        print(f"\n{profile}: named, and strangers named, at the default rate and at 1%")
        for enrolled, photos in ((100, 3), (1, 1), (1, 3), (10, 1), (10, 10), (100, 1), (1000, 1)):
            if enrolled >= len(people):
                continue
            result = trial(cohort, vectors, people, enrolled, photos)
            cells = [
                f"{(result.own <= r).mean():6.1%} {(result.strangers <= r).mean():6.2%}" for r in (_DEFAULT_RATE, 0.01)
            ]
            print(f"  {enrolled:4} enrolled from {photos:2}: ", "  ".join(cells))
            if (enrolled, photos) == (100, 3):
                own, strangers = ((part <= rates[:, None]).mean(axis=1) for part in result)
                named_axes.semilogx(strangers, own, label=profile)
                promise_axes.loglog(rates, strangers, label=profile)
        for group, singles in sorted(_singles_by_group(corpus).items()):
            strangers = trial(cohort, vectors, singles, 20, 1).strangers
            print(f"    20 enrolled, all {group}: {(strangers <= _DEFAULT_RATE).mean():.2%} of strangers named")
    promise_axes.loglog(rates, rates, ":", color="grey", label="the promise")
    named_axes.set(xlabel="strangers named", ylabel="enrolled people's other photos named", title="100 enrolled")
    promise_axes.set(xlabel="false-name rate set", ylabel="strangers named")
    promise_axes.legend()
    figure.savefig(plot)

"""Matching a face against everyone enrolled, at a chosen false-name rate."""

import math
from typing import NamedTuple

import numpy as np

from edgeface.core.types import Person
from edgeface.core.vectors import identity, light
from edgeface.matching.cohort import Cohort

MARGIN = 0.7  # Over the runner-up, in score
_SHARED_BY_CHANCE, _SHARED_DOUBT = 0.8, 10  # In score, and in people
# Too few people cannot show what a studio or camera adds to every match, so small galleries keep some in hand.
_SPARE_SHARES = 5


class Match(NamedTuple):
    best: Person
    score: float
    surplus: float  # Over the threshold; negative is under it
    lead: float  # Over the runner-up

    @property
    def person(self) -> Person | None:
        """The best match, if it may be named."""
        return self.best if self.surplus >= 0 and self.lead >= MARGIN else None


def raw_outputs(cohort: Cohort, rows: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return (..., people) for vectors (..., D) against rows from `fit_person`."""
    templates, bars = rows[:, :-1], rows[:, -1]
    placed = cohort.place(identity(vectors))
    outputs = placed @ identity(templates).T - bars - cohort.crowding(placed)[..., None]
    return outputs - cohort.same_light_penalty(light(vectors) @ light(templates).T)


def _shared_by_all(scores: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Return how much more than usual a face resembles the rest of the gallery. That comes of one studio, camera or
    kind of face, and says nothing of who it is. Among few people it is mostly chance or kinship, and hardly counts.
    """
    others, count = scores.sum(axis=-1) - scores.max(axis=-1), scores.shape[-1] - 1
    return np.maximum(others - count * (usual + _SHARED_BY_CHANCE), 0) * count / (count**2 + _SHARED_DOUBT**2)


class Matcher:
    def __init__(
        self, cohort: Cohort, false_name_rate: float, people: list[Person], rows: np.ndarray | None = None
    ) -> None:
        self.people = people
        self._cohort, self._rate = cohort, false_name_rate
        self._rows = np.empty((0, 0), np.float32) if rows is None else rows

    @property
    def threshold(self) -> float:
        """A stranger has a chance with each person enrolled, so the rate is shared out among them."""
        return math.log10((len(self.people) + _SPARE_SHARES) / self._rate)

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        scores = self._cohort.to_score(raw_outputs(self._cohort, self._rows[: len(self.people)], vectors))
        return scores - _shared_by_all(scores, self._cohort.usual_score)[..., None]

    def match(self, vector: np.ndarray) -> Match | None:
        """Return the best match, accepted or not; None with nobody enrolled."""
        if not self.people:
            return None
        scores = self.scores(vector)
        best = int(scores.argmax())
        score, scores[best] = float(scores[best]), -np.inf
        return Match(self.people[best], score, score - self.threshold, score - float(scores.max()))

    def find(self, person_id: str) -> Person | None:
        return next((person for person in self.people if person.id == person_id), None)

    def copy(self) -> "Matcher":
        return Matcher(self._cohort, self._rate, list(self.people), self._rows[: len(self.people)])

    def add(self, person: Person, row: np.ndarray) -> None:
        """Take in one more person. Room doubles, so that enrolling thousands does not copy for each."""
        count = len(self.people)
        if count == len(self._rows):
            self._rows = np.resize(self._rows, (2 * count + 1, len(row)))
        self._rows[count] = row
        self.people.append(person)

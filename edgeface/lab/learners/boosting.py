"""Multi-class AdaBoost (SAMME) that chooses its own number of rounds.

scikit-learn's stops at the first learner that makes no training error, and so is often left with just one.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

_FITTING_SHARE = 0.75


class FineTunedAdaBoost(ClassifierMixin, BaseEstimator):
    """The labels are 0, 1, ... With `tune_rounds`, `rounds` is the most that may be chosen."""

    def __init__(
        self,
        weak: Any,
        rounds: int,
        learning_rate: float = 1,
        tune_rounds: bool = True,
        random_state: int = 0,
    ) -> None:
        self.weak = weak
        self.rounds = rounds
        self.learning_rate = learning_rate
        self.tune_rounds = tune_rounds
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.classes_ = np.unique(y)
        self.rounds_ = self._best_rounds(X, y) if self.tune_rounds else self.rounds
        self.voters_ = list(self._boost(X, y, self.rounds_))
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        """Return each class's share of the weighted vote, (N, classes)."""
        votes = np.zeros((len(X), len(self.classes_)))
        for learner, say in self.voters_:
            votes[np.arange(len(X)), learner.predict(X)] += say
        return votes / (sum(say for _, say in self.voters_) or 1)

    def _boost(self, X: np.ndarray, y: np.ndarray, rounds: int) -> Iterator[tuple[Any, float]]:
        X = np.asfortranarray(X)  # The weak learners read a few columns each.
        weights = np.full(len(X), 1 / len(X))
        least_error = 0.5 / len(X)  # Keeps a faultless learner's say finite.
        for seed in np.random.default_rng(self.random_state).integers(2**31, size=rounds):
            learner = clone(self.weak).set_params(random_state=seed).fit(X, y, sample_weight=weights)
            wrong = learner.predict(X) != y
            error = np.clip(weights @ wrong, least_error, 1 - least_error)
            say = self.learning_rate * max(np.log((1 - error) / error * (len(self.classes_) - 1)), 0)
            weights = weights * np.exp(say * wrong)
            weights /= weights.sum()
            yield learner, say

    def _best_rounds(self, X: np.ndarray, y: np.ndarray) -> int:
        """Return the most rounds that score within one standard error of the best, on held-out rows."""
        # A person's last rows are held out, so that the moved copies of a photo stay together.
        held = np.zeros(len(y), bool)
        for label in self.classes_:
            rows = np.flatnonzero(y == label)
            held[rows[int(np.ceil(_FITTING_SHARE * len(rows))) :]] = True
        if not held.any():
            return self.rounds
        probes, truth = X[held], y[held]
        votes = np.zeros((len(probes), len(self.classes_)))
        accuracies = []
        for learner, say in self._boost(X[~held], y[~held], self.rounds):
            votes[np.arange(len(probes)), learner.predict(probes)] += say
            accuracies.append(np.mean(votes.argmax(axis=1) == truth))
        best = max(accuracies)
        enough = best - np.sqrt(best * (1 - best) / len(probes))
        return int(np.flatnonzero(np.array(accuracies) >= enough)[-1]) + 1

"""Feature selection by threshold-based binary particle swarm optimisation (T-BPSO)."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin

_PULL = 2  # Towards a particle's own best, and equally towards the swarm's
_TOP_SPEED = 4  # Leaves every bit a 2% chance to flip.


class SwarmSelector(SelectorMixin, BaseEstimator):
    """Run the swarm `runs` times, and keep the features that at least `threshold` of the runs chose.

    A subset's fitness is its scatter between classes over its scatter within them.
    """

    def __init__(
        self, runs: int = 5, threshold: int = 3, particles: int = 20, steps: int = 60, random_state: int = 0
    ) -> None:
        self.runs = runs
        self.threshold = threshold
        self.particles = particles
        self.steps = steps
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.n_features_in_ = X.shape[1]
        within = np.sum([X[y == label].var(axis=0) * np.mean(y == label) for label in np.unique(y)], axis=0)
        between = X.var(axis=0) - within
        random = np.random.default_rng(self.random_state)
        self.votes_ = np.sum([self._search(between, within, random) for _ in range(self.runs)], axis=0)
        return self

    def _get_support_mask(self) -> np.ndarray:
        return self.votes_ >= min(self.threshold, self.votes_.max())

    def _search(self, between: np.ndarray, within: np.ndarray, random: np.random.Generator) -> np.ndarray:
        shape = (self.particles, len(between))
        velocity, own_best = np.zeros((2, *shape), np.float32)
        own_fitness = np.full(self.particles, -np.inf)
        for _ in range(self.steps):
            chance, to_own, to_swarm = random.random((3, *shape), np.float32)
            position = (chance < expit(velocity)).astype(np.float32)
            fitness = position @ between / (position @ within + 1e-9)
            better = fitness > own_fitness
            own_best[better], own_fitness[better] = position[better], fitness[better]
            swarm_best = own_best[own_fitness.argmax()]
            velocity += _PULL * (to_own * (own_best - position) + to_swarm * (swarm_best - position))
            velocity = velocity.clip(-_TOP_SPEED, _TOP_SPEED)
        return swarm_best.astype(bool)

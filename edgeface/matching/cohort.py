"""The background that each person is told apart from, and the scale that turns an SVM's output into a score.

The cohort is a Gaussian mixture, so no real face ships. A score is minus the base-10 logarithm
of the share of strangers who would match that one person as well: at 4, one in 10,000 would.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeface.core.vectors import unit

_DRAWN = 12_000
_DEVIATIONS, _SHARPNESS = 4.0, 60.0  # How far out a component reaches, and how nearly only the nearest counts
_BAR_WEIGHT, _CROWDING_WEIGHT = 0.35, 0.55


@dataclass(frozen=True, eq=False)
class Cohort:
    metric: np.ndarray  # (D, D) from a vector's identity part to the space that all below is in
    shares: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    factors: np.ndarray  # (K, D, D) Cholesky factors of the covariances
    same_light: np.ndarray  # The light cosine at which the penalty starts, and its slope
    scale: np.ndarray  # Slope and intercept from raw output to score
    usual_score: np.ndarray  # A stranger's mean
    unlike_cosine: np.ndarray  # Only 1% of pairs of one person's photos are less alike than this.

    def place(self, identities: np.ndarray) -> np.ndarray:
        """Return faces (..., D) as the SVMs take them."""
        return unit(identities @ self.metric)

    @cached_property
    def faces(self) -> np.ndarray:
        """The SVMs' negatives. The daemon never needs them."""
        random = np.random.RandomState(0)  # Unlike Generator, its stream is the same in every numpy.
        parts = [
            mean + random.standard_normal((round(_DRAWN * float(share)), len(mean))).astype(np.float32) @ factor.T
            for share, mean, factor in zip(self.shares, self.means, self.factors, strict=True)
        ]
        return unit(np.concatenate(parts))

    def bar_for(self, direction: np.ndarray) -> float:
        """Return one person's own threshold, which is higher for those who are easy to resemble."""
        return _BAR_WEIGHT * float(self._reach(direction))

    def crowding(self, placed: np.ndarray) -> np.ndarray:
        """Return what to take off for faces (..., D) of a kind that the encoder tells apart poorly."""
        return _CROWDING_WEIGHT * self._reach(placed)

    def _reach(self, directions: np.ndarray) -> np.ndarray:
        """Return the cosine that the nearest strangers reach. Drawn faces would add their own luck to it."""
        deviations = np.linalg.norm(directions @ self.factors, axis=-1).T
        reaches = directions @ self.means.T + _DEVIATIONS * deviations
        return np.log(np.exp(_SHARPNESS * (reaches - 1)) @ self.shares) / _SHARPNESS + 1

    def to_score(self, raw: np.ndarray) -> np.ndarray:
        return raw * self.scale[0] + self.scale[1]

    def same_light_penalty(self, light_cosines: np.ndarray) -> np.ndarray:
        """Two people under the same lamp look alike, so a match there must be closer."""
        return self.same_light[1] * np.maximum(light_cosines - self.same_light[0], 0)

"""The background that each person is told apart from, and the scale that turns an SVM's output into a score.

The cohort is drawn from a Gaussian mixture, so no real face ships. A score is minus the base-10 logarithm
of the share of strangers who would match that one person as well: at 4, one in 10,000 would.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeface.core.vectors import unit

_FOR_FITTING, _FOR_CROWDING = 12_000, 2_000
_NEAREST_SHARE = 0.005
_CROWDING_WEIGHT = 0.5


@dataclass(frozen=True, eq=False)
class Cohort:
    shares: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    factors: np.ndarray  # (K, D, D) Cholesky factors of the covariances
    same_light: np.ndarray  # The light cosine at which the penalty starts, and its slope
    scale: np.ndarray  # Slope and intercept from raw output to score
    unlike_cosine: np.ndarray  # Only 1% of pairs of one person's photos are less alike than this.

    def __post_init__(self) -> None:
        _ = self._few_faces  # Drawn now, so that the first face at the door does not wait for it.

    def _sample(self, count: int) -> np.ndarray:
        random = np.random.RandomState(0)  # Unlike Generator, its stream is the same in every numpy.
        parts = [
            mean + random.standard_normal((round(count * float(share)), len(mean))).astype(np.float32) @ factor.T
            for share, mean, factor in zip(self.shares, self.means, self.factors, strict=True)
        ]
        return unit(np.concatenate(parts))

    @cached_property
    def faces(self) -> np.ndarray:
        """The SVMs' negatives. The daemon never needs them."""
        return self._sample(_FOR_FITTING)

    @cached_property
    def _few_faces(self) -> np.ndarray:
        return self._sample(_FOR_CROWDING)

    def bar_for(self, direction: np.ndarray) -> float:
        """Return how high the cohort's nearest faces reach on one person's SVM: their own threshold."""
        return float(_mean_of_nearest(self.faces @ direction))

    def crowding(self, identities: np.ndarray) -> np.ndarray:
        """Return what to take off for faces (..., D) of a kind that the encoder tells apart poorly."""
        return _CROWDING_WEIGHT * _mean_of_nearest(identities @ self._few_faces.T)

    def to_score(self, raw: np.ndarray) -> np.ndarray:
        return raw * self.scale[0] + self.scale[1]

    def same_light_penalty(self, light_cosines: np.ndarray) -> np.ndarray:
        """Two people under the same lamp look alike, so a match there must be closer."""
        return self.same_light[1] * np.maximum(light_cosines - self.same_light[0], 0)


def _mean_of_nearest(outputs: np.ndarray) -> np.ndarray:
    count = round(outputs.shape[-1] * _NEAREST_SHARE)
    return np.partition(outputs, -count, axis=-1)[..., -count:].mean(axis=-1)

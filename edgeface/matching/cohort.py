"""The background that faces are told apart from, and the one equation that scores a face against a template.

The cohort is a Gaussian mixture, so no real face ships. A score is -log10 of the false-match rate: at 4, one stranger
in 10,000 would match that template as well. docs/architecture.md explains each term.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edgeface.core.vectors import identity, light, unit

_DEVIATIONS, _SHARPNESS = 4.0, 60.0  # How far out a component reaches, and how nearly only the nearest counts
_SAME_LIGHT_COSINE = 0.8  # Usual between two visits to one door
SPREAD, OFFSET = -2, -1  # A template is laid out as a vector, and then these two.


class Weights(NamedTuple):
    z_norm: float = 0
    t_norm: float = 0
    pooling: float = 0
    same_light: float = 0
    same_light_from: float = 0  # The cosine between two lights at which that penalty starts
    gallery: float = 0
    household: float = 0
    slope: float = 1
    intercept: float = 0
    cover: float = 0


@dataclass(frozen=True, eq=False)
class Cohort:
    metric: np.ndarray  # From a vector's identity part to the space that all below is in
    shares: np.ndarray  # (K,)
    means: np.ndarray  # (K, D)
    factors: np.ndarray  # (K, D, D) Cholesky factors of the covariances
    weights: Weights

    @property
    def dimensions(self) -> int:
        """Of a vector's identity part."""
        return len(self.metric)

    def place(self, identities: np.ndarray) -> np.ndarray:
        return unit(identities @ self.metric)

    def draw(self, count: int) -> np.ndarray:
        """Return about so many made-up faces, placed. They are the same on every device."""
        random = np.random.RandomState(0)  # Unlike Generator, its stream is the same in every numpy.
        parts = [
            mean + random.standard_normal((round(count * float(share)), len(mean))).astype(np.float32) @ factor.T
            for share, mean, factor in zip(self.shares, self.means, self.factors, strict=True)
        ]
        return unit(np.concatenate(parts))

    @cached_property
    def faces(self) -> np.ndarray:
        """The SVMs' negatives. The daemon never needs them."""
        return self.draw(12_000)

    def reach(self, placed: np.ndarray) -> np.ndarray:
        """Return the cosine that the nearest strangers reach with each of (..., D). It is high for common faces."""
        if placed.ndim == 2 and len(placed) > 256:  # Memory stays flat.
            return np.concatenate([self.reach(placed[start : start + 256]) for start in range(0, len(placed), 256)])
        reaches = placed @ self.means.T + _DEVIATIONS * np.linalg.norm(placed @ self.factors, axis=-1).T
        return np.log(np.exp(_SHARPNESS * (reaches - 1)) @ self.shares) / _SHARPNESS + 1

    def template(self, photos: np.ndarray, direction: np.ndarray | None = None) -> np.ndarray:
        """Return the template of (N, D) vectors. Its direction is by default their mean."""
        mean = self.place(identity(photos)).mean(axis=0)
        direction, spread = unit(mean if direction is None else direction), _spread(mean)
        offset = self.weights.z_norm * self.reach(direction) + self.weights.pooling * spread
        if self.weights.cover:  # What the metric takes out of a photo shows how covered its face is.
            offset += self.weights.cover * np.mean(1 - ((identity(photos) @ self.metric) ** 2).sum(axis=1))
        return np.concatenate([direction, unit(light(photos).sum(axis=0)), spread, offset], dtype=np.float32)

    def scores(self, templates: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """Return (..., templates) for vectors (..., D)."""
        placed, own = self.place(identity(vectors)), templates[:, :SPREAD]
        outputs = placed @ identity(own).T - templates[:, OFFSET] - self.weights.pooling * _spread(identity(vectors))
        return self._score(outputs, self.reach(placed), light(vectors) @ light(own).T)

    def likeness(
        self, face: np.ndarray, faces: np.ndarray, cautious: bool = False, reaches: np.ndarray | None = None
    ) -> np.ndarray:
        """Score (N, D) identity parts against one. Their light is not known; `cautious` takes it to be the same.

        Nearly all of the time goes to their `reaches`, so give those if they are known.
        """
        face, placed = self.place(face), self.place(faces)
        if reaches is None:  # In one pass over the cohort
            own, reaches = np.split(self.reach(np.vstack([face, placed])), [1])
        else:
            own = self.reach(face)
        outputs = placed @ face[:, None] - self.weights.z_norm * own
        return self._score(outputs, reaches, np.array(cautious * _SAME_LIGHT_COSINE))[:, 0]

    def usual_cosine(self, score: float) -> float:
        """Return the cosine at which two ordinary faces reach a score, for where the whole equation costs too much."""
        return self._cosine(score, usual := np.median(self._reaches), usual).item()

    def least_cosine(self, faces: np.ndarray, score: float) -> np.ndarray:
        """Return the cosine to each of (..., D) under which no other face is likely to reach a score: a shortlist."""
        own = self.reach(self.place(faces))
        return self._cosine(score - 1, own, np.minimum(own, self._reaches.min()))

    @cached_property
    def _reaches(self) -> np.ndarray:
        return self.reach(self.draw(200))

    def _cosine(self, score: float, template_reach: np.ndarray, reach: np.ndarray) -> np.ndarray:
        weights = self.weights
        return (score - weights.intercept) / weights.slope + weights.z_norm * template_reach + weights.t_norm * reach

    def _score(self, outputs: np.ndarray, reaches: np.ndarray, light_cosines: np.ndarray) -> np.ndarray:
        weights = self.weights
        same_light = weights.same_light * np.maximum(light_cosines - weights.same_light_from, 0)
        raw = outputs - weights.t_norm * reaches[..., None] - same_light
        return raw * weights.slope + weights.intercept


def _spread(means: np.ndarray) -> np.ndarray:
    """Averaging unit vectors shortens them as it takes their noise out, which brings look-alikes nearer too."""
    return 1 - np.linalg.norm(means, axis=-1, keepdims=True)

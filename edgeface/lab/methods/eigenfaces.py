"""Eigenfaces (Turk and Pentland): PCA of the pixels, then the nearest training face."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from edgeface.lab.learners.linear import LeadingComponents
from edgeface.lab.learners.nearest import NearestNeighbour
from edgeface.lab.methods.base import PaperMethod, Stages


@dataclass(eq=False, repr=False, kw_only=True)
class Eigenfaces(PaperMethod):
    components: int = 80

    PUBLISHED: ClassVar[dict[str, Any]] = {"shift": 0}

    def _describe(self, face: np.ndarray) -> np.ndarray:
        return face.ravel().astype(np.float32)

    def _make_learner(self) -> Pipeline:
        return make_pipeline(LeadingComponents(self.components, self.random_state), NearestNeighbour())

    def _stages(self, face: np.ndarray) -> Stages:
        pca = self.learner_[0]
        rebuilt = pca.transform(self._describe(face)) @ pca.basis_.T + pca.mean_
        strongest = [(f"Eigenface {n}", axis) for n, axis in enumerate(pca.basis_.T[:3], start=1)]
        pictures = [("Mean face", pca.mean_), *strongest, ("Rebuilt from its components", rebuilt)]
        return [(caption, pixels.reshape(face.shape)) for caption, pixels in pictures]

"""Adaptive fine-tuned AdaBoost on Gabor features, after filtering, segmentation and swarm selection."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import cv2
import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier

from edgeface.descriptors.blocks import Grid
from edgeface.descriptors.gabor_bank import DIRECTIONS, SCALES, block_gabor, gabor_magnitudes
from edgeface.lab.dataset import Sample
from edgeface.lab.learners.boosting import FineTunedAdaBoost
from edgeface.lab.learners.linear import SubspaceDiscriminant
from edgeface.lab.learners.segmentation import FaceSegmenter, enhance, outline
from edgeface.lab.learners.swarm import SwarmSelector
from edgeface.lab.methods.base import Images, PaperMethod, Stages, to_square

# Each stage that can be switched, by its parameter
STAGES = {
    "median": "median filter",
    "enhancement": "contour-based enhancement",
    "segmentation": "k-means and partition tree",
    "selection": "swarm selection",
    "tune_rounds": "tuning of the rounds",
}


@dataclass(eq=False, repr=False, kw_only=True)
class Afta(PaperMethod):
    median: bool = False
    enhancement: bool = True
    segmentation: bool = False
    selection: bool = True
    tune_rounds: bool = True
    grid: Grid = (8, 8)
    normalise: bool = True  # Each block's root magnitudes, to unit length
    weak_learner: str = "discriminant"  # Or "tree"
    rounds: int = 100

    PUBLISHED: ClassVar[dict[str, Any]] = {
        "shift": 0,
        "median": True,
        "enhancement": True,
        "segmentation": True,
        "normalise": False,
        "weak_learner": "tree",
        "rounds": 200,
    }

    def fit(self, X: Images, y: Any) -> Self:
        samples = [Sample.of(image) for image in X]
        if self.segmentation:
            self.segmenter_ = FaceSegmenter().fit([self._cleaned(sample) for sample in samples])
        return super().fit(self._segmented(samples), y)

    def scores(self, X: Images) -> np.ndarray:
        return super().scores(self._segmented([Sample.of(image) for image in X]))

    def _segmented(self, samples: list[Sample]) -> list[Sample]:
        """A cut depends on the training part, so it is a new sample that no later fit sees."""
        if not self.segmentation:
            return samples
        return [Sample.of(self.segmenter_.cut(self._cleaned(sample))) for sample in samples]

    def _face(self, sample: Sample) -> np.ndarray:
        return to_square(sample.read(), self.side) if self.segmentation else self._cleaned(sample)

    def _cleaned(self, sample: Sample) -> np.ndarray:
        key = (self.side, self.median, self.enhancement)
        return sample.kept(key, lambda: self._cleaning(PaperMethod._face(self, sample))[-1][1])

    def _cleaning(self, face: np.ndarray) -> Stages:
        steps = [("", face)]
        if self.median:
            steps.append(("Median filter", face := cv2.medianBlur(face, 3)))
        if self.enhancement:
            inside = outline(face)
            steps += [("Contour", inside * np.uint8(255)), ("Enhanced", enhance(face, inside))]
        return steps

    def _describe(self, face: np.ndarray) -> np.ndarray:
        blocks = block_gabor(face, self.grid)
        if self.normalise:
            blocks = np.sqrt(blocks)
            blocks /= np.linalg.norm(blocks, axis=1, keepdims=True) + 0.1  # A flat block stays near zero.
        return blocks.ravel()

    def _make_learner(self) -> Pipeline:
        weak, learning_rate = {
            "tree": (DecisionTreeClassifier(max_depth=8, max_features="sqrt"), 1),
            "discriminant": (SubspaceDiscriminant(), 0.1),
        }[self.weak_learner]
        selector = SwarmSelector(random_state=self.random_state) if self.selection else "passthrough"
        boosting = FineTunedAdaBoost(weak, self.rounds, learning_rate, self.tune_rounds, self.random_state)
        return Pipeline([("selector", selector), ("boosting", boosting)])

    def _stages(self, face: np.ndarray) -> Stages:
        steps = self._cleaning(face)
        if self.segmentation:
            steps += self.segmenter_.stages(steps[-1][1])
        magnitudes = gabor_magnitudes(to_square(steps[-1][1], self.side))
        bank = magnitudes.reshape(SCALES, DIRECTIONS, self.side, self.side)
        steps.append(("Gabor magnitudes, 5 scales by 8 directions", np.block([list(scale) for scale in bank])))
        if self.selection:
            chosen = self.learner_["selector"].get_support()
            caption = f"Where the {chosen.sum()} selected of {chosen.size} features lie"
            steps.append((caption, chosen.reshape(*self.grid, -1).sum(axis=-1)))
        return steps[1:]

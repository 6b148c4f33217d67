"""Strings of successive values, counted as dictionary words and matched under the Hellinger distance."""

from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from edgeface.descriptors.blocks import Grid
from edgeface.descriptors.ssv import MAX_LETTERS, strings
from edgeface.lab.learners.dictionaries import StringWords
from edgeface.lab.learners.nearest import NearestNeighbour
from edgeface.lab.methods.base import PaperMethod, Stages, even_light


@dataclass(eq=False, repr=False, kw_only=True)
class Ssv(PaperMethod):
    grid: Grid = (5, 5)
    letters: int = 4
    words: int = 96
    smooth: bool = True  # Walk on the blurred logarithm
    by_contrast: bool = True  # A string counts by the square of its first step

    PUBLISHED: ClassVar[dict[str, Any]] = {
        "shift": 0,
        "grid": (4, 4),
        "letters": MAX_LETTERS,
        "words": 200,
        "smooth": False,
        "by_contrast": False,
    }

    def _describe(self, face: np.ndarray) -> np.ndarray:
        grey = cv2.GaussianBlur(even_light(face), (0, 0), 0.7) if self.smooth else face.astype(np.float32)
        first_steps = np.stack([cv2.dilate(grey, None) - grey, grey - cv2.erode(grey, None)])
        counts = first_steps**2 if self.by_contrast else np.ones_like(first_steps)
        packed = strings(grey, self.letters)
        # Short strings fit 16 bits, as does any count: that halves a large folder's memory.
        return np.stack([packed, counts]).astype(np.uint16 if self.letters <= 4 else np.uint32)

    def _make_learner(self) -> Pipeline:
        return make_pipeline(StringWords(self.words, self.grid), NearestNeighbour())

    def _stages(self, face: np.ndarray) -> Stages:
        packed, counts = self._describe(face)
        rising, falling = self.learner_[0].look_up(packed)
        weights = [("What each string counts", np.sqrt(counts.sum(axis=0)))] if self.by_contrast else []
        return [("Words of the rising strings", rising), ("Words of the falling strings", falling), *weights]

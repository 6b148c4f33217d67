"""BLCM with fuzzy LBP, and the four baselines that its paper compares it with, on the same classifiers."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import cv2
import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from edgeface.core.errors import EdgefaceError
from edgeface.descriptors.blcm import binarise, block_blcm
from edgeface.descriptors.blocks import Grid
from edgeface.descriptors.flbp import block_flbp, to_uniform
from edgeface.descriptors.glcm import LEVELS, block_glcm
from edgeface.descriptors.lbp import lbp_codes
from edgeface.lab.learners.dictionaries import VisualWords
from edgeface.lab.learners.linear import Discriminant
from edgeface.lab.methods.base import Images, PaperMethod, Stages, even_light

PAPER_TREES = 47
SIFT_STEP = 4
MAX_FOREST_PEOPLE = 300  # Every node holds a count for everybody, so memory grows with the square.


@dataclass(eq=False, repr=False, kw_only=True)
class TextureMethod(PaperMethod):
    grid: Grid = (8, 8)
    discriminant: bool = True
    classifier: str = "forest"  # Or "network", or "svm"
    trees: int = 200
    random_cuts: bool = True  # Extremely randomised trees

    PUBLISHED: ClassVar[dict[str, Any]] = {
        "side": 128,
        "shift": 0,
        "grid": (1, 1),
        "discriminant": False,
        "trees": PAPER_TREES,
        "random_cuts": False,
    }

    def fit(self, X: Images, y: Any) -> Self:
        if self.classifier == "forest" and (people := len(np.unique(y))) > MAX_FOREST_PEOPLE:
            raise EdgefaceError(
                f"A forest is limited to {MAX_FOREST_PEOPLE} people, and there are {people}. "
                "Use --classifier svm, or keep fewer people with --min-photos."
            )
        return super().fit(X, y)

    def _make_learner(self) -> Pipeline:
        forest = ExtraTreesClassifier if self.random_cuts else RandomForestClassifier
        classifier = {
            "forest": forest(self.trees),
            "network": MLPClassifier(solver="lbfgs", alpha=0.1, max_iter=500),
            "svm": LinearSVC(),
        }[self.classifier].set_params(random_state=self.random_state)
        return make_pipeline(Discriminant() if self.discriminant else StandardScaler(), classifier)


@dataclass(eq=False, repr=False, kw_only=True)
class Blcm(TextureMethod):
    def _describe(self, face: np.ndarray) -> np.ndarray:
        return block_blcm(binarise(face), self.grid).ravel()

    def _stages(self, face: np.ndarray) -> Stages:
        binary = binarise(face)
        correlation = block_blcm(binary, self.grid)[:, 4].reshape(self.grid)
        by_block = [("BLCM correlation at 0°, by block", correlation)] if correlation.size > 1 else []
        return [("Laplacian, binarised", binary * np.uint8(255)), *by_block]


@dataclass(eq=False, repr=False, kw_only=True)
class Flbp(TextureMethod):
    radii: tuple[int, ...] = (1, 3)
    fuzziness: float = 16
    hesitation: float = 0.5
    uniform: bool = True  # The roots of 59 bins, not all 256
    logarithm: bool = True

    PUBLISHED: ClassVar[dict[str, Any]] = TextureMethod.PUBLISHED | {
        "radii": (1,),
        "fuzziness": 5,
        "uniform": False,
        "logarithm": False,
    }

    def _describe(self, face: np.ndarray) -> np.ndarray:
        grey = even_light(face) if self.logarithm else face
        full = np.concatenate(
            [block_flbp(grey, self.grid, radius, self.fuzziness, self.hesitation) for radius in self.radii]
        )
        return (np.sqrt(to_uniform(full)) if self.uniform else full).ravel()

    def _stages(self, face: np.ndarray) -> Stages:
        light = [("Logarithm", even_light(face))] if self.logarithm else []
        return light + [(f"Likeliest code, radius {r}", lbp_codes(face, r)) for r in self.radii]


@dataclass(eq=False, repr=False, kw_only=True)
class Fblcm(Flbp, Blcm):
    blcm_weight: float = 0.2

    def _describe(self, face: np.ndarray) -> np.ndarray:
        return np.concatenate([self.blcm_weight * Blcm._describe(self, face), Flbp._describe(self, face)])

    def _stages(self, face: np.ndarray) -> Stages:
        return Blcm._stages(self, face) + Flbp._stages(self, face)


@dataclass(eq=False, repr=False, kw_only=True)
class Glcm(TextureMethod):
    def _describe(self, face: np.ndarray) -> np.ndarray:
        return block_glcm(face, self.grid).ravel()

    def _stages(self, face: np.ndarray) -> Stages:
        return [(f"{LEVELS} grey levels", face - face % (256 // LEVELS))]


@dataclass(eq=False, repr=False, kw_only=True)
class BagOfWords(TextureMethod):
    """Upright SIFT every four pixels, counted as k-means words."""

    grid: Grid = (4, 4)
    words: int = 200

    PUBLISHED: ClassVar[dict[str, Any]] = TextureMethod.PUBLISHED | {"side": 64}

    def _describe(self, face: np.ndarray) -> np.ndarray:
        places = range(SIFT_STEP // 2, self.side, SIFT_STEP)
        points = [cv2.KeyPoint(x, y, size=2, angle=0) for y in places for x in places]
        _, descriptors = cv2.SIFT_create().compute(face, points)
        return descriptors.astype(np.uint8).reshape(len(places), len(places), -1)

    def _make_learner(self) -> Pipeline:
        words = VisualWords(self.words, self.grid, self.random_state)
        return Pipeline([("words", words), *super()._make_learner().steps])

    def _stages(self, face: np.ndarray) -> Stages:
        return [("The word at each point", self.learner_["words"].look_up(self._describe(face)))]

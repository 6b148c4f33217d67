"""What the methods share. A method's fields are its scikit-learn parameters, with the tuned values."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import cv2
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from edgeface.lab.dataset import Sample

Images = Sequence[np.ndarray | Sample]
Stages = list[tuple[str, np.ndarray]]

# (mirrored, right, down), in shifts
_VIEWS = ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, -1, 0), (1, 1, 0), (1, -1, 0), (0, 0, 1), (0, 0, -1))
_BATCH = 256


class FaceMethod(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose X is a sequence of uint8 images of any sizes, grey or BGR."""

    PUBLISHED: ClassVar[dict[str, Any]] = {}  # The settings that give the paper's own form
    classes_: np.ndarray

    @abstractmethod
    def fit(self, X: Images, y: Any) -> Self: ...

    @abstractmethod
    def scores(self, X: Images) -> np.ndarray:
        """Return (images, classes), higher for a better match."""

    @abstractmethod
    def stages(self, image: np.ndarray) -> Stages:
        """Return captioned pictures of what each stage of the fitted method makes of an image."""

    def predict(self, X: Images) -> np.ndarray:
        best = self.scores(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: Images) -> np.ndarray:
        scores = self.scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


@dataclass(eq=False, repr=False, kw_only=True)
class PaperMethod(FaceMethod):
    """Scale the whole photo to a grey square, describe it, and learn from the descriptions."""

    side: int = 64
    shift: int = 3  # Also train on copies mirrored, and moved by this many pixels; 0 for no copies
    random_state: int = 0

    @abstractmethod
    def _describe(self, face: np.ndarray) -> np.ndarray:
        """Describe a uint8 (side, side) face. This learns nothing, so one result serves every split."""

    @abstractmethod
    def _make_learner(self) -> Pipeline: ...

    @abstractmethod
    def _stages(self, face: np.ndarray) -> Stages: ...

    def fit(self, X: Images, y: Any) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        self._settings = (type(self), repr(self.get_params() | {"random_state": None}))
        views = _VIEWS if self.shift else _VIEWS[:1]
        rows = np.stack([self._row(sample, view) for sample in map(Sample.of, X) for view in views])
        self.learner_ = self._make_learner().fit(rows, np.repeat(labels, len(views)))
        return self

    def scores(self, X: Images) -> np.ndarray:
        check_is_fitted(self, "learner_")
        return np.concatenate([self._score_batch(X[at : at + _BATCH]) for at in range(0, len(X), _BATCH)])

    def stages(self, image: np.ndarray) -> Stages:
        face = self._square(image)
        return [(f"Grey, {self.side}x{self.side}", face), *self._stages(face)]

    def _score_batch(self, images: Images) -> np.ndarray:
        rows = np.stack([self._row(Sample.of(image), _VIEWS[0]) for image in images])
        if not hasattr(self.learner_[-1], "decision_function"):
            return self.learner_.predict_proba(rows)
        scores = self.learner_.decision_function(rows)
        return scores if scores.ndim == 2 else np.stack([-scores, scores], axis=1)

    def _row(self, sample: Sample, view: tuple[int, int, int]) -> np.ndarray:
        return sample.kept((self._settings, view), lambda: self._describe(self._moved(self._face(sample), *view)))

    def _face(self, sample: Sample) -> np.ndarray:
        return sample.kept(self.side, lambda: self._square(sample.read()))

    def _square(self, image: np.ndarray) -> np.ndarray:
        return to_square(image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), self.side)

    def _moved(self, face: np.ndarray, mirrored: int, right: int, down: int) -> np.ndarray:
        padded = cv2.copyMakeBorder(face, *[self.shift] * 4, cv2.BORDER_REPLICATE)
        top, left = (1 - down) * self.shift, (1 - right) * self.shift
        moved = padded[top : top + self.side, left : left + self.side]
        return np.ascontiguousarray(moved[:, ::-1] if mirrored else moved)


def to_square(grey: np.ndarray, side: int) -> np.ndarray:
    # Area interpolation would enlarge into flat squares, whose edges the descriptors take for texture.
    interpolation = cv2.INTER_AREA if max(grey.shape) >= side else cv2.INTER_LINEAR
    return cv2.resize(grey, (side, side), interpolation=interpolation)


def even_light(grey: np.ndarray) -> np.ndarray:
    """Return the float32 logarithm, scaled to 0-255: an edge in shadow then counts like one in light."""
    return np.log1p(grey / np.float32(16)) * np.float32(255 / np.log1p(255 / 16))

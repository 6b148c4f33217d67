"""Presentation attack detection: whether a look is of a real face or of a picture of one, by MiniFASNet."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.models.loading import Model
from edgeface.vision.geometry import kept_inside, quarter_turns
from edgeface.vision.mesh import Face

_REAL, _PICTURE = 3.0, -5.0  # The sums of logits at which a sequential test (Wald's) stops
_PLAIN = 4.0  # Beyond this logit, the first network needs no second opinion.
_LEAST_MARGIN = 1.5  # Face heights. In a smaller picture, a print's edges and the hands that hold it are out of view.
_LEAST_COLOUR, _COLOUR_MARGIN = 0.01, 4  # Of the brightness, within so many face heights
# To the networks, pure grey is the mark of a print. A faint cast takes that mark away, and leaves the others.
_CAST, _CAST_BIAS = (1.05, 1, 0.975, 0), -0.5


class LivenessReading(NamedTuple):
    logit: float  # Over 0 speaks for a real face.
    fair: bool  # The picture had colour, and showed enough round the face.


def shows_real(readings: Sequence[LivenessReading]) -> bool | None:
    """Return False for a picture, and None while the readings do not tell."""
    total = sum(reading.logit for reading in readings)
    return True if total >= _REAL else False if total <= _PICTURE else None


class Liveness:
    def __init__(self, models: Sequence[Model]) -> None:
        self._models = models

    def read(self, face: Face) -> LivenessReading:
        grey, logits = _is_grey(_scene(face, _COLOUR_MARGIN, 32)), list[float]()
        for model in self._models:
            scene = _scene(face, model.input.margin, model.input.side)
            printed, live, replayed = model(cv2.multiply(scene, _CAST) if grey else scene)[0].ravel()
            logits.append(live - np.logaddexp(printed, replayed))
            if abs(logits[0]) >= _PLAIN and not grey:
                break
        roomy = min(face.image.shape[:2]) >= _LEAST_MARGIN * face.square.side
        return LivenessReading(float(np.mean(logits)) + grey * _CAST_BIAS, roomy and not grey)


def _scene(face: Face, margin: float, size: int) -> np.ndarray:
    """Cut as the networks' maker does: moved and shrunk to stay inside the picture, and sampled without smoothing."""
    height, width = face.image.shape[:2]
    side = int(min(margin * face.square.side, height, width))
    x, y = kept_inside(face.square.x, side, width), kept_inside(face.square.y, side, height)
    left, top = int(x - side / 2), int(y - side / 2)
    scene = cv2.resize(face.image[top : top + side, left : left + side], (size, size))
    return np.ascontiguousarray(np.rot90(scene, quarter_turns(face.square)))


def _is_grey(bgr: np.ndarray) -> bool:
    blue, green, red = cv2.split(bgr)
    colour = cv2.norm(blue, green, cv2.NORM_L1) + cv2.norm(red, green, cv2.NORM_L1)
    return colour <= 2 * _LEAST_COLOUR * cv2.norm(green, cv2.NORM_L1)

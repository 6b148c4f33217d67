"""Finding faces with BlazeFace (full range)."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.models.loading import Model
from edgeface.vision.exposure import lift_shadows
from edgeface.vision.geometry import Square, apart, cut, transform

_ANCHOR_STEP = 4
_SIXTHS = 6  # The network halves its 192 pixels five times, so it takes only whole sixths of them.
LEAST_LOGIT = -0.4  # Generous, as the mesh has the last word on whether it is a face.
HINT_LOGIT = -1.5  # Of a small or a covered face

Shares = tuple[float, float]  # Of a square's side, across and down


class Detection(NamedTuple):
    square: Square  # Brow to chin, tilted as the eyes are
    logit: float


class Detector:
    def __init__(self, model: Model) -> None:
        self._model = model

    def detect(
        self, bgr: np.ndarray, region: Square, least_logit: float = LEAST_LOGIT, shares: Shares = (1, 1)
    ) -> list[Detection]:
        """Return the faces in a square of the image, surest first. Given `shares`, only its middle is searched."""
        size = self._model.input.side
        extent = round(shares[0] * size), round(shares[1] * size)
        to_image = region.to_image(size, extent)
        rows, logits = self._model(lift_shadows(cut(bgr, to_image, extent, cv2.BORDER_CONSTANT)))
        hits = np.nonzero(logits[0, ..., 0] > least_logit)
        rows, logits = rows[0][hits], logits[0, ..., 0][hits]
        centres = rows[:, :2] + (np.column_stack(hits[::-1]) + 0.5) * _ANCHOR_STEP - 0.5
        found = []
        while len(rows):
            best = logits.argmax()
            # Anchors that fired on the same face are averaged, which steadies the box.
            same = np.abs(centres - centres[best]).max(axis=1) <= 0.4 * abs(rows[best, 2])
            weights = 1 / (1 + np.exp(-logits[same]))
            weights /= weights.sum()
            row = weights @ rows[same]
            x, y = transform(weights @ centres[same], to_image).tolist()
            tilt = math.atan2(row[7] - row[5], row[6] - row[4])
            side = float(row[2:4].max()) * region.side / size
            found.append(Detection(Square(x, y, side, region.angle + tilt), float(logits[best])))
            rows, logits, centres = rows[~same], logits[~same], centres[~same]
        return found


def searchable(across: float, down: float) -> Shares:
    """Return the least shares that can be searched and are no less than these."""
    across, down = (min(math.ceil(share * _SIXTHS), _SIXTHS) / _SIXTHS for share in (across, down))
    return across, down


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """Keep the surest detection of each face, where regions overlap."""
    kept: list[Detection] = []
    for one in sorted(detections, key=lambda detection: -detection.logit):
        if all(apart(one.square, other.square) > 0.5 for other in kept):
            kept.append(one)
    return kept


def tiles(x1: float, y1: float, x2: float, y2: float, side: float, shares: Shares = (1, 1)) -> list[Square]:
    """Cover a box with squares, or with their middles, which overlap by at least a fifth."""

    def centres(low: float, high: float, span: float) -> list[float]:
        if high - low <= span * 1.05:
            return [(low + high) / 2]
        count = math.ceil((high - low - span) / (span * 0.8)) + 1
        return np.linspace(low + span / 2, high - span / 2, count).tolist()

    return [Square(x, y, side) for y in centres(y1, y2, side * shares[1]) for x in centres(x1, x2, side * shares[0])]

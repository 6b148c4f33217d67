"""Following faces by place and by a tiny thumbnail. Who a track shows is the visit's business."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from edgeface.core.types import Frame
from edgeface.vision.detection import LEAST_LOGIT, Detection
from edgeface.vision.encoding import Look
from edgeface.vision.finding import Finder, proof_for
from edgeface.vision.geometry import Square, apart
from edgeface.vision.quality import HINTED, SEEN_WELL, SURE_ASPECT, SURE_PRESENCE, USABLE, Proof

MAX_TRACKS = 24  # In a larger crowd, a face too small to name gives way to one that is not.
_KEPT_UNSEEN_S = 1.0
_FOLLOW_S = 0.19
_FUTILE_S = 0.5  # For so long, the mesh is not asked again where it saw no face.
_SOONEST_S = 0.59  # Between landmarks that only a change asks for, while the detector vouches for the face
_RESTING_SPEED = 0.5  # Face heights a second
_FOLLOWED_PRESENCE = 6.0  # With no detection behind it, the mesh alone must be surer.
_WORTH_A_MESH = 0.95 * USABLE.side  # The detector's sizes are rough.
_THUMBNAIL, _SEARCHED = 20, 44  # Pixels: the face, and the area in which it is sought
_FOUND, _UNCHANGED, _STEADY = 0.6, 0.8, 0.93  # Correlations with the thumbnail. Two people hardly reach the last.


@dataclass(eq=False)
class Track:
    square: Square
    seen_s: float
    fit_every_s: float = 0  # Between landmarks. A face that changes gets them anyway.
    fitted_s: float = -math.inf
    speed: tuple[float, float] = (0, 0)  # Pixels a second
    thumbnail: np.ndarray | None = None
    misses: int = 0  # In a row
    steady: bool = True  # It has barely changed since that fit.
    doubted: bool = False  # By the mesh at its last fit, as a covered face is

    @property
    def resting(self) -> bool:
        return not self.misses and math.hypot(*self.speed) < _RESTING_SPEED * self.square.side

    @property
    def approaching(self) -> bool:
        """Whether it may soon be large enough for landmarks. Until then only the detector tells its size."""
        return not self.misses and not self.resting and 0.7 * _WORTH_A_MESH < self.square.side < _WORTH_A_MESH

    @property
    def passing(self) -> bool:
        """Whether it is near and on the move, so that someone may come into view from behind it."""
        return not self.resting and self.square.side >= _WORTH_A_MESH

    def expected(self, now_s: float) -> Square:
        ahead_s, (x, y, side, angle) = min(now_s - self.seen_s, 0.5), self.square
        return Square(x + self.speed[0] * ahead_s, y + self.speed[1] * ahead_s, side, angle)

    def due(self, now_s: float) -> bool:
        return self.misses < 3 and now_s - self.seen_s >= min(self.fit_every_s, _FOLLOW_S)

    def seek(self, bgr: np.ndarray, near: Square) -> tuple[Square, float]:
        """Return where the thumbnail fits best, and how well. The mesh cannot do this: far off, it guesses."""
        if self.thumbnail is None:
            return near, 0
        area = _grey_cut(bgr, near.scaled(_SEARCHED / _THUMBNAIL), _SEARCHED)
        _, correlation, _, corner = cv2.minMaxLoc(cv2.matchTemplate(area, self.thumbnail, cv2.TM_CCOEFF_NORMED))
        right, down = ((edge - (_SEARCHED - _THUMBNAIL) / 2) * near.side / _THUMBNAIL for edge in corner)
        return near._replace(x=near.x + right, y=near.y + down), correlation

    def move(self, square: Square, now_s: float) -> None:
        if elapsed_s := now_s - self.seen_s:
            step = (square.x - self.square.x) / elapsed_s, (square.y - self.square.y) / elapsed_s
            self.speed = 0.7 * step[0] + 0.3 * self.speed[0], 0.7 * step[1] + 0.3 * self.speed[1]
        self.square, self.seen_s, self.misses = square, now_s, 0


class Tracker:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self.tracks: list[Track] = []
        self._refuted: list[tuple[float, Detection]] = []  # And when

    def pace(self, fit_every_s: Mapping[Track, float]) -> None:
        """Say how often landmarks are wanted of each track."""
        for track, interval_s in fit_every_s.items():
            track.fit_every_s = interval_s

    def follow(self, frame: Frame, detections: list[Detection]) -> dict[Track, Look | None]:
        """Return the tracks seen in this frame, with landmarks where those were needed."""
        now_s, seen = frame.monotonic_s, dict[Track, Look | None]()
        # A slow camera's gaps are no reason to give a face up: it must have been sought and missed.
        self.tracks = [track for track in self.tracks if not track.misses or now_s - track.seen_s <= _KEPT_UNSEEN_S]
        self._refuted = [(then_s, one) for then_s, one in self._refuted if now_s - then_s < _FUTILE_S]
        detected = self._assign(
            [one for one in detections if one.logit > LEAST_LOGIT or one.square.side >= _WORTH_A_MESH], now_s
        )
        for track in [*detected, *(track for track in self.tracks if track not in detected and track.due(now_s))]:
            square, look = self._find(track, frame, detected.get(track))
            if not square and track.thumbnail is None:
                self._refuted.append((now_s, detected[track]))
            # Where one face passes behind another, both tracks land on the one in front.
            if not square or any(apart(square, other.square) < 0.35 for other in seen):
                track.misses += 1
                continue
            track.move(square, now_s)
            if look or track in detected:
                track.thumbnail = _grey_cut(frame.bgr, square, _THUMBNAIL)
            if look or (track in detected and square.side < _WORTH_A_MESH):
                track.fitted_s = now_s
            if look:
                track.steady, track.doubted = True, look.face.presence < SURE_PRESENCE
            seen[track] = look
        self.tracks = [track for track in self.tracks if track.thumbnail is not None]
        return seen

    def _find(self, track: Track, frame: Frame, detection: Detection | None) -> tuple[Square | None, Look | None]:
        boxed = detection and detection.square
        # The detector now and then boxes a known face far too tightly.
        detected = boxed and boxed._replace(side=max(boxed.side, 0.92 * track.square.side))
        if detected and detected.side < _WORTH_A_MESH:
            track.steady = False
            return detected, None
        since_fit_s = frame.monotonic_s - track.fitted_s
        sought, correlation = track.seek(frame.bgr, boxed or track.expected(frame.monotonic_s))
        track.steady &= correlation >= _STEADY
        if not detected and correlation < _FOUND:
            return None, None
        square = detected or sought
        if square.side < _WORTH_A_MESH:  # Only the detector vouches for these, and a wall would match for ever.
            if since_fit_s <= _KEPT_UNSEEN_S:
                return square, None
            if track.misses:
                return None, None
        elif since_fit_s < track.fit_every_s and (correlation >= _UNCHANGED or (detected and since_fit_s < _SOONEST_S)):
            return square, None
        proof = proof_for(detection) if detection else Proof(_FOLLOWED_PRESENCE, 0 if track.doubted else 1)
        if square.side < SEEN_WELL.side and track.thumbnail is None and proof is HINTED:
            proof = proof._replace(covered=1)  # So small a covered face can wait, and that test is dear.
        known = track.thumbnail is not None and track.square.side >= _WORTH_A_MESH
        # Among a video's many frames, something that is no face would soon pass a photo's bar.
        look = self._finder.look(frame.bgr, square, Proof(proof.presence, max(proof.covered, SURE_ASPECT), known))
        return look.face.square if look else None, look

    def _was_refuted(self, new: Detection) -> bool:
        """A face that turns to the camera is detected more surely than before, and gets another try at once."""
        return any(apart(new.square, old.square) < 0.7 and new.logit < old.logit + 1 for _, old in self._refuted)

    def _assign(self, detections: list[Detection], now_s: float) -> dict[Track, Detection]:
        """Pair detections with tracks, nearest first; the rest start new tracks."""
        costs = []
        for track in self.tracks:
            expected = track.expected(now_s)
            for one in detections:
                cost = apart(expected, one.square) + 1.5 * abs(math.log(one.square.side / expected.side))
                if cost < 1.2:
                    costs.append((cost, track, one))
        pairs: dict[Track, Detection] = {}
        for _, track, one in sorted(costs, key=lambda entry: entry[0]):
            if track not in pairs and one not in pairs.values():
                pairs[track] = one
        new = (one for one in set(detections) - set(pairs.values()) if not self._was_refuted(one))
        for one in sorted(new, key=lambda one: (-one.square.side, one)):
            if len(self.tracks) == MAX_TRACKS:
                smallest = min(self.tracks, key=lambda track: track.square.side)
                if smallest.square.side < USABLE.side <= one.square.side:
                    self.tracks.remove(smallest)
                    pairs.pop(smallest, None)
            if len(self.tracks) < MAX_TRACKS:
                self.tracks.append(Track(one.square, now_s))
                pairs[self.tracks[-1]] = one
        # A mere hint places a followed face worse than its thumbnail does.
        return {
            track: one
            for track, one in pairs.items()
            if one.logit > LEAST_LOGIT or track.thumbnail is None or track.misses
        }


def _grey_cut(bgr: np.ndarray, square: Square, size: int) -> np.ndarray:
    """Sample at twice the size and average: rough, but the cost does not grow with the face."""
    to_image = square._replace(angle=0).to_image(2 * size)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(bgr, to_image, (2 * size, 2 * size), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(cv2.cvtColor(sampled, cv2.COLOR_BGR2GRAY), (size, size), interpolation=cv2.INTER_AREA)

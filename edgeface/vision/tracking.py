"""Following faces by place alone. Whether a track still shows the same person is the visit's business."""

import math
from dataclasses import dataclass

from edgeface.core.types import Frame
from edgeface.vision.detection import Detection
from edgeface.vision.geometry import Square, apart
from edgeface.vision.mesh import Face, Mesh
from edgeface.vision.quality import LEAST_PRESENCE, USABLE

MAX_TRACKS = 24  # A larger crowd is followed largest face first.
_KEPT_UNSEEN_S = 1.0
_MOVING_S, _RESTING_S = 0.19, 0.39  # Between fits of the mesh
_RESTING_SPEED = 0.4  # Face heights a second
_SURE_PRESENCE = 6.0  # With no detection behind it, the mesh alone must be surer.
_WORTH_A_MESH = 0.8 * USABLE.side


@dataclass(eq=False)
class Track:
    square: Square
    seen_s: float
    tried_s: float = -math.inf
    speed: tuple[float, float] = (0, 0)  # Pixels a second
    sightings: int = 0
    misses: int = 0  # In a row
    eager: bool = False  # Set by the caller to have this face on every frame it offers

    def expected(self, now_s: float) -> Square:
        ahead_s = min(now_s - self.seen_s, 0.5)
        return self.square._replace(
            x=self.square.x + self.speed[0] * ahead_s, y=self.square.y + self.speed[1] * ahead_s
        )

    def due(self, now_s: float) -> bool:
        if self.square.side < _WORTH_A_MESH or self.misses >= 2:
            return False
        resting = self.sightings > 2 and not self.misses and math.hypot(*self.speed) < _RESTING_SPEED * self.square.side
        return self.eager or now_s - self.tried_s >= (_RESTING_S if resting else _MOVING_S)

    def move(self, square: Square, now_s: float) -> None:
        if elapsed_s := now_s - self.seen_s:
            step = (square.x - self.square.x) / elapsed_s, (square.y - self.square.y) / elapsed_s
            self.speed = 0.7 * step[0] + 0.3 * self.speed[0], 0.7 * step[1] + 0.3 * self.speed[1]
        self.square, self.seen_s, self.misses = square, now_s, 0
        self.sightings += 1


class Tracker:
    def __init__(self, mesh: Mesh) -> None:
        self._mesh = mesh
        self.tracks: list[Track] = []

    def follow(self, frame: Frame, detections: list[Detection]) -> dict[Track, Face | None]:
        """Return the tracks seen in this frame, with landmarks unless the face is too small to need them."""
        now_s, seen = frame.monotonic_s, dict[Track, Face | None]()
        self.tracks = [track for track in self.tracks if _alive(track, now_s)]
        detected = self._assign([detection.square for detection in detections], now_s)
        for track in [
            *detected,
            *(track for track in self.tracks if track not in detected and track.due(now_s)),
        ]:
            square = detected.get(track) or track.expected(now_s)
            face = None
            if square.side >= _WORTH_A_MESH:
                track.tried_s = now_s
                face = self._mesh.refine(frame.bgr, square)
                absent = face.presence < (LEAST_PRESENCE if track in detected else _SURE_PRESENCE)
                # Where one face passes behind another, both tracks land on the one in front.
                if absent or any(apart(face.square, other.square) < 0.35 for other in seen):
                    track.misses += 1
                    continue
            track.move(face.square if face else square, now_s)
            seen[track] = face
        self.tracks = [track for track in self.tracks if track.sightings]
        return seen

    def _assign(self, squares: list[Square], now_s: float) -> dict[Track, Square]:
        """Pair detections with tracks, nearest first; the rest start new tracks."""
        costs = []
        for track in self.tracks:
            expected = track.expected(now_s)
            for square in squares:
                cost = apart(expected, square) + 1.5 * abs(math.log(square.side / expected.side))
                if cost < 1.1:
                    costs.append((cost, track, square))
        pairs: dict[Track, Square] = {}
        for _, track, square in sorted(costs, key=lambda entry: entry[0]):
            if track not in pairs and square not in pairs.values():
                pairs[track] = square
        for square in sorted(set(squares) - set(pairs.values()), key=lambda square: (-square.side, square)):
            if len(self.tracks) < MAX_TRACKS:
                self.tracks.append(Track(square, now_s))
                pairs[self.tracks[-1]] = square
        return pairs


def _alive(track: Track, now_s: float) -> bool:
    """A slow camera's gaps are no reason to give a face up: the mesh must have tried and missed."""
    given_up = track.misses or track.square.side < _WORTH_A_MESH
    return not given_up or now_s - track.seen_s <= _KEPT_UNSEEN_S

"""Every face in a still picture."""

import math

import numpy as np

from edgeface.vision.detection import LEAST_LOGIT, Detection, Detector, distinct, tiles
from edgeface.vision.geometry import Square, apart
from edgeface.vision.mesh import Face, Mesh
from edgeface.vision.quality import LEAST_PRESENCE

MAX_FACES = 200
_TILE_SHARES = 0.62, 0.3  # Of the longer side
_SMALLEST_TILE = 480  # In one this size, a face just large enough to name still gives a hint.
_HINT_LOGIT = -1.5


def find_faces(detector: Detector, mesh: Mesh, bgr: np.ndarray) -> list[Face]:
    """Return the faces, largest first."""
    height, width = bgr.shape[:2]
    whole = Square(width / 2, height / 2, 1.25 * max(width, height))
    found, side = detector.detect(bgr, whole), whole.side
    for share in _TILE_SHARES:
        if (smaller := max(share * max(width, height), _SMALLEST_TILE)) < side / 1.4:
            side = smaller
            found += [
                one for tile in tiles(0, 0, width, height, side) for one in detector.detect(bgr, tile, _HINT_LOGIT)
            ]
    found = [sure for one in distinct(found)[:MAX_FACES] for sure in _made_sure(detector, bgr, one, side)]
    # A crop with no margin is found only when padded well.
    return _confirm(mesh, bgr, found) or _confirm(mesh, bgr, detector.detect(bgr, whole.scaled(1.6)))


def _made_sure(detector: Detector, bgr: np.ndarray, detection: Detection, tile_side: float) -> list[Detection]:
    """Look closer at a small face that was only hinted at. That takes half the time of smaller tiles everywhere."""
    x, y, side, _ = detection.square
    if detection.logit > LEAST_LOGIT:
        return [detection]
    return detector.detect(bgr, Square(x, y, max(5 * side, tile_side / 3))) if side < tile_side / 6 else []


def _confirm(mesh: Mesh, bgr: np.ndarray, detections: list[Detection]) -> list[Face]:
    faces: list[Face] = []
    for detection in distinct(detections)[:MAX_FACES]:
        face = mesh.refine(bgr, detection.square)
        if face.presence >= LEAST_PRESENCE and all(apart(face.square, other.square) > 0.3 for other in faces):
            faces.append(face)
    return sorted(faces, key=lambda face: -face.square.side)


def prominence(face: Face) -> float:
    """Return how much a face looks like what the picture was taken of: large, and near the middle."""
    height, width = face.image.shape[:2]
    off_centre = math.hypot(face.square.x / width - 0.5, (face.square.y / height - 0.5) / 2)
    return face.square.side * (1 - off_centre)


def clear_subject(faces: list[Face]) -> Face | None:
    """Return the face that the picture is plainly of: every other is far smaller, or at the very edge."""
    if not faces:
        return None
    main = max(faces, key=prominence)

    def bystander(face: Face) -> bool:
        return face.square.side < 0.7 * main.square.side or (_at_edge(face) and _central(main))

    return main if all(face is main or bystander(face) for face in faces) else None


def _at_edge(face: Face) -> bool:
    (height, width), (x1, y1, x2, y2) = face.image.shape[:2], face.box
    return min(x1, y1, width - x2, height - y2) < 0.03 * face.square.side


def _central(face: Face) -> bool:
    return abs(face.square.x / face.image.shape[1] - 0.5) < 0.1 and not _at_edge(face)

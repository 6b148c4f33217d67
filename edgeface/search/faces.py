"""Every face in a photo, under the daemon's own encoders, and the photos whose faces are most like one."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

import numpy as np

from edgeface.cameras.photos import read_photo
from edgeface.core.errors import ModelError, PhotoError
from edgeface.core.settings import load_settings
from edgeface.core.vectors import identity, unit
from edgeface.recognition.calibration import retired_encoders
from edgeface.recognition.engine import Engine
from edgeface.recognition.photos import ENOUGH_SIDE
from edgeface.search.nearest import NearestVectors
from edgeface.vision.finding import prominence
from edgeface.vision.geometry import to_pixels

_BOX = 4


@cache
def _engine(profile: str) -> Engine:
    """Each process goes by its own machine's settings; the encoder's id shows whether they agree."""
    try:
        return Engine.load(load_settings(profile=profile))
    except ModelError as error:
        if error.code != "optional_model":
            raise
        # That is the embedder, as photos need no liveness. Here the profile is chosen by another flag.
        raise ModelError(error.cause, "or use `--descriptor texture`.", error.code) from None


def encoder_id(profile: str) -> str:
    return _engine(profile).encoder.id


def bridge_to(profile: str, held_id: str) -> np.ndarray | None:
    """Return the matrix from today's faces to those of a released encoder, if that is what an index holds."""
    retired = retired_encoders(_engine(profile).settings)
    return retired[held_id][1] if held_id in retired else None


def describe(profile: str, content: bytes) -> np.ndarray:
    """Return float32 (faces, 4 + D): x1, y1, x2, y2 in source pixels, then the unit identity vector."""
    engine, photo = _engine(profile), read_photo(content, ENOUGH_SIDE)
    rows = [
        [*to_pixels(look.face.box, photo.scale), *identity(engine.encoder.encode(look))]
        for look in engine.looks(photo.bgr)
    ]
    return np.array(rows, np.float32).reshape(-1, _BOX + engine.cohort.dimensions)


class FaceRanker:
    def __init__(self, profile: str, held_id: str, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        """Each part is the number of each face's photo, and those faces as `describe` gives them."""
        self._engine, bridge = _engine(profile), bridge_to(profile, held_id)
        self._bridge = np.eye(self._engine.cohort.dimensions, dtype=np.float32) if bridge is None else bridge
        self._nearest = NearestVectors(self._bridge.shape[1])
        places = [np.empty((0, 1 + _BOX), np.int32)]
        for photos, faces in parts:
            self._nearest.add(len(self._nearest) + np.arange(len(faces)), faces[:, _BOX:])
            places.append(np.column_stack([photos, faces[:, :_BOX]]).astype(np.int32))
        self._places = np.concatenate(places)

    def rank(self, query: Path, count: int) -> list[tuple[int, float, list[int]]]:
        """Return each photo's number, one minus the cosine to the query's main face, and the face's box."""
        looks = self._engine.looks(read_photo(query, ENOUGH_SIDE).bgr)
        if not looks:
            raise PhotoError("no face was found; use a photo that shows one clearly")
        main = max(looks, key=lambda look: prominence(look.face))
        vector = unit(identity(self._engine.encoder.encode(main)) @ self._bridge)
        best: dict[int, tuple[int, float, list[int]]] = {}
        asked = 0
        while len(best) < count and asked < len(self._places):  # One photo may hold several of the nearest.
            asked = 4 * max(asked, count)
            for face, cosine in zip(*self._nearest.search(vector, asked), strict=True):
                photo, *box = self._places[face].tolist()
                best.setdefault(photo, (photo, max(1 - float(cosine), 0), box))
        return sorted(best.values(), key=lambda found: (found[1], found[0]))[:count]

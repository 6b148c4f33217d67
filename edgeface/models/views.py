"""Where each embedder wants the face in its input."""

from typing import NamedTuple

import numpy as np

_Places = dict[tuple[int, ...], tuple[float, float]]


class View(NamedTuple):
    """One way to cut a face out for the network."""

    mesh_points: np.ndarray  # (N, M): the mean of each row is one point of the face
    targets: np.ndarray  # (N, 2): where those belong in the cut
    mirrored: bool


def _view(places: _Places, side: int, zoom: float, mirrored: bool = False) -> View:
    return View(np.array(list(places)), (np.array(list(places.values())) - side / 2) * zoom + side / 2, mirrored)


# dlib's own five points, set a little higher, which suits the mesh. Then those with the mouth and the outline,
# which err differently on a turned or laughing face, so that the mean of both errs less.
_EYES_AND_NOSE: _Places = {
    (263,): (110.96, 44.35),
    (362,): (89.61, 45.90),
    (33,): (37.06, 44.37),
    (133,): (58.41, 45.91),
    (2,): (74.01, 85.78),
}
_WHOLE_FACE: _Places = {
    (263,): (112.1, 44.3),
    (362,): (88.6, 45.6),
    (33,): (36.0, 44.4),
    (133,): (59.3, 45.5),
    (2,): (74.1, 84.1),
    (61,): (51.4, 101.9),
    (291,): (97.7, 101.6),
    (234,): (14.8, 60.7),
    (454,): (133.8, 60.3),
    (152,): (74.6, 143.5),
    (10,): (74.0, -0.9),
}
DLIB_VIEWS = (
    _view(_EYES_AND_NOSE, 150, 1.01),
    _view(_WHOLE_FACE, 150, 0.98, mirrored=True),
    _view(_EYES_AND_NOSE, 150, 1.07, mirrored=True),
    _view(_WHOLE_FACE, 150, 1.03),
)
_ARCFACE: _Places = {
    (33, 133): (38.29, 51.70),
    (362, 263): (73.53, 51.50),
    (1, 1): (56.03, 71.74),
    (61, 61): (41.55, 92.37),
    (291, 291): (70.73, 92.20),
}
ARCFACE_VIEWS = tuple(_view(_ARCFACE, 112, *way) for way in ((1, False), (1, True), (1.06, False), (0.95, True)))

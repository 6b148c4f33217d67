"""The faces that models/ is fitted and tested on, measured once and cached."""

from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from tqdm import tqdm

from edgeface.core.settings import load_settings
from edgeface.recognition.calibration import FIT, Labelled, labelled_photos, part_of, subjects
from edgeface.recognition.engine import Networks
from edgeface.vision.encoding import embed
from edgeface.vision.geometry import Square, similarity, transform
from edgeface.vision.mesh import LEFT_EYE_OUTER, RIGHT_EYE_OUTER, Face
from edgeface.vision.texture import WARP_NODES, frontalise
from tools.spectacles import with_spectacles

DLIB_OUTPUTS = 128
_UPPER_LIP = 13
_ANCHORS = [LEFT_EYE_OUTER, RIGHT_EYE_OUTER, _UPPER_LIP]
_ANCHOR_PLACES = np.array([(0.202, 0.3), (0.798, 0.3), (0.5, 0.77)])  # In the frontalised square
_SINGLES_PART_ENDS = (65, 65)  # People repeat unlabelled among single photos, so none of them sets the scale.


@dataclass(frozen=True, eq=False)
class Corpus:
    """One row a face, but for `warp` and `relief`."""

    warp: np.ndarray
    relief: np.ndarray  # The mean face's depth at the warp's nodes
    people: np.ndarray
    parts: np.ndarray
    named: np.ndarray  # From the folder-per-person set
    worn: np.ndarray  # A degraded copy of the row before it
    frontals: np.ndarray
    yaws: np.ndarray
    embeddings: np.ndarray


def load_corpus(people_folder: Path, singles_folder: Path, cache: Path) -> Corpus:
    if not cache.exists():
        corpus = _measure(labelled_photos(people_folder), labelled_photos(singles_folder))
        cache.parent.mkdir(parents=True, exist_ok=True)
        np.savez(cache, **{field.name: getattr(corpus, field.name) for field in fields(corpus)})
    return Corpus(**np.load(cache))


def part_of_single(name: str) -> int:
    return part_of(name, _SINGLES_PART_ENDS)


def _measure(named: list[Labelled], singles: list[Labelled]) -> Corpus:
    networks = Networks.load(load_settings(profile="hybrid"))
    embedder, random = networks.embedder, np.random.default_rng(0)
    assert embedder
    parts = {person: part_of(person) for person, _ in named} | {name: part_of_single(name) for name, _ in singles}
    some = [photo for photo in named if parts[photo[0]] == FIT][::4]
    warp, relief = _mean_face([face for _, face in islice(subjects(networks, some), 500)])
    rows, names = [], {person for person, _ in named}
    for person, face in subjects(networks, tqdm(named + singles, unit=" photos", disable=None)):
        copies = [(face, embed(embedder, face))]
        if parts[person] == FIT:
            worn = networks.mesh.fit(*_as_a_camera_sees(face, random))
            copies.append((worn, embed(embedder, worn, views=2)))
        for is_worn, (copy, embedding) in enumerate(copies):
            frontal = frontalise(copy, warp).astype(np.float16)
            rows.append(
                (person, parts[person], person in names, bool(is_worn), frontal, copy.yaw, embedding.astype(np.float16))
            )
    return Corpus(warp, relief, *map(np.array, zip(*rows, strict=True)))


def _mean_face(faces: list[Face]) -> tuple[np.ndarray, np.ndarray]:
    """Return the thin-plate weights from landmarks to the warp's nodes, and the mean depth at those nodes."""
    fits = [similarity(face.points[_ANCHORS], _ANCHOR_PLACES) for face in faces]
    shape = np.mean([transform(face.points, fit) for face, fit in zip(faces, fits, strict=True)], axis=0)
    depth = np.mean([face.depths * np.hypot(*fit[0, :2]) for face, fit in zip(faces, fits, strict=True)], axis=0)
    steps = (np.arange(WARP_NODES) + 0.5) / WARP_NODES
    nodes = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    warp = RBFInterpolator(shape, np.eye(len(shape)), smoothing=0.01)(nodes).astype(np.float32)
    return warp, (warp @ depth).reshape(WARP_NODES, WARP_NODES).astype(np.float32)


def _as_a_camera_sees(face: Face, random: np.random.Generator) -> tuple[np.ndarray, Square]:
    """Return the picture smaller, soft, badly exposed, tinted, noisy and compressed, and where the face now is."""
    far = random.random() < 0.5  # A door's camera; otherwise one on a desk
    scale = (random.uniform(40, 90) if far else random.uniform(90, 140)) / face.square.side
    image = with_spectacles(face, random) if random.random() < (0.3 if far else 0.8) else face.image
    small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    soft = cv2.GaussianBlur(small.astype(np.float32), (0, 0), random.uniform(0.2, 0.9))
    across = 1 + np.linspace(-1, 1, soft.shape[1])[:, None] * random.uniform(-0.7, 0.7)
    gain = (random.uniform(0.2, 1.1) if far else random.uniform(0.5, 1.5)) * across * random.uniform(0.85, 1.15, 3)
    noise = random.normal(0, random.uniform(0, 2.5), (*soft.shape[:2], 1))
    seen = 255 * (soft / 255) ** random.uniform(0.8, 1.4) * gain + noise
    if random.random() < 0.1:  # Night mode
        seen[:] = seen.mean(axis=2, keepdims=True)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(60, 95))]
    jpeg = cv2.imencode(".jpg", seen.clip(0, 255).astype(np.uint8), quality)[1]
    x, y, side, angle = face.square
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR), Square(x * scale, y * scale, side * scale, angle)

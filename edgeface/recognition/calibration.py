"""Fitting a profile's cohort and thresholds to a folder of other people's faces."""

import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgeface.cameras.photos import find_photos, read_photo
from edgeface.core.errors import ModelError, PhotoError
from edgeface.core.settings import Profile, Settings
from edgeface.core.vectors import identity
from edgeface.descriptors.pca import Pca
from edgeface.matching.cohort import Cohort
from edgeface.matching.fitting import blind_to, calibrate, fit_cohort, fit_metric, fit_whitening, stranger_outputs
from edgeface.recognition.engine import Networks, load_texture_basis, own_calibration, save_calibration
from edgeface.recognition.photos import ENOUGH_SIDE
from edgeface.vision.crops import from_jpeg, to_jpeg
from edgeface.vision.encoding import Look, embed, fuse
from edgeface.vision.finding import find_faces, prominence
from edgeface.vision.mesh import Face

FIT, CALIBRATE, TEST = range(3)
_LEAST_PEOPLE = 300
_EXPECTED_FALSE_NAMES = 10  # Fewer in the smallest part, and the rate is guessed rather than measured.
_NIGHT_PHOTOS = 400
_PART_ENDS = (40, 60)  # Per cent of people; the rest are for the test.
# Photo collections show too little of this to fit it. Set on strangers filmed by the camera that enrolled.
_SAME_LIGHT_HYBRID, _SAME_LIGHT_TEXTURE = (0.6, 0.25), (0.52, 0.42)

Labelled = tuple[str, Path]  # person, photo


class Embedded(NamedTuple):
    rows: np.ndarray
    splits: tuple[int, ...]  # The embedder's
    night_shifts: np.ndarray


@dataclass(frozen=True, eq=False)
class Measured:
    """One row a face."""

    people: np.ndarray
    parts: np.ndarray
    textures: np.ndarray
    lights: np.ndarray
    embedded: Embedded | None

    def vectors(self, whitening: Pca | None) -> np.ndarray:
        whitened = whitening.project(self.embedded.rows) if whitening and self.embedded else None
        return fuse(self.textures, self.lights, whitened)


class CalibrationResult(NamedTuple):
    file: Path
    people: int
    held_out_pairs: int
    held_out_rate: float  # Of strangers named, with one person enrolled


def part_of(person: str, ends: tuple[int, int] = _PART_ENDS) -> int:
    """Split by name, so that nobody is in two parts and a person's part never changes."""
    return int(np.searchsorted(ends, zlib.crc32(person.encode(errors="replace")) % 100, side="right"))


def labelled_photos(folder: Path) -> list[Labelled]:
    """A subfolder is one person; a photo lying loose is a person of its own."""
    return [(path.relative_to(folder).parts[0], path) for path in find_photos([folder])]


def subjects(networks: Networks, photos: Iterable[Labelled]) -> Iterator[tuple[str, Face]]:
    """Yield the main face of each photo that has one."""
    for person, path in photos:
        try:
            faces = find_faces(networks.detector, networks.mesh, read_photo(path, ENOUGH_SIDE).bgr)
        except PhotoError:
            continue
        if faces:
            yield person, max(faces, key=prominence)


def night_shifts(networks: Networks, photos: list[Labelled]) -> np.ndarray:
    """Return (2, D): how far the embedding moves on average when the picture turns grey, and when it turns dim.

    Left in, these make two strangers on one camera at night look alike.
    """
    assert networks.embedder
    random, moves = np.random.default_rng(0), []
    for _, face in subjects(networks, photos[:: len(photos) // _NIGHT_PHOTOS + 1]):
        grey = cv2.cvtColor(cv2.cvtColor(face.image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        dim = (face.image / 4 + random.normal(8, 1.5, (*grey.shape[:2], 1))).clip(0).astype(np.uint8)
        dim = from_jpeg(to_jpeg(dim))
        day, *night = (embed(networks.embedder, replace(face, image=one), views=2) for one in (face.image, grey, dim))
        moves.append(np.array(night) - day)
    return np.mean(moves, axis=0)


def fit_profile(measured: Measured, profile: Profile) -> tuple[Cohort, Pca | None]:
    """Fit on one part, and set the scale on another. Embeddings teach the texture profile, if there are any."""
    fit, scale_from, people = measured.parts == FIT, measured.parts == CALIBRATE, measured.people
    embedded, whitening = measured.embedded, None
    if embedded and profile == "hybrid":
        whitening = fit_whitening(embedded.rows[fit], people[fit], embedded.splits)
    vectors = measured.vectors(whitening)
    metric = np.eye(identity(vectors).shape[1])
    if embedded:
        metric = fit_metric(vectors[fit], np.split(embedded.rows[fit], embedded.splits, axis=1)[0], people[fit])
    if embedded and whitening:
        shifts = embedded.night_shifts @ whitening.basis
        unmoved_texture = np.zeros((len(shifts), len(metric) - shifts.shape[1]))
        metric = blind_to(np.hstack([shifts, unmoved_texture]), metric)
    cohort = fit_cohort(vectors[fit], people[fit], metric, _SAME_LIGHT_HYBRID if whitening else _SAME_LIGHT_TEXTURE)
    return calibrate(cohort, vectors[scale_from], people[scale_from]), whitening


def calibrate_folder(
    settings: Settings, folder: Path, progress: Callable[[list[Labelled]], Iterable[Labelled]] = iter
) -> CalibrationResult:
    """Fit, calibrate and test on different people of the folder, and save the result for this state folder."""
    if not folder.is_dir():
        raise ModelError(f"{folder} is not a folder. Give one with a subfolder, or one photo, per person.")
    photos = labelled_photos(folder)
    _require_enough(len({person for person, _ in photos}), settings.false_name_rate)
    networks, basis = Networks.load(settings), load_texture_basis()
    people, textures, lights, embeddings = [], [], [], []
    for person, face in subjects(networks, progress(photos)):
        look = Look(face, basis)
        people.append(person)
        textures.append(look.texture)
        lights.append(look.light)
        if networks.embedder:
            embeddings.append(embed(networks.embedder, face))
    _require_enough(len(set(people)), settings.false_name_rate)
    parts = np.array([part_of(person) for person in people])
    embedded = None
    if networks.embedder:
        shifts = night_shifts(networks, [photo for photo in photos if part_of(photo[0]) == FIT])
        embedded = Embedded(np.array(embeddings), networks.embedder.splits, shifts)
    measured = Measured(np.array(people), parts, np.array(textures), np.array(lights), embedded)
    cohort, whitening = fit_profile(measured, settings.profile)
    held_out = stranger_outputs(cohort, measured.vectors(whitening)[parts == TEST], measured.people[parts == TEST])
    rate = float((cohort.to_score(held_out) >= -math.log10(settings.false_name_rate)).mean())
    path = own_calibration(settings, networks.embedder)
    settings.home.mkdir(0o700, parents=True, exist_ok=True)
    save_calibration(path, cohort, whitening)
    return CalibrationResult(path, len(set(people)), len(held_out), rate)


def _require_enough(people: int, rate: float) -> None:
    share = (_PART_ENDS[1] - _PART_ENDS[0]) / 100
    needed = max(_LEAST_PEOPLE, math.ceil(math.sqrt(_EXPECTED_FALSE_NAMES / rate) / share))
    if people < needed:
        raise ModelError(
            f"A false-name rate of {rate:g} needs the faces of at least {needed} different people, "
            f"and the folder has {people}. Add more, or raise --false-name-rate."
        )

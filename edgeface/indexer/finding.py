"""Searching sightings by face: where a photo's face was seen, and which strangers are one person."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np

from edgeface.cameras.photos import read_photo
from edgeface.core.errors import PhotoError, needs_extra
from edgeface.core.settings import Profile
from edgeface.core.types import Event
from edgeface.core.vectors import identity
from edgeface.gallery.likeness import SAME_FACE_COSINE, sightings_like, unpack
from edgeface.gallery.state import Gallery
from edgeface.indexer.devices import refuse_device_folder
from edgeface.indexer.questions import Filter, events_numbered, numbered_sightings
from edgeface.store import sightings
from edgeface.store.database import Database

if TYPE_CHECKING:
    from edgeface.recognition.engine import Engine
    from edgeface.search.nearest import NearestVectors

FOUND_COSINE = 0.5  # Above the bar for erasing, so that what a photo finds, forgetting its person has removed
_FIRST_SHORTLIST = 100

log = logging.getLogger(__name__)


class Found(NamedTuple):
    event: Event
    likeness: float  # A cosine


class LinkedStranger(NamedTuple):
    id: str  # Of the first sighting
    devices: list[str]
    sightings: list[Event]  # Oldest first


class SightingIndex:
    """FAISS over the sightings, for a process that searches many times. For one thread at a time.

    It follows the database and is never written to disk, where it would outlive an erasure or a restore.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._spaces: dict[tuple[str, int], tuple[NearestVectors, int]] = {}  # With the last number that each holds
        self._deletions = -1

    def nearest(self, encoder: str, face: np.ndarray, count: int) -> list[tuple[int, float]]:
        """Return the numbers and cosines of the sightings nearest a unit (D,) face, best first."""
        seqs, cosines = self._current(encoder, len(face)).search(face, count)
        return list(zip(seqs.tolist(), cosines.tolist(), strict=True))

    def _current(self, encoder: str, length: int) -> "NearestVectors":
        db = self._db
        if (deletions := sightings.deletions(db)) != self._deletions:
            self._deletions = deletions
            kept = sightings.numbers(db) if self._spaces else []
            for nearest, _ in self._spaces.values():
                nearest.remove(np.setdiff1d(nearest.ids(), kept, assume_unique=True))
        nearest, last_seq = self._spaces.get((encoder, length)) or (_new_space(length), 0)
        newest = sightings.newest(db)
        if newest > last_seq:
            for seqs, packed in sightings.vector_pages(db, encoder, length, f"seq <= {newest}", last_seq):
                nearest.add(np.array(seqs), unpack(packed))
        self._spaces[encoder, length] = nearest, max(newest, last_seq)
        return nearest


def find(
    gallery: Gallery,
    photo: Path | bytes,
    limit: int = 100,
    least_cosine: float = FOUND_COSINE,
    index: SightingIndex | None = None,
) -> list[Found]:
    """Return the sightings most like the photo's largest face, best first.

    Without an index every sighting is compared, which for one search is quicker than building one.
    """
    from edgeface.recognition.photos import ENOUGH_SIDE

    db, bgr, hits = gallery.db, read_photo(photo, ENOUGH_SIDE).bgr, list[tuple[int, float]]()
    refuse_device_folder(db)
    for engine in _engines_for(gallery, sightings.encoders(db)):
        if not (looks := engine.looks(bgr)):
            raise PhotoError("No face was found in the photo. Use one that shows the face upright, from the front.")
        encoder, face = engine.encoder.id, identity(engine.encoder.encode_well(looks[0]))
        hits += index.nearest(encoder, face, limit) if index else sightings_like(db, encoder, face, least_cosine)
    best = sorted((hit for hit in hits if hit[1] >= least_cosine), key=lambda hit: -hit[1])[:limit]
    events = events_numbered(db, (seq for seq, _ in best))
    return [Found(events[seq], round(cosine, 3)) for seq, cosine in best if seq in events]


def linked_strangers(db: Database, since: float | None = None, until: float | None = None) -> list[LinkedStranger]:
    """Group the span's strangers across doors. Each group is what resembles its first sighting, so none drifts."""
    events = dict(numbered_sightings(db, Filter(since=since, until=until, strangers=True)))
    groups = [
        sorted((events[seq] for seq in group), key=lambda event: event.time)
        for seqs, faces in _faces_by_encoder(db, events)
        for group in _groups(seqs, faces)
    ]
    groups.sort(key=lambda group: group[0].time)
    return [LinkedStranger(group[0].id, sorted({event.device for event in group}), group) for group in groups]


def _faces_by_encoder(db: Database, events: dict[int, Event]) -> Iterator[tuple[list[int], np.ndarray]]:
    for rows in sightings.vectors_numbered(db, list(events)).values():
        seqs = sorted(rows, key=lambda seq: events[seq].time)
        yield seqs, unpack([rows[seq] for seq in seqs])


def _groups(seqs: list[int], faces: np.ndarray) -> Iterator[list[int]]:
    nearest, free = _new_space(faces.shape[1]), set(seqs)
    nearest.add(np.array(seqs), faces)
    for seq, face in zip(seqs, faces, strict=True):
        if seq in free:
            count = _FIRST_SHORTLIST
            while len((found := nearest.search(face, count))[0]) == count and found[1][-1] >= SAME_FACE_COSINE:
                count *= 4
            group = {seq} | free.intersection(found[0][found[1] >= SAME_FACE_COSINE].tolist())
            free -= group
            yield list(group)


def _engines_for(gallery: Gallery, encoders: set[str]) -> list["Engine"]:
    """This folder's own engine, and the other profile's if doors use it."""
    others = {encoder.partition("-")[0] for encoder in encoders} & set(get_args(Profile)) - {gallery.settings.profile}
    engines = [gallery.engine, *filter(None, map(gallery.engine_if_present, others))]
    if missing := encoders - {engine.encoder.id for engine in engines}:
        log.warning(
            "Sightings encoded by %s were not searched: this machine lacks that model.", ", ".join(sorted(missing))
        )
    return engines


def _new_space(dimensions: int) -> "NearestVectors":
    with needs_extra("indexer"):
        from edgeface.search.nearest import NearestVectors
    return NearestVectors(dimensions)

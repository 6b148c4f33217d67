"""Comparing faces without their SVMs: to link, to erase and to find, but never to give a name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import get_args

import numpy as np

from edgeface.core.settings import Profile
from edgeface.core.vectors import from_bytes, identity, unit
from edgeface.gallery.state import Gallery
from edgeface.matching import rates
from edgeface.store import people, sightings, undo, visits
from edgeface.store.database import Database

Templates = dict[str, bytes]  # One person's mean face, packed, by encoder
_MOST_SEEN = 200  # Sightings in a mean face


def pack(identity_part: np.ndarray) -> bytes:
    """Return a byte a number. Only the direction matters, and this moves a cosine by about 0.001."""
    return np.round(identity_part * (127 / max(np.abs(identity_part).max(), 1e-12))).astype(np.int8).tobytes()


def unpack(packed: list[bytes]) -> np.ndarray:
    """Turn N packed vectors of one length, N at least 1, into unit (N, D) float32."""
    return unit(np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32))


def mean_face(vectors: Iterable[bytes]) -> bytes:
    return pack(identity(from_bytes(list(vectors))).sum(axis=0))


def templates_of(db: Database, person_id: str) -> Templates:
    photos = {encoder: people.vectors(db, person_id, encoder) for encoder in people.encoders_of(db, person_id)}
    return {encoder: mean_face(vectors.values()) for encoder, vectors in photos.items() if vectors}


def templates_seen(db: Database, person_id: str) -> Templates:
    """Return their mean face from the visits and sightings that bear their name, and photos that wait for an undo."""
    removed = [one for face in undo.held_faces(db, person_id) if face.kind == "photo" for one in face.vectors.items()]
    seen = [(encoder, mean_face([vector])) for encoder, vector in visits.vectors_of(db, person_id) + removed]
    faces = defaultdict(list)
    for encoder, packed in seen + sightings.vectors_of(db, person_id, _MOST_SEEN):
        faces[encoder, len(packed)].append(packed)  # A faulty door may send any length, so the commonest counts.
    rarest_first = sorted(faces.items(), key=lambda item: len(item[1]))
    return {encoder: pack(unpack(packed).sum(axis=0)) for (encoder, _), packed in rarest_first}


def profiles_of(encoders: Iterable[str]) -> set[str]:
    """An encoder's id begins with its profile."""
    return {encoder.partition("-")[0] for encoder in encoders} & set(get_args(Profile))


def encode_if_possible(gallery: Gallery, person_id: str, profiles: Iterable[str]) -> None:
    """Give the person vectors under each of these profiles whose models are at hand."""
    for profile in profiles:
        if engine := gallery.engine_if_present(profile):
            from edgeface.gallery.weights import encode_inbox, encode_missing

            encode_missing(gallery.db, engine, person_id)
            encode_inbox(gallery.db, engine)


def alike(gallery: Gallery, encoder: str, template: bytes, faces: np.ndarray, least_score: float) -> np.ndarray:
    """Return which of (N, D) faces reach the score, for a decision that joins or destroys data."""
    scale, face = gallery.scales.of(encoder, len(template)), unpack([template])[0]
    near = faces @ face >= scale.least_cosine(face, least_score)
    near[near] = scale.likeness(face, faces[near], cautious=True) >= least_score
    return near


def same_face(gallery: Gallery, one_id: str, other_id: str) -> bool:
    """Two people who cannot be compared count as different."""
    db = gallery.db
    if not templates_of(db, one_id).keys() & templates_of(db, other_id).keys():
        for person_id in (one_id, other_id):
            encode_if_possible(gallery, person_id, [gallery.settings.profile])
    one, other = templates_of(db, one_id), templates_of(db, other_id)
    shared = [encoder for encoder in one.keys() & other.keys() if len(one[encoder]) == len(other[encoder])]
    # The most telling encoder decides: texture alone seldom knows a face on another day.
    return any(alike(gallery, encoder, one[encoder], unpack([other[encoder]]), rates.MERGE)[0] for encoder in shared)


def face_pages(
    db: Database, encoder: str, length: int, unclaimed: bool = False, after_seq: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the (N,) numbers of one encoder's sightings, and their unit (N, D) faces."""
    for seqs, vectors in sightings.vector_pages(db, encoder, length, unclaimed, after_seq):
        faces = np.frombuffer(vectors, np.int8).reshape(len(seqs), length).astype(np.float32)
        faces /= np.sqrt(np.maximum(np.einsum("ij,ij->i", faces, faces), 1))[:, None]  # Twice as fast as `unit`
        yield np.array(seqs), faces


def sightings_like(
    db: Database, encoder: str, face: np.ndarray, least_cosine: float, unclaimed: bool = False, after_seq: int = 0
) -> Iterator[tuple[int, float]]:
    """Compare a unit (D,) face with every sighting, and yield the number and cosine of those that reach the bar."""
    for seqs, faces in face_pages(db, encoder, len(face), unclaimed, after_seq):
        near = (cosines := faces @ face) >= least_cosine
        yield from zip(seqs[near].tolist(), cosines[near].tolist(), strict=True)


def faces_numbered(db: Database, seqs: list[int], encoder: str, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of those sightings that this encoder gave, in the same order, and their (N, D) faces."""
    packed = sightings.vectors_numbered(db, seqs, encoder, length)
    seqs = [seq for seq in seqs if seq in packed]
    return np.array(seqs, int), unpack([packed[seq] for seq in seqs]) if seqs else np.empty((0, length), np.float32)

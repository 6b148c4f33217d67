"""Handing one person between galleries. A device and the indexer each describe what they hold, in the same form."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from edgeface.core.vectors import LIGHT_DIMENSIONS
from edgeface.gallery import forgetting
from edgeface.gallery.forgetting import ErasurePlan
from edgeface.gallery.state import Gallery
from edgeface.store import fleet, people, records, retention, sightings, undo
from edgeface.store.database import Database
from edgeface.store.fields import HexId, Jpeg, Label
from edgeface.store.records import MAX_FACE_CLAIMS, Record
from edgeface.store.sightings import VisitRef
from edgeface.sync import replication

MAX_ERASED_VISITS = 50_000
_MAX_ENCODERS = 16
_Arrays = Annotated[
    dict[Label, Annotated[bytes, Meta(min_length=1, max_length=16_384)]], Meta(max_length=_MAX_ENCODERS)
]


class Crop(Struct, array_like=True):
    face: HexId
    jpeg: Jpeg
    vectors: _Arrays  # By encoder


class Offer(Struct, array_like=True):
    person_id: HexId
    record: Record | None = None
    seal: Annotated[bytes, Meta(max_length=32)] = b""  # The indexer's word for the record
    have: Annotated[list[HexId], Meta(max_length=MAX_FACE_CLAIMS)] = []  # Digests of the crops that the sender holds
    crops: list[Crop] = []
    more: bool = False  # Further crops did not fit.
    rows: _Arrays = {}  # SVM rows by matcher, which spare a door the seconds that fitting takes
    withheld: bool = False  # The person is not for this door.
    templates: _Arrays = {}  # These two go with an erasure.
    visits: Annotated[list[HexId], Meta(max_length=MAX_ERASED_VISITS)] = []

    def __post_init__(self) -> None:
        if self.record and self.record.id != self.person_id:
            raise ValueError("the record is someone else's")


def held_digests(db: Database, record: Record) -> list[str]:
    here = people.face_kinds(db, record.id)
    return [claim.digest for face, claim in record.kept_faces.items() if face in here]


def describe(db: Database, person_id: str, device: str, their_digests: set[str] | None, room_bytes: int) -> Offer:
    """Return what is here of a person, with those crops that the other side is known to lack, or the first few."""
    if not (record := records.get(db, person_id)):
        return Offer(person_id)
    offer = Offer(person_id, record, have=held_digests(db, record))
    if record.erased:
        offer.templates = dict(list(sightings.templates(db, person_id).items())[-_MAX_ENCODERS:])
        offer.visits = sightings.erased_visits(db, person_id, device, MAX_ERASED_VISITS)
    if _is_whole(db, record):
        offer.rows = people.rows_of(db, person_id, _MAX_ENCODERS)
    lacking = set() if their_digests is None else set(offer.have) - their_digests
    claims = record.kept_faces
    for face in people.faces(db, person_id) if lacking else ():
        if face.id in claims and claims[face.id].digest in lacking:
            if room_bytes <= 0:
                offer.more = True
                break
            vectors = people.vectors_of_face(db, person_id, face.id, _MAX_ENCODERS)
            offer.crops.append(Crop(face.id, face.crop, vectors))
            room_bytes -= len(face.crop) + sum(map(len, vectors.values()))
    return offer


def take(gallery: Gallery, record: Record, offer: Offer, device: str, draft: ErasurePlan | None = None) -> bool:
    """Make this gallery agree with the record, using what came in the offer. Returns whether anything was new."""
    db, old = gallery.db, records.get(gallery.db, record.id)
    if record != old:
        records.put(db, record)
        replication.adopt_details(db, record, old)
    if record.erased:
        if not (old and old.erased):
            forgetting.apply(gallery, forgetting.plan(gallery, record.id, offer.templates, draft))
        replication.erase_visits(db, record.id, (VisitRef(device, visit) for visit in offer.visits))
    elif record.merged_into:
        if target := records.current_id(db, record.id):
            sightings.move(db, record.id, target)
        elif record != old:
            forgetting.apply(gallery, forgetting.plan(gallery, record.id))
    elif record.naming and not (fleet.is_paired(db) and retention.is_past_guest(db, record)):
        if record != old:
            drop_unclaimed_faces(db, record)
        return _add_faces(db, record, record.naming.name, offer) or record != old
    return record != old


def drop_unclaimed_faces(db: Database, record: Record) -> None:
    """Erase each face that the record has removed or replaced."""
    for face in people.faces(db, record.id):
        if (claim := record.faces.get(face.id)) and (claim.kind, claim.digest) != (
            face.kind,
            people.face_id(face.crop),
        ):
            with db.erasing():
                people.delete_face(db, record.id, face.id)
                undo.erase_copies(db, record.id, face.id)


def _add_faces(db: Database, record: Record, name: str, offer: Offer) -> bool:
    claims, here = record.kept_faces, people.face_kinds(db, record.id)
    fresh = [crop for crop in offer.crops if crop.face not in here and _is_claimed(record, crop)]
    if (fresh or not claims) and not people.by_id(db, record.id):
        external_id = record.details.external_id
        people.add_person(db, people.free_name(db, name, external_id), record.id, external_id)
        replication.adopt_details(db, record)
    for crop in fresh:
        claim = claims[crop.face]
        people.add_face(
            db, record.id, crop.face, crop.jpeg, "photo" if claim.kind == "photo" else "not_me", claim.added
        )
        for encoder, vector in crop.vectors.items():
            if _is_sound(vector, people.vector_bytes(db, encoder)):
                people.put_vector(db, record.id, crop.face, encoder, vector)
    if offer.record and offer.record.faces == record.faces and _is_whole(db, record):
        for matcher in offer.rows.keys() - people.rows_of(db, record.id).keys():
            if _is_sound(offer.rows[matcher], people.weights_bytes(db, matcher)):
                people.put_weights(db, record.id, matcher, offer.rows[matcher])
    return bool(fresh)


def _is_whole(db: Database, record: Record) -> bool:
    """Whether the faces here are the record's exactly, so that an SVM fitted on either holds for both."""
    return bool(record.kept_faces) and people.face_kinds(db, record.id).keys() == record.kept_faces.keys()


def _is_claimed(record: Record, crop: Crop) -> bool:
    from edgeface.vision.crops import is_crop

    claim = record.faces.get(crop.face)
    return bool(claim and claim.kind != "removed" and claim.digest == people.face_id(crop.jpeg) and is_crop(crop.jpeg))


def _is_sound(array: bytes, usual_bytes: int | None) -> bool:
    if len(array) % 4 or len(array) <= 4 * LIGHT_DIMENSIONS or usual_bytes not in (None, len(array)):
        return False
    return bool((np.abs(np.frombuffer(array, "<f4")) < 1e3).all())

"""Erasing a person from the bytes of the state folder. It needs no model, so nothing can stand in its way."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple, get_args

from edgeface.core.settings import Profile
from edgeface.core.types import Person
from edgeface.core.vectors import KIN_COSINE
from edgeface.gallery import fleet as rules
from edgeface.gallery.likeness import (
    LEAST_COSINE,
    Likeness,
    Templates,
    encode_if_possible,
    faces_numbered,
    profiles_of,
    resembles,
    sightings_like,
    templates_of,
    templates_seen,
    unpack,
)
from edgeface.gallery.state import Gallery
from edgeface.store import fleet, people, records, sightings, visits
from edgeface.store.database import Database

KIN_LIKENESS = 3.5  # Under the bar for finding, so that what a photo of them would find is erased too

log = logging.getLogger(__name__)


class _Search(NamedTuple):
    """The unnamed sightings that were found to be like a template, among those up to a number."""

    through_seq: int = 0
    alike: tuple[int, ...] = ()


_Searches = dict[bytes, _Search]  # By template


def forget(gallery: Gallery, name: str) -> Person:
    db, searches = gallery.db, _Searches()
    if fleet.role(db):  # Doors wait for the write lock, so models load and most sightings are compared before it.
        templates = _own_templates(gallery, gallery.person(name).id, {})
        searches = {template: _search(gallery, encoder, template, _Search()) for encoder, template in templates.items()}
    with db.erasing():
        person = gallery.person(name)
        rules.check_may_change(db, person.id)
        forget_id(gallery, person.id, searches)
    return person


def forget_id(gallery: Gallery, person_id: str, searches: _Searches | None = None) -> None:
    """Erase a person here, and in a fleet leave the record that erases them everywhere."""
    db = gallery.db
    templates = erase(gallery, person_id, searches=searches)
    if role := fleet.role(db):
        if role == "enroller" and not records.seal(db, person_id):  # The indexer has never had their photos.
            sightings.keep_templates(db, person_id, templates)
        rules.claim(db, person_id, erased=time.time())


def erase(
    gallery: Gallery, person_id: str, given: Templates | None = None, searches: _Searches | None = None
) -> Templates:
    """Delete the person, and all that is unnamed and may be theirs. `given` serves where their photos never were."""
    db = gallery.db
    with db.erasing():
        enrolled = people.by_id(db, person_id) is not None
        templates = (given or {}) | (_own_templates(gallery, person_id, given or {}) if enrolled else {})
        gone = sightings.delete_of_person(db, person_id)
        for encoder, template in templates.items():
            search = _search(gallery, encoder, template, (searches or {}).get(template, _Search()))
            gone += sightings.delete_numbered(db, list(search.alike))
        if templates or people.has_photo(db, person_id):
            _erase_unnamed_visits(db, templates, enrolled)
        elif enrolled:
            log.warning(
                "No photo or face of the forgotten person was kept, so unnamed faces were not compared. "
                "To erase those of them, enrol a photo and forget them again."
            )
        _erase_not_me(db, person_id, templates)
        if member := fleet.membership(db):
            own = db.rows("SELECT id FROM visits WHERE person_id = ?", person_id)
            erase_visits(db, person_id, gone + [(member.device, row[0]) for row in own])
            if member.role == "indexer" and db.value("SELECT 1 FROM devices WHERE key IS NOT NULL"):
                sightings.keep_templates(db, person_id, templates)
        people.delete_person(db, person_id)
    return templates


def erase_visits(db: Database, person_id: str, places: Iterable[tuple[str, str]]) -> None:
    """Delete what is left unnamed of an erased person's visits, each given as (device, visit)."""
    by_device = defaultdict(list)
    for device, visit in set(places):
        by_device[device].append(visit)
    for device, visit_ids in by_device.items():
        sightings.note_erased_visits(db, person_id, ((device, visit) for visit in visit_ids))
        unnamed = [one for one in visit_ids if (found := visits.by_id(db, one)) and not found.person_id]
        if sightings.delete_unclaimed(db, device, visit_ids) or unnamed:
            with db.erasing():
                visits.delete(db, unnamed)


def _own_templates(gallery: Gallery, person_id: str, given: Templates) -> Templates:
    """Where models are at hand, first cover the encoders that the person's stored vectors do not.

    Someone whose photos were all removed is known by their named visits and sightings.
    """
    db = gallery.db
    known = given.keys() | templates_of(db, person_id).keys()
    needed = sightings.encoders(db) | {face.encoder for face in visits.unnamed_faces(db)}
    profiles = profiles_of(needed - known)
    if fleet.role(db) == "indexer":  # An offline door may hold faces under either profile.
        profiles |= set(get_args(Profile)) - profiles_of(known)
    else:
        profiles &= {gallery.settings.profile}
    encode_if_possible(gallery, person_id, profiles)
    return templates_of(db, person_id) or templates_seen(db, person_id)


def _search(gallery: Gallery, encoder: str, template: bytes, so_far: _Search) -> _Search:
    """Go on to the newest sighting. With the models at hand it goes by likeness, as finding does; else by cosine."""
    db, face, newest = gallery.db, unpack([template])[0], sightings.newest(gallery.db)
    near = dict(sightings_like(db, encoder, face, LEAST_COSINE, sightings.UNCLAIMED, so_far.through_seq))
    # Under texture alone, a person's own sightings score too low for any to be spared.
    engine = gallery.engine_if_present("hybrid") if near and gallery.settings.profile == "hybrid" else None
    if engine and engine.encoder.id == encoder:
        seqs, faces = faces_numbered(db, list(near), engine)
        alike = seqs[Likeness(engine.cohort, face).of(faces) >= KIN_LIKENESS].tolist()
    else:
        alike = [seq for seq, cosine in near.items() if cosine >= KIN_COSINE]
    return _Search(newest, (*so_far.alike, *alike))


def _erase_unnamed_visits(db: Database, templates: Templates, enrolled: bool) -> None:
    """Where the person was enrolled, a face that cannot be compared may be theirs."""
    theirs = [
        face.visit
        for face in visits.unnamed_faces(db)
        if (resembles(templates[face.encoder], face.vector) if face.encoder in templates else enrolled)
    ]
    visits.delete(db, theirs)


def _erase_not_me(db: Database, person_id: str, templates: Templates) -> None:
    """Their face may also stand as "not me" under someone they were once mistaken for."""
    for owner, face, encoder, vector in people.everyones_vectors(db, "not_me"):
        if owner != person_id and encoder in templates and resembles(templates[encoder], vector):
            before = people.face_kinds(db, owner)
            people.delete_face(db, owner, face)
            if rules.leads(db):
                rules.publish_faces(db, owner, before)

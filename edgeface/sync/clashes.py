"""Settling what arriving people disturb: merges, names that are taken, and one face under two names.

Only the indexer decides between two of the fleet's people. Its decision is a change like any other, so every
device ends with the same.
"""

import logging
from collections import defaultdict

from edgeface.core.types import Person
from edgeface.gallery import details, forgetting
from edgeface.gallery.likeness import alike, mean_face, same_face, unpack
from edgeface.gallery.state import Gallery
from edgeface.matching.rates import MERGE
from edgeface.store import fleet, people, records
from edgeface.store.database import Database
from edgeface.sync import replication
from edgeface.sync.offers import drop_unclaimed_faces

log = logging.getLogger(__name__)  # It is given no names: a service's log cannot forget them.


def settle(gallery: Gallery) -> None:
    db = gallery.db
    for person_id in records.merged_but_present(db):
        if not (target_id := records.current_id(db, person_id)):
            forgetting.apply(gallery, forgetting.plan(gallery, person_id))
        elif target_id != person_id and people.by_id(db, target_id):
            _absorb(gallery, person_id, target_id)
    _take_free_names(db)
    for person_id, name, _, external_id in records.misnamed(db):
        if holder := people.namesake(db, name, external_id, person_id):
            if not records.get(db, holder.id):
                _settle_with_local(gallery, person_id, holder)
            elif fleet.role(db) == "indexer":
                _settle_in_fleet(gallery, person_id, holder.id)
    _take_free_names(db)


def flag_same_faces(gallery: Gallery, newcomer_ids: list[str]) -> None:
    """Flag each newcomer who has the face of someone enrolled under another name. Doors would name neither."""
    db = gallery.db
    photos: dict[str, dict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
    for person_id, _, encoder, vector in people.everyones_vectors(db, "photo") if newcomer_ids else ():
        photos[encoder][person_id].append(vector)
    for encoder, by_person in photos.items():
        ids, means = list(by_person), unpack([mean_face(vectors) for vectors in by_person.values()])
        for row in (ids.index(person_id) for person_id in newcomer_ids if person_id in by_person):
            cosines = means @ means[row] * alike(gallery, encoder, mean_face(by_person[ids[row]]), means, MERGE)
            cosines[row] = 0
            record = records.get(db, ids[row])
            if cosines.any() and record and record.naming and not record.naming.clash:
                people.set_name(db, record.id, record.naming.name)
                replication.publish_name(db, record.id, clash=ids[cosines.argmax()])


def _absorb(gallery: Gallery, source_id: str, target_id: str) -> None:
    people.merge(db := gallery.db, source_id, target_id)
    gallery.hook.merged(source_id, target_id)
    if replication.leads(db):
        replication.publish_faces(db, target_id)
    if record := records.get(db, target_id):
        drop_unclaimed_faces(db, record)


def _join(gallery: Gallery, source_id: str, target_id: str) -> None:
    """Make one person of two that nobody has merged, with every label and the stricter limits."""
    db = gallery.db
    kept, other = (people.details(db, one) or people.Details() for one in (target_id, source_id))
    _absorb(gallery, source_id, target_id)
    if not replication.leads(db):
        other = other._replace(groups=())  # Only the fleet says which doors name someone.
    replication.put_details(db, target_id, details.combined(kept, other))
    gallery.hook.details_changed(target_id, kept)


def _take_free_names(db: Database) -> None:
    misnamed = records.misnamed(db)
    for person_id, name, _, external_id in misnamed:  # All step aside first, as two may have swapped names.
        if people.namesake(db, name, external_id, person_id):
            people.set_name(db, person_id, person_id)
    for person_id, name, _, external_id in misnamed:
        people.set_name(db, person_id, people.free_name(db, name, external_id, person_id))


def _settle_with_local(gallery: Gallery, person_id: str, local: Person) -> None:
    db, local_id, name = gallery.db, local.id, local.name
    if same_face(gallery, person_id, local_id):
        _join(gallery, local_id, person_id)
    else:
        people.set_name(db, person_id, person_id)  # Frees the number that the newcomer was given for now
        people.set_name(db, local_id, people.free_name(db, name))
        log.warning("A local person has the name of one of the fleet's, and was given a number. See `edgeface people`.")


def _settle_in_fleet(gallery: Gallery, newcomer_id: str, holder_id: str) -> None:
    db = gallery.db
    if same_face(gallery, newcomer_id, holder_id):
        _join(gallery, newcomer_id, holder_id)
    elif people.by_id(db, newcomer_id):
        replication.publish_name(db, newcomer_id, clash=holder_id)
        log.warning("Two faces were enrolled under one name, and the later was given a number. See `edgeface people`.")

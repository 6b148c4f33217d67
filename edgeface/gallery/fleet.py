"""The fleet's rules for changing a gallery. Every change passes through here; outside a fleet they ask nothing."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgspec

from edgeface.core.errors import GalleryError
from edgeface.core.types import Person
from edgeface.store import audit, fleet, people, records, sightings, visits
from edgeface.store.database import Database
from edgeface.store.records import MAX_FACE_CLAIMS, FaceClaim, Limits, Merge, Naming, Record

log = logging.getLogger(__name__)


class Standing(NamedTuple):
    """How one of this gallery's people stands in the fleet."""

    local: bool = False  # Known to this device alone
    groups: tuple[str, ...] = ()
    until: float | None = None
    clash: str | None = None  # The name of someone with the same name or face


def leads(db: Database) -> bool:
    """Whether changes made in this folder reach the whole fleet."""
    return fleet.role(db) in ("indexer", "enroller")


def check_may_change(db: Database, person_id: str) -> None:
    if records.current_id(db, person_id) is None:
        raise GalleryError("That person was forgotten in this fleet. If they should be back, enrol them anew.")
    if fleet.role(db) == "door" and records.get(db, person_id):
        person = people.by_id(db, person_id)
        raise GalleryError(
            f"{person.name if person else 'That person'} belongs to the fleet, and this device was paired without "
            "--can-enroll. Make the change on the indexer."
        )


@contextmanager
def changing(db: Database, person_id: str) -> Iterator[None]:
    """A transaction on one person's faces, which the fleet allows and then hears of."""
    with db.transaction():
        check_may_change(db, person_id)
        before = people.face_kinds(db, person_id)
        yield
        if leads(db):
            publish_faces(db, person_id, before)
        elif fleet.role(db) and (person := people.by_id(db, person_id)):
            log.warning("%s stays local to this device, which was paired without --can-enroll.", person.name)


def claim(db: Database, person_id: str, **claims: Any) -> None:
    """Add claims, by their field in `Record`, to the person's record."""
    old = records.get(db, person_id)
    record = (old or Record(person_id)).joined(Record(person_id, **claims))
    if len(record.faces) > MAX_FACE_CLAIMS:
        raise GalleryError(f"That person has had over {MAX_FACE_CLAIMS} photos. Forget them, and enrol them anew.")
    if record != old:
        records.put(db, record)
        fleet.announce(db, [person_id])


def next_stamp(db: Database, person_id: str) -> int:
    return (records.get(db, person_id) or Record(person_id)).next_stamp(time.time())


def publish_faces(db: Database, person_id: str, before: dict[str, people.Kind] | None = None) -> None:
    """Claim what has changed since `before`. Without it, claim all that is here, but below any other claim."""
    stamp = 0 if before is None else next_stamp(db, person_id)
    faces = dict.fromkeys(before or (), FaceClaim(stamp, "removed"))
    for face in people.faces(db, person_id):
        if before and before.get(face.id) == face.kind:
            del faces[face.id]
        else:
            faces[face.id] = FaceClaim(stamp, face.kind, people.face_id(face.crop), face.added)
    person, record = people.by_id(db, person_id), records.get(db, person_id)
    claim(
        db, person_id, faces=faces, naming=None if not person or (record and record.naming) else Naming(0, person.name)
    )


def set_name(db: Database, person_id: str, name: str, clash: str = "") -> None:
    people.set_name(db, person_id, name)
    if leads(db) and (person := people.by_id(db, person_id)):
        claim(db, person_id, naming=Naming(next_stamp(db, person_id), person.name, clash))


def merge(db: Database, source_id: str, target_id: str) -> None:
    """Give one person's photos, visits and sightings to another. Their id lives on as a second one of the target."""
    people.delete_not_me(db, source_id)
    people.move_faces(db, source_id, target_id)
    visits.move(db, source_id, target_id)
    audit.move(db, source_id, target_id)
    sightings.move(db, source_id, target_id)
    people.delete_person(db, source_id)
    if leads(db) and records.merge_chain(db, source_id) == [source_id]:
        claim(db, source_id, merge=Merge(next_stamp(db, source_id), target_id))


def limit(db: Database, person: Person, groups: Sequence[str] = (), until_unix_s: float | None = None) -> None:
    """Have a person named only at the doors of these groups, and only until then. Neither lifts all limits."""
    with db.transaction():
        check_may_change(db, person.id)
        if not leads(db):
            raise GalleryError("Limits are for a fleet's people. Set them on the indexer, once a device is paired.")
        try:
            limits = msgspec.convert((next_stamp(db, person.id), sorted(set(groups)), until_unix_s or 0), Limits)
        except msgspec.ValidationError:
            raise GalleryError(
                f"Give up to {records.MAX_GROUPS} groups, each named by 1 to 64 of A-Z a-z 0-9 _ -, "
                "and a time between the years 1970 and 5000."
            ) from None
        claim(db, person.id, limits=limits)


def share_everyone(db: Database) -> None:
    """On entering a fleet: offer it the people who are here, where this folder may."""
    if leads(db):
        for person in people.summaries(db):
            publish_faces(db, person.id)
    fleet.announce(db, records.ids(db))


def expired(db: Database) -> set[str]:
    """A door stops naming a visitor on time, online or not. The indexer keeps them, so that their stay can go on."""
    return set(records.expired_but_present(db, time.time())) if fleet.is_paired(db) else set()


def drop_expired(db: Database) -> None:
    if person_ids := expired(db):
        with db.erasing():
            for person_id in person_ids:
                people.delete_person(db, person_id)


def standings(db: Database) -> dict[str, Standing]:
    """Return those of everyone in this gallery, by id."""
    names = {person.id: person.name for person in people.summaries(db)}
    found = dict.fromkeys(names, Standing(local=fleet.role(db) is not None))
    clashes: dict[str, str] = {}
    for record in records.live(db):
        if record.id in names:
            limits = record.limits or Limits(0)
            found[record.id] = Standing(False, limits.groups, limits.until or None)
            if record.naming and (other := record.naming.clash) in names:
                clashes |= {record.id: names[other], other: names[record.id]}
    return {person_id: standing._replace(clash=clashes.get(person_id)) for person_id, standing in found.items()}

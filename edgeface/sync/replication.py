"""The gallery's hook: the fleet allows each change, and then hears of it. Outside a fleet it asks nothing."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_args

from edgeface.core.errors import GalleryError
from edgeface.core.settings import Profile
from edgeface.gallery.details import beyond, combined
from edgeface.store import amending, devices, fleet, people, receipts, records, retention, sightings, visits
from edgeface.store.database import Database
from edgeface.store.people import Details
from edgeface.store.records import (
    MAX_FACE_CLAIMS,
    Consent,
    FaceClaim,
    Labelling,
    Limits,
    Linking,
    Merge,
    Naming,
    Record,
)
from edgeface.store.sightings import VisitRef

log = logging.getLogger(__name__)  # It is given no names: from the console, it goes to the service's log.


class PlaceInFleet(NamedTuple):
    """How one of this gallery's people stands in the fleet."""

    local: bool = False  # Known to this device alone
    groups: tuple[str, ...] = ()
    until: float | None = None
    clash: str | None = None  # The name of someone with the same name, face or external id


def leads(db: Database) -> bool:
    """Whether changes made in this folder reach the whole fleet."""
    return fleet.role(db) in ("indexer", "enroller")


class Replication:
    """See `gallery.hook.ChangeHook`. The role is read each time, as a folder may join or leave while it is open."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def check(self, person_id: str) -> None:
        self.current_id(person_id)
        if fleet.role(self._db) == "door" and records.get(self._db, person_id):
            person = people.by_id(self._db, person_id)
            raise GalleryError(
                f"{person.name if person else 'That person'} belongs to the fleet,",
                "and this device was paired without --can-enroll. Make the change on the indexer.",
                "read_only",
            )

    def gives_way(self, person_id: str, details: Details) -> bool:
        record, here = records.get(self._db, person_id), people.details(self._db, person_id)
        if not (record and here) or here == details:
            return False
        return all(new in others for new, *others in zip(details, here, record.details, strict=True))

    def current_id(self, person_id: str) -> str:
        if current := records.current_id(self._db, person_id):
            return current
        raise GalleryError(
            "That person was forgotten in this fleet. If they should be back, enrol them anew.", code="forgotten"
        )

    def withheld(self) -> set[str]:
        return retention.expired_guests(self._db)

    def tidy(self) -> None:
        retention.drop_expired_guests(self._db)
        _copy_stored_groups(self._db)

    def other_profiles(self) -> set[str]:
        return set(get_args(Profile)) if fleet.role(self._db) == "indexer" else set()  # A door may be offline.

    def is_shared(self) -> bool:
        return fleet.role(self._db) is not None  # Even a local person has sightings on the indexer.

    def sets_groups(self) -> bool:
        return leads(self._db)

    def door_groups(self) -> dict[str, list[str]] | None:
        db = self._db
        return devices.door_groups(db) if fleet.role(db) == "indexer" else devices.heard_groups(db)

    def faces_changed(self, person_id: str, before: Mapping[str, people.Kind]) -> None:
        db = self._db
        if leads(db):
            publish_faces(db, person_id, before)
        elif fleet.role(db) and people.face_kinds(db, person_id).keys() - before:
            log.warning("That person stays local to this device, which was paired without --can-enroll.")

    def renamed(self, person_id: str) -> None:
        publish_name(self._db, person_id)

    def details_changed(self, person_id: str, before: Details) -> None:
        if leads(self._db):
            publish_details(self._db, person_id, before, next_stamp(self._db, person_id))

    def visits_corrected(self, visit_ids: Iterable[str], keep_strangers: bool) -> None:
        if (member := fleet.membership(self._db)) and member.role == "enroller":
            amending.follow_visits(self._db, member.device, visit_ids, keep_strangers)

    def merged(self, source_id: str, target_id: str) -> None:
        """The source's id lives on as a second one of the target."""
        if leads(self._db) and records.merge_chain(self._db, source_id) == [source_id]:
            claim(self._db, source_id, merge=Merge(next_stamp(self._db, source_id), target_id))

    def unmerged(self, source_id: str) -> None:
        if leads(self._db) and records.merge_chain(self._db, source_id) != [source_id]:
            claim(self._db, source_id, merge=Merge(next_stamp(self._db, source_id), ""))

    def erased(self, person_id: str, templates: Mapping[str, bytes], gone: Iterable[VisitRef]) -> None:
        if member := fleet.membership(db := self._db):
            own = (VisitRef(member.device, visit.id) for visit, _ in visits.search(db, person_id))
            erase_visits(db, person_id, [*gone, *own])
            if member.role == "indexer" and receipts.open_for(db, person_id):
                sightings.keep_templates(db, person_id, templates)

    def forgotten(self, person_id: str, templates: Mapping[str, bytes]) -> None:
        """Leave the tombstone that erases them everywhere."""
        if role := fleet.role(self._db):
            if role == "enroller" and not records.seal(self._db, person_id):  # The indexer has never had their photos.
                sightings.keep_templates(self._db, person_id, templates)
            claim(self._db, person_id, erased=time.time())


def _copy_stored_groups(db: Database) -> None:
    """Format 4 kept groups only inside the records, where the schema's SQL cannot read them."""
    if person_ids := records.with_uncopied_groups(db):
        with db.transaction():
            for record in filter(None, (records.get(db, person_id) for person_id in person_ids)):
                adopt_details(db, record)
            records.note_groups_copied(db)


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


def publish_faces(db: Database, person_id: str, before: Mapping[str, people.Kind] | None = None) -> None:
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


def publish_name(db: Database, person_id: str, clash: str = "") -> None:
    if leads(db) and (person := people.by_id(db, person_id)):
        claim(db, person_id, naming=Naming(next_stamp(db, person_id), person.name, clash))


def publish_details(db: Database, person_id: str, before: Details, stamp: int) -> None:
    """Claim only what differs from `before`, so that a change to another field on another device also holds."""
    old, new = _claims(before, stamp), _claims(people.details(db, person_id) or before, stamp)
    claim(db, person_id, **{field: one for field, one in new.items() if one != old[field]})


def _claims(said: Details, stamp: int) -> dict[str, records.Claim]:
    return {
        "labelling": Labelling(stamp, said.labels),
        "linking": Linking(stamp, said.external_id or ""),
        "consent": Consent(stamp, said.consent or ""),
        "limits": Limits(stamp, said.groups, said.until or 0),
    }


def adopt_details(db: Database, record: Record, old: Record | None = None) -> None:
    """Give the person here what their record says, in place of what the `old` one said.

    A door that cannot tell the fleet what it knew of its own person, such as `ignore`, goes on adding that.
    """
    own, here = Details(), people.details(db, record.id)
    if here and old and old.naming and fleet.role(db) == "door":
        own = beyond(here, old.details)
    if record.naming:
        put_details(db, record.id, combined(record.details, own))
    elif any(own) and (kept := people.details(db, heir_id := records.current_id(db, record.id) or "")):
        put_details(db, heir_id, combined(kept, own))


def put_details(db: Database, person_id: str, said: Details) -> None:
    """If that makes them another's namesake, `clashes` takes over."""
    if (person := people.by_id(db, person_id)) and said != people.details(db, person_id):
        if said.external_id != person.external_id:
            people.set_name(db, person.id, person.id)
        people.set_details(db, person.id, said)
        people.set_name(db, person.id, people.free_name(db, person.name, said.external_id, person.id))


def erase_visits(db: Database, person_id: str, places: Iterable[VisitRef]) -> None:
    """Delete what is left unnamed of an erased person's visits."""
    by_device = defaultdict(list)
    for device, visit in set(places):
        by_device[device].append(visit)
    for device, visit_ids in by_device.items():
        sightings.note_erased_visits(db, person_id, (VisitRef(device, visit) for visit in visit_ids))
        unnamed = [one for one in visit_ids if (found := visits.by_id(db, one)) and not found.person_id]
        if sightings.delete_unclaimed(db, device, visit_ids) or unnamed:
            with db.erasing():
                visits.delete(db, unnamed)


def share_everyone(db: Database) -> None:
    """On entering a fleet: offer it the people who are here, where this folder may."""
    if leads(db):
        for person in people.summaries(db):
            publish_faces(db, person.id)
            publish_details(db, person.id, Details(), 0)
    fleet.announce(db, records.ids(db))


def standings(db: Database) -> dict[str, PlaceInFleet]:
    """Return those of everyone in this gallery, by id."""
    names = {person.id: person.name for person in people.summaries(db)}
    in_fleet = fleet.role(db) is not None
    details = people.everyones_details(db)
    found = {one: PlaceInFleet(in_fleet, said.groups, said.until) for one, said in details.items()}
    clashes, first_with = dict[str, str](), dict[str, str]()
    for one, said in details.items():  # Two devices may have given out one id at once.
        if said.external_id and (first := first_with.setdefault(said.external_id, one)) != one:
            clashes |= {one: names[first], first: names[one]}
    for record in records.live(db):
        if record.id in names:
            found[record.id] = found[record.id]._replace(local=False)
            if record.naming and (other := record.naming.clash) in names:
                clashes |= {record.id: names[other], other: names[record.id]}
    return {person_id: standing._replace(clash=clashes.get(person_id)) for person_id, standing in found.items()}

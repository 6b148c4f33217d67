"""Answering one authentic request. All that it changes is on disk before the reply exists."""

import hmac
from collections import Counter
from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict

from edgeface.gallery import forgetting
from edgeface.gallery.forgetting import ErasurePlan
from edgeface.gallery.state import Gallery
from edgeface.indexer.dating import Dating
from edgeface.store import amending, clock, devices, fleet, people, receipts, records, retention, sightings
from edgeface.store.devices import Peer
from edgeface.store.fleet import START, Mark
from edgeface.store.records import MAX_FACE_CLAIMS, Merge, Record
from edgeface.store.sightings import Sighting, VisitRef
from edgeface.sync import clashes, envelope, outbox, replication
from edgeface.sync.envelope import Dropped
from edgeface.sync.messages import BATCH_BYTES, Reply, ReplyWithGroups, Request
from edgeface.sync.offers import Crop, Offer, describe, held_digests, take
from edgeface.sync.syncer import within_batch


class Exchange:
    def __init__(self, gallery: Gallery, peer: Peer, request: Request) -> None:
        self._gallery, self._db, self._peer, self._request = gallery, gallery.db, peer, request
        self._drafts: dict[str, ErasurePlan] = {}

    def new_erasures(self) -> list[Offer]:
        """Return the offers that will erase one of the fleet's people."""
        erased = (offer for offer in self._request.offers if offer.record and offer.record.erased)
        new = (offer for offer in erased if not ((own := records.get(self._db, offer.person_id)) and own.erased))
        return [offer for offer in new if self._peer.can_enroll or self._is_sealed(offer)]

    def prepare(self) -> None:
        """Do the slow part of those erasures, which `reply` would do while every door waits."""
        for offer in self.new_erasures():
            given = offer.templates if self._peer.can_enroll else None
            self._drafts[offer.person_id] = forgetting.prepare(self._gallery, offer.person_id, given)

    def reply(self, answers: bytes, session: bytes) -> Reply:
        db, device, request = self._db, self._peer.name, self._request
        with db.transaction():
            self._take_people()
            restored = not fleet.has_change(db, request.changes)
            changed, newest = fleet.changed_since(db, START if restored else request.changes), fleet.newest_change(db)
            # A device that has news to hear may hold sightings that it is about to erase.
            if not restored and all(records.current_id(db, person_id) for person_id in changed):
                self._take_sightings()
            offers = list(within_batch(self._offers()))
            if not restored and {offer.person_id for offer in offers}.issuperset(changed):
                fleet.set_mark(db, f"changes/{device}", newest)
            devices.note_seen(db, device, msgspec.msgpack.encode(request.status))
            reply = Reply(answers, session, newest, restored, changed, offers, self._stored())
            if request.status.wants_groups and self._peer.can_enroll:
                reply = ReplyWithGroups(**asdict(reply), groups=devices.door_groups(db))
        db.scrub_if_due()
        return reply

    def _stored(self) -> Mark:
        return fleet.mark(self._db, f"stored/{self._peer.name}")

    def _take_sightings(self) -> None:
        db, device, request, settings = self._db, self._peer.name, self._request, self._gallery.settings
        if not request.sightings or request.after not in (START, self._stored()):
            return
        batch, refused = list[Sighting](), Counter[str]()
        for raw in request.sightings:
            try:
                batch.append(envelope.decode(raw, Sighting))
            except Dropped:
                refused["malformed_sighting"] += 1
        batch = outbox.under_present_ids(db, self._unknown_under_former_names(batch))
        # Only from a door that may enrol, or a thief could rewrite what a stolen one saw.
        amended = amending.take_answers(db, device, batch) if self._peer.can_enroll else set()
        admitted = [one for one in outbox.wanted(settings, batch) if one.id not in amended]
        dated = map(Dating(db, request.clock).date, admitted)
        oldest_unix_s = retention.oldest_sighting(settings, clock.trusted_unix_s(db))
        sightings.add_dated(db, device, fresh := [one for one in dated if one.sighting.since >= oldest_unix_s])
        refused["expired_sighting"] += len(admitted) - len(fresh)
        fleet.count(db, refused, device)
        fleet.set_mark(db, f"stored/{device}", request.through)

    def _unknown_under_former_names(self, batch: list[Sighting]) -> list[Sighting]:
        """A door that is paired under a new name sends its outbox again, which also proves who it was."""
        db, device = self._db, self._peer.name
        known = sightings.held_under_other_names(db, device, batch)
        for former in set(known.values()):
            if fleet.note_former_name(db, device, former):
                for person_id, visit_ids in sightings.erased_local_people(db, device).items():
                    self._erase_local_person(person_id, visit_ids)
        return [one for one in batch if one.id not in known]

    def _take_people(self) -> None:
        db, offers = self._db, self._request.offers
        absent = [offer.person_id for offer in offers if not people.by_id(db, offer.person_id)]
        changed = [offer.person_id for offer in offers if offer.record and self._take_person(offer, offer.record)]
        if changed:
            fleet.announce(db, changed)
            clashes.settle(self._gallery)
            clashes.flag_same_faces(self._gallery, [one for one in absent if people.by_id(db, one)])

    def _take_person(self, offer: Offer, theirs: Record) -> bool:
        """Return whether other devices need to hear of it."""
        db, peer, own = self._db, self._peer, records.get(self._db, theirs.id)
        if own and own.erased:
            if theirs.erased and receipts.confirm(db, own.id, peer.name):
                replication.erase_visits(db, own.id, (VisitRef(peer.name, visit) for visit in offer.visits))
            return False
        if not peer.can_enroll:
            # Any door may hand back what this indexer sealed: that is how a restored one catches up.
            if not self._is_sealed(offer):
                if theirs.erased and not own:
                    self._erase_local_person(theirs.id, offer.visits)
                return False
            crops = [Crop(crop.face, crop.jpeg, {}) for crop in offer.crops]
            offer = Offer(theirs.id, crops=crops, visits=offer.visits)
        record = (own or Record(theirs.id)).joined(self._without_circle(theirs))
        if len(record.faces) > MAX_FACE_CLAIMS:
            return False
        news = take(self._gallery, record, offer, peer.name, self._drafts.get(record.id))
        if record.erased:
            receipts.confirm(db, record.id, peer.name)
            # Merged on one side while forgotten on another: the target now has their photos.
            if record.merged_into and (target := records.current_id(db, record.merged_into)):
                forgetting.forget_id(self._gallery, target)
        return news

    def _without_circle(self, theirs: Record) -> Record:
        """Two doors may have merged the same two people in opposite directions. The first to arrive holds."""
        if theirs.merge and theirs.merged_into and theirs.id in records.merge_chain(self._db, theirs.merged_into):
            return Record(theirs.id, merge=Merge(min(theirs.merge.stamp + 1, 2**62), ""), erased=theirs.erased)
        return theirs

    def _erase_local_person(self, person_id: str, visit_ids: list[str]) -> None:
        """A door's own person: only the visits that it gave their name, so a thief cannot erase a stranger's."""
        db, device = self._db, self._peer.name
        sightings.note_erased_visits(
            db, person_id, (VisitRef(device, visit) for visit in visit_ids)
        )  # For a former name
        if gone := sightings.delete_of_local_person(db, device, person_id, visit_ids):
            with db.erasing():
                replication.erase_visits(db, person_id, gone)

    def _offers(self) -> Iterator[Offer]:
        db, device = self._db, self._peer.name
        groups = set(devices.groups_of(db, device))
        for theirs in self._request.offers:
            record = records.get(db, theirs.person_id)
            if record and (_is_for_others(record, groups) or retention.is_past_guest(db, record)):
                yield Offer(record.id, have=list({*held_digests(db, record)} & {*theirs.have}), withheld=True)
            else:
                offer = describe(db, theirs.person_id, device, set(theirs.have), BATCH_BYTES)
                offer.seal = self._seal(record) if record else b""
                yield offer

    def _is_sealed(self, offer: Offer) -> bool:
        return bool(offer.record and hmac.compare_digest(offer.seal, self._seal(offer.record)))

    def _seal(self, record: Record) -> bytes:
        return hmac.digest(fleet.key(self._db), record.encoded(), "sha256")


def _is_for_others(record: Record, groups: set[str]) -> bool:
    return not people.is_for_door(record.details.groups, groups)

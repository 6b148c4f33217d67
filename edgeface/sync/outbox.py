"""A device's sightings. They stay after the indexer has stored them, in case it is restored from a backup."""

from collections.abc import Iterable

import msgspec

from edgeface.core.settings import Settings
from edgeface.core.types import Report
from edgeface.core.vectors import identity
from edgeface.gallery.likeness import pack
from edgeface.store import clock, fleet, records, retention, sightings
from edgeface.store.database import Database
from edgeface.store.fleet import START, Mark
from edgeface.store.sightings import Sighting, unix_ms
from edgeface.sync.messages import BATCH_BYTES, BATCH_SIGHTINGS


def sighting_of(report: Report, settings: Settings) -> Sighting | None:
    event, picture = report.event, None
    if event.event_type == "left" or (report.vector is None and event.event_type in ("recognized", "stranger")):
        return None
    if settings.sync_pictures and report.crop is not None:
        from edgeface.vision.crops import to_jpeg

        picture = to_jpeg(report.crop)
    when = unix_ms(event.time), report.unix_s, event.frame
    head = event.id, event.visit, event.camera, *when, *event.box, event.person_id, event.name, event.score
    face = report.encoder, b"" if report.vector is None else pack(identity(report.vector)), picture
    return Sighting(*head, *face, event.event_type, event.live, event.reason, event.external_id, event.labels)


def under_present_ids(db: Database, batch: Iterable[Sighting]) -> list[Sighting]:
    """Return them as after any merges, without those of people who have been forgotten."""
    batch = list(batch)
    ids = {person_id: records.current_id(db, person_id) for person_id in {one.person_id for one in batch} if person_id}
    for one in batch:
        if one.person_id:
            one.person_id = ids[one.person_id] or ""
    return [one for one in batch if one.person_id != ""]


def wanted(settings: Settings, batch: list[Sighting]) -> list[Sighting]:
    return [one for one in batch if one.person_id or settings.keep_strangers]


def add(db: Database, settings: Settings, batch: Iterable[Sighting]) -> None:
    """Store them durably."""
    with db.transaction():
        if member := fleet.membership(db):
            sightings.add(db, member.device, wanted(settings, under_present_ids(db, batch)))
            retention.cap_outbox(db, settings)


def stored(db: Database) -> Mark:
    """Return how far the indexer last said that it had stored."""
    return fleet.mark(db, fleet.STORED)


def waiting(db: Database, after: Mark | None = None) -> int:
    return sightings.count_after(db, (after or stored(db)).seq)


def next_batch(db: Database, after: Mark) -> tuple[list[msgspec.Raw], Mark]:
    """Return the sightings that follow the mark, encoded, and the mark of the last."""
    batch, through, room_bytes = list[msgspec.Raw](), after, BATCH_BYTES
    settled_seq, present = clock.present_after_seq(db), "synchronised" if clock.is_synchronised() else "present"
    while page := sightings.following(db, through.seq, 100):  # Pictures are large.
        for seq, one in page.items():
            batch.append(
                msgspec.Raw(msgspec.msgpack.encode(one._replace(dated_by=present) if seq > settled_seq else one))
            )
            through, room_bytes = Mark(seq, one.id), room_bytes - len(batch[-1])
            if room_bytes <= 0 or len(batch) == BATCH_SIGHTINGS:
                return batch, through
    return batch, through


def note_stored(db: Database, said: Mark, sent_through: Mark) -> None:
    """Go on from where the indexer is. If this outbox was never there, it is a restored one, and all goes again."""
    known = said in (sent_through, stored(db)) or sightings.id_of(db, said.seq) == said.tag
    fleet.set_mark(db, fleet.STORED, said if known else START)

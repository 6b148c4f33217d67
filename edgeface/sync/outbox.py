"""A device's sightings. They stay after the indexer has stored them, in case it is restored from a backup."""

from collections.abc import Iterable

import msgspec

from edgeface.core.settings import Settings
from edgeface.core.types import Report
from edgeface.core.vectors import identity
from edgeface.gallery.likeness import pack
from edgeface.store import fleet, records, sightings
from edgeface.store.database import Database
from edgeface.store.fleet import START, Mark
from edgeface.store.sightings import Sighting, unix_ms
from edgeface.sync.messages import BATCH_BYTES, BATCH_SIGHTINGS

MAX_SIGHTINGS = 200_000  # A month at over 6,000 a day
MAX_PICTURES = 20_000
_STORED = "stored"


def sighting_of(report: Report, settings: Settings) -> Sighting | None:
    event, picture = report.event, None
    if event.event_type not in ("recognized", "stranger") or report.vector is None:
        return None
    if settings.sync_pictures and report.crop is not None:
        from edgeface.vision.crops import to_jpeg

        picture = to_jpeg(report.crop)
    when = unix_ms(event.time), report.unix_s, event.frame
    head = event.id, event.visit, event.camera, *when, *event.box, event.person_id, event.name, event.score
    return Sighting(*head, report.encoder, pack(identity(report.vector)), picture)


def admitted(db: Database, settings: Settings, batch: Iterable[Sighting]) -> list[Sighting]:
    """Return those that either side may keep, each under its person's present id."""
    batch = list(batch)
    ids = {person_id: records.current_id(db, person_id) for person_id in {one.person_id for one in batch} if person_id}
    for one in batch:
        if one.person_id:
            one.person_id = ids[one.person_id] or ""
    return [one for one in batch if one.person_id or (one.person_id is None and settings.keep_strangers)]


def add(db: Database, settings: Settings, batch: Iterable[Sighting]) -> None:
    """Store them durably. Past the limit the oldest go, and those that were never sent are counted."""
    with db.transaction():
        if member := fleet.membership(db):
            sightings.add(db, member.device, admitted(db, settings, batch))
            _drop(db, "overflowed", "seq <= (SELECT max(seq) FROM sightings) - ?", MAX_SIGHTINGS)
            if settings.sync_pictures:
                oldest = "SELECT seq FROM sightings WHERE picture IS NOT NULL ORDER BY seq DESC LIMIT -1 OFFSET ?"
                db.rows(f"UPDATE sightings SET picture = NULL WHERE seq IN ({oldest})", MAX_PICTURES)


def expire(db: Database, settings: Settings, now_unix_s: float) -> None:
    with db.transaction():
        _drop(db, "expired", "since < ?", oldest_kept(settings, now_unix_s))
        if not settings.keep_strangers:
            db.rows("DELETE FROM sightings WHERE person_id IS NULL")


def oldest_kept(settings: Settings, now_unix_s: float) -> float:
    return now_unix_s - settings.sighting_days * 86_400


def follow_clock(db: Database, after_seq: int, jump_s: float) -> None:
    """The clock was set: sightings stamped before that must not count as that much older."""
    db.rows("UPDATE sightings SET since = max(since + ?, 0) WHERE seq > ?", jump_s, after_seq)


def stored(db: Database) -> Mark:
    """Return how far the indexer last said that it had stored."""
    return fleet.mark(db, _STORED)


def waiting(db: Database, after: Mark | None = None) -> int:
    return db.value("SELECT count(*) FROM sightings WHERE seq > ?", (after or stored(db)).seq)


def next_batch(db: Database, after: Mark) -> tuple[list[msgspec.Raw], Mark]:
    """Return the sightings that follow the mark, encoded, and the mark of the last."""
    batch, through, room_bytes = list[msgspec.Raw](), after, BATCH_BYTES
    sql = f"SELECT seq, {sightings.COLUMNS} FROM sightings WHERE seq > ? ORDER BY seq LIMIT 100"  # Pictures are large.
    while rows := db.rows(sql, through.seq):
        for row in rows:
            batch.append(msgspec.Raw(msgspec.msgpack.encode(row[1:])))
            room_bytes -= len(batch[-1])
            if room_bytes <= 0 or len(batch) == BATCH_SIGHTINGS:
                return batch, Mark(*row[:2])
        through = Mark(*rows[-1][:2])
    return batch, through


def note_stored(db: Database, said: Mark, sent_through: Mark) -> None:
    """Go on from where the indexer is. If this outbox was never there, it is a restored one, and all goes again."""
    known = (
        said in (sent_through, stored(db)) or db.value("SELECT id FROM sightings WHERE seq = ?", said.seq) == said.tag
    )
    fleet.set_mark(db, _STORED, said if known else START)


def _drop(db: Database, counter: str, condition: str, value: float) -> None:
    if fleet.is_paired(db):
        unsent = db.value(f"SELECT count(*) FROM sightings WHERE {condition} AND seq > ?", value, stored(db).seq)
        fleet.count(db, {counter: unsent})
    db.rows(f"DELETE FROM sightings WHERE {condition}", value)

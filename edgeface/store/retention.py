"""What is kept for how long, on a door and on the indexer alike. With nothing to drop, nothing is written.

Whatever deletes is given the time that `store/clock.py` trusts, never the wall clock's.
"""

import time
from collections.abc import Sequence

from edgeface.core.settings import Settings
from edgeface.store import clock, fleet, people, receipts, records, sightings, undo
from edgeface.store.amending import WITHDRAWN
from edgeface.store.clock import DAY_S
from edgeface.store.database import Database
from edgeface.store.visits import INBOX_DAYS

MAX_VISITS = 200_000
MAX_UNNAMED_FACES, MAX_NAMED_FACES = 500, 2000
MAX_OUTBOX = 200_000  # A month of sightings at over 6,000 a day
MAX_OUTBOX_PICTURES = 20_000
GUEST_DAYS, OWN_GUEST_DAYS = 1, 30  # After their stay. The second is for a guest of whom no indexer has a copy.
_PAGE = 50_000  # Sightings looked over at a time


def expire_visits(db: Database, settings: Settings, trusted_unix_s: float) -> None:
    faces = "SELECT visit_id FROM visit_faces CROSS JOIN visits ON id = visit_id WHERE"
    beyond = "ORDER BY visits.rowid DESC LIMIT -1 OFFSET ?"  # By order of arrival, which no clock can upset
    with db.transaction():
        db.rows("DELETE FROM visits WHERE started < ?", trusted_unix_s - settings.visit_days * DAY_S)
        sql = "UPDATE visits SET ended = ended - started + ?1, started = ?1 WHERE started > ?1 + ?2"
        db.rows(sql, clock.latest_unix_s(db), DAY_S)  # A date that a wrong clock put far ahead would never expire.
        db.rows(f"DELETE FROM visits WHERE rowid IN (SELECT rowid FROM visits {beyond})", MAX_VISITS)
        undo.prune(db, trusted_unix_s)
        if not settings.keep_strangers:
            db.rows("DELETE FROM visits WHERE person_id IS NULL AND id NOT IN (SELECT visit_id FROM undo_visits)")
        for condition, limit in (
            ("person_id IS NULL AND started < ?", trusted_unix_s - INBOX_DAYS * DAY_S),
            (f"person_id IS NULL {beyond}", MAX_UNNAMED_FACES),
            (f"person_id IS NOT NULL {beyond}", MAX_NAMED_FACES),
        ):
            db.rows(f"DELETE FROM visit_faces WHERE visit_id IN ({faces} {condition})", limit)


def oldest_sighting(settings: Settings, trusted_unix_s: float) -> float:
    return trusted_unix_s - settings.sighting_days * DAY_S


def expire_sightings(db: Database, settings: Settings, trusted_unix_s: float) -> None:
    """A door counts those that it never sent. The indexer also drops spent templates, and old steps to undo."""
    oldest_unix_s, latest_unix_s = oldest_sighting(settings, trusted_unix_s), clock.latest_unix_s(db)
    unwanted = f"(since < ?3 OR (person_id IS NULL AND NOT ?4 AND NOT {WITHDRAWN}))"

    def expire(seqs: Sequence[int]) -> None:
        span = seqs[0], seqs[-1]
        if fleet.is_paired(db):
            sql = "SELECT count(*) FROM sightings WHERE seq BETWEEN ? AND ? AND since < ? AND seq > ?"
            fleet.count(db, {"expired": db.value(sql, *span, oldest_unix_s, fleet.mark(db, fleet.STORED).seq)})
        sql = "UPDATE sightings SET since = ? WHERE seq BETWEEN ? AND ? AND since > ?"
        db.rows(sql, latest_unix_s, *span, latest_unix_s + DAY_S)
        sql = f"DELETE FROM sightings WHERE seq BETWEEN ?1 AND ?2 AND {unwanted}"
        db.rows(sql, *span, oldest_unix_s, settings.keep_strangers)

    last_seq, due = 0, f"SELECT seq FROM sightings WHERE seq BETWEEN ?1 AND ?2 AND ({unwanted} OR since > ?5)"
    while first := db.value("SELECT min(seq) FROM sightings WHERE seq > ?", last_seq):
        last_seq = first + _PAGE - 1
        seqs = db.column(due, first, last_seq, oldest_unix_s, settings.keep_strangers, latest_unix_s + DAY_S)
        db.in_slices(seqs, expire)
    if fleet.role(db) == "indexer":
        receipts.drop_spent_templates(db, oldest_unix_s)
        undo.prune(db, trusted_unix_s)


def cap_outbox(db: Database, settings: Settings) -> None:
    """Past the limit the oldest go, and those that were never sent are counted."""
    if sightings.newest(db) - (db.value("SELECT min(seq) FROM sightings") or 0) >= MAX_OUTBOX:
        last = db.value("SELECT seq FROM sightings ORDER BY seq DESC LIMIT 1 OFFSET ?", MAX_OUTBOX)
        sql = "DELETE FROM sightings WHERE seq <= ? RETURNING seq > ?"
        fleet.count(db, {"overflowed": sum(db.column(sql, last, fleet.mark(db, fleet.STORED).seq))})
    if settings.sync_pictures:
        oldest = "SELECT seq FROM sightings WHERE picture IS NOT NULL ORDER BY seq DESC LIMIT -1 OFFSET ?"
        db.rows(f"UPDATE sightings SET picture = NULL WHERE seq IN ({oldest})", MAX_OUTBOX_PICTURES)


def expired_guests(db: Database) -> set[str]:
    """A door stops naming a guest by its wall clock, online or not. That deletes nothing."""
    return set(records.expired_but_present(db, time.time())) if fleet.role(db) != "indexer" else set()


def is_past_guest(db: Database, record: records.Record) -> bool:
    """Whether their stay ended long enough ago, and surely enough, for doors to drop their data."""
    return record.expired(time.time()) and record.expired(clock.trusted_unix_s(db) - GUEST_DAYS * DAY_S)


def drop_expired_guests(db: Database) -> None:
    """The indexer keeps them, so that their stay can go on. One of the fleet's goes only by the fleet's own date."""
    if not expired_guests(db):
        return
    sql = """SELECT id FROM people LEFT JOIN records ON person_id = id
             WHERE people.until IS NOT NULL AND iif(seal != x'', records.until + ?, people.until + ?) <= ?"""
    if person_ids := db.column(sql, GUEST_DAYS * DAY_S, OWN_GUEST_DAYS * DAY_S, clock.trusted_unix_s(db)):
        with db.erasing():
            for person_id in person_ids:
                people.delete_person(db, person_id)

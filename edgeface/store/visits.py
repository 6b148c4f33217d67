"""Past visits, and the best look of each recent one."""

import json
from collections.abc import Iterable
from typing import Literal, NamedTuple

from edgeface.core.types import DUPLICATE
from edgeface.store.database import Database

INBOX_DAYS = 7
_MOST_DISOWNED = 100  # Far more than can still be in view

ByHand = Literal["named", "confirmed", "not_me"]  # A confirmed visit had that name already.


class StoredVisit(NamedTuple):
    id: str
    device: str
    camera: str
    started: float
    ended: float
    verdict: str
    person_id: str | None
    score: float | None
    reason: str | None
    live: int | None = None
    pictured_id: str | None = None  # Whom a `spoof` resembled
    by_hand: ByHand | None = None

    @property
    def liveness(self) -> bool | None:
        return None if self.live is None else bool(self.live)


class VisitFace(NamedTuple):
    encoder: str
    vector: bytes
    crop: bytes  # JPEG
    others: tuple[bytes, ...] = ()  # Further crops, to store. `looks_of` reads them.


class NamedVisit(NamedTuple):
    visit: StoredVisit
    name: str | None


class UnnamedFace(NamedTuple):
    visit: str
    verdict: str
    started: float
    encoder: str
    vector: bytes


_COLUMNS = ", ".join(StoredVisit._fields)


def add(db: Database, visit: StoredVisit, face: VisitFace | None) -> None:
    """Store a visit that has just got a verdict. One whose person has been forgotten since is dropped."""
    shown = visit.person_id or visit.pictured_id
    if (shown or visit.verdict == "recognized") and not db.value("SELECT 1 FROM people WHERE id = ?", shown):
        delete(db, [visit.id])  # It may have begun as a stranger's, and been written only after the erasure.
        return
    if visit.verdict != "spoof" and db.value("SELECT by_hand FROM visits WHERE id = ?", visit.id):
        return  # Someone has named it while it is in view, and the camera now agrees.
    db.rows(f"INSERT OR REPLACE INTO visits ({_COLUMNS}) VALUES ({', '.join('?' * len(visit))})", *visit)
    if face:
        db.rows("INSERT INTO visit_faces VALUES (?, ?, ?, ?)", visit.id, face.encoder, face.vector, face.crop)
        _put_others(db, visit.id, face.others)


def close(db: Database, visit_id: str, ended: float, face: VisitFace | None) -> None:
    """Only updates, so that what was corrected or erased during the visit stays so."""
    untouched = db.value(
        "UPDATE visits SET ended = max(started, ?) WHERE id = ? RETURNING by_hand IS NULL", ended, visit_id
    )
    sql = "UPDATE visit_faces SET encoder = ?, vector = ?, crop = ? WHERE visit_id = ? RETURNING 1"
    if face and untouched and db.rows(sql, face.encoder, face.vector, face.crop, visit_id):
        _put_others(db, visit_id, face.others)


def _put_others(db: Database, visit_id: str, crops: tuple[bytes, ...]) -> None:
    if list(crops) != db.column("SELECT crop FROM visit_looks WHERE visit_id = ? ORDER BY rowid", visit_id):
        db.rows("DELETE FROM visit_looks WHERE visit_id = ?", visit_id)
        db.many("INSERT INTO visit_looks VALUES (?, ?)", ((visit_id, crop) for crop in crops))


def by_id(db: Database, visit_id: str) -> StoredVisit | None:
    return db.first_as(StoredVisit, f"SELECT {_COLUMNS} FROM visits WHERE id = ?", visit_id)


def search(
    db: Database,
    person_id: str | list[str] | None = None,
    camera: str | None = None,
    verdict: str | None = None,
    since: float | None = None,
    until: float | None = None,
    limit: int = -1,
) -> list[NamedVisit]:
    """Return visits that started in the span, newest first, each with its person's name."""
    tests = {
        "person_id = ?": person_id if isinstance(person_id, str) else None,
        "person_id IN (SELECT value FROM json_each(?))": json.dumps(person_id) if isinstance(person_id, list) else None,
        "camera = ?": camera,
        "verdict = ?": verdict,
        "started >= ?": since,
        "started < ?": until,
    }
    given = {test: value for test, value in tests.items() if value is not None}
    sql = f"""SELECT {_COLUMNS}, (SELECT name FROM people WHERE people.id = person_id) FROM visits
              WHERE {" AND ".join(["1", *given])} ORDER BY started DESC LIMIT ?"""
    return [NamedVisit(StoredVisit._make(row[:-1]), row[-1]) for row in db.rows(sql, *given.values(), limit)]


def face_of(db: Database, visit_id: str) -> VisitFace | None:
    sql = "SELECT encoder, vector, crop FROM visit_faces JOIN visits ON id = visit_id WHERE id = ? AND NOT dismissed"
    return db.first_as(VisitFace, sql, visit_id)


def looks_of(db: Database, visit_id: str) -> list[bytes]:
    """Return its crops, the best first."""
    others = db.column("SELECT crop FROM visit_looks WHERE visit_id = ? ORDER BY rowid", visit_id)
    return [face.crop, *others] if (face := face_of(db, visit_id)) else []


def vectors_of(db: Database, person_id: str) -> list[tuple[str, bytes]]:
    """Return the (encoder, vector) of each of their visits whose face is kept."""
    return db.rows(
        "SELECT encoder, vector FROM visit_faces JOIN visits ON id = visit_id WHERE person_id = ?", person_id
    )


def unnamed_faces(db: Database) -> list[UnnamedFace]:
    """Newest first."""
    sql = """SELECT id, verdict, started, encoder, vector FROM visit_faces CROSS JOIN visits ON id = visit_id
             WHERE person_id IS NULL ORDER BY started DESC"""
    return db.rows_as(UnnamedFace, sql)


def nameable_faces(db: Database, since: float) -> list[UnnamedFace]:
    """Newest first. Neither a picture of a face is among them, nor the double of someone who was in view."""
    sql = """SELECT id, verdict, started, encoder, vector FROM visit_faces CROSS JOIN visits ON id = visit_id
             WHERE verdict IN ('stranger', 'unclear') AND live IS NOT 0 AND NOT dismissed AND started >= ?
             AND reason IS NOT ? ORDER BY started DESC"""
    return db.rows_as(UnnamedFace, sql, since, DUPLICATE)


def disowned(db: Database) -> list[str]:
    """Return the newest visits of which someone said "not me"."""
    return db.column("SELECT id FROM visits WHERE by_hand = 'not_me' ORDER BY started DESC LIMIT ?", _MOST_DISOWNED)


def outdated_crops(db: Database, profile: str, encoder: str) -> dict[str, bytes]:
    """Return the crop of each unnamed visit that another encoder of this profile left."""
    sql = """SELECT id, crop FROM visit_faces CROSS JOIN visits ON id = visit_id
             WHERE encoder GLOB ? AND encoder != ? AND person_id IS NULL"""
    return dict(db.rows(sql, f"{profile}-*", encoder))


def put_vectors(db: Database, encoder: str, vectors: dict[str, bytes]) -> None:
    sql = "UPDATE visit_faces SET encoder = ?, vector = ? WHERE visit_id = ?"
    db.many(sql, ((encoder, vector, visit_id) for visit_id, vector in vectors.items()))


def assign(db: Database, visit_ids: Iterable[str], person_id: str | None) -> None:
    """Give visits to a person by hand, or with None make them a stranger's."""
    sql = """UPDATE visits SET verdict = iif(?1 IS NULL, 'stranger', 'recognized'), person_id = ?1, reason = NULL,
             by_hand = iif(?1 IS NULL, 'not_me', iif(person_id IS ?1, coalesce(by_hand, 'confirmed'), 'named'))
             WHERE id = ?2"""
    db.many(sql, ((person_id, visit_id) for visit_id in visit_ids))


def reclaim(db: Database, crop: bytes, person_id: str) -> list[str]:
    """Give their name back to the visits that a "not me" face came from, and return those."""
    sql = """UPDATE visits SET verdict = 'recognized', person_id = ?, by_hand = NULL, dismissed = 0
             WHERE by_hand = 'not_me' AND (SELECT crop FROM visit_faces WHERE visit_id = id) = ? RETURNING id"""
    steps = "DELETE FROM undo_steps WHERE id IN (SELECT step_id FROM undo_visits WHERE visit_id = ? AND named)"
    db.many(steps, zip(visit_ids := db.column(sql, person_id, crop)))
    return visit_ids


def release(db: Database, person_id: str) -> list[str]:
    """Make a person's visits a stranger's, so that they outlive the person, and return them."""
    db.rows("UPDATE visits SET pictured_id = NULL WHERE pictured_id = ?", person_id)
    sql = "UPDATE visits SET verdict = 'stranger', person_id = NULL, by_hand = NULL WHERE person_id = ? RETURNING id"
    return db.column(sql, person_id)


def dismiss(db: Database, visit_ids: Iterable[str]) -> None:
    db.many("UPDATE visits SET dismissed = 1 WHERE id = ?", zip(visit_ids))


def delete(db: Database, visit_ids: Iterable[str]) -> None:
    db.many("DELETE FROM visits WHERE id = ?", zip(visit_ids))


def delete_faces(db: Database, visit_ids: Iterable[str]) -> None:
    db.many("DELETE FROM visit_faces WHERE visit_id = ?", zip(visit_ids))

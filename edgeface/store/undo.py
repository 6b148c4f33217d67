"""What recent corrections changed, kept so that each can be taken back. It goes with the person whom it is about."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec import Struct

from edgeface.store.database import Database
from edgeface.store.people import Details, FaceVector, Kind, StoredFace

KEPT_S = 7 * 86_400
BRIEFLY_KEPT_S = 3600  # Where the correction was to drop a face, which waits this long
MAX_STEPS = 1000
# What a merge gives to the other person: the table, the column that names the person, and the row's key
_MERGED = (
    ("visits", "person_id", "id"),
    ("visits", "pictured_id", "id"),
    ("audit", "person_id", "seq"),
    ("sightings", "person_id", "seq"),
    ("merges", "person_id", "source_id"),
    ("undo_steps", "person_id", "id"),
)


class Absorbed(Struct):
    """Someone who was merged into another."""

    id: str
    name: str
    details: Details
    unmoved: list[StoredFace]  # Their faces that the other already had
    rows: dict[str, list[str | int]]


class Difference(Struct):
    """What a correction did to one person."""

    person_id: str | None = None
    created: bool = False
    name: tuple[str, str] | None = None  # These two hold the value before, and after.
    details: tuple[Details, Details] | None = None
    added: list[str] = []  # Faces
    lifted: list[StoredFace] = []  # Faces that went
    absorbed: Absorbed | None = None
    vectors: list[FaceVector] = []  # Of `held`, so that an erasure can tell whose they are without a model

    @property
    def held(self) -> list[StoredFace]:
        """The faces that this step keeps a copy of."""
        return self.lifted + (self.absorbed.unmoved if self.absorbed else [])


class HeldFace(NamedTuple):
    step_id: int
    face_id: str
    kind: Kind
    vectors: dict[str, bytes]  # By encoder


class Answer(NamedTuple):
    """A visit before a correction."""

    visit_id: str
    verdict: str
    named: bool  # As the step's person
    reason: str | None
    by_hand: str | None
    dismissed: bool


class Step(NamedTuple):
    id: int
    time: float
    actor: str
    action: str
    person_id: str | None  # Unlike the difference's, this follows a later merge.


_STEPS = f"SELECT {', '.join(Step._fields)} FROM undo_steps WHERE expires > ?"


def add(db: Database, actor: str, action: str, made: Difference, answers: list[Answer], kept_s: float) -> None:
    sql = "INSERT INTO undo_steps VALUES (NULL, ?1, ?1 + ?2, ?3, ?4, ?5, ?6) RETURNING id"
    with db.transaction():
        step_id = db.value(sql, now := time.time(), kept_s, actor, action, made.person_id, msgspec.msgpack.encode(made))
        sql = "INSERT INTO undo_visits SELECT ?1, id, ?3, ?4, ?5, ?6, ?7 FROM visits WHERE id = ?2"
        db.many(sql, ((step_id, *answer) for answer in answers))
        db.rows("DELETE FROM undo_steps WHERE id <= ?", step_id - MAX_STEPS)
        prune(db, now)


def prune(db: Database, now_unix_s: float) -> None:
    """A dismissed face goes once nothing can bring it back."""
    db.rows("DELETE FROM undo_steps WHERE expires <= ?", now_unix_s)
    db.rows(
        """DELETE FROM visit_faces WHERE visit_id IN (SELECT id FROM visits WHERE dismissed)
           AND visit_id NOT IN (SELECT visit_id FROM undo_visits WHERE NOT dismissed AND step_id IN
                                (SELECT id FROM undo_steps WHERE expires - time <= ? + 1))""",
        BRIEFLY_KEPT_S,
    )


def delete(db: Database, step_id: int) -> None:
    db.rows("DELETE FROM undo_steps WHERE id = ?", step_id)


def by_id(db: Database, step_id: int) -> Step | None:
    return db.first_as(Step, f"{_STEPS} AND id = ?", time.time(), step_id)


def newest(db: Database, limit: int = -1, person_id: str | None = None, after_id: int = 0) -> list[Step]:
    sql = f"{_STEPS} AND id > ?2 AND (?3 IS NULL OR person_id = ?3) ORDER BY id DESC LIMIT ?4"
    return db.rows_as(Step, sql, time.time(), after_id, person_id, limit)


def last_id(db: Database) -> int:
    return db.value("SELECT seq FROM sqlite_sequence WHERE name = 'undo_steps'") or 0


def last_of_visits(db: Database, visit_ids: Iterable[str]) -> dict[str, int]:
    """Return the id of the step that last changed each visit, where one is kept."""
    sql = """SELECT visit_id, max(id) FROM undo_visits JOIN undo_steps ON id = step_id
             WHERE visit_id IN (SELECT value FROM json_each(?)) AND expires > ? GROUP BY visit_id"""
    return dict(db.rows(sql, json.dumps(list(visit_ids)), time.time()))


def difference(db: Database, step_id: int) -> Difference:
    return msgspec.msgpack.decode(db.value("SELECT body FROM undo_steps WHERE id = ?", step_id), type=Difference)


def held_faces(db: Database, person_id: str | None = None) -> list[HeldFace]:
    """Return the faces that one person's steps keep, or everyone's, also where a step is too old to undo."""
    found = list[HeldFace]()
    with db.transaction(writing=False):
        for step_id in db.column("SELECT id FROM undo_steps WHERE ?1 IS NULL OR person_id = ?1", person_id):
            made, vectors = difference(db, step_id), defaultdict[str, dict[str, bytes]](dict)
            for one in made.vectors:
                vectors[one.face_id][one.encoder] = one.vector
            found += (HeldFace(step_id, face.id, face.kind, vectors[face.id]) for face in made.held)
    return found


def removed_photos(db: Database, person_id: str) -> list[tuple[StoredFace, dict[str, bytes]]]:
    """Return each photo that the person's steps keep, once, with its vectors."""
    with db.transaction(writing=False):
        held = {face.face_id: face for face in held_faces(db, person_id) if face.kind == "photo"}
        steps = (difference(db, step_id) for step_id in {face.step_id for face in held.values()})
        photos = {face.id: face for made in steps for face in made.held if face.kind == "photo"}
    return [(face, held[face.id].vectors) for face in photos.values()]


def erase_faces(db: Database, faces: Iterable[HeldFace]) -> None:
    """Take them out of their steps. The rest of each step can still be undone."""
    by_step = defaultdict(set)
    for face in faces:
        by_step[face.step_id].add(face.face_id)
    for step_id, gone in by_step.items():
        made = difference(db, step_id)
        made.lifted = [face for face in made.lifted if face.id not in gone]
        made.vectors = [one for one in made.vectors if one.face_id not in gone]
        if made.absorbed:
            made.absorbed.unmoved = [face for face in made.absorbed.unmoved if face.id not in gone]
        if made == Difference(made.person_id) and not answers_before(db, step_id):
            delete(db, step_id)
        else:
            db.rows("UPDATE undo_steps SET body = ? WHERE id = ?", msgspec.msgpack.encode(made), step_id)


def erase_copies(db: Database, person_id: str, face_id: str) -> None:
    erase_faces(db, [face for face in held_faces(db, person_id) if face.face_id == face_id])


def answers_now(db: Database, visit_ids: Iterable[str]) -> list[Answer]:
    sql = """SELECT id, verdict, person_id IS NOT NULL, reason, by_hand, dismissed FROM visits
             WHERE id IN (SELECT value FROM json_each(?))"""
    return db.rows_as(Answer, sql, json.dumps(list(visit_ids)))


def answers_before(db: Database, step_id: int) -> list[Answer]:
    return db.rows_as(Answer, f"SELECT {', '.join(Answer._fields)} FROM undo_visits WHERE step_id = ?", step_id)


def put_answers(db: Database, answers: Iterable[Answer], person_id: str | None) -> None:
    sql = """UPDATE visits SET verdict = ?2, person_id = iif(?3, ?7, NULL), reason = ?4, by_hand = ?5, dismissed = ?6
             WHERE id = ?1"""
    db.many(sql, ((*answer, person_id) for answer in answers))


def faces_of_kind(db: Database, person_id: str, kind: Kind) -> list[StoredFace]:
    sql = "SELECT id, kind, added, crop FROM faces WHERE person_id = ? AND kind = ?"
    return db.rows_as(StoredFace, sql, person_id, kind)


def rows_of(db: Database, person_id: str) -> dict[str, list[str | int]]:
    """Return the keys of all but the faces that merging this person would give away."""
    return {
        f"{table}.{column}": db.column(f"SELECT {key} FROM {table} WHERE {column} = ?", person_id)
        for table, column, key in _MERGED
    }


def give_back(db: Database, absorbed: Absorbed, holder_id: str, faces: Iterable[str]) -> None:
    """Return the rows, and these faces, to someone who exists again."""
    keys = absorbed.rows | {"faces.person_id": list[str | int](faces)}
    for table, column, key in (*_MERGED, ("faces", "person_id", "id")):
        sql = f"UPDATE {table} SET {column} = ? WHERE {column} = ? AND {key} IN (SELECT value FROM json_each(?))"
        db.rows(sql, absorbed.id, holder_id, json.dumps(keys.get(f"{table}.{column}", [])))
    db.rows("DELETE FROM merges WHERE source_id = ?", absorbed.id)

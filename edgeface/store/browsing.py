"""Reading a page's worth at a time, for the web console. Nothing here loads a crop that is not asked for."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from edgeface.core.names import name_key
from edgeface.core.types import iso_time
from edgeface.store import sightings
from edgeface.store.database import Database


class PersonCard(Struct):
    id: str
    name: str
    photos: int
    first_photo: str | None
    labels: tuple[str, ...]
    external_id: str | None
    groups: tuple[str, ...]
    until: str | None


class Kept(NamedTuple):
    visits: int
    sightings: int


class SightingTime(NamedTuple):
    seq: int
    unix_s: float


def names(db: Database) -> list[str]:
    return db.column("SELECT name FROM people ORDER BY name_key")


def people_called(db: Database, part: str, limit: int, offset: int) -> list[PersonCard]:
    """Return those whose name holds `part`, or who have it as a label or an external id."""
    photos = "FROM faces WHERE person_id = people.id AND kind = 'photo'"
    sql = f"""SELECT id, name, (SELECT count(*) {photos}), (SELECT id {photos} ORDER BY rowid LIMIT 1),
              labels, external_id, groups, until FROM people
              WHERE instr(name_key, ?1) OR external_id = ?2
              OR ?2 COLLATE NOCASE IN (SELECT value FROM json_each(labels))
              ORDER BY name_key, id LIMIT ?3 OFFSET ?4"""
    return db.rows_as(_card, sql, _key(part), part.strip(), limit, offset)


def _card(*row: Any) -> PersonCard:
    person_id, name, photos, first, labels, external_id, groups, until = row
    labels, groups = (tuple(json.loads(listed)) for listed in (labels, groups))
    return PersonCard(person_id, name, photos, first, labels, external_id, groups, iso_time(until) if until else None)


def _key(text: str) -> str:
    return name_key(text) if text.strip() else ""


def people_meant(db: Database, text: str, others: Mapping[str, str] = {}) -> list[str]:
    """Return the ids of those with that name or external id, or else of all whose name holds it. `others` are by id."""
    keys = {person_id: _key(name) for person_id, name in others.items()}
    keys, wanted = keys | dict(db.rows("SELECT id, name_key FROM people")), _key(text)
    exact = [person_id for person_id, key in keys.items() if wanted in (key, person_id)]
    exact += db.column("SELECT id FROM people WHERE external_id = ?", text.strip())
    return exact or [person_id for person_id, key in keys.items() if wanted in key]


def local_people(db: Database) -> dict[str, str]:
    """Return the name, by id, of each person in the sightings whom only one door has enrolled."""
    return {person.id: person.name for person in sightings.local_people(db)}


def as_spelled(text: str | None, known: Iterable[str]) -> str | None:
    """Return the camera or device that is meant, in whatever letter case it was typed."""
    if text is None or text in (known := list(known)):
        return text
    return next((one for one in known if one.lower() == text.strip().lower()), text)


def first_photo(db: Database, person_id: str) -> str | None:
    return db.value("SELECT id FROM faces WHERE person_id = ? AND kind = 'photo' ORDER BY rowid LIMIT 1", person_id)


def kept_of(db: Database, person_id: str) -> Kept:
    counts = (db.value(f"SELECT count(*) FROM {table} WHERE person_id = ?", person_id) for table in Kept._fields)
    return Kept(*counts)


def came_since(db: Database, since: float) -> list[tuple[str, float, float, int]]:
    """Return each person's id, first and last time, and number of visits, the most recently seen first."""
    sql = """SELECT person_id, min(started), max(ended), count(*) FROM visits INDEXED BY visits_by_time
             WHERE started >= ? AND person_id IS NOT NULL GROUP BY person_id ORDER BY max(ended) DESC"""
    return db.rows(sql, since)


def unnamed_since(db: Database, since: float) -> dict[str, int]:
    sql = """SELECT verdict, count(*) FROM visits INDEXED BY visits_by_time
             WHERE started >= ? AND person_id IS NULL GROUP BY verdict"""
    return dict(db.rows(sql, since))


def crop(db: Database, person_id: str, face: str) -> bytes | None:
    return db.value("SELECT crop FROM faces WHERE person_id = ? AND id = ?", person_id, face)


def visits_with_faces(db: Database, visit_ids: Iterable[str]) -> set[str]:
    sql = """SELECT id FROM visit_faces JOIN visits ON id = visit_id
             WHERE NOT dismissed AND visit_id IN (SELECT value FROM json_each(?))"""
    return {row[0] for row in db.rows(sql, json.dumps(list(visit_ids)))}


def cameras(db: Database) -> list[str]:
    return db.distinct("visits", "camera")


def sighting_devices(db: Database) -> list[str]:
    return db.distinct("sightings", "device")


def newest_sightings(
    db: Database, person_ids: list[str] | None, device: str | None, since: float, until: float, limit: int
) -> list[SightingTime]:
    """Return those in the span, newest first."""
    index, theirs = "sightings_by_person", "person_id IN (SELECT value FROM json_each(?1))"
    if person_ids is None:
        index, theirs = "sightings_once", "1"
    sql = f"""SELECT seq, time_ms / 1000.0 FROM sightings INDEXED BY {index}
              WHERE {theirs} AND (?2 IS NULL OR device = ?2)
              AND time_ms >= ?3 * 1000 AND time_ms < ?4 * 1000 + 1 AND time_ms / 1000.0 < ?4
              ORDER BY time_ms DESC, id DESC, device DESC LIMIT ?5"""
    return db.rows_as(SightingTime, sql, json.dumps(person_ids), device, since, until, limit)


def sighting_number(db: Database, time_ms: int, sighting_id: str, device: str) -> int | None:
    """Return it only for a sighting that has a picture."""
    sql = "SELECT seq FROM sightings WHERE (time_ms, id, device) = (?, ?, ?) AND picture IS NOT NULL"
    return db.value(sql, time_ms, sighting_id, device)


def sighting_picture(db: Database, seq: int) -> bytes | None:
    return db.value("SELECT picture FROM sightings WHERE seq = ?", seq)

"""Sightings: a device's outbox and the indexer's archive are the same table."""

import json
from collections import defaultdict, namedtuple
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct
from msgspec.structs import astuple

from edgeface.core.types import Person, Verdict
from edgeface.store.database import Database
from edgeface.store.fields import HexId, Jpeg, Label, PersonLabels, UnixSeconds, require_clean, require_clean_details

_PAGE = 20_000  # Rows read at a time: memory stays flat, and a writer gets its turn between pages.
_Pixel = Annotated[int, Meta(ge=-(2**20), le=2**20)]


class Sighting(Struct, array_like=True, gc=False):
    """Any event but `left`. New fields go last, with a default: a released side sends none, and passes over them."""

    id: HexId
    visit: HexId
    camera: Label
    time_ms: Annotated[int, Meta(ge=0, le=10**14)]  # As in the live event. A door never changes it.
    since: UnixSeconds  # On a door, the same moment by its clock as that has been set since
    frame: Annotated[int, Meta(ge=0, le=2**62)]
    x1: _Pixel
    y1: _Pixel
    x2: _Pixel
    y2: _Pixel
    person_id: HexId | None
    name: str | None
    score: Annotated[float, Meta(ge=-1e6, le=1e6)] | None
    encoder: Label
    vector: Annotated[bytes, Meta(max_length=4096)]  # See gallery/likeness.py. Empty if the visit had no usable look.
    picture: Jpeg | None = None
    kind: Verdict | None = None  # Without it, one with a person is `recognized`, and any other a `stranger`.
    live: bool | None = None
    reason: Label | None = None
    external_id: str | None = None
    labels: PersonLabels = ()
    dated_by: Literal["earlier", "present", "synchronised"] = "earlier"  # Which of the door's clocks. It is not stored.

    def __post_init__(self) -> None:
        if (self.person_id is None) != (self.name is None):
            raise ValueError("a person needs both an id and a name")
        if self.name:
            require_clean(self.name)
        if self.kind and (self.kind == "recognized") != bool(self.person_id):
            raise ValueError("a `recognized` sighting has a person, and no other has")
        if self.labels or self.external_id is not None:
            require_clean_details(self.labels, self.external_id)


class Dated(NamedTuple):
    sighting: Sighting
    time_ms: int
    skew_ms: int | None = None  # None where the date is the event's own


class Held(NamedTuple):
    id: str
    seq: int
    time_ms: int
    skew_ms: int | None
    vector: bytes
    device: str
    person_id: str | None


class VisitRef(NamedTuple):
    device: str
    visit: str


_Unchecked = namedtuple("_Unchecked", Sighting.__struct_fields__)  # type: ignore[misc]
_COLUMNS = ", ".join(Sighting.__struct_fields__[:-1])
# Not known to be of anyone in this gallery: a stranger's, or of someone whom only one door has enrolled.
_UNCLAIMED = """(person_id IS NULL OR person_id NOT IN (SELECT id FROM people)
                AND person_id NOT IN (SELECT records.person_id FROM records))"""
_OF_DEVICE = "device IN (SELECT ?1 UNION SELECT former FROM former_names WHERE former_names.device = ?1)"
_OF_VISITS = f"{_OF_DEVICE} AND visit IN (SELECT value FROM json_each(?2)) AND {_UNCLAIMED}"


def unix_ms(event_time: str) -> int:
    return round(datetime.fromisoformat(event_time).timestamp() * 1000)


def add(db: Database, device: str, batch: Iterable[Sighting]) -> None:
    """One that is here already is passed over."""
    _insert(db, device, [Dated(one, one.time_ms) for one in batch])


def add_dated(db: Database, device: str, batch: list[Dated]) -> None:
    """One that is here already takes the new date, if its door has just told that by its present clock."""
    here = {row.id: row for row in held(db, device, [one.sighting for one in batch])}
    _insert(db, device, [one for one in batch if one.sighting.id not in here])
    moved = (
        (time_ms, skew_ms, one.since, old.seq)
        for one, time_ms, skew_ms in batch
        if (old := here.get(one.id)) and one.dated_by != "earlier" and (old.time_ms, old.skew_ms) != (time_ms, skew_ms)
    )
    db.many("UPDATE sightings SET time_ms = ?, skew_ms = ?, since = ? WHERE seq = ?", moved)


def held_under_other_names(db: Database, device: str, batch: list[Sighting]) -> dict[str, str]:
    """Return {id: device} for those that are here as another's. Live events show ids, so the vector must agree too."""
    vectors, here = {one.id: one.vector for one in batch}, held(db, device, batch, as_its_own=False)
    return {one.id: one.device for one in here if one.vector and one.vector == vectors[one.id]}


def held(db: Database, device: str, batch: list[Sighting], as_its_own: bool = True) -> list[Held]:
    """Find them under their event's time, or among the few that have been given another."""
    select = f"SELECT sightings.{', '.join(Held._fields)} FROM json_each(?1) CROSS JOIN sightings"
    whose = "device = ?2" if as_its_own else "device != ?2"
    sql = f"""{select} INDEXED BY sightings_once ON time_ms = value AND sightings.id = key WHERE {whose} UNION ALL
              {select} INDEXED BY sightings_redated ON sightings.id = key WHERE skew_ms IS NOT NULL AND {whose}"""
    return db.rows_as(Held, sql, json.dumps({one.id: one.time_ms for one in batch}), device)


def _insert(db: Database, device: str, batch: list[Dated]) -> None:
    def row(one: Sighting, time_ms: int, skew_ms: int | None) -> tuple[Any, ...]:
        fields, labels = astuple(one), json.dumps(one.labels) if one.labels else None
        return *fields[:3], time_ms, *fields[4:-2], labels, skew_ms, device

    places = ", ?" * len(Sighting.__struct_fields__)
    sql = f"INSERT OR IGNORE INTO sightings ({_COLUMNS}, skew_ms, device) VALUES (?{places})"
    db.many(sql, (row(*one) for one in batch))
    # A name that was given before the face was found to be a picture is nobody's presence.
    sql = """UPDATE sightings INDEXED BY sightings_by_device SET live = 0
             WHERE device = ?1 AND time_ms BETWEEN ?2 - 86400000 AND ?2 + 60000 AND visit = ?3"""
    db.many(sql, ((device, time_ms, one.visit) for one, time_ms, _ in batch if one.kind == "spoof"))


def rename_device(db: Database, device: str) -> None:
    """On a device: all that it holds is its own, whatever it was called."""
    db.rows("UPDATE sightings SET device = ?1 WHERE device != ?1", device)
    db.rows("UPDATE OR REPLACE erased_visits SET device = ?", device)


def move(db: Database, source_person_id: str, target_person_id: str) -> None:
    db.rows("UPDATE sightings SET person_id = ? WHERE person_id = ?", target_person_id, source_person_id)


def newest(db: Database) -> int:
    return db.value("SELECT max(seq) FROM sightings") or 0


def following(db: Database, after_seq: int, limit: int) -> dict[int, Any]:
    """Return them by number, with `Sighting`'s fields, but unchecked, so that a bad one cannot block the rest."""
    rows = db.rows(f"SELECT seq, {_COLUMNS} FROM sightings WHERE seq > ? ORDER BY seq LIMIT ?", after_seq, limit)
    return {row[0]: _unchecked(row) for row in rows}


def _unchecked(row: tuple[Any, ...]) -> Any:
    _, *first, live, reason, external_id, labels = row
    live = live if live is None else bool(live)
    return _Unchecked._make((*first, live, reason, external_id, labels_of(labels), "earlier"))


def labels_of(stored: str | None) -> tuple[str, ...]:
    return tuple(json.loads(stored)) if stored and stored != "[]" else ()


def id_of(db: Database, seq: int) -> str | None:
    return db.value("SELECT id FROM sightings WHERE seq = ?", seq)


def still_stored(db: Database, seqs: list[int]) -> list[int]:
    return db.column("SELECT seq FROM json_each(?) CROSS JOIN sightings ON seq = value ORDER BY key", json.dumps(seqs))


def count_after(db: Database, seq: int) -> int:
    return db.value("SELECT count(*) FROM sightings WHERE seq > ?", seq)


def count_by_device(db: Database) -> dict[str, int]:
    return dict(db.rows("SELECT device, count(*) FROM sightings GROUP BY device"))


def follow_clock(db: Database, after_seq: int, step_s: float) -> None:
    """A door's clock was set. Those that it had dated move with it, and get new numbers so as to be sent again."""
    added = (db.value("SELECT seq FROM sqlite_sequence WHERE name = 'sightings'") or 0) - after_seq
    if count_after(db, after_seq):
        db.rows("UPDATE sightings SET since = max(since + ?, 0), seq = seq + ? WHERE seq > ?", step_s, added, after_seq)
        db.rows("UPDATE sqlite_sequence SET seq = seq + ? WHERE name = 'sightings'", added)


def take_back_skew(db: Database, step_s: float, slack_s: float) -> None:
    """The indexer's clock has stepped. Where that about cancels a skew, it was the wrong one, and the door right."""
    sql = """UPDATE OR IGNORE sightings INDEXED BY sightings_redated
             SET time_ms = max(time_ms - skew_ms, 0), since = since - skew_ms / 1000.0, skew_ms = 0
             WHERE skew_ms IS NOT NULL AND skew_ms != 0 AND skew_ms + ?1 BETWEEN ?2 AND abs(skew_ms) / 2"""
    db.rows(sql, step_s * 1000, -slack_s * 1000)


def deletions(db: Database) -> int:
    """Return a number that changes whenever a sighting is deleted."""
    return db.value("SELECT count FROM sightings_deleted")


def encoders(db: Database) -> set[str]:
    return set(db.distinct("sightings", "encoder"))


def local_people(db: Database) -> list[Person]:
    """Return those whom only one door has enrolled, each as in their last sighting."""
    sql = """SELECT value, name, external_id FROM json_each(?) CROSS JOIN sightings
             ON seq = (SELECT seq FROM sightings WHERE person_id = value ORDER BY time_ms DESC LIMIT 1)
             WHERE value NOT IN (SELECT people.id FROM people)"""
    rows = db.rows(sql, json.dumps(db.distinct("sightings", "person_id")))
    return [Person(person_id, name, (), external_id) for person_id, name, external_id in rows]


def vectors_of(db: Database, person_id: str, limit: int) -> list[tuple[str, bytes]]:
    """Return the (encoder, vector) of their newest sightings."""
    sql = "SELECT encoder, vector FROM sightings WHERE person_id = ? AND vector != x'' ORDER BY time_ms DESC LIMIT ?"
    return db.rows(sql, person_id, limit)


def vectors_numbered(db: Database, seqs: list[int], encoder: str, length: int) -> dict[int, bytes]:
    sql = """SELECT seq, vector FROM sightings NOT INDEXED
             WHERE seq IN (SELECT value FROM json_each(?)) AND encoder = ? AND length(vector) = ?"""
    return dict(db.rows(sql, json.dumps(seqs), encoder, length))


def vector_pages(
    db: Database, encoder: str, length: int, unclaimed: bool = False, after_seq: int = 0
) -> Iterator[tuple[list[int], bytes]]:
    """Yield the numbers of one encoder's sightings, oldest first, and their vectors end to end."""
    # One row a page, as making a Python row of each takes longer than reading it.
    sql = f"""SELECT json_group_array(seq), CAST(group_concat(vector, '') AS BLOB) FROM sightings NOT INDEXED
              WHERE seq BETWEEN ? AND ? AND encoder = ? AND length(vector) = ? AND {_UNCLAIMED if unclaimed else 1}"""
    while first := db.value("SELECT min(seq) FROM sightings WHERE encoder = ? AND seq > ?", encoder, after_seq):
        after_seq = first + _PAGE - 1
        ((seqs, vectors),) = db.rows(sql, first, after_seq, encoder, length)
        if vectors:
            yield json.loads(seqs), vectors


def delete_ahead(db: Database, person_id: str, alike_seqs: list[int]) -> None:
    """Delete a person's sightings, those given, and what is unnamed of the same visits, holding no lock for long."""
    seqs = {*alike_seqs, *db.column("SELECT seq FROM sightings WHERE person_id = ?", person_id)}
    visit_ids, ordered = defaultdict[str, list[str]](list), sorted(seqs)
    for first in range(0, len(ordered), _PAGE):
        sql = "SELECT device, visit FROM sightings WHERE seq IN (SELECT value FROM json_each(?))"
        for device, visit in db.rows(sql, json.dumps(ordered[first : first + _PAGE])):
            visit_ids[device].append(visit)
    for device, own in visit_ids.items():
        seqs.update(db.column(f"SELECT seq FROM sightings WHERE {_OF_VISITS}", device, json.dumps(own)))

    def delete(some: Sequence[int]) -> None:
        note_erased_visits(db, person_id, gone := delete_numbered(db, list(some)))
        db.many("DELETE FROM visits WHERE id = ? AND person_id IS NULL", ((place.visit,) for place in gone))

    db.in_slices(sorted(seqs), delete)


def delete_of_person(db: Database, person_id: str) -> list[VisitRef]:
    """Like the next three, it returns the visit of each that went."""
    return db.rows_as(VisitRef, "DELETE FROM sightings WHERE person_id = ? RETURNING device, visit", person_id)


def delete_of_local_person(db: Database, device: str, person_id: str, visit_ids: list[str]) -> list[VisitRef]:
    """The visits find those that bear the id of someone whom the device has merged into them."""
    sql = f"DELETE FROM sightings WHERE {_OF_VISITS} AND person_id IS NOT NULL RETURNING device, visit"
    gone = db.rows_as(VisitRef, sql, device, json.dumps(visit_ids))
    sql = f"DELETE FROM sightings WHERE person_id = ?2 AND {_OF_DEVICE} AND {_UNCLAIMED} RETURNING device, visit"
    return gone + db.rows_as(VisitRef, sql, device, person_id)


def delete_numbered(db: Database, seqs: list[int]) -> list[VisitRef]:
    sql = "DELETE FROM sightings WHERE seq IN (SELECT value FROM json_each(?)) RETURNING device, visit"
    return db.rows_as(VisitRef, sql, json.dumps(seqs))


def delete_unclaimed(db: Database, device: str, visit_ids: list[str]) -> list[VisitRef]:
    sql = f"DELETE FROM sightings WHERE {_OF_VISITS} RETURNING device, visit"
    return db.rows_as(VisitRef, sql, device, json.dumps(visit_ids)) if visit_ids else []


def note_erased_visits(db: Database, person_id: str, places: Iterable[VisitRef]) -> None:
    db.many("INSERT OR IGNORE INTO erased_visits VALUES (?, ?, ?)", ((person_id, *place) for place in places))


def erased_visits(db: Database, person_id: str, device: str, limit: int) -> list[str]:
    sql = f"SELECT DISTINCT visit FROM erased_visits WHERE {_OF_DEVICE} AND person_id = ?2 LIMIT ?3"
    return db.column(sql, device, person_id, limit)


def erased_local_people(db: Database, device: str) -> dict[str, list[str]]:
    """Return the visits of each person whom only this device knew, and has erased."""
    sql = """SELECT person_id, json_group_array(visit) FROM erased_visits
             WHERE device = ? AND person_id NOT IN (SELECT records.person_id FROM records) GROUP BY person_id"""
    return {person_id: json.loads(visit_ids) for person_id, visit_ids in db.rows(sql, device)}


def keep_templates(db: Database, person_id: str, templates: Mapping[str, bytes]) -> None:
    db.many("INSERT OR IGNORE INTO erased_templates VALUES (?, ?, ?)", ((person_id, *one) for one in templates.items()))


def templates(db: Database, person_id: str) -> dict[str, bytes]:
    return dict(db.rows("SELECT encoder, vector FROM erased_templates WHERE person_id = ?", person_id))


def drop_templates(db: Database, person_id: str) -> None:
    if templates(db, person_id):
        with db.erasing():
            db.rows("DELETE FROM erased_templates WHERE person_id = ?", person_id)

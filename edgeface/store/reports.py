"""Who came when, and who is in now: from a door's visits, or from the indexer's sightings.

Only a name counts as presence. A stranger, an unclear face and a picture of a face never do.
Someone labelled `ignore` is left out: they would never be seen to leave.
"""

import json
import time
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, Literal, NamedTuple

from edgeface.core.csv_text import id_cell
from edgeface.core.errors import EdgefaceError
from edgeface.core.names import IGNORE, name_key
from edgeface.core.types import Person
from edgeface.store import browsing, devices, fleet, sightings
from edgeface.store.database import Database

CAVEAT = "A missed face is not an absence: someone who was not named may still have been here."
IN_NOW_S = 86_400  # Someone who came in longer ago than this has most likely left unseen.
Way = Literal["in", "out"]
_END_OF_TIME_S, _QUARTER_S = 1e11, 900
_TWO_DIGITS = [f"{number:02}" for number in range(60)]
_CACHE_KB = 16_000  # A page of the index for each person, which also holds their next days


class Attendance(NamedTuple):
    name: str
    external_id: str | None
    day: str  # Local, in ISO form
    first: float  # These two are Unix seconds.
    last: float
    visits: int
    person_id: str


class Inside(NamedTuple):
    name: str
    external_id: str | None
    since: float
    device: str
    camera: str
    person_id: str


class MarkedCamera(NamedTuple):
    device: str  # Empty on a door
    camera: str
    way: Way


class _Source(NamedTuple):
    table: str
    time: str
    per_second: int


_SIGHTINGS, _VISITS = _Source("sightings", "time_ms", 1000), _Source("visits", "started", 1)


def _source(db: Database) -> _Source:
    return _SIGHTINGS if fleet.role(db) == "indexer" else _VISITS


def attendance(
    db: Database,
    since: float | None = None,
    until: float | None = None,
    device: str | None = None,
    wanted: Callable[[Person], bool] | None = None,
) -> Iterator[list[Attendance]]:
    """Yield each local day's rows, oldest day first, in order of name. No read holds up a writer for long."""
    table, when, per_second = source = _source(db)
    everyone = [one for one in _people_seen(db, source) if not wanted or wanted(one)]
    # One row for the whole day, as making a Python row of each person takes longer than counting.
    sql = f"""SELECT json_group_array(json((
                  SELECT json_array(count(*), {_ms(f"min({when})", source)}, {_ms(f"max({when})", source)})
                  FROM {table} INDEXED BY {table}_by_person
                  WHERE person_id = value AND {when} >= ?2 AND {when} < ?3 AND live IS NOT 0
                  AND (?4 IS NULL OR device = ?4)
              ))) FROM json_each(?1)"""
    db.set_cache(_CACHE_KB)
    ids = json.dumps([one.id for one in everyone])
    for day, start_s, end_s in _days(db, source, since or 0, _END_OF_TIME_S if until is None else until):
        spans = json.loads(db.value(sql, ids, start_s * per_second, end_s * per_second, _stored(device)))
        rows = [
            Attendance(name, external_id, day, first / 1000, last / 1000, count, one)
            for (one, name, _, external_id), (count, first, last) in zip(everyone, spans, strict=True)
            if count
        ]
        if rows:
            yield rows


def device_called(db: Database, text: str) -> str:
    """Return the door that is meant, in any letter case. A slip must not read as nobody having come."""
    if _source(db) is _VISITS:
        known = set(db.column("SELECT DISTINCT device FROM visits"))
    else:
        known = {*browsing.sighting_devices(db), *(one.name for one in devices.every(db))}
    if (device := browsing.as_spelled(text, known)) and device in known:
        return device
    cure = f"Choose from {', '.join(sorted(known)[:20])}." if known else "Leave out --device."
    raise EdgefaceError(f"No door called {text[:70]!r} is known here.", cure, "no_such_device")


def as_cells(row: Attendance) -> tuple[Any, ...]:
    """Return it for a spreadsheet, under `Attendance`'s own columns, with local times of day."""
    return row.name, id_cell(row.external_id), row.day, _clock(row.first), _clock(row.last), row.visits, row.person_id


def _clock(unix_s: float) -> str:
    quarter, seconds = divmod(int(unix_s), _QUARTER_S)
    hour, minute = _local_quarter(quarter, time.tzname)
    return f"{_TWO_DIGITS[hour]}:{_TWO_DIGITS[minute + seconds // 60]}:{_TWO_DIGITS[seconds % 60]}"


@lru_cache(maxsize=128)
def _local_quarter(quarter: int, _zone: object) -> tuple[int, int]:
    """Asking for local time is slow, and every zone's clocks differ and change by whole quarters of an hour."""
    return time.localtime(quarter * _QUARTER_S)[3:5]


def in_now(db: Database, since: float) -> list[Inside]:
    """Return those whose last sighting at a marked camera was at a way in, in order of name."""
    if "in" not in {one.way for one in ways(db)}:
        cause = "No camera is marked as a way in."
        raise EdgefaceError(cause, "Mark one with `edgeface way CAMERA in`, and one as `out`.", "no_way_in")
    table, when, per_second = source = _source(db)
    sql = f"""SELECT person_id, way, max({when}) * 1.0 / {per_second}, seen.device, seen.camera
              FROM ways CROSS JOIN {table} AS seen
              ON seen.camera = ways.camera AND {"seen.device" if source is _SIGHTINGS else "''"} = ways.device
              WHERE {when} >= ? AND +person_id IS NOT NULL AND live IS NOT 0 GROUP BY +person_id"""
    inside = {one: place for one, way, *place in db.rows(sql, since * per_second) if way == "in"}
    everyone = (one for one in _people_seen(db, source) if one.id in inside)
    return [Inside._make((one.name, one.external_id, *inside[one.id], one.id)) for one in everyone]


def ways(db: Database) -> list[MarkedCamera]:
    return db.rows_as(MarkedCamera, "SELECT device, camera, way FROM ways ORDER BY device, camera")


def mark_way(db: Database, device: str, camera: str, way: Way | None) -> None:
    """On a door, `device` is empty. None takes the mark away."""
    with db.transaction():
        db.rows("DELETE FROM ways WHERE (device, camera) = (?, ?)", device, camera)
        if not way:
            return
        if _source(db) is _SIGHTINGS and not devices.exists(db, device):
            cure = "Give the camera as DEVICE/CAMERA; `edgeface indexer devices` lists the devices."
            raise EdgefaceError(f"There is no device {device!r}.", cure, "no_such_device")
        if _source(db) is _VISITS and device:
            raise EdgefaceError("This is not an indexer.", "Give the camera's name alone.", "no_such_device")
        db.rows("INSERT INTO ways VALUES (?, ?, ?)", device, camera, way)


def cameras(db: Database) -> list[tuple[str, str]]:
    """Return the (device, camera) of those that are marked, or are among each device's latest."""
    if _source(db) is _VISITS:
        seen = [("", camera) for camera in db.distinct("visits", "camera")]
    else:
        latest = "SELECT device, camera FROM sightings WHERE device = ? ORDER BY time_ms DESC LIMIT 500"
        seen = [row for one in devices.every(db) for row in db.rows(f"SELECT DISTINCT * FROM ({latest})", one.name)]
    return sorted({*seen, *((one.device, one.camera) for one in ways(db))})


def _ms(time_sql: str, source: _Source) -> str:
    return time_sql if source.per_second == 1000 else f"CAST({time_sql} * 1000 + 0.5 AS INTEGER)"


def _stored(text: str | None) -> str | None:
    return text and text.encode(errors="replace").decode()


def _days(db: Database, source: _Source, since_s: float, until_s: float) -> Iterator[tuple[str, float, float]]:
    """Yield each local day on which anything was seen, with its part of the span. A day may have 23 or 25 hours."""
    table, when, per_second = source
    sql = f"SELECT min({when}) FROM {table} WHERE {when} >= ?"
    while (first := db.value(sql, since_s * per_second)) is not None and first / per_second < until_s:
        day = date.fromtimestamp(first / per_second)
        midnight_s = datetime.combine(day + timedelta(1), datetime.min.time()).timestamp()
        yield day.isoformat(), since_s, min(midnight_s, until_s)
        since_s = max(midnight_s, first / per_second + 0.001)


def _people_seen(db: Database, source: _Source) -> list[Person]:
    """Return everyone who can be in a report, in order of name, without their labels."""
    sql = "SELECT id, name, external_id FROM people WHERE ? NOT IN (SELECT value FROM json_each(labels))"
    everyone = [Person(person_id, name, (), external_id) for person_id, name, external_id in db.rows(sql, IGNORE)]
    if source is _SIGHTINGS:
        everyone += sightings.local_people(db)
    return sorted(everyone, key=lambda one: (name_key(one.name), one.external_id or "", one.id))

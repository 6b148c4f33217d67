"""Reading the indexer's sightings as events."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from edgeface.core.names import name_key
from edgeface.core.types import Event, iso_time
from edgeface.store import people
from edgeface.store.database import Database
from edgeface.store.fleet import refuse_device_folder
from edgeface.store.sightings import labels_of, local_people, unix_ms

_PAGE = 5000
_KIND = "coalesce(kind, iif(person_id IS NULL, 'stranger', 'recognized'))"
_SELECT = f"""SELECT seq, {_KIND}, sightings.id, visit, device, camera, time_ms, frame, x1, y1, x2, y2,
              coalesce(people.name, sightings.name), person_id, score, live, coalesce(people.labels, sightings.labels),
              iif(people.id IS NULL, sightings.external_id, people.external_id), reason
              FROM sightings {{index}} LEFT JOIN people ON people.id = person_id"""


class Filter(NamedTuple):
    """None lets all through."""

    name: str | None = None
    device: str | None = None
    since: float | None = None
    until: float | None = None
    strangers: bool = False
    kind: str | None = None


EVERY = Filter()


def sightings(db: Database, wanted: Filter = EVERY) -> Iterator[Event]:
    """Yield them oldest first, each under its person's present name."""
    return (event for _, event in numbered_sightings(db, wanted))


def numbered_sightings(db: Database, wanted: Filter = EVERY) -> Iterator[tuple[int, Event]]:
    """It reads a page at a time, so memory stays flat and a slow reader never holds up the indexer."""
    refuse_device_folder(db)
    theirs = None if wanted.name is None else json.dumps(ids_of(db, wanted.name))
    tests: dict[str, Any] = {
        "person_id IN (SELECT value FROM json_each(?))": theirs,
        "device = ?": wanted.device and wanted.device.encode(errors="replace").decode(),
        f"{_KIND} = ?": "stranger" if wanted.strangers else wanted.kind,
        "time_ms < ?": None if wanted.until is None else wanted.until * 1000,
    }
    given = {test: value for test, value in tests.items() if value is not None}
    select = _SELECT.format(index="INDEXED BY sightings_once" if wanted.name is None else "")
    sql = f"""{select} WHERE {" AND ".join(["(time_ms, sightings.id, device) > (?, ?, ?)", *given])}
              ORDER BY time_ms, sightings.id, device LIMIT {_PAGE}"""
    place: tuple[Any, ...] = ((wanted.since or 0) * 1000, "", "")
    while rows := db.rows(sql, *place, *given.values()):
        yield from ((row[0], _event(row)) for row in rows)
        place = rows[-1][6], rows[-1][2], rows[-1][4]


def events_numbered(db: Database, seqs: Iterable[int]) -> dict[int, Event]:
    """Those that have been erased since are left out."""
    sql = f"{_SELECT.format(index='')} WHERE seq IN (SELECT value FROM json_each(?))"
    return {row[0]: _event(row) for row in db.rows(sql, json.dumps(list(seqs)))}


def picture(db: Database, event: Event) -> bytes | None:
    """Return a sighting's JPEG, if its device has `sync_pictures` on."""
    sql = "SELECT picture FROM sightings WHERE (time_ms, id, device) = (?, ?, ?)"
    return db.value(sql, unix_ms(event.time), event.id, event.device)


def ids_of(db: Database, name: str) -> list[str]:
    """The fleet's person of that name, or else the people whom single doors have enrolled under it."""
    if person := people.by_name(db, name):
        return [person.id]
    return [one.id for one in local_people(db) if name_key(one.name) == name_key(name)]


def _event(row: tuple[Any, ...]) -> Event:
    live, labels = row[15] if row[15] is None else bool(row[15]), labels_of(row[16])
    fields: tuple[Any, ...] = *row[1:6], iso_time(row[6] / 1000), row[7], row[8:12], *row[12:15], live, labels
    return Event(*fields, *row[17:])

"""All that this folder holds about one person, as a zip archive that they can read without edgeface."""

import json
import time
from base64 import b64encode
from collections.abc import Iterable, Iterator
from pathlib import Path
from shutil import copyfileobj
from tempfile import SpooledTemporaryFile
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from edgeface.core.files import replacing
from edgeface.core.types import Person, iso_time
from edgeface.gallery import details
from edgeface.gallery.state import Gallery
from edgeface.store import people, undo
from edgeface.store.database import prepare_copy
from edgeface.store.own_data import rows_about

FORMAT = 1
_IN_MEMORY_BYTES = 8 * 2**20
_PICTURES = ("crop", "picture")
_TIMES = {"started": 1, "ended": 1, "time": 1, "since": 1, "time_ms": 1000}  # With their units in a second
_LEFT_OUT = {"seq", "target", "actor"}  # The first only numbers rows, and the others are about someone else.
_README = """What the face recognition system "{device}" holds about {name}, as of {time}.

person.json      Your name, labels, id, date of consent, and where and until when you are recognised.
photos/          The faces by which you are recognised, as they were cut from your photos.
photos.jsonl     For each of those, when it was added and the numbers that were worked out from it.
visits.jsonl     Each time that a camera of this device recognised you, or saw a picture of you.
sightings.jsonl  The same, as doors report it to the central system.
looks.jsonl      Further pictures of some of those visits.
visits/, sightings/, looks/  The pictures that were kept.
changes.jsonl    When your entry was changed, and how.

A .jsonl file has one JSON object a line. Times are UTC. A "vector" or "template" is a list of numbers that describes
a face, in base64.

For a week after a change to your entry, the earlier value is also kept, so that the change can be undone.
A photo that is kept only for that is marked "removed".

Faces of other people who were once mistaken for you are not included. Nor are visits that were given no name, as it is
not known whose they are. If there are several devices, each keeps its own visits.
"""


def save(gallery: Gallery, person: Person, path: Path) -> dict[str, int]:
    prepare_copy(gallery.db, path)
    with replacing(path) as scratch, scratch.open("wb") as file:
        return write(gallery, person, file)


def write(gallery: Gallery, person: Person, file: IO[bytes]) -> dict[str, int]:
    """Return how many records of each kind it holds."""
    db, now, said = gallery.db, iso_time(time.time()), details.of(gallery, person)
    entry = {"edgeface_person": FORMAT, "id": person.id, "name": person.name, **said._asdict()}
    entry |= {"until": said.until and iso_time(said.until), "templates": people.rows_of(db, person.id)}
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("README.txt", _README.format(device=gallery.settings.device, name=person.name, time=now))
        archive.writestr("person.json", _as_json(entry, indent=2))
        listings = {
            "photos": _photos(gallery, person),
            "visits": rows_about(db, "visits", person.id),
            "looks": rows_about(db, "visit_looks", person.id),
            "sightings": rows_about(db, "sightings", person.id),
            "changes": rows_about(db, "audit", person.id),
        }
        counts = {name: _add_listing(archive, name, rows) for name, rows in listings.items()}
    gallery.record("exported the data of", person.id)
    return counts


def _photos(gallery: Gallery, person: Person) -> Iterator[dict[str, Any]]:
    for face in people.faces(gallery.db, person.id):
        if face.kind == "photo":
            vectors = people.vectors_of_face(gallery.db, person.id, face.id, -1)
            yield {"id": face.id, "time": face.added, "crop": face.crop, "vectors": vectors}
    enrolled = people.face_kinds(gallery.db, person.id)
    for face, vectors in undo.removed_photos(gallery.db, person.id):
        if face.id not in enrolled:
            yield {"id": face.id, "time": face.added, "crop": face.crop, "vectors": vectors, "removed": True}


def _add_listing(archive: ZipFile, name: str, rows: Iterable[dict[str, Any]]) -> int:
    """The lines wait apart, as a zip archive takes one file at a time and their pictures go in first."""
    count = 0
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as lines:
        for count, row in enumerate(rows, 1):
            shown = {key: value for key, value in row.items() if key not in (*_LEFT_OUT, *_PICTURES, *_TIMES)}
            shown |= {key.removesuffix("_ms"): iso_time(row[key] / _TIMES[key]) for key in _TIMES if key in row}
            if jpeg := next(filter(None, map(row.get, _PICTURES)), None):
                shown["picture"] = f"{name}/{count:05}.jpg"
                archive.writestr(shown["picture"], jpeg, ZIP_STORED)
            lines.write(_as_json(shown).encode() + b"\n")
        with archive.open(f"{name}.jsonl", "w", force_zip64=lines.tell() > 2**30) as listing:
            lines.seek(0)
            copyfileobj(lines, listing)
    return count


def _as_json(record: dict[str, Any], indent: int | None = None) -> str:
    return json.dumps(record, ensure_ascii=False, indent=indent, default=lambda data: b64encode(data).decode())

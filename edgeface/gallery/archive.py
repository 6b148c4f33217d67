"""A whole gallery in one file: JSON lines, a header and then one person a line, with crops in base64.

It holds no vectors, so it opens under any profile or model.
"""

import glob
import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from edgeface.core.errors import Code, DamagedStore, GalleryError, StoreError
from edgeface.core.files import remove_stale_parts, replacing
from edgeface.core.names import clean_name
from edgeface.gallery.soundness import is_whole_crop
from edgeface.gallery.state import Gallery
from edgeface.store import audit, people
from edgeface.store.database import Database
from edgeface.store.fields import Groups, HexId, Jpeg, PersonLabels, UnixSeconds, require_clean_details

FORMAT = 2
MAX_LINE_BYTES = 64 * 2**20
_MOST_LISTED, _MOST_BEFORE_ANYONE = 1000, 100  # Unreadable lines
_EXPORTED = "exported the gallery as file"
_BAD_NAME = "their name is empty, overlong or unprintable"
_PERSON_BEGINS = re.compile(rb'(?=\{"id":"[0-9a-f]{16}","name":")')  # Also where damage has taken a line's end
_NAME = re.compile(rb'"name":\s*("(?:[^"\\]|\\.){1,600}")')


class Header(msgspec.Struct):
    edgeface_gallery: int  # The format
    people: int  # So that a file cut off between two lines is noticed


class FaceRecord(msgspec.Struct):
    id: HexId
    kind: Literal["photo", "not_me"]
    added: UnixSeconds
    crop: Jpeg


class PersonRecord(msgspec.Struct):
    id: HexId
    name: str
    faces: list[FaceRecord]
    labels: PersonLabels = ()  # Format 1 ends before this.
    external_id: str | None = None
    consent: str | None = None
    groups: Groups = ()
    until: UnixSeconds | None = None

    def __post_init__(self) -> None:
        require_clean_details(self.labels, self.external_id, self.consent)

    @property
    def details(self) -> people.Details:
        return people.Details(self.labels, self.external_id, self.consent, self.groups, self.until or None)


class Imported(NamedTuple):
    name: str
    photos: int  # Newly added
    reason: str | None  # Why the person, or some of their photos, were left out
    code: Code | None = None
    changed: tuple[str, ...] = ()  # The details that someone who was enrolled already took from the file


Read = PersonRecord | Imported


def export_gallery(gallery: Gallery, path: Path) -> int:
    """Return how many people were written. What is at `path` is replaced only by a file that reads back whole."""
    db = gallery.db
    if path.resolve() == db.path.resolve():
        raise GalleryError(f"{path} is the gallery itself. Export to another file.")
    remove_stale_parts(path.resolve().parent, glob.escape(path.stem))
    with replacing(path) as scratch:
        count = _write(db, scratch, path)
        if flaw := next((one for one in read_archive(scratch) if isinstance(one, Imported)), None):
            raise DamagedStore.of(db.path, f"{flaw.name}: {flaw.reason}")
        digest = _digest(scratch)
    with suppress(StoreError):  # A full or failing card is just when an export is wanted.
        gallery.record(_EXPORTED, target=digest)
    return count


def was_written_here(db: Database, path: Path) -> bool:
    return audit.has(db, _EXPORTED, _digest(path))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _write(db: Database, scratch: Path, path: Path) -> int:
    with scratch.open("wb") as file, db.transaction(writing=False):
        everyone = [person for person in people.summaries(db) if person.photos]
        if not everyone and path.exists() and path.stat().st_size:  # On a new card, `export` is one slip from `import`.
            raise GalleryError(f"Nobody is enrolled, so {path} was kept. To restore from it, use `edgeface import`.")
        file.write(msgspec.json.encode(Header(FORMAT, len(everyone))) + b"\n")
        for person in everyone:
            faces = [FaceRecord(*face) for face in people.faces(db, person.id)]
            said = people.details(db, person.id) or people.Details()
            file.write(msgspec.json.encode(PersonRecord(person.id, person.name, faces, *said)) + b"\n")
    return len(everyone)


def read_archive(path: Path) -> Iterator[Read]:
    """Yield each person with their sound photos, and a result for whatever is damaged."""
    with path.open("rb") as file:
        numbered = enumerate(iter(lambda: file.readline(MAX_LINE_BYTES), b""), 1)
        parts = ((number, part) for number, line in numbered for part in _PERSON_BEGINS.split(line) if part.strip())
        first = next(parts, (1, b""))
        header, count, unreadable = _header(path, first[1]), 0, 0
        for number, part in parts if header else chain([first], parts):
            try:
                record = msgspec.json.decode(part, type=PersonRecord)
                clean_name(record.name)
            except (ValueError, RecursionError, GalleryError) as error:
                if (unreadable := unreadable + 1) > (_MOST_LISTED if header or count else _MOST_BEFORE_ANYONE):
                    raise _not_a_gallery(path) from None
                if header or count:
                    flaw = _BAD_NAME if isinstance(error, GalleryError) else "their line is damaged"
                    yield _damaged(_name_in(part) or f"Line {number}", flaw)
                continue
            count += 1
            yield from _sound_part(record)
    if not header and not count:
        raise _not_a_gallery(path)
    if not header:
        yield _damaged(path.name, "its beginning is damaged, so someone may be missing")
    elif (missing := header.people - count - unreadable) > 0:
        yield _damaged(path.name, f"{missing} of its {header.people} people are not in it: it is cut off or damaged")


def _header(path: Path, line: bytes) -> Header | None:
    try:
        header = msgspec.json.decode(line.removeprefix(BOM_UTF8), type=Header)
    except (ValueError, RecursionError):
        return None
    if header.edgeface_gallery > FORMAT:
        raise GalleryError(f"{path} was exported by a newer edgeface. Upgrade this one.")
    return header


def _not_a_gallery(path: Path) -> GalleryError:
    cure = "Give a file as `edgeface export` wrote it; photos are for `edgeface enroll`."
    return GalleryError(f"{path} is not a whole gallery file, and nobody more can be read in it. {cure}")


def _damaged(name: str, reason: str) -> Imported:
    return Imported(name, 0, reason, "damaged_export")


def _name_in(part: bytes) -> str | None:
    try:
        return clean_name(msgspec.json.decode(found[1])) if (found := _NAME.search(part, 0, 1000)) else None
    except (ValueError, GalleryError):
        return None


def _sound_part(record: PersonRecord) -> Iterator[Read]:
    sound = [face for face in record.faces if is_whole_crop(face.crop)]
    if not any(face.kind == "photo" for face in sound):
        yield _damaged(record.name, "they have no sound photo")
        return
    yield msgspec.structs.replace(record, faces=sound)
    if len(sound) < len(record.faces):
        yield _damaged(record.name, f"{len(record.faces) - len(sound)} of their {len(record.faces)} faces are damaged")

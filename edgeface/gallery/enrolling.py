"""Adding photos to a person, and holding back those that would spoil the gallery."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edgeface.cameras.video import VideoFile, is_video
from edgeface.core.errors import GalleryError, PhotoError, SourceError
from edgeface.core.names import clean_name, name_key
from edgeface.core.types import Frame, Person
from edgeface.core.vectors import KIN_COSINE, from_bytes, identity, to_bytes
from edgeface.gallery import fleet
from edgeface.gallery.candidates import Candidate, Offer, from_frames, from_photo, spread_frames
from edgeface.gallery.likeness import SAME_FACE_COSINE
from edgeface.gallery.state import Gallery
from edgeface.gallery.weights import encode_missing, refit
from edgeface.matching.svm import warm_up
from edgeface.store import people

MAX_PHOTOS_PER_PERSON = 500
REPEATED = "already enrolled"
_PLAINLY_ANOTHER = 0.8  # In score. A bare match is more often a look-alike, whom enrolling keeps apart.
_PAST_LOOK_ALIKES = 5.3  # Under this score, a photo that agrees with the person's others is more likely no mistake.


class Upload(NamedTuple):
    label: str
    data: bytes


class Filmed(NamedTuple):
    label: str
    frames: Iterable[Frame]


class Seen(NamedTuple):
    """A crop that the pipeline has made already, such as a visit's."""

    label: str
    crop: bytes


Source = Path | Upload | Filmed | Seen


class Outcome(NamedTuple):
    file: str
    name: str
    enrolled: bool
    reason: str | None

    @property
    def failed(self) -> bool:
        return not self.enrolled and self.reason != REPEATED


@dataclass(eq=False)
class _Entry:
    source: int
    offer: Offer
    reason: str | None = None


def enroll(gallery: Gallery, name: str, sources: Iterable[Source], force: bool = False) -> list[Outcome]:
    """Return one outcome a source. Those that pass are stored together, or if interrupted not at all."""
    clean_name(name)
    return list(enroll_many(gallery, [(name, sources)], force))


def enroll_many(
    gallery: Gallery, batches: Iterable[tuple[str, Iterable[Source]]], force: bool = False
) -> Iterator[Outcome]:
    enrolment = _Enrolment(gallery, force)
    for name, sources in batches:
        yield from enrolment.add(name, sources)


class _Enrolment:
    def __init__(self, gallery: Gallery, force: bool) -> None:
        self._gallery, self._db, self._engine, self._force = gallery, gallery.db, gallery.engine, force
        self._matcher = gallery.matcher().copy()

    def add(self, name: str, sources: Iterable[Source]) -> list[Outcome]:
        """Each source is read as it is drawn, so the caller can show progress, or stop early."""
        try:
            if person := people.by_name(self._db, name):
                fleet.check_may_change(self._db, person.id)
                encode_missing(self._db, self._engine, person.id)
        except GalleryError as error:
            return [Outcome(_label(source), name, False, str(error)) for source in sources]
        name = person.name if person else clean_name(name)
        labels, entries, reasons = [], [], dict[int, str | None]()
        for index, source in enumerate(sources):
            labels.append(_label(source))
            try:
                entries += [_Entry(index, offer) for offer in self._offers(source)]
            except (PhotoError, SourceError) as error:
                reasons[index] = str(error)
        if accepted := self._sift(entries, name, person):
            self._store(name, accepted)
        for entry in sorted(entries, key=lambda entry: entry.reason is None):  # One good look enrols a video.
            reasons[entry.source] = entry.reason
        return [Outcome(label, name, reasons[index] is None, reasons[index]) for index, label in enumerate(labels)]

    def _offers(self, source: Source) -> list[Offer]:
        match source:
            case Seen():
                return [Offer.of_crop(self._engine, source.crop)]
            case Filmed():
                return from_frames(self._engine, source.frames)
            case Upload():
                return [from_photo(self._engine, source.data)]
        if is_video(source):
            return from_frames(self._engine, spread_frames(VideoFile(source)))
        return [from_photo(self._engine, source)]

    def _sift(self, entries: list[_Entry], name: str, person: Person | None) -> list[Candidate]:
        """Return the faces to store, and give every other entry its reason."""
        stored = people.vectors(self._db, person.id, self._engine.encoder.id) if person else {}
        known = [identity(from_bytes([vector])[0]) for vector in stored.values()]
        kinds, accepted = people.face_kinds(self._db, person.id) if person else {}, []
        for entry in _most_typical_first(entries):
            if kind := kinds.get(face_id := entry.offer.faces[0].id):
                against = f'it is marked "not me" for {name}; if that was wrong, remove photo {face_id} first'
                entry.reason = REPEATED if kind == "photo" else against
                continue
            face = _pick(entry.offer, known)
            if not face:
                entry.reason = (
                    f"{len(entry.offer.faces)} faces, and none is clearly the subject or matches {name}'s "
                    "other photos; crop it to the one face"
                )
            elif len(known) >= MAX_PHOTOS_PER_PERSON:
                entry.reason = f"{name} has the most photos allowed, {MAX_PHOTOS_PER_PERSON}; remove some first"
            elif not self._force and (doubt := self._doubt(face, name, known, entries)):
                entry.reason = f"{doubt}; if it is right, use --force"
            else:
                accepted.append(face)
                known.append(identity(face.vector))
                kinds[face.id] = "photo"
        return accepted

    def _doubt(self, face: Candidate, name: str, known: list[np.ndarray], entries: list[_Entry]) -> str | None:
        match = self._matcher.match(face.vector)
        plainly = _PLAINLY_ANOTHER + self._engine.same_camera_surplus
        if match and match.surplus >= plainly and name_key(match.best.name) != name_key(name):
            offered = (entry.offer.subject for entry in entries)
            fellows = known + [identity(other.vector) for other in offered if other and other.id != face.id]
            if match.score >= _PAST_LOOK_ALIKES or not fellows or _likeness(face, fellows) < SAME_FACE_COSINE:
                return f"it matches {match.best.name}, who is already enrolled"
        if known and _likeness(face, known) < self._engine.cohort.unlike_cosine:
            return f"it does not look like {name}'s other photos"
        return None

    def _store(self, name: str, faces: list[Candidate]) -> None:
        db = self._db
        warm_up(self._engine.cohort)
        with db.transaction():
            existing = people.by_name(db, name)
            person = existing or people.add_person(db, name)
            with fleet.changing(db, person.id):
                for face in faces:
                    people.add_face(db, person.id, face.id, face.crop)
                    people.put_vector(db, person.id, face.id, self._engine.encoder.id, to_bytes(face.vector))
            row = refit(db, self._engine, person.id)
            self._gallery.record("enrolled", person.id)
        if row is not None and not existing:
            self._matcher.add(person, row)


def _label(source: Source) -> str:
    return str(source) if isinstance(source, Path) else source.label


def _likeness(face: Candidate, known: list[np.ndarray]) -> float:
    return float((np.array(known) @ identity(face.vector)).max())


def _most_typical_first(entries: list[_Entry]) -> list[_Entry]:
    """Order them so that the odd one out is judged against the rest, and group photos come last."""
    clear = {entry: identity(entry.offer.subject.vector) for entry in entries if entry.offer.subject}
    total = np.sum(list(clear.values()), axis=0)
    return sorted(entries, key=lambda entry: -round(float(clear[entry] @ total), 3) if entry in clear else np.inf)


def _pick(offer: Offer, known: list[np.ndarray]) -> Candidate | None:
    if not known or (offer.subject and _likeness(offer.subject, known) >= KIN_COSINE):
        return offer.subject
    likeness = sorted((_likeness(face, known), index) for index, face in enumerate(offer.faces))
    (runner_up, _), (best, index) = [(0.0, 0), *likeness][-2:]
    return offer.faces[index] if best >= max(KIN_COSINE, runner_up + 0.15) else offer.subject

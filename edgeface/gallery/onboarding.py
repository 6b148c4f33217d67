"""Bringing the gallery in line with a roster. Running it again updates people, and doubles nobody."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edgeface.core.errors import Code, EdgefaceError, GalleryError
from edgeface.core.names import IGNORE, name_key
from edgeface.core.types import Person
from edgeface.gallery import care, details, limits
from edgeface.gallery.candidates import Candidate
from edgeface.gallery.enrolling import Enrolment, Outcome, Source
from edgeface.gallery.rosters import Line, Listed, Roster
from edgeface.gallery.state import Gallery
from edgeface.store import people
from edgeface.store.people import Details

Result = Literal["added", "updated", "unchanged", "refused"]
_SOMEONE_ELSE: set[Code | None] = {"matches_another", "unlike_their_photos", "marked_not_me"}


class RowOutcome(NamedTuple):
    row: int | None  # As a spreadsheet counts them; None for a flat folder's file
    file: str | None  # The first of its photos that was refused, or else the first
    name: str
    external_id: str | None
    result: Result
    changed: list[str]  # Of someone who was enrolled before: `photos`, `name`, `labels` and so on
    enrolled: bool  # A photo was added.
    reason: str | None  # Why the row, or one of its photos, was refused
    code: Code | None = None

    @property
    def failed(self) -> bool:
        return self.reason is not None


def onboard(
    gallery: Gallery,
    listed: Iterable[Listed],
    force: bool = False,
    dry_run: bool = False,
    source_of: Callable[[str], Source] = Path,
) -> Iterator[RowOutcome]:
    """Yield one outcome a row. Each person is stored whole or not at all, and in a `dry_run` not at all."""
    enrolment, spelling = Enrolment(gallery, force, dry_run), _Spelling(gallery)
    for one in listed:
        try:
            if one.fault:
                raise one.fault
            outcomes = _Onboarding(gallery, enrolment, spelling, one, source_of).run()
        except EdgefaceError as error:
            if error is not one.fault and not isinstance(error, GalleryError):
                raise  # A full disk or a missing model is no fault of this row.
            refusal = Outcome("", one.name, False, gallery.wording(error), error.code)
            outcomes = [_refused(one, line, refusal) for line in one.lines]
        yield from outcomes


def notes_on(gallery: Gallery, roster: Roster) -> list[str]:
    """Return what the user should know, beside each row's outcome."""
    groups, notes = {group for one in roster.people for group in one.said.get("groups", ())}, list(roster.notes)
    if groups and not gallery.hook.sets_groups():
        notes.append("Groups are stored, but count only in a fleet: this door names everyone who is enrolled here.")
    elif groups and not limits.group_choices(gallery) and gallery.hook.door_groups() is not None:
        notes.append("No door is in a group yet. Until one is, those who are limited to groups are named nowhere.")
    return notes


def _refused(one: Listed, line: Line, refusal: Outcome) -> RowOutcome:
    file = refusal.file or next(iter(line.photos), None)
    return RowOutcome(line.number, file, one.name, one.external_id, "refused", [], False, refusal.reason, refusal.code)


class _Spelling:
    """Rows repeat their labels and groups, and looking one up may read everyone."""

    def __init__(self, gallery: Gallery) -> None:
        self.labels, self.groups = cache(partial(details.spelled, gallery)), cache(partial(limits.spelled, gallery))


class _Onboarding:
    def __init__(
        self,
        gallery: Gallery,
        enrolment: Enrolment,
        spelling: _Spelling,
        one: Listed,
        source_of: Callable[[str], Source],
    ) -> None:
        self._gallery, self._db, self._enrolment, self._one = gallery, gallery.db, enrolment, one
        self._spelling = spelling
        self._sources = map(source_of, (photo for line in one.lines for photo in line.photos))

    def run(self) -> list[RowOutcome]:
        one, person = self._one, self._find()
        name = self._name(person)
        self._details(person)  # A refusal need not wait for the photos.
        by_name_alone = person is not None and one.external_id != person.external_id and bool(one.external_id)
        faces, outcomes = self._enrolment.judge(person.name if person else name, person, self._sources, by_name_alone)
        vouched = any(not outcome.failed for outcome in outcomes)
        if person and by_name_alone and not vouched and (outcomes or one.ids_of_name):
            raise GalleryError(
                f"{person.name} is enrolled without an external id, and no photo shows that this is the same person; "
                "if it is someone else, first give the enrolled one their id",
                code="name_taken",
            )
        if not person and not outcomes:
            raise GalleryError("nobody is enrolled under this id or name, and the row has no photo", code="bad_photo")
        doubted = not vouched and (not person or any(outcome.code in _SOMEONE_ELSE for outcome in outcomes))
        changed = [] if doubted else self._store(person, name, faces)
        return list(self._by_row(person, name, outcomes, changed, doubted))

    def _find(self) -> Person | None:
        db, name, external_id = self._db, self._one.name, self._one.external_id
        if not external_id:
            return people.by_name(db, name) if self._one.lines[0].number is None else _only(people.called(db, name))
        if holders := people.by_external_id(db, external_id):
            return _only(holders)
        if not name:
            raise GalleryError(f"nobody has the external id {external_id}, and the row has no name", code="bad_name")
        for other in people.called(db, name):
            unlisted = other.external_id not in self._one.ids_of_name
            if unlisted and other.external_id and other.external_id.lstrip("0") == external_id.lstrip("0"):
                raise GalleryError(
                    f"{other.name} has the external id {other.external_id}, and here it is {external_id}; "
                    "format that column as text, so that it keeps its zeros",
                    code="bad_external_id",
                )
        return people.namesake(db, name, external_id)

    def _name(self, person: Person | None) -> str:
        """Only an external id can rename someone."""
        one = self._one
        if not person or (one.name and one.external_id and name_key(one.name) != name_key(person.name)):
            return one.name
        return one.name if one.name and one.external_id else person.name

    def _details(self, person: Person | None) -> tuple[Details, Details]:
        """Return them as they are, and as they should be."""
        gallery, said = self._gallery, self._one.said
        old = details.of(gallery, person) if person else Details()
        new: dict[str, Any] = said | {"external_id": self._one.external_id or old.external_id}
        if "labels" in said:  # Whoever has opted out stays so, whatever an HR system knows.
            new["labels"] = self._spelling.labels((*said["labels"], *({IGNORE} & set(old.labels))))
        if "consent" in said:
            new["consent"] = details.consent_on(said["consent"])
        if "groups" in said:
            new["groups"] = self._spelling.groups(said["groups"])
        limits.refuse_slips(gallery, old, wanted := old._replace(**new), is_new=not person)
        return old, wanted

    def _store(self, person: Person | None, name: str, faces: list[Candidate]) -> list[str]:
        """Return what has changed."""
        gallery = self._gallery
        with self._enrolment.storing(bool(faces)):
            old, new = self._details(person)
            changed = list(details.differing(old, new))
            if not person:
                person = details.add_person(gallery, name, new)
            elif changed:
                person = details.change(gallery, person, new, "updated")
            if person.name != name:
                person, changed = care.rename(gallery, person.id, name), ["name", *changed]
            if faces:
                self._enrolment.store(person, faces)
        return changed

    def _by_row(
        self, person: Person | None, name: str, outcomes: list[Outcome], changed: list[str], doubted: bool
    ) -> Iterator[RowOutcome]:
        one, rest = self._one, iter(outcomes)
        for line in one.lines:
            own = [next(rest) for _ in line.photos]
            refusal = next((outcome for outcome in (own or outcomes * doubted) if outcome.failed), None)
            enrolled = any(outcome.enrolled for outcome in own)
            news = ["photos"] * enrolled + changed
            if refusal and not (enrolled or (person and changed)):
                yield _refused(one, line, refusal)
                continue
            result: Result = "added" if not person else "updated" if news else "unchanged"
            file = refusal.file if refusal else next(iter(line.photos), None)
            external_id = one.external_id or (person.external_id if person else None)
            why = (refusal.reason, refusal.code) if refusal else (None, None)
            yield RowOutcome(line.number, file, name, external_id, result, news if person else [], enrolled, *why)


def _only(found: list[Person]) -> Person | None:
    if len(found) > 1:
        cause = f"{len(found)} enrolled people fit this row; give each an external id of their own, here too"
        raise GalleryError(cause, code="ambiguous_name")
    return found[0] if found else None

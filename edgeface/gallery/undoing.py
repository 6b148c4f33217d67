"""Taking a correction back. What has been changed since, by other means, stays as it is."""

from contextlib import ExitStack

from edgeface.core.errors import GalleryError
from edgeface.core.types import Person
from edgeface.gallery import details
from edgeface.gallery.state import Gallery
from edgeface.store import people, undo, visits
from edgeface.store.people import Details
from edgeface.store.undo import Absorbed, Answer, Difference, Step


def take_back(gallery: Gallery, step_id: int) -> Step:
    db = gallery.db
    made = undo.difference(db, _step(gallery, step_id).id)
    if made.added or made.lifted or made.absorbed:
        gallery.warm_up()
    with db.transaction():
        step, answers = _step(gallery, step_id), undo.answers_before(db, step_id)
        if step.person_id != made.person_id:
            raise _overtaken("That person has since been merged into another.")
        if set(undo.last_of_visits(db, (answer.visit_id for answer in answers)).values()) - {step_id}:
            raise _overtaken("That visit has been corrected again since.")
        undo.delete(db, step_id)
        revert(gallery, made, answers)
    db.scrub_if_due()
    return step


def revert(gallery: Gallery, made: Difference, answers: list[Answer]) -> None:
    """Call it in a transaction."""
    db = gallery.db
    undo.put_answers(db, answers, made.person_id)
    gallery.visits_corrected(answer.visit_id for answer in answers)
    if person := people.by_id(db, made.person_id or ""):
        gallery.check(person)
        if made.name:
            _restore_name(gallery, person, *made.name)
        if made.details:
            _restore_details(gallery, person, *made.details)
        if made.added or made.lifted or made.absorbed:
            _restore_faces(gallery, person, made)
    gallery.record("undid a change to" if person else "undid a dismissal", made.person_id)
    if person and made.created and not people.has_photo(db, person.id):
        gallery.visits_corrected(visits.release(db, person.id))
        if not gallery.hook.is_shared():  # Only an erasure takes a name from other devices, and it would take more.
            people.delete_person(db, person.id)


def _step(gallery: Gallery, step_id: int) -> Step:
    if step := undo.by_id(gallery.db, step_id):
        return step
    raise GalleryError("That change has been undone already, or is too old to undo.")


def _overtaken(cause: str) -> GalleryError:
    return GalleryError(f"{cause} Undo that first.")


def _restore_name(gallery: Gallery, person: Person, before: str, after: str) -> None:
    if person.name != after:
        raise _overtaken(f"{person.name} has been renamed again since.")
    _require_free(gallery, before, person.external_id, person.id)
    people.set_name(gallery.db, person.id, before)
    gallery.hook.renamed(person.id)


def _require_free(gallery: Gallery, name: str, external_id: str | None, own_id: str) -> None:
    if holder := people.namesake(gallery.db, name, external_id, own_id):
        raise GalleryError(f"Someone else is now enrolled as {holder.name}. Rename them first.")


def _restore_details(gallery: Gallery, person: Person, before: Details, after: Details) -> None:
    fields = list(zip(before, after, details.of(gallery, person), strict=True))
    if any(old != new and now not in (old, new) for old, new, now in fields):
        raise _overtaken(f"That setting of {person.name}'s has been changed again since.")
    details.change(gallery, person, Details._make(now if old == new else old for old, new, now in fields))


def _restore_faces(gallery: Gallery, person: Person, made: Difference) -> None:
    db = gallery.db
    with ExitStack() as changes:
        changes.enter_context(gallery.changing(person, erasing=bool(made.added and not made.absorbed)))
        if made.absorbed:
            changes.enter_context(gallery.changing(_bring_back(gallery, made.absorbed)))
            undo.give_back(db, made.absorbed, person.id, made.added)
            for face in made.absorbed.unmoved:
                people.add_face(db, made.absorbed.id, face.id, face.crop, face.kind, face.added)
        for face_id in made.added:
            people.delete_face(db, person.id, face_id)
        for face in made.lifted:
            people.add_face(db, person.id, face.id, face.crop, face.kind, face.added)


def _bring_back(gallery: Gallery, absorbed: Absorbed) -> Person:
    if people.by_id(gallery.db, absorbed.id):
        raise GalleryError(f"{absorbed.name} has been imported again since, so they are back.")
    _require_free(gallery, absorbed.name, absorbed.details.external_id, absorbed.id)
    gallery.hook.unmerged(absorbed.id)
    return details.add_person(gallery, absorbed.name, absorbed.details, absorbed.id)

"""Noting what a correction changes, so that `undoing.py` can take it back."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from edgeface.core.types import Person
from edgeface.gallery.state import Gallery
from edgeface.store import people, undo
from edgeface.store.database import Database
from edgeface.store.people import Details, FaceVector, Kind, StoredFace
from edgeface.store.undo import Absorbed, Difference


@dataclass
class Noting:
    """A correction that enrols someone new sets `person` once they exist."""

    person: Person | None


@contextmanager
def undoable(
    gallery: Gallery,
    action: str,
    person: Person | None,
    visit_ids: Iterable[str] = (),
    absorbing: Person | None = None,
    kept_s: float = undo.KEPT_S,
    removing: Kind = "not_me",
) -> Iterator[Noting]:
    """Compare a person and some visits before and after. Open a transaction round it, unless the work is long.

    `removing` is the kind of face that the correction may take from the person.
    """
    db, old_id = gallery.db, person.id if person else ""
    name, details, kinds = people.name_of(db, old_id), people.details(db, old_id), people.face_kinds(db, old_id)
    at_risk, answers = undo.faces_of_kind(db, old_id, removing), undo.answers_now(db, visit_ids)
    absorbed = _absorbed(db, absorbing, old_id) if absorbing else None
    vectors = _vectors(db, old_id, at_risk) + (_vectors(db, absorbed.id, absorbed.unmoved) if absorbed else [])
    yield (noting := Noting(person))
    with db.transaction():
        made = Difference()
        if after := noting.person and people.by_id(db, noting.person.id):
            new_details, new_kinds = people.details(db, after.id), people.face_kinds(db, after.id)
            made = Difference(
                after.id,
                created=person is None,
                name=(name, after.name) if name and name != after.name else None,
                details=(details, new_details) if details and new_details and details != new_details else None,
                added=[face for face, kind in new_kinds.items() if kinds.get(face) != kind],
                lifted=[face for face in at_risk if new_kinds.get(face.id) != removing],
                absorbed=absorbed,
            )
            held = {face.id for face in made.held}
            made.vectors = [one for one in vectors if one.face_id in held]
        if answers:
            gallery.visits_corrected(answer.visit_id for answer in answers)
        if answers or made != Difference(made.person_id):
            undo.add(db, gallery.actor, action, made, answers, kept_s)


def _vectors(db: Database, person_id: str, faces: list[StoredFace]) -> list[FaceVector]:
    return [
        FaceVector(person_id, face.id, *one)
        for face in faces
        for one in people.vectors_of_face(db, person_id, face.id, -1).items()
    ]


def _absorbed(db: Database, source: Person, target_id: str) -> Absorbed:
    held = people.face_kinds(db, target_id)
    unmoved = [face for face in people.faces(db, source.id) if held.get(face.id) in (face.kind, "photo")]
    details = people.details(db, source.id) or Details()
    return Absorbed(source.id, source.name, details, unmoved, undo.rows_of(db, source.id))

"""Erasing a person from the bytes of the state folder. It needs no model, so nothing can stand in its way."""

import numpy as np

from edgeface.core.types import Person
from edgeface.core.vectors import KIN_COSINE, from_bytes, identity, pooled
from edgeface.gallery.state import Gallery
from edgeface.store import people, visits
from edgeface.store.database import Database


class Likeness:
    """Tells, from stored vectors alone, whether an unnamed face may be this person's."""

    def __init__(self, db: Database, person_id: str) -> None:
        self._means = {}
        for encoder in people.encoders_of(db, person_id):
            if photos := list(people.vectors(db, person_id, encoder).values()):
                self._means[encoder] = identity(pooled(from_bytes(photos).sum(axis=0)))

    def knows(self, encoder: str) -> bool:
        return encoder in self._means

    def may_be(self, encoder: str, vectors: np.ndarray) -> np.ndarray:
        """Return (N,) booleans for (N, D). A face that cannot be compared may be anyone's."""
        if not self.knows(encoder):
            return np.ones(len(vectors), bool)
        return identity(vectors) @ self._means[encoder] >= KIN_COSINE


def forget(gallery: Gallery, name: str) -> Person:
    with gallery.db.erasing():
        person = gallery.person(name)
        erase(gallery.db, person.id)
    return person


def erase(db: Database, person_id: str) -> None:
    """Delete the person and each unnamed visit that may be theirs. Call it within `db.erasing()`."""
    likeness = Likeness(db, person_id)
    unnamed = visits.unnamed_faces(db)
    visits.delete(db, [face.visit for face in unnamed if likeness.may_be(face.encoder, from_bytes([face.vector]))[0]])
    # Their face may also stand as "not me" under someone they were once mistaken for.
    for owner, face, encoder, vector in people.not_me_vectors(db):
        if likeness.knows(encoder) and likeness.may_be(encoder, from_bytes([vector]))[0]:
            people.delete_face(db, owner, face)
    people.delete_person(db, person_id)

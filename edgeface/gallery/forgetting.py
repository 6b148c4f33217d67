"""Erasing a person from the bytes of the state folder. It needs no model, so nothing can stand in its way.

`plan` finds what would go and deletes nothing; `apply` deletes what a plan lists.
"""

import logging
from itertools import compress
from typing import NamedTuple

from edgeface.core.types import Person
from edgeface.core.vectors import from_bytes, identity
from edgeface.gallery.likeness import (
    Templates,
    alike,
    encode_if_possible,
    face_pages,
    pack,
    profiles_of,
    templates_of,
    templates_seen,
    unpack,
)
from edgeface.gallery.state import Gallery
from edgeface.store import people, sightings, undo, visits

log = logging.getLogger(__name__)


class _Search(NamedTuple):
    """The unnamed sightings that were found to be like a template, among those up to a number."""

    through_seq: int = 0
    alike: tuple[int, ...] = ()


class ErasurePlan(NamedTuple):
    """What goes beside the person's own faces, visits and sightings: all that is unnamed and may be theirs."""

    person_id: str
    templates: Templates
    searches: dict[bytes, _Search]  # By template
    unnamed_visits: list[str]
    not_me: list[people.FaceVector]  # Their face, under someone they were once mistaken for
    for_undoing: list[undo.HeldFace]  # Their face, in a step that is about someone else
    blind: bool  # They are enrolled, but nothing is left to compare unnamed faces with.

    @property
    def unnamed_sightings(self) -> list[int]:
        return [seq for search in self.searches.values() for seq in search.alike]


def forget(gallery: Gallery, name: str) -> Person:
    gallery.check(person := gallery.person(name))
    draft = prepare(gallery, person.id)  # Others wait for the write lock, so the slow part comes before it.
    with gallery.db.erasing():
        gallery.check(person)
        forget_id(gallery, person.id, draft)
    return person


def prepare(gallery: Gallery, person_id: str, given: Templates | None = None) -> ErasurePlan:
    """Return a draft. In a large database it also deletes the draft's sightings, a few at a time, as doors wait."""
    db, draft = gallery.db, plan(gallery, person_id, given)
    if db.is_large():
        sightings.delete_ahead(db, person_id, draft.unnamed_sightings)
    return draft


def forget_id(gallery: Gallery, person_id: str, draft: ErasurePlan | None = None) -> None:
    """Erase a person here, and through the hook everywhere."""
    apply(gallery, erasure := plan(gallery, person_id, draft=draft))
    gallery.hook.forgotten(person_id, erasure.templates)


def plan(
    gallery: Gallery, person_id: str, given: Templates | None = None, draft: ErasurePlan | None = None
) -> ErasurePlan:
    """`given` serves where their photos never were. Sightings that a `draft` has compared are not compared again."""
    db, searched = gallery.db, draft.searches if draft else {}
    enrolled, given = people.by_id(db, person_id) is not None, (draft.templates if draft else {}) | (given or {})
    templates = given | (_own_templates(gallery, person_id, given) if enrolled else {})
    for encoder, template in list(templates.items()):  # Sightings from before an upgrade have no crop to encode again.
        bridged = gallery.scales.bridged(encoder, unpack([template])[0])
        templates = {old: pack(face) for old, face in bridged.items()} | templates
    searches = {one: _search(gallery, encoder, one, searched.get(one, _Search())) for encoder, one in templates.items()}
    blind = enrolled and not templates and not people.has_photo(db, person_id)
    faces, marked = visits.unnamed_faces(db), people.everyones_vectors(db, "not_me")
    held = undo.held_faces(db)
    stored = [(face.encoder, face.vector) for face in faces + marked]
    theirs = _theirs(gallery, templates, stored + [pair for face in held for pair in face.vectors.items()])

    def may_be_theirs(vectors: dict[str, bytes]) -> bool:
        """Where the person was enrolled, so may a face that cannot be compared."""
        comparable = vectors.keys() & templates.keys()
        return not theirs.isdisjoint(vectors.values()) if comparable else enrolled and not blind

    unnamed = [face.visit for face in faces if may_be_theirs({face.encoder: face.vector})]
    for_undoing = [face for face in held if may_be_theirs(face.vectors)]
    not_me = [face for face in marked if face.person_id != person_id and face.vector in theirs]
    return ErasurePlan(person_id, templates, searches, unnamed, not_me, for_undoing, blind)


def apply(gallery: Gallery, erasure: ErasurePlan) -> None:
    """Make the plan in the same transaction, or what arrived in between is missed."""
    db, person_id = gallery.db, erasure.person_id
    with db.erasing():
        gone = sightings.delete_of_person(db, person_id) + sightings.delete_numbered(db, erasure.unnamed_sightings)
        visits.delete(db, erasure.unnamed_visits)
        undo.erase_faces(db, erasure.for_undoing)
        for face in erasure.not_me:
            before = people.face_kinds(db, face.person_id)
            people.delete_face(db, face.person_id, face.face_id)
            gallery.hook.faces_changed(face.person_id, before)
        gallery.hook.erased(person_id, erasure.templates, gone)
        people.delete_person(db, person_id)
    if erasure.blind:
        log.warning(
            "No photo or face of the forgotten person was kept, so unnamed faces were not compared. "
            "To erase those of them, enrol a photo and forget them again."
        )


def _own_templates(gallery: Gallery, person_id: str, given: Templates) -> Templates:
    """Where models are at hand, first cover the encoders that the person's stored vectors do not.

    Someone whose photos were all removed is known by what else bears their name.
    """
    db = gallery.db
    known = given.keys() | templates_of(db, person_id).keys()
    needed = sightings.encoders(db) | {face.encoder for face in visits.unnamed_faces(db)}
    elsewhere = gallery.hook.other_profiles()
    wanted = profiles_of(needed - known) & {gallery.settings.profile} | elsewhere
    profiles = {profile for profile in wanted if gallery.scales.current.get(profile) not in known}
    encode_if_possible(gallery, person_id, profiles)
    return templates_of(db, person_id) or templates_seen(db, person_id)


def _theirs(gallery: Gallery, templates: Templates, stored: list[tuple[str, bytes]]) -> set[bytes]:
    """Return those of the (encoder, vector) pairs' vectors that are the person's."""
    found = set[bytes]()
    for encoder, template in templates.items():
        if vectors := [
            one for of, one in stored if of == encoder and len(identity(from_bytes([one])[0])) == len(template)
        ]:
            faces, least = identity(from_bytes(vectors)), gallery.scales.to_erase(encoder)
            found.update(compress(vectors, alike(gallery, encoder, template, faces, least)))
    return found


def _search(gallery: Gallery, encoder: str, template: bytes, so_far: _Search) -> _Search:
    """Go on to the newest sighting."""
    newest, found = sightings.newest(gallery.db), list(so_far.alike)
    for seqs, faces in face_pages(gallery.db, encoder, len(template), unclaimed=True, after_seq=so_far.through_seq):
        found += seqs[alike(gallery, encoder, template, faces, gallery.scales.to_erase(encoder))].tolist()
    return _Search(newest, tuple(found))

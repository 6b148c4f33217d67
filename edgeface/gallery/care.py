"""Renaming, merging and forgetting people, and removing their photos."""

from edgeface.core.errors import GalleryError
from edgeface.core.names import typed_name
from edgeface.core.types import Person
from edgeface.gallery import details
from edgeface.gallery.journal import undoable
from edgeface.gallery.state import Gallery
from edgeface.store import audit, browsing, people, undo, visits

_REMOVED_ALL = "removed every photo of"


def rename(gallery: Gallery, old: str, new: str) -> Person:
    with gallery.db.transaction():
        person, new = gallery.person(old), typed_name(new)
        gallery.check(person)
        if holder := people.namesake(gallery.db, new, person.external_id, person.id):
            raise GalleryError(
                f"{holder.name} is already enrolled.", "If they are one person, use `edgeface merge`.", "name_taken"
            )
        with undoable(gallery, "renamed", person):
            people.set_name(gallery.db, person.id, new)
        gallery.hook.renamed(person.id)
        gallery.record("renamed", person.id)
    return person._replace(name=new)


def merge(gallery: Gallery, source_name: str, target_name: str) -> Person:
    """Give one person's photos and visits to another, whose name and id stay. The stricter limits hold."""
    source, target = gallery.person(source_name), gallery.person(target_name)
    if source == target:
        raise GalleryError(f"{source.name} cannot be merged with themselves. Name two different people.")
    with gallery.changing(target, source), undoable(gallery, "merged someone into", target, absorbing=source):
        both = merged_details(gallery, source, target)
        people.merge(gallery.db, source.id, target.id)
        gallery.hook.merged(source.id, target.id)
        target = details.change(gallery, target, both)
        gallery.record("merged someone into", target.id)
    return target


def merged_details(gallery: Gallery, source: Person, target: Person) -> people.Details:
    """Return what the one person would be left with, or refuse where nothing could stand for both."""
    kept, other, both = details.of(gallery, target), details.of(gallery, source), f"{source.name} and {target.name}"
    if kept.external_id and other.external_id not in (None, kept.external_id):
        raise GalleryError(
            f"{both} have different external ids, {other.external_id} and {kept.external_id}. "
            "If they are one person, remove the wrong id first.",
            code="two_people",
        )
    if kept.groups and other.groups and not details.common_groups(kept, other):
        raise GalleryError(
            f"{both} are limited to different groups, so no door would name them. Give both the same limits first.",
            code="two_people",
        )
    return details.ending_no_sooner_than_now(kept, details.combined(kept, other))


def forget(gallery: Gallery, name: str) -> Person:
    from edgeface.gallery import forgetting  # It loads numpy, which listing people can do without.

    person = forgetting.forget(gallery, name)
    gallery.record("forgot", target=audit.ERASED)
    return person


def remove_photo(gallery: Gallery, name: str, photo_id: str) -> None:
    """Remove one photo, or one "not me" face, whose visit then has their name again."""
    person = gallery.person(name)
    with gallery.changing(person, erasing=True):
        kinds = people.face_kinds(gallery.db, person.id)
        if not (kind := kinds.pop(photo_id, None)):
            raise GalleryError(
                f"{person.name} has no photo {photo_id!r}.", "`edgeface photos` lists their ids.", "no_such_photo"
            )
        if kind == "photo" and "photo" not in kinds.values():
            raise GalleryError(
                f"That is {person.name}'s only photo.", "Enrol another first, or use `edgeface forget`.", "only_photo"
            )
        if kind == "not_me":
            crop = browsing.crop(gallery.db, person.id, photo_id) or b""
            gallery.visits_corrected(visits.reclaim(gallery.db, crop, person.id))
        people.delete_face(gallery.db, person.id, photo_id)
        undo.erase_copies(gallery.db, person.id, photo_id)
        gallery.record("removed a photo of", person.id)


def remove_all_photos(gallery: Gallery, person: Person) -> int:
    """Return how many there were. Visits, "not me" faces and details wait for new photos under that name."""
    with gallery.db.transaction(), undoable(gallery, _REMOVED_ALL, person, removing="photo"):
        return _remove_all(gallery, person)


def erase_all_photos(gallery: Gallery, person: Person) -> int:
    """The same for good, with those that wait for an undo."""
    with (db := gallery.db).erasing():
        count = _remove_all(gallery, person)
        undo.erase_faces(db, [face for face in undo.held_faces(db, person.id) if face.kind == "photo"])
        known = people.face_kinds(db, person.id) or any(details.of(gallery, person))
        if not (known or visits.search(db, person.id, limit=1) or gallery.hook.is_shared()):
            people.delete_person(db, person.id)  # Only the name would be left.
    return count


def _remove_all(gallery: Gallery, person: Person) -> int:
    with gallery.changing_faces(person):
        photos = [face for face, kind in people.face_kinds(gallery.db, person.id).items() if kind == "photo"]
        for face in photos:
            people.delete_face(gallery.db, person.id, face)
        gallery.record(_REMOVED_ALL, person.id)
    return len(photos)

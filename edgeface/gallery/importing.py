"""Adding the people of an exported file to a gallery that may have some of them already."""

from collections.abc import Callable, Iterable
from pathlib import Path

from edgeface.core.errors import GalleryError
from edgeface.core.types import Person
from edgeface.gallery import details, limits
from edgeface.gallery.archive import Imported, PersonRecord, Read, read_archive, was_written_here
from edgeface.gallery.corrections import closest_photos
from edgeface.gallery.state import Gallery
from edgeface.matching.rates import JOIN
from edgeface.store import people


def import_gallery(
    gallery: Gallery, path: Path, progress: Callable[[Iterable[Read]], Iterable[Read]] = iter
) -> list[Imported]:
    """Add the file's sound people and photos, and list the rest. Nothing is replaced, and no limit is loosened."""
    if path.is_fifo():
        raise GalleryError(f"{path} is a pipe, which may keep the import waiting for ever. Save it as a file first.")
    is_own, read = was_written_here(gallery.db, path), progress(read_archive(path))
    return [one if isinstance(one, Imported) else _import_person(gallery, one, is_own) for one in read]


def _import_person(gallery: Gallery, record: PersonRecord, is_own: bool) -> Imported:
    """In a file that `is_own`, the details are this gallery's earlier ones, which must not undo later changes."""
    db = gallery.db
    gallery.warm_up()
    try:
        with db.transaction(), gallery.changing(person := _person_for(gallery, record)):
            added = [
                face
                for face in record.faces
                if people.add_face(db, person.id, face.id, face.crop, face.kind, face.added)
            ]
            if added:
                gallery.record("imported", person.id)
            result = Imported(person.name, sum(face.kind == "photo" for face in added), None)
            outdated = is_own and person.id == gallery.hook.current_id(record.id)
            return result if outdated else _add_details(gallery, person, record, result)
    except GalleryError as error:
        return Imported(record.name, 0, gallery.wording(error), error.code)


def _add_details(gallery: Gallery, person: Person, record: PersonRecord, result: Imported) -> Imported:
    """As in a merge, they get every label and the stricter limits."""
    old, given = details.of(gallery, person), record.details
    new = details.combined(old, given._replace(labels=details.spelled(gallery, given.labels)))
    new = details.ending_no_sooner_than_now(old, new)
    if given.groups and given.groups != old.groups:
        groups = limits.spelled(gallery, given.groups)
        common = details.common_groups(old, given._replace(groups=groups)) if old.groups else groups
        if not common or (not old.groups and limits.unknown_groups(gallery, groups)):  # Every door would erase them.
            reason = f"their limit to {', '.join(groups)}, which would leave no door to name them; set it with `limit`"
            result, common = result._replace(reason=reason, code="no_such_group"), old.groups
        new = new._replace(groups=common)
    details.change(gallery, person, new, "imported details of")
    return result._replace(changed=details.differing(old, new))


def _person_for(gallery: Gallery, record: PersonRecord) -> Person:
    person_id = gallery.hook.current_id(record.id)
    if person := people.by_id(db := gallery.db, person_id):
        return person
    holders = people.by_external_id(db, record.external_id)
    person = holders[0] if holders else people.namesake(db, record.name, record.external_id)
    if person and not _may_be(gallery, person, record):
        if holders:
            cause = f"{person.name} has the external id {record.external_id}; change it, and import again"
            raise GalleryError(cause, code="external_id_taken")
        raise GalleryError(
            f"someone else is enrolled as {person.name}; rename them, and import again", code="name_taken"
        )
    return person or details.add_person(gallery, record.name, record.details, person_id)


def _may_be(gallery: Gallery, person: Person, record: PersonRecord) -> bool:
    photos = (face.crop for face in record.faces if face.kind == "photo")
    return not people.has_photo(gallery.db, person.id) or any(
        closest_photos(gallery, person.id, crop)[0].score >= JOIN for crop in photos
    )

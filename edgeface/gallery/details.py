"""A person's labels, external id, date of consent and limits."""

import math
import time
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import date, timedelta

from edgeface.core.errors import GalleryError
from edgeface.core.names import IGNORE, MAX_LABELS, clean_external_id, clean_label
from edgeface.core.types import Person
from edgeface.gallery.journal import undoable
from edgeface.gallery.state import Gallery
from edgeface.store import people
from edgeface.store.people import Details


def set_labels(gallery: Gallery, person: Person, labels: Iterable[str]) -> Person:
    """Replace their labels. `ignore` among them makes the doors say nothing of this face."""
    with gallery.db.transaction():
        return change(gallery, person, of(gallery, person)._replace(labels=spelled(gallery, labels)), "labelled")


def set_external_id(gallery: Gallery, person: Person, text: str | None) -> Person:
    with gallery.db.transaction():
        details = of(gallery, person)._replace(external_id=clean_external_id(text or ""))
        return change(gallery, person, details, "set the external id of")


def set_consent(gallery: Gallery, person: Person, day: date | None) -> Person:
    with gallery.db.transaction():
        return change(gallery, person, of(gallery, person)._replace(consent=consent_on(day)), "noted the consent of")


def of(gallery: Gallery, person: Person) -> Details:
    return people.details(gallery.db, person.id) or Details()


def spelled(gallery: Gallery, labels: Iterable[str]) -> tuple[str, ...]:
    """Each is spelled as others here have it, so that an automation for `family` does not miss a `Family`."""
    once = {label.casefold(): label for label in map(clean_label, labels)}
    if len(once) > MAX_LABELS:
        raise GalleryError(f"A person can have {MAX_LABELS} labels, not {len(once)}. Give fewer.", code="bad_label")
    return tuple(people.label_in_use(gallery.db, label) or label for label in once.values())


def consent_on(day: date | None) -> str | None:
    if day and day > date.today() + timedelta(1):  # It may be tomorrow where it was signed.
        raise GalleryError(f"Consent cannot date from {day}, which is yet to come. Check the date.", code="bad_time")
    return day.isoformat() if day else None


def change(gallery: Gallery, person: Person, details: Details, action: str | None = None) -> Person:
    """Store details that are clean already, and tell the hook. `action` is for the audit log and for an undo."""
    with (db := gallery.db).transaction():
        check(gallery, person, details)
        if details != (before := of(gallery, person)):
            if details.external_id != before.external_id:
                _refuse_confusable(gallery, person, details.external_id)
            with undoable(gallery, action, person) if action else nullcontext():
                people.set_details(db, person.id, details)
            gallery.hook.details_changed(person.id, before)
            if action:
                gallery.record(action, person.id)
    return person._replace(labels=details.labels, external_id=details.external_id)


def check(gallery: Gallery, person: Person, details: Details) -> None:
    if not gallery.hook.gives_way(person.id, details):
        gallery.check(person)


def add_person(gallery: Gallery, name: str, details: Details, person_id: str | None = None) -> Person:
    """Call it in the transaction that stores their first faces, so that no door ever has them without their limits."""
    _refuse_confusable(gallery, Person("", name), details.external_id)
    person = people.add_person(gallery.db, name, person_id, details.external_id)
    people.set_details(gallery.db, person.id, details)
    gallery.hook.details_changed(person.id, Details())
    return person._replace(labels=details.labels)


def _refuse_confusable(gallery: Gallery, person: Person, external_id: str | None) -> None:
    for holder in people.by_external_id(gallery.db, external_id):
        raise GalleryError(
            f"{holder.name} has the external id {external_id} already.",
            "If they are one person, use `edgeface merge`.",
            "external_id_taken",
        )
    if people.namesake(gallery.db, person.name, external_id, person.id):
        raise GalleryError(
            f"Only the external id tells {person.name} from someone else of that name. Rename one of them first.",
            code="name_taken",
        )


def combined(kept: Details, other: Details) -> Details:
    """Return the details of two entries as one: every label, and the stricter limits.

    Where both have an external id, or their groups have nothing in common, `kept` holds.
    """
    added = [label for label in other.labels if label.casefold() not in map(str.casefold, kept.labels)]
    labels = tuple(sorted((*kept.labels, *added), key=lambda label: label != IGNORE)[:MAX_LABELS])
    ends = [until for until in (kept.until, other.until) if until]
    return Details(
        labels if added else kept.labels,
        kept.external_id or other.external_id,
        kept.consent or other.consent,
        common_groups(kept, other) or kept.groups or other.groups,
        min(ends, default=None),
    )


def ending_no_sooner_than_now(old: Details, new: Details) -> Details:
    """With an end long past, taken over from another entry, doors would erase them before anyone could undo it."""
    if not new.until or new.until == old.until:
        return new
    return new._replace(until=min(max(new.until, time.time()), old.until or math.inf))


def differing(one: Details, other: Details) -> tuple[str, ...]:
    return tuple(field for field, was, now in zip(Details._fields, one, other, strict=True) if was != now)


def beyond(here: Details, agreed: Details) -> Details:
    """Return what `combined` had added to the agreed details. Groups are left out, as they mean nothing on a door."""
    labels = tuple(label for label in here.labels if label not in agreed.labels)
    own = Details(**{field: getattr(here, field) for field in differing(here, agreed)})
    return own._replace(labels=labels, groups=())


def common_groups(one: Details, other: Details) -> tuple[str, ...]:
    return tuple(group for group in one.groups if group.casefold() in map(str.casefold, other.groups))

"""Where and until when a person is named. A slip here would have doors erase someone, so each value is checked."""

import re
import time
from collections.abc import Iterable, Sequence

import msgspec

from edgeface.core import times
from edgeface.core.errors import GalleryError
from edgeface.core.types import Person
from edgeface.gallery import details
from edgeface.gallery.state import Gallery
from edgeface.store import people
from edgeface.store.fields import MAX_GROUPS, Groups

NO_END = "none"
_JUST_NOW_S = 60  # An end of "now" has passed by the time that it is stored.
_LATEST_UNIX_S = 1e11


def limit(
    gallery: Gallery,
    person: Person,
    groups: Sequence[str] = (),
    until_unix_s: float | None = None,
    is_new: bool = False,
) -> None:
    """Have a person named only at the doors of these groups, and only until then. Neither lifts all limits."""
    with gallery.db.transaction():
        old = details.of(gallery, person)
        new = old._replace(groups=spelled(gallery, groups), until=until_unix_s)
        details.check(gallery, person, new)
        if new.groups not in ((), old.groups) and not gallery.hook.sets_groups():
            raise GalleryError(
                "Groups are for a fleet's doors. Set them on the indexer, once a device is paired.",
                code="no_such_group",
            )
        refuse_slips(gallery, old, new, is_new)
        details.change(gallery, person, new, "set limits for")


def amend(
    gallery: Gallery, person: Person, groups: Sequence[str] | None, until: str | None, is_new: bool = False
) -> None:
    """Set the limits that are given, as typed. One that is None stays, unless both are: that lifts them.

    So a longer stay opens no further door, and another group makes no guest permanent.
    """
    end_unix_s = times.moment(until, ahead=True, day_end=True) if until and until.casefold() != NO_END else None
    with gallery.db.transaction():
        old = people.Details() if groups is None and until is None else details.of(gallery, person)
        limit(
            gallery,
            person,
            old.groups if groups is None else groups,
            old.until if until is None else end_unix_s,
            is_new,
        )


def refuse_slips(gallery: Gallery, old: people.Details, new: people.Details, is_new: bool = False) -> None:
    """Only what changes is checked, so that one limit can be set while the other has gone stale.

    Someone who `is_new` has nothing on any door to lose, so they may be given groups before any door has one.
    """
    unknown = unknown_groups(gallery, set(new.groups) - set(old.groups))
    if unknown and ((choice := ", ".join(group_choices(gallery))) or not is_new):
        raise GalleryError(
            f"No door is in the group {unknown[0]}.",
            f"Choose from {choice}." if choice else "Put a door in it first, with `edgeface indexer group`.",
            "no_such_group",
        )
    if new.until != old.until:
        refuse_past(new.until)


def refuse_past(until_unix_s: float | None) -> None:
    if until_unix_s is not None and until_unix_s < time.time() - _JUST_NOW_S:
        raise GalleryError(
            "That end has passed already, so no door would name them.",
            "Give a later one; to end their stay at once, write `now`.",
            "bad_time",
        )
    if until_unix_s is not None and not until_unix_s < _LATEST_UNIX_S:
        raise GalleryError("That end is thousands of years away. For no end, give none.", code="bad_time")


def spelled(gallery: Gallery, groups: Iterable[str]) -> tuple[str, ...]:
    """Return them as they are in use, so that "Main Office" means `main-office`."""
    once = {_key(group): "-".join(group.split()) for group in groups}
    known = group_choices(gallery) if once else []
    found = sorted(one if one in known else _like(one, known) for one in once.values())
    try:
        return msgspec.convert(found, Groups)
    except msgspec.ValidationError:
        raise GalleryError(
            f"Give up to {MAX_GROUPS} groups, each named by 1 to 64 of A-Z a-z 0-9 _ -", code="no_such_group"
        ) from None


def group_choices(gallery: Gallery) -> list[str]:
    """Return the doors' groups, or where those are not known, the groups that people have."""
    if (doors := gallery.hook.door_groups()) is None:
        return people.groups_in_use(gallery.db)
    return sorted({group for groups in doors.values() for group in groups})


def unknown_groups(gallery: Gallery, groups: Iterable[str]) -> list[str]:
    return [] if gallery.hook.door_groups() is None else sorted(set(groups) - set(group_choices(gallery)))


def doors_naming(gallery: Gallery, groups: Sequence[str]) -> list[str] | None:
    """Return the doors that name someone of these groups, or None if they are not known here."""
    if (doors := gallery.hook.door_groups()) is None:
        return None
    return [door for door, own in doors.items() if people.is_for_door(groups, own)]


def _like(group: str, known: list[str]) -> str:
    return next((one for one in known if _key(one) == _key(group)), group)


def _key(group: str) -> str:
    return re.sub(r"[\s_-]+", "-", group.strip()).casefold()

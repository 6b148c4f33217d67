"""The one hook through which every change to the gallery passes. Each call is made inside the change's transaction."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from edgeface.store.people import Details, Kind
from edgeface.store.sightings import VisitRef


class ChangeHook(Protocol):
    def check(self, person_id: str) -> None:
        """Raise GalleryError if this person may not be changed here."""

    def gives_way(self, person_id: str, details: Details) -> bool:
        """Whether these details only give up what this gallery alone says of the person. That needs no `check`."""

    def current_id(self, person_id: str) -> str:
        """Return the id that someone from another gallery has here. Raise GalleryError if they may not come in."""

    def withheld(self) -> set[str]:
        """Return the ids of those who must not be named now."""

    def tidy(self) -> None:
        """Delete those whom this gallery may no longer hold."""

    def other_profiles(self) -> set[str]:
        """Return the profiles under which copies elsewhere may hold a face. An erasure must cover them too."""

    def is_shared(self) -> bool:
        """Whether others hold data of this gallery's people, who must then stay even with nothing left here."""

    def sets_groups(self) -> bool:
        """Whether the groups that a person is given here decide which doors name them."""

    def door_groups(self) -> dict[str, list[str]] | None:
        """Return the groups of the fleet's doors, or None if they are not known here."""

    def faces_changed(self, person_id: str, before: Mapping[str, Kind]) -> None: ...

    def renamed(self, person_id: str) -> None: ...

    def details_changed(self, person_id: str, before: Details) -> None: ...

    def visits_corrected(self, visit_ids: Iterable[str], keep_strangers: bool) -> None: ...

    def merged(self, source_id: str, target_id: str) -> None: ...

    def unmerged(self, source_id: str) -> None:
        """Called before the person, their details and their faces come back."""

    def erased(self, person_id: str, templates: Mapping[str, bytes], gone: Iterable[VisitRef]) -> None:
        """`gone` are the visits whose sightings went with the person. Their own visits are still stored."""

    def forgotten(self, person_id: str, templates: Mapping[str, bytes]) -> None:
        """Follows `erased` where the erasure was asked for here."""

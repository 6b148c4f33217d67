"""A state folder's gallery, and the matcher that follows from it."""

from __future__ import annotations

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from edgeface import CHANGE_HOOK
from edgeface.core.errors import EdgefaceError, GalleryError, ModelError, StoreError
from edgeface.core.files import remove_stale_parts
from edgeface.core.names import name_key
from edgeface.core.settings import Settings
from edgeface.core.types import Person
from edgeface.gallery.hook import ChangeHook
from edgeface.store import audit, browsing, people
from edgeface.store.database import Database

if TYPE_CHECKING:
    from edgeface.gallery.scales import Scales
    from edgeface.matching.matcher import Matcher
    from edgeface.recognition.engine import Engine

log = logging.getLogger(__name__)


class Gallery:
    """What every operation in this room is given.

    Models and their libraries load on first use, as listing and erasing need none: hence the late imports.
    """

    def __init__(
        self, settings: Settings, engine: Engine | None = None, actor: str = "library", on_spare: bool = False
    ) -> None:
        self.settings = settings
        self.actor = actor  # For the audit log. Never a login name, which may be a name that must be forgotten.
        self.wording: Callable[[EdgefaceError], str] = str  # How the front end words a refusal in an outcome
        self.db = Database(settings.home, on_spare)
        remove_stale_parts(settings.home)
        self.hook: ChangeHook = resolve_name(CHANGE_HOOK)(self.db)
        try:
            self.db.scrub_if_due()  # An erasure may have been cut short.
            self.hook.tidy()
        except StoreError as error:  # Both take room, and a full disk must not stop naming.
            log.warning("What was erased may still be in the database's bytes, until it can be rewritten. %s", error)
        self._engines: dict[str, Engine] = {}
        self._matcher: tuple[tuple[int, set[str]], Matcher] | None = None
        if engine:
            self.engine = engine

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.db.close()

    @cached_property
    def engine(self) -> Engine:
        from edgeface.recognition.engine import Engine

        return Engine.load(self.settings)

    @cached_property
    def scales(self) -> Scales:
        from edgeface.gallery.scales import Scales

        return Scales(self.settings)

    def engine_if_present(self, profile: str) -> Engine | None:
        """Return a profile's engine if its models are here already. Nothing is downloaded."""
        from edgeface.recognition.engine import Engine

        if profile == self.settings.profile and "engine" in vars(self):
            return self.engine
        if profile not in self._engines:
            try:
                self._engines[profile] = Engine.load(replace(self.settings, profile=profile, download_models=False))
            except ModelError:
                return None
        return self._engines[profile]

    def person(self, name: str) -> Person:
        if person := people.by_name(self.db, name):
            return person
        names = {name_key(known): known for known in browsing.names(self.db)}
        close = difflib.get_close_matches(name_key(name), names, 1)
        hint, cure = (f" Did you mean {names[close[0]]!r}?", "") if close else ("", "`edgeface people` lists who is.")
        raise GalleryError(f"Nobody called {name!r} is enrolled.{hint}", cure, "no_such_person")

    def visits_corrected(self, visit_ids: Iterable[str]) -> None:
        self.hook.visits_corrected(visit_ids, self.settings.keep_strangers)

    def record(self, action: str, person_id: str | None = None, target: str | None = None) -> None:
        audit.add(self.db, self.actor, action, person_id, target)

    def check(self, *affected: Person) -> None:
        """Refuse to change these people if they have gone since they were looked up, or if the hook objects."""
        for person in affected:
            self.hook.check(person.id)
            if not people.by_id(self.db, person.id):
                raise GalleryError(
                    f"{person.name} has just been merged or forgotten.",
                    "`edgeface people` lists who is enrolled.",
                    "no_such_person",
                )

    @contextmanager
    def changing(self, person: Person, *others: Person, erasing: bool = False) -> Iterator[None]:
        """A transaction on a person's faces that ends with their new SVM, so no daemon is ever without one."""
        from edgeface.gallery.weights import refit

        self.check(person, *others)  # A refusal need not wait for the models.
        self.warm_up()
        with self.db.erasing() if erasing else self.db.transaction(), self.changing_faces(person, *others):
            yield
            refit(self.db, self.engine, person.id)

    @contextmanager
    def changing_faces(self, person: Person, *others: Person) -> Iterator[None]:
        """The same without the SVM, and so without models."""
        with self.db.transaction():
            self.check(person, *others)
            before = people.face_kinds(self.db, person.id)
            yield
            self.hook.faces_changed(person.id, before)

    def warm_up(self) -> None:
        """Load what fitting needs. Call it before taking the write lock, as it takes seconds."""
        from edgeface.matching.svm import warm_up

        warm_up(self.engine.cohort)

    def matcher(self, progress: Callable[[list[str]], Iterable[str]] = iter) -> Matcher:
        """Return the matcher of everyone, first encoding and fitting here whoever needs it."""
        from edgeface.gallery.weights import fit_missing

        if not self._matcher or self._matcher[0][0] != people.revision(self.db):
            fit_missing(self.db, self.engine, progress)
        return self.stored_matcher()

    def stored_matcher(self) -> Matcher:
        """Return the matcher of those whose weights are stored. It is the same object until they change."""
        from edgeface.gallery.weights import load_matcher

        basis = people.revision(self.db), (withheld := self.hook.withheld())
        if not self._matcher or self._matcher[0] != basis:
            self._matcher = basis, load_matcher(self.db, self.engine, self.settings.false_name_rate, withheld)
        return self._matcher[1]

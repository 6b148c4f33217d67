"""A state folder's gallery, and the matcher that follows from it."""

from __future__ import annotations

import difflib
import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from edgeface.core.errors import GalleryError, ModelError, StoreError
from edgeface.core.names import name_key
from edgeface.core.settings import Settings
from edgeface.core.types import Person
from edgeface.gallery import fleet
from edgeface.store import audit, browsing, people
from edgeface.store.database import Database

if TYPE_CHECKING:
    from edgeface.matching.matcher import Matcher
    from edgeface.recognition.engine import Engine

log = logging.getLogger(__name__)


class Gallery:
    """What every operation in this room is given. Models load on first use, as listing and erasing need none."""

    def __init__(self, settings: Settings, engine: Engine | None = None, actor: str = "library") -> None:
        self.settings = settings
        self.actor = actor  # For the audit log. Never a login name, which may be a name that must be forgotten.
        self.db = Database(settings.home)
        try:
            self.db.scrub_if_due()  # An erasure may have been cut short.
            fleet.drop_expired(self.db)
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
        hint = f"Did you mean {names[close[0]]!r}?" if close else "`edgeface people` lists who is."
        raise GalleryError(f"Nobody called {name!r} is enrolled. {hint}")

    def record(self, action: str, person_id: str | None = None, target: str | None = None) -> None:
        audit.add(self.db, self.actor, action, person_id, target)

    @contextmanager
    def changing(self, person_id: str, erasing: bool = False) -> Iterator[None]:
        """A transaction on a person's faces that ends with their new SVM, so no daemon is ever without one."""
        from edgeface.gallery.weights import refit
        from edgeface.matching.svm import warm_up

        fleet.check_may_change(self.db, person_id)  # A refusal need not wait for the models.
        warm_up(self.engine.cohort)
        with self.db.erasing() if erasing else self.db.transaction(), fleet.changing(self.db, person_id):
            yield
            refit(self.db, self.engine, person_id)

    def matcher(self, progress: Callable[[list[str]], Iterable[str]] = iter) -> Matcher:
        """Return the matcher of everyone, first encoding and fitting here whoever needs it."""
        from edgeface.gallery.weights import fit_missing

        if not self._matcher or self._matcher[0][0] != people.revision(self.db):
            fit_missing(self.db, self.engine, progress)
        return self.stored_matcher()

    def stored_matcher(self) -> Matcher:
        """Return the matcher of those whose weights are stored. It is the same object until they change."""
        from edgeface.gallery.weights import load_matcher

        basis = people.revision(self.db), (expired := fleet.expired(self.db))  # A full disk keeps those from going.
        if not self._matcher or self._matcher[0] != basis:
            self._matcher = basis, load_matcher(self.db, self.engine, self.settings.false_name_rate, expired)
        return self._matcher[1]

"""What every request works with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, cast

from flask import current_app, g
from werkzeug.exceptions import NotFound
from werkzeug.local import LocalProxy

from edgeface.gallery.state import Gallery
from edgeface.store import audit, fleet
from edgeface.store.database import Database
from edgeface.web.passwords import Attempts
from edgeface.web.worker import Worker

if TYPE_CHECKING:
    from edgeface.agent.view import CameraView

_Found = TypeVar("_Found")


@dataclass
class Site:
    gallery: Gallery  # Its models are never loaded: work that needs them goes to the worker.
    worker: Worker
    cameras: Mapping[str, "CameraView"] = field(default_factory=dict)
    attempts: Attempts = field(default_factory=Attempts)

    @property
    def db(self) -> Database:
        return self.gallery.db

    @property
    def is_indexer(self) -> bool:
        return fleet.role(self.db) == "indexer"


site = cast(Site, LocalProxy(lambda: current_app.extensions["site"]))


def record(action: str, person_id: str | None = None, target: str | None = None) -> None:
    audit.add(site.db, g.actor, action, person_id, target)


def found(thing: _Found | None, what: str) -> _Found:
    if thing is None:
        raise NotFound(f"There is no such {what}. It may have expired or been erased; look at the list again.")
    return thing

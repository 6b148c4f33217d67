"""What every request works with."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING, Any, TypeVar, cast

from flask import current_app, g
from werkzeug.exceptions import NotFound
from werkzeug.local import LocalProxy

from edgeface.gallery.state import Gallery
from edgeface.store import fleet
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


def acting() -> Gallery:
    """Return the gallery that logs its changes under whoever sent this request."""
    gallery = copy(site.gallery)
    gallery.actor = g.actor
    return gallery


def record(action: str, person_id: str | None = None, target: str | None = None) -> None:
    acting().record(action, person_id, target)


def run_job(name: str, *arguments: Any, files: Sequence[IO[bytes]] = ()) -> Any:
    return site.worker.run(name, g.actor, arguments, files)


def found(thing: _Found | None, what: str) -> _Found:
    if thing is None:
        raise NotFound(f"There is no such {what}. It may have expired or been erased; look at the list again.")
    return thing

"""Keeping a daemon's matcher up to date with the gallery."""

import logging
import threading
import time
from collections.abc import Callable

from edgeface.core.errors import EdgefaceError
from edgeface.core.vectors import from_bytes
from edgeface.gallery.state import Gallery
from edgeface.gallery.weights import fit_missing_elsewhere
from edgeface.matching.matcher import Matcher
from edgeface.store import fleet, people, records

_POLL_S = 0.25
_RETRY_S = 30

log = logging.getLogger(__name__)


class GalleryFollower:
    def __init__(self, gallery: Gallery, changed: Callable[[Matcher], None]) -> None:
        self._gallery, self._changed = gallery, changed
        self._closing, self._unfitted = threading.Event(), threading.Event()
        self._fit_missing()
        self._basis = self._stored()
        self.matcher = self._without(*self._basis)
        # Two threads, so that a long re-encoding never delays the news that someone was forgotten.
        self._poller = threading.Thread(target=self._poll, name="gallery", daemon=True)
        self._fitter = threading.Thread(target=self._fit, name="gallery-fitter", daemon=True)

    def start(self) -> None:
        self._poller.start()
        self._fitter.start()

    def close(self) -> None:
        self._closing.set()
        self._unfitted.set()
        self._poller.join(0.3)

    def _fit_missing(self) -> None:
        fit_missing_elsewhere(self._gallery.db, self._gallery.engine, self._gallery.settings)

    def _stored(self) -> tuple[Matcher, set[str]]:
        """Return everyone, and the visitors whose time is up. Those are soon erased, but a full disk prevents that."""
        db = self._gallery.db
        expired = records.expired_but_present(db, time.time())
        return self._gallery.stored_matcher(), set(expired if expired and fleet.is_paired(db) else ())

    def _without(self, everyone: Matcher, expired: set[str]) -> Matcher:
        if not expired:
            return everyone
        gallery, engine = self._gallery, self._gallery.engine
        stored = zip(*people.weights(gallery.db, engine.matcher_id), strict=True)
        rows = {person: row for person, row in stored if person.id not in expired}
        matrix = from_bytes(list(rows.values())) if rows else None
        return Matcher(engine.cohort, gallery.settings.false_name_rate, list(rows), matrix)

    def _poll(self) -> None:
        while not self._closing.wait(_POLL_S):
            try:
                if (basis := self._stored()) != self._basis:
                    self.matcher, self._basis = self._without(*basis), basis
                    self._changed(self.matcher)
                    self._unfitted.set()
            except EdgefaceError as error:
                log.warning("The gallery cannot be read, so naming goes on with the last one. %s", error)
                self._closing.wait(_RETRY_S)

    def _fit(self) -> None:
        while self._unfitted.wait() and not self._closing.is_set():
            self._unfitted.clear()
            try:
                self._fit_missing()
            except (EdgefaceError, OSError) as error:  # The second: no memory for another process just now
                log.warning("The gallery's new people are not named yet. %s", error)
                self._closing.wait(_RETRY_S)
                self._unfitted.set()

"""The frame loop: sources in, events out to the listeners."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from edgeface.agent.follower import GalleryFollower
from edgeface.agent.listener import Listener
from edgeface.cameras.video import VideoFile
from edgeface.core.types import Event, Report
from edgeface.gallery.state import Gallery
from edgeface.matching.matcher import Matcher
from edgeface.recognition.watcher import Watcher

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self, gallery: Gallery, source: VideoFile, listeners: Sequence[Listener], camera: str = "door"
    ) -> None:
        self.stopping = threading.Event()  # Set it from any thread, or a signal handler.
        self._source, self._listeners, self._camera = source, listeners, camera
        self._follower = GalleryFollower(gallery, self._take_up)
        self._watcher = Watcher(gallery.engine, self._follower.matcher, gallery.settings.device, camera)

    def events(self) -> Iterator[Event]:
        """Run until the source ends or `stopping` is set. Every visit gets its `left`, also after a fault."""
        if not self._follower.matcher.people:
            log.warning("Nobody is enrolled, so everyone is a stranger. Add people with `edgeface enroll NAME PHOTO`.")
        with ExitStack() as running:
            for listener in self._listeners:
                listener.start()
                running.callback(listener.close)
            self._take_up(self._follower.matcher)
            self._follower.start()
            running.callback(self._follower.close)
            try:
                yield from self._watch()
            except Exception:
                yield from self._announce(self._watcher.finish())
                raise
            yield from self._announce(self._watcher.finish())

    def _watch(self) -> Iterator[Event]:
        watcher, every_frame = self._watcher, any(listener.every_frame for listener in self._listeners)
        for frame in self._source.frames(lambda now_s: every_frame or watcher.wants(now_s)):
            yield from self._announce(watcher.process(frame))
            for listener in self._listeners:
                listener.on_frame(self._camera, frame, watcher)
            if self.stopping.is_set():
                return

    def _announce(self, reports: list[Report]) -> list[Event]:
        for report in reports:
            for listener in self._listeners:
                listener.on_report(report)
        return [report.event for report in reports]

    def _take_up(self, matcher: Matcher) -> None:
        self._watcher.matcher = matcher
        for listener in self._listeners:
            listener.on_gallery(matcher)

"""The frame loop: sources in, events out to the listeners."""

import logging
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from edgeface.agent.follower import GalleryFollower
from edgeface.agent.listener import Listener
from edgeface.agent.view import CameraView
from edgeface.cameras.live import LiveCamera
from edgeface.cameras.video import VideoFile
from edgeface.core.types import Event, Frame, Report
from edgeface.gallery.state import Gallery
from edgeface.matching.matcher import Matcher
from edgeface.recognition.watcher import Watcher

_TICK_S = 1.0
_WAKE_S = 0.2  # How soon a stop is noticed while no frame comes
_CLOSING_S = 0.3

log = logging.getLogger(__name__)


class Daemon:
    """All cameras take turns on one thread and one set of models, so none can starve another."""

    def __init__(
        self, gallery: Gallery, sources: VideoFile | Sequence[LiveCamera], listeners: Sequence[Listener]
    ) -> None:
        self.stopping = threading.Event()  # Set it from any thread, or a signal handler.
        self._sources, self._listeners = sources, listeners
        self._every_frame = any(listener.every_frame for listener in listeners)
        self._follower = GalleryFollower(gallery, self._take_up)
        self._next_tick_s = -math.inf
        self.views: dict[str, CameraView] = {}
        for source in [sources] if isinstance(sources, VideoFile) else sources:
            watcher = Watcher(gallery.engine, self._follower.matcher, gallery.settings.device, source.name)
            self.views[source.name] = CameraView(source, watcher, gallery.settings.home)

    def events(self) -> Iterator[Event]:
        """Run until a file ends or `stopping` is set. Every visit gets its `left`, also after a fault."""
        if not self._follower.matcher.people:
            log.warning("Nobody is enrolled, so everyone is a stranger. Add people with `edgeface enroll NAME PHOTO`.")
        for listener in self._listeners:
            listener.on_cameras(self.views)
        with ExitStack() as running:
            for listener in self._listeners:
                listener.start()
                running.callback(listener.close)
            self._take_up(self._follower.matcher)
            self._follower.start()
            running.callback(self._follower.close)
            try:
                if isinstance(self._sources, VideoFile):
                    yield from self._watch_file(self._sources)
                else:
                    yield from self._watch_cameras(self._sources)
            except Exception:
                yield from self._finish()
                raise
            yield from self._finish()

    def _watch_file(self, video: VideoFile) -> Iterator[Event]:
        view = self.views[video.name]
        self._set_health(view, True, None)
        for frame in video.frames(lambda now_s: self._every_frame or view.watcher.wants(now_s)):
            yield from self._look(view, frame)
            self._tick()
            if self.stopping.is_set():
                return

    def _watch_cameras(self, cameras: Sequence[LiveCamera]) -> Iterator[Event]:
        arrived = threading.Event()
        for camera in cameras:
            camera.start((lambda _: True) if self._every_frame else self.views[camera.name].watcher.wants, arrived)
        try:
            while not self.stopping.is_set():
                arrived.wait(_WAKE_S)
                arrived.clear()
                for camera in cameras:
                    yield from self._serve(self.views[camera.name], camera)
                self._tick()
        finally:
            for camera in cameras:
                camera.stop()
            for camera in cameras:
                camera.close(_CLOSING_S / len(cameras))

    def _serve(self, view: CameraView, camera: LiveCamera) -> Iterator[Event]:
        fault, frame = camera.fault, camera.take()
        if fault and not view.fault:
            log.warning("Camera %s (%s) is offline: %s edgeface keeps trying.", view.name, camera.label, fault)
            yield from self._announce(view.watcher.finish())
            view.newest = None
            self._set_health(view, False, fault)
        elif fault:
            view.fault = fault
        elif frame:
            if not view.online:
                log.info("Camera %s (%s) is online, at %dx%d", view.name, camera.label, *frame.bgr.shape[1::-1])
                self._set_health(view, True, None)
            yield from self._look(view, frame)

    def _look(self, view: CameraView, frame: Frame) -> list[Event]:
        events = self._announce(view.process(frame))
        for listener in self._listeners:
            listener.on_frame(view.name, frame, view.watcher)
        return events

    def _set_health(self, view: CameraView, online: bool, fault: str | None) -> None:
        view.online, view.fault = online, fault
        for listener in self._listeners:
            listener.on_health(view)

    def _tick(self) -> None:
        if (now_s := time.monotonic()) >= self._next_tick_s:
            self._next_tick_s = now_s + _TICK_S
            for listener in self._listeners:
                listener.on_tick()

    def _finish(self) -> list[Event]:
        return self._announce([report for view in self.views.values() for report in view.watcher.finish()])

    def _announce(self, reports: list[Report]) -> list[Event]:
        for report in reports:
            self.views[report.event.camera].event_counts[report.event.event_type] += 1
            for listener in self._listeners:
                listener.on_report(report)
        return [report.event for report in reports]

    def _take_up(self, matcher: Matcher) -> None:
        for view in self.views.values():
            view.watcher.matcher = matcher
        for listener in self._listeners:
            listener.on_gallery(matcher)

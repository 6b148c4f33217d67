"""How everything that acts on what the cameras see joins the daemon."""

from edgeface.core.types import Frame, Report
from edgeface.matching.matcher import Matcher
from edgeface.recognition.watcher import Watcher


class Listener:
    """Override what is needed. All but `start` and `close` must return at once: frames wait for them."""

    every_frame = False  # Whether `on_frame` needs the frames that the watcher skips, too

    def start(self) -> None:
        """Called before the first frame."""

    def on_report(self, report: Report) -> None:
        """Called for each event."""

    def on_frame(self, camera: str, frame: Frame, watcher: Watcher) -> None:
        """Called after the frame's events. `watcher.in_view()` gives its faces."""

    def on_gallery(self, matcher: Matcher) -> None:
        """Called at the start, and then from another thread after each change to the gallery."""

    def close(self) -> None:
        """Called after the last event."""

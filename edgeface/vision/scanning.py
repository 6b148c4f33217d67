"""When the detector runs on a video."""

import math

from edgeface.core.types import Frame
from edgeface.vision import windows
from edgeface.vision.detection import HINT_LOGIT, Detection, Detector, distinct
from edgeface.vision.geometry import QUARTER, Square, apart
from edgeface.vision.motion import Motion, MotionGate
from edgeface.vision.quality import SEEN_WELL
from edgeface.vision.tracking import Track
from edgeface.vision.windows import MotionWindows, Window
from edgeface.vision.zones import Zones

_QUICKEST_S, _IN_COMPANY_S = 0.19, 0.39  # The second, while faces are followed
_SLOWEST_S, _SLOWEST_FOR_LITTLE_S = 0.59, 1.19  # While only the same places keep moving
_LITTLE_SHARE = 0.02
_STILL_S, _LONG_STILL_S = 3.0, 12.0  # A face that was missed and then stood still is found by the first or second look.
_MARGIN = 16  # Pixels round a window, which scaling it down reaches into


class Scanner:
    def __init__(self, detector: Detector, zones: Zones) -> None:
        self._detector, self._zones = detector, zones
        self._gate, self._motion_windows = MotionGate(zones), MotionWindows()
        self._last_wide_s = self._last_whole_s = -math.inf
        # A search of a still picture counts for neither of these, or it would hold up whoever arrives just after it.
        self._last_s = self._last_moved_s = -math.inf
        self._wait_s, self._still_scans = _QUICKEST_S, 0

    def scan(self, frame: Frame, tracks: list[Track], turns: int) -> list[Detection]:
        """Return the faces that lie at so many quarter turns. On most frames the detector rests, and finds none."""
        now_s, (width, height) = frame.monotonic_s, frame.size
        if now_s - self._last_s < _QUICKEST_S:
            return []
        if not tracks or now_s - self._last_wide_s >= _IN_COMPANY_S:
            chosen = self._wide_windows(frame, tracks)
        elif any(track.approaching for track in tracks):
            far = [track.expected(now_s) for track in tracks if track.square.side < SEEN_WELL.side]
            chosen, self._last_s = [windows.round_faces(far, frame.size)], now_s
        else:
            return []
        found = distinct(one for window in chosen for one in self._detect(frame, window, turns, tracks))
        return [one for one in found if self._zones.hold(one.square.x / width, one.square.y / height)]

    def _wide_windows(self, frame: Frame, tracks: list[Track]) -> list[Window]:
        """Return where to search for new faces, if it is time to."""
        now_s = frame.monotonic_s
        motion = self._gate.sense(
            frame, [one.square for one in tracks if one.resting], [one.square for one in tracks if not one.misses]
        )
        busy = any(track.approaching or track.passing for track in tracks)
        still_s = _STILL_S if tracks or self._gate.relit or self._still_scans < 2 else _LONG_STILL_S
        if motion and (motion.novel or busy or now_s - self._last_moved_s >= self._wait_s):
            closer = self._last_s <= self._last_wide_s  # Far faces have not just had a search of their own.
            chosen = self._motion_windows.round(
                motion, frame.size, now_s, closer, any(not one.misses for one in tracks)
            )
            self._pace(motion, bool(tracks))
            self._last_s = self._last_moved_s = now_s
        elif now_s - self._last_whole_s >= still_s:
            chosen = [(windows.padded if self._still_scans % 2 else windows.whole)(frame.size)]
            self._still_scans += 1
        else:
            return []
        if chosen[0].covers(frame.size):
            self._last_whole_s = now_s
        self._last_wide_s = now_s
        self._gate.rebase()
        return chosen

    def _pace(self, motion: Motion, in_company: bool) -> None:
        """Someone who arrives is searched for again soon. The stirring round a followed face is no arrival."""
        little = motion.share < _LITTLE_SHARE
        if motion.novel or not little:
            self._still_scans = 0
        if little and in_company:
            self._wait_s = min(self._wait_s + _IN_COMPANY_S, _SLOWEST_FOR_LITTLE_S)
        elif motion.novel:
            self._wait_s = _QUICKEST_S
        else:
            self._wait_s = min(self._wait_s + 0.1, _SLOWEST_FOR_LITTLE_S if little else _SLOWEST_S)

    def _detect(self, frame: Frame, window: Window, turns: int, tracks: list[Track]) -> list[Detection]:
        """Only the window is converted to colour."""
        x1, y1, x2, y2 = map(round, window.box)
        left, top, _, _ = box = frame.clipped((x1 - _MARGIN, y1 - _MARGIN, x2 + _MARGIN, y2 + _MARGIN))
        region, (across, down) = _shifted(window.square._replace(angle=turns * QUARTER), -left, -top), window.shares
        shares = (down, across) if turns % 2 else (across, down)
        found = self._detector.detect(frame.region(box), region, HINT_LOGIT, shares)
        found = [one._replace(square=_shifted(one.square, left, top)) for one in found]

        def seen_better(face: Square) -> bool:
            return window.partial or any(apart(face, track.square) < 0.5 for track in tracks if not track.misses)

        # A part of a face can pass for a whole and smaller one.
        return [one for one in found if not (window.cuts(one.square, frame.size) and seen_better(one.square))]


def _shifted(square: Square, right: int, down: int) -> Square:
    return square._replace(x=square.x + right, y=square.y + down)

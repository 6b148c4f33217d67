"""Noticing that the wall clock was set, as a Pi's is when the network first comes up."""

import time
from collections.abc import Callable

_JUMP_S = 60  # Less than this is drift.
_DISTRUST_S = 86_400  # After a jump forward, nothing expires early for this long: the clock may jump back.


class WallClock:
    def __init__(self) -> None:
        self._offset_s = self._trusted_offset_s = _offset_s()
        self._trust_s = 0.0

    def follow(self, shift: Callable[[float], None]) -> None:
        """If the clock has jumped, call `shift` with the seconds. If that raises, the jump is still to be followed."""
        if abs(jump_s := _offset_s() - self._offset_s) > _JUMP_S:
            self._trust_s = time.monotonic() + _DISTRUST_S
            shift(jump_s)
            self._offset_s += jump_s
        elif time.monotonic() >= self._trust_s:
            self._trusted_offset_s = self._offset_s = self._offset_s + jump_s

    def expiry_unix_s(self) -> float:
        """Return the time by which to expire things."""
        return time.time() - max(_offset_s() - self._trusted_offset_s, 0)


def _offset_s() -> float:
    """Return what stays the same until the clock is set. Unlike the monotonic clock, boot time counts sleep."""
    return time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))

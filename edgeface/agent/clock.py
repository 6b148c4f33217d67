"""Noticing that the wall clock was set, as a Pi's is when the network first comes up."""

import time

JUMP_S = 60  # Less than this is drift.
DISTRUST_S = 86_400  # After a jump forward, nothing expires early for this long: the clock may jump back.


def clock_offset_s() -> float:
    """Return what stays the same until the clock is set. Unlike the monotonic clock, boot time counts sleep."""
    return time.time() - time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))

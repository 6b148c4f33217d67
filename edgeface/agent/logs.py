"""Keeping a flapping camera or broker from filling the log, and wearing the card."""

import logging
import time
from collections import Counter

_MOST, _PERIOD_S = 20, 3600


class RateLimit(logging.Filter):
    """Lets each line of code log so many times an hour, and then says how many it held back."""

    def __init__(self) -> None:
        super().__init__()
        self._since_s: dict[tuple[str, int], float] = {}
        self._counts: Counter[tuple[str, int]] = Counter()

    def filter(self, record: logging.LogRecord) -> bool:
        place, now_s, note = (record.pathname, record.lineno), time.monotonic(), ""
        if now_s - self._since_s.setdefault(place, now_s) >= _PERIOD_S:
            if (held := self._counts.pop(place) - _MOST) > 0:
                note = f" ({held} like this were not logged.)"
            self._since_s[place] = now_s
        self._counts[place] += 1
        if self._counts[place] == _MOST:
            note = " (More like this are not logged for up to an hour.)"
        record.msg = f"{record.msg}{note}"
        return self._counts[place] <= _MOST

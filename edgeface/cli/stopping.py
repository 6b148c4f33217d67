"""SIGTERM ends any command with status 0. One that is changing the gallery first stores and reports its work."""

import signal
import sys
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import NoReturn, TypeVar

Item = TypeVar("Item")

_asked = False


class Stopped(BaseException):
    """Like KeyboardInterrupt, it passes every `except Exception` and runs every clean-up on its way."""


def stop_at_once() -> None:
    signal.signal(signal.SIGTERM, _raise)


def finish_first() -> None:
    """From here on, let the command run to its end, unless a second SIGTERM comes."""
    signal.signal(signal.SIGTERM, _remember)


def until_stopped(items: Iterable[Item]) -> Iterator[Item]:
    """Bring that end nearer, where there is much to do."""
    return takewhile(lambda _: not _asked, items)


def exit_after_batch(failed: bool) -> NoReturn:
    if _asked:
        print("Stopped. What is listed was done; run the same command again for the rest.", file=sys.stderr)
    sys.exit(int(failed and not _asked))


def _raise(*_: object) -> NoReturn:
    raise Stopped


def _remember(*_: object) -> None:
    global _asked
    _asked = True
    stop_at_once()

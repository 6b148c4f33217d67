"""From whatever ended a command to its last line and its exit status."""

import os
import signal
import sys
import threading
from typing import NoReturn

from edgeface.cli.stopping import Stopped
from edgeface.core.errors import EdgefaceError


def leave(cause: BaseException) -> NoReturn:
    for number in (signal.SIGTERM, signal.SIGINT):  # Unloading libraries takes a while, and the status is settled.
        signal.signal(number, signal.SIG_IGN)
    status, last_line = _ending(cause)
    if last_line:
        print(last_line, file=sys.stderr, flush=True)
    # A camera's thread that is still inside its driver would hang or abort Python's orderly exit.
    if any(thread.name.startswith("camera-") for thread in threading.enumerate()):
        os._exit(status)
    sys.exit(status)


def _ending(cause: BaseException) -> tuple[int, str]:
    match _signal_behind(cause) or cause:
        case Stopped():
            return 0, "Stopped before it was done."
        case KeyboardInterrupt():
            return 1, "Aborted!"
        case SystemExit(code=int(status)):
            return status, ""
        case EdgefaceError():
            return 1, f"edgeface: {cause}"
        case OSError() as error:
            where = f"{error.filename}: " if error.filename else ""
            return 1, f"edgeface: {where}{error.strerror or error}. Check the path, its permissions and free space."
    raise cause


def _signal_behind(cause: BaseException | None) -> BaseException | None:
    """A library that is interrupted while it loads wraps that in an error of its own."""
    while isinstance(cause, Exception):
        cause = cause.__cause__ or cause.__context__
    return cause if isinstance(cause, Stopped | KeyboardInterrupt) else None

"""The console's one password, and the limit on guessing it."""

import hmac
import math
import threading
import time

from werkzeug.exceptions import TooManyRequests
from werkzeug.security import check_password_hash, generate_password_hash

from edgeface.core.errors import SettingsError
from edgeface.gallery.state import Gallery
from edgeface.store import access

MIN_LENGTH, MAX_LENGTH = 8, 1000
MAX_FAILURES, MAX_FAILURES_OF_ALL, WINDOW_S = 5, 30, 60


def set_password(gallery: Gallery, password: str) -> None:
    if gallery.settings.web_password:
        raise SettingsError("`web_password` or EDGEFACE_WEB_PASSWORD is set, and comes first. Change or remove that.")
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH or not password.isprintable():
        raise SettingsError(f"A password needs {MIN_LENGTH} to {MAX_LENGTH} printable characters. Give another.")
    access.set_password_hash(gallery.db, generate_password_hash(password))
    gallery.record("set the password")


def current(gallery: Gallery) -> str:
    """Return the password that is set, or the stored one's hash."""
    if password := gallery.settings.web_password or access.password_hash(gallery.db):
        return password
    raise SettingsError("The console has no password. Run `edgeface web password`, or set EDGEFACE_WEB_PASSWORD.")


class Attempts:
    def __init__(self) -> None:
        self._failures: list[tuple[float, str]] = []  # When, and from which address
        self._turn = threading.Lock()  # Parallel guesses must all count, and each hash takes 32 MB.

    def is_right(self, gallery: Gallery, address: str, given: str) -> bool:
        """Past the limit, even the right password is refused, or the refusal would tell it apart."""
        with self._turn:
            now_s = time.monotonic()
            self._failures = [failure for failure in self._failures if failure[0] > now_s - WINDOW_S]
            own = [failure for failure in self._failures if failure[1] == address]
            for failures, limit in ((own, MAX_FAILURES), (self._failures, MAX_FAILURES_OF_ALL)):
                if len(failures) >= limit:
                    wait_s = math.ceil(failures[0][0] + WINDOW_S - now_s)
                    raise TooManyRequests(f"Too many wrong passwords. Try again in {wait_s} s.", retry_after=wait_s)
            if not (right := _matches(gallery, given)):
                self._failures.append((now_s, address))
            return right


def _matches(gallery: Gallery, given: str) -> bool:
    if password := gallery.settings.web_password:
        return hmac.compare_digest(ascii(given), ascii(password))
    return check_password_hash(current(gallery), given)

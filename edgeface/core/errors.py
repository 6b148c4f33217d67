"""Faults that a user can put right. Each message is one line: the cause, then the cure."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class EdgefaceError(Exception):
    """The root of every fault that is shown without a traceback."""


class SettingsError(EdgefaceError):
    """A flag, variable or config key has a value that cannot be used."""


class ModelError(EdgefaceError):
    """A model file is missing, damaged or not calibrated."""


class PhotoError(EdgefaceError):
    """One photo cannot be used. The message leaves out the file's name, which the caller knows."""


class SourceError(EdgefaceError):
    """A camera or video cannot be read."""


class StoreError(EdgefaceError):
    """The state folder cannot be read or written."""


class GalleryError(EdgefaceError):
    """A change to the gallery was refused."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap late imports of an extra's libraries, so that a missing one says how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        pip = shlex.join([sys.executable, "-m", "pip", "install"])
        raise EdgefaceError(
            f"This needs {error.name}, from the '{extra}' extra. "
            f'In a clone of edgeface, run: {pip} ".[{extra}]"  Anywhere else: {pip} {_requirements(extra)}'
        ) from error


def _requirements(extras: str) -> str:
    """They are spelled out, as `edgeface[web]` could fetch someone else's package of that name."""
    from importlib.metadata import requires

    markers = {f"extra == '{extra}'" for extra in extras.split(",")}
    lines = (line.partition("; ") for line in requires("edgeface") or ())
    return shlex.join(dict.fromkeys(wanted for wanted, _, marker in lines if marker in markers))

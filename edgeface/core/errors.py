"""Faults that a user can put right. Each message is one line: the cause, then the cure."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

# Why something was refused. Scripts see these in `--json` and the API, so a released one never changes.
Code = Literal[
    "refused", "bad_setting", "bad_model", "bad_source", "bad_store", "bad_name",
    "bad_photo", "no_face", "poor_face", "covered_face", "picture_of_face", "several_faces", "no_folder",
    "already_enrolled", "marked_not_me", "too_many_photos", "matches_another", "unlike_their_photos",
    "no_such_person", "no_such_photo", "no_such_visit", "no_such_stranger", "no_such_token", "no_such_device",
    "name_taken", "only_photo", "enrolled_as_photo", "forgotten", "read_only", "cut_short",
    "damaged_store", "damaged_export", "bad_file", "no_way_in", "door_down",
    "ambiguous_name", "bad_label", "bad_external_id", "external_id_taken", "bad_time", "no_such_group", "two_people",
    "bad_sheet", "bad_encoding", "no_such_account", "optional_model",
]  # fmt: skip


class EdgefaceError(Exception):
    """The root of every fault that is shown without a traceback.

    A cure that names a command or an id is given apart from the cause, so that the console can word its own.
    """

    code: Code = "refused"

    def __init__(self, cause: str, cure: str = "", code: Code | None = None) -> None:
        super().__init__(f"{cause} {cure}" if cure else cause)
        self.cause, self.cure, self.code = cause, cure, code or self.code


class SettingsError(EdgefaceError):
    """A flag, variable or config key has a value that cannot be used."""

    code = "bad_setting"


class ModelError(EdgefaceError):
    """A model file is missing, damaged or not calibrated."""

    code = "bad_model"


class PhotoError(EdgefaceError):
    """One photo cannot be used. The message leaves out the file's name, which the caller knows."""

    code = "bad_photo"


class SourceError(EdgefaceError):
    """A camera or video cannot be read."""

    code = "bad_source"


class StoreError(EdgefaceError):
    """The state folder cannot be read or written."""

    code: Code = "bad_store"


class DamagedStore(StoreError):
    """Part of a database has been overwritten or cut off, as by a failing SD card."""

    code = "damaged_store"
    path, fault = Path(), ""

    @classmethod
    def of(cls, path: Path, fault: str) -> Self:
        cure = "Stop edgeface and run `edgeface repair`, or restore a backup."
        error = cls(f"The database {path} is damaged ({fault}).", cure)
        error.path, error.fault = path, fault
        return error


class GalleryError(EdgefaceError):
    """A change to the gallery was refused."""


class SyncError(EdgefaceError):
    """Pairing or syncing was refused, or the other side did not answer."""


class WorkerLost(EdgefaceError):
    """A job in the second process ended without its result."""

    code = "cut_short"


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

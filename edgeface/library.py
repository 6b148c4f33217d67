"""edgeface from Python. It shares its gallery and settings with the command line.

with Edgeface() as door:
    door.enroll("Ada Lovelace", "ada1.jpg", "ada2.jpg")
    for event in door.watch("clip.mp4"):
        print(event.event_type, event.name)
"""

from collections.abc import Iterator
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from edgeface.agent.daemon import Daemon
from edgeface.cameras.photos import find_photos
from edgeface.cameras.sources import open_sources
from edgeface.core.errors import EdgefaceError
from edgeface.core.settings import load_settings
from edgeface.core.types import Event, Person
from edgeface.gallery import archive, care, enrolling
from edgeface.gallery.archive import Imported
from edgeface.gallery.enrolling import Outcome, Upload
from edgeface.gallery.state import Gallery
from edgeface.recognition.photos import NamedFace, identify
from edgeface.store import people
from edgeface.store.people import PersonSummary

__all__ = ["Edgeface", "EdgefaceError", "Event", "Imported", "NamedFace", "Outcome", "Person", "PersonSummary"]

File = str | PathLike[str]


class Edgeface:
    def __init__(self, **settings: Any) -> None:
        """Takes any setting by its name in config.toml, such as `home` or `profile`."""
        self._gallery = Gallery(load_settings(**settings))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._gallery.db.close()

    def enroll(self, name: str, *photos: File | bytes, force: bool = False) -> list[Outcome]:
        """Add photos, videos or folders by path, or photos as a file's bytes. A refusal is an outcome, not an error."""
        sources: list[enrolling.Source] = []
        for photo in photos:
            sources += [Upload("bytes", photo)] if isinstance(photo, bytes) else find_photos([Path(photo)])
        return enrolling.enroll(self._gallery, name, sources, force)

    def identify(self, photo: File | bytes) -> list[NamedFace]:
        """Return the photo's faces, largest first."""
        source = photo if isinstance(photo, bytes) else Path(photo)
        return identify(self._gallery.engine, self._gallery.matcher(), source)

    def watch(self, *sources: File) -> Iterator[Event]:
        """Yield the events of a video, or for ever those of cameras. Nothing is recorded or published.

        A source is what `run --source` takes; with none, the configured cameras are watched.
        """
        return Daemon(
            self._gallery, open_sources(self._gallery.settings, [fspath(source) for source in sources]), []
        ).events()

    def people(self) -> list[PersonSummary]:
        return people.summaries(self._gallery.db)

    def rename(self, old: str, new: str) -> Person:
        return care.rename(self._gallery, old, new)

    def merge(self, source: str, target: str) -> Person:
        return care.merge(self._gallery, source, target)

    def forget(self, name: str) -> Person:
        return care.forget(self._gallery, name)

    def export_gallery(self, file: File) -> int:
        """Return how many people were written."""
        return archive.export_gallery(self._gallery, Path(file))

    def import_gallery(self, file: File) -> list[Imported]:
        return archive.import_gallery(self._gallery, Path(file))

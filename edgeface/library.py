"""edgeface from Python. It shares its gallery and settings with the command line.

with Edgeface() as door:
    door.enroll("Ada Lovelace", "ada1.jpg", "ada2.jpg")
    for event in door.watch("clip.mp4"):
        print(event.event_type, event.name)
"""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from datetime import date
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Self

from edgeface.agent.daemon import Daemon
from edgeface.agent.feed import Feed
from edgeface.cameras.handed import HandedFrames
from edgeface.cameras.photos import InMemory, find_photos, read_source
from edgeface.cameras.sources import open_sources
from edgeface.core import times
from edgeface.core.errors import EdgefaceError, SourceError
from edgeface.core.settings import load_settings
from edgeface.core.types import Event, FaceInView, Person
from edgeface.gallery import archive, care, details, enrolling, importing, limits, onboarding, own_data, rosters
from edgeface.gallery.archive import Imported
from edgeface.gallery.enrolling import Outcome, Upload
from edgeface.gallery.onboarding import RowOutcome
from edgeface.gallery.state import Gallery
from edgeface.recognition.photos import NamedFace, identify
from edgeface.store import audit, people, spare
from edgeface.store.people import PersonSummary

__all__ = [
    "Edgeface",
    "EdgefaceError",
    "Event",
    "FaceInView",
    "Feed",
    "Imported",
    "NamedFace",
    "Outcome",
    "Person",
    "PersonSummary",
    "RowOutcome",
]

File = str | PathLike[str]


class Edgeface:
    def __init__(self, **settings: Any) -> None:
        """Takes any setting by its name in config.toml, such as `home` or `profile`."""
        self._gallery = Gallery(load_settings(**settings), actor=audit.system_actor("library"))
        self._closing = ExitStack()
        self._closing.enter_context(self._gallery)
        self._closing.enter_context(spare.following(self._gallery.db))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closing.close()

    def enroll(self, name: str, *photos: File | bytes | InMemory, force: bool = False) -> list[Outcome]:
        """Add photos, videos or folders by path, or photos as `identify` takes them.

        A refusal is an outcome, not an error.
        """
        sources: list[enrolling.Source] = []
        for photo in photos:
            if isinstance(photo, str | PathLike):
                sources += find_photos([Path(photo)])
            else:
                sources.append(Upload("bytes" if isinstance(photo, bytes) else "image", read_source(photo)))
        return enrolling.enroll(self._gallery, name, sources, force)

    def enroll_csv(
        self, file: File, *, dry_run: bool = False, force: bool = False, encoding: str | None = None
    ) -> list[RowOutcome]:
        """Add or update the people of a spreadsheet, as `enroll --csv` does. Returns one outcome a row."""
        return list(onboarding.onboard(self._gallery, rosters.of_csv(Path(file), encoding).people, force, dry_run))

    def identify(self, photo: File | bytes | InMemory) -> list[NamedFace]:
        """Return the faces, largest first, of a file, a file's bytes, a BGR array or a Pillow image."""
        source: Any = Path(photo) if isinstance(photo, str | PathLike) else photo
        return identify(self._gallery.engine, self._gallery.matcher(), source)

    def watch(self, *sources: File | InMemory | Iterable[InMemory], fps: float = 10) -> Iterator[Event]:
        """Yield the events of a video, or for ever those of cameras. Nothing is recorded or published.

        A source is what `run --source` takes; with none, the configured cameras are watched.
        Or it is one iterable of BGR arrays or Pillow images, taken at `fps` frames a second.
        """
        named = [fspath(source) for source in sources if isinstance(source, str | PathLike)]
        if len(named) == len(sources):
            return Daemon(self._gallery, open_sources(self._gallery.settings, named), []).events()
        images: Any = sources if all(map(_is_one_image, sources)) else sources[0] if len(sources) == 1 else None
        if not isinstance(images, Iterable):
            raise SourceError("These cannot be watched. Give cameras, one video, or one iterable of frames.")
        return Daemon(self._gallery, [HandedFrames(images, fps)], []).events()

    def feed(self, fps: float | None = None) -> Feed:
        """For a program with a loop of its own. Without `fps`, each frame is of the moment at which it is pushed."""
        return Feed(self._gallery, fps)

    def people(self) -> list[PersonSummary]:
        return people.summaries(self._gallery.db)

    def rename(self, old: str, new: str) -> Person:
        return care.rename(self._gallery, old, new)

    def label(self, name: str, *labels: str) -> Person:
        """Replace a person's labels. Someone labelled `ignore` causes no event."""
        return details.set_labels(self._gallery, self._gallery.person(name), labels)

    def set_external_id(self, name: str, external_id: str | None) -> Person:
        return details.set_external_id(self._gallery, self._gallery.person(name), external_id)

    def set_consent(self, name: str, day: str | date | None) -> Person:
        return details.set_consent(self._gallery, self._gallery.person(name), times.day(str(day)) if day else None)

    def limit(self, name: str, *, until: str | date | None = None, groups: Iterable[str] | None = None) -> None:
        """Name a person only until then, such as "8h" or a datetime, and in a fleet only at these groups' doors.

        A limit that is not given stays. `until="none"` or `groups=[]` lifts one, and giving neither lifts both.
        """
        listed = None if groups is None else [groups] if isinstance(groups, str) else list(groups)
        limits.amend(self._gallery, self._gallery.person(name), listed, str(until) if until else None)

    def own_data(self, name: str, file: File) -> dict[str, int]:
        """Write all that is held about a person to a zip archive. Returns how much of each kind it holds."""
        return own_data.save(self._gallery, self._gallery.person(name), Path(file))

    def merge(self, source: str, target: str) -> Person:
        return care.merge(self._gallery, source, target)

    def forget(self, name: str) -> Person:
        return care.forget(self._gallery, name)

    def export_gallery(self, file: File) -> int:
        """Return how many people were written."""
        return archive.export_gallery(self._gallery, Path(file))

    def import_gallery(self, file: File) -> list[Imported]:
        return importing.import_gallery(self._gallery, Path(file))


def _is_one_image(source: object) -> bool:
    """An array of four dimensions is a film."""
    return isinstance(source, InMemory) and getattr(source, "ndim", 3) < 4

"""The damage test: how many people `repair`, `export` and `import` give back after one bad page, or a cut."""

import logging
import random
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import click
from msgspec.structs import replace

from edgeface.agent.checks.repair import repair
from edgeface.core.errors import DamagedStore, GalleryError
from edgeface.core.settings import load_settings
from edgeface.gallery import archive, importing
from edgeface.gallery.enrolling import enroll
from edgeface.gallery.state import Gallery
from edgeface.store import people, spare
from edgeface.store.database import FILE_NAME

PAGE = 4096


class Trial(NamedTuple):
    kind: str
    lost: int  # People
    false_backup: bool


def damages(data: bytes, chance: random.Random, count: int) -> Iterator[tuple[str, bytes]]:
    for number in range(count):
        at = chance.randrange(len(data) // PAGE) * PAGE
        match number % 6:
            case 0 | 1:
                yield "a page of zeros", data[:at] + bytes(PAGE) + data[at + PAGE :]
            case 2 | 3:
                yield "a page of noise", data[:at] + chance.randbytes(PAGE) + data[at + PAGE :]
            case 4:
                yield "up to 16 kB cut off", data[: -chance.randint(1, 4 * PAGE)]
            case _:
                yield "cut anywhere", data[: chance.randrange(len(data))]


def trial(sound: Gallery, kind: str, damaged: bytes, with_spare: bool, names_in: Callable[[Path], set[str]]) -> Trial:
    """`names_in` returns whom an export gives back, and raises GalleryError unless that is all of it."""
    with tempfile.TemporaryDirectory() as folder:
        (home := Path(folder, "home")).mkdir()
        (home / FILE_NAME).write_bytes(damaged)
        if with_spare:
            shutil.copy(sound.settings.home / spare.FILE_NAME, home)
        back, false_backup = set[str](), False
        for repaired in (False, True):
            if repaired:
                repair(home)
            try:
                with Gallery(replace(sound.settings, home=home), sound.engine) as gallery:
                    archive.export_gallery(gallery, exported := Path(folder, f"{repaired}.jsonl"))
            except DamagedStore:
                if repaired:
                    raise
                continue
            try:
                back = names_in(exported)
            except GalleryError:
                false_backup = True
    return Trial(kind, len({person.name for person in people.summaries(sound.db)} - back), false_backup)


class Importer:
    """It imports each distinct line of an export once: a line is one person, whom `import` takes by itself."""

    def __init__(self, sound: Gallery) -> None:
        self._sound, self._imported = sound, set[bytes]()

    def __call__(self, exported: Path) -> set[str]:
        records = list(archive.read_archive(exported))
        if any(isinstance(one, archive.Imported) for one in records):
            raise GalleryError("Part of the file cannot be read.")
        header, *lines = exported.read_bytes().splitlines(keepends=True)
        new = [line for line in lines if line not in self._imported]
        with tempfile.TemporaryDirectory() as folder:
            (part := Path(folder, "new.jsonl")).write_bytes(b"".join([header, *new]))
            with Gallery(replace(self._sound.settings, home=Path(folder)), self._sound.engine) as gallery:
                importing.import_gallery(gallery, part)
                if len(gallery.matcher().people) != len(new):
                    raise GalleryError("Someone was left out.")
        self._imported.update(new)
        return {one.name for one in records}


@click.command()
@click.argument("data", type=Path)
@click.option("--seed", default=1)
@click.option("--trials", default=300)
def main(data: Path, seed: int, trials: int) -> None:
    logging.disable()
    with tempfile.TemporaryDirectory() as folder, Gallery(load_settings(home=Path(folder))) as sound:
        for person in sorted((data / "lfw").iterdir()):
            if len(photos := sorted(person.iterdir())) >= 3 and len(people.summaries(sound.db)) < 33:
                enroll(sound, person.name.replace("_", " "), photos[:3], force=True)
        spare.keep(sound.db)
        importer, failed = Importer(sound), False
        for with_spare in (True, False):
            every = damages(sound.db.path.read_bytes(), random.Random(seed), trials)
            done = [trial(sound, kind, damaged, with_spare, importer) for kind, damaged in every]
            tried, passed = Counter(one.kind for one in done), Counter(one.kind for one in done if one.lost <= 1)
            false = sum(one.false_backup for one in done)
            click.echo(f"{'With' if with_spare else 'Without'} the spare: {passed.total()} of {trials}")
            for kind, count in tried.items():
                click.echo(f"  {kind}: {passed[kind]} of {count}")
            click.echo(f"  nobody lost: {sum(not one.lost for one in done)}; backups that do not import: {false}")
            failed |= bool(false) or (with_spare and passed.total() < 0.95 * trials)
    if failed:
        raise click.ClickException("Too many people were lost, or a backup did not import.")


if __name__ == "__main__":
    main()

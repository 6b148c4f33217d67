"""A whole state folder in one ZIP file: the database as it is at one moment, with the settings and keys beside it."""

import shutil
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path

from edgeface.agent.checks.repair import put_aside
from edgeface.cameras import source_zones
from edgeface.core.errors import DamagedStore, StoreError
from edgeface.core.files import replacing, scratch_for
from edgeface.gallery.soundness import check_database
from edgeface.store import pages, people, spare
from edgeface.store.database import FILE_NAME, Database, prepare_copy, unused
from edgeface.store.sqlite_file import SqliteFile

FORMAT, _MARK = 1, b"edgeface backup "  # The ZIP file's comment. One that was unpacked and zipped again has none.
_OTHER_FILES = ("config.toml", source_zones.FILE_NAME, "calibration-*.npz", "*.pem", "*.crt", "*.key")
_MOST_FILES, _MOST_OTHER_BYTES = 100, 100 * 2**20


def copy_database(db: Database, path: Path) -> None:
    """Write the database alone. It is safe while edgeface runs, whose writes wait for the copying."""
    prepare_copy(db, path)
    with replacing(path) as scratch:
        _checked_copy(db, scratch)


def back_up(db: Database, path: Path) -> list[str]:
    """Return the names of the files in it."""
    prepare_copy(db, path)
    if path.is_file() and path.stat().st_size and db.is_blank():  # On a new card, this is one slip from `restore`.
        raise StoreError(f"Nothing is stored here, so {path} was kept. To restore from it, use `edgeface restore`.")
    others = sorted(one for one in db.path.parent.iterdir() if _belongs(one.name) and one.is_file())
    with replacing(path) as scratch, scratch_for(path) as copy:
        _checked_copy(db, copy)
        with zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive:
            archive.comment = b"%b%d" % (_MARK, FORMAT)
            for file, name in ((copy, FILE_NAME), *((one, one.name) for one in others)):
                archive.write(file, name)
        with zipfile.ZipFile(scratch) as written:
            if written.testzip():
                raise StoreError(f"What was written for {path} does not read back, so it was kept. Try another disk.")
    return [FILE_NAME, *(one.name for one in others)]


def restore(home: Path, path: Path) -> tuple[int, Path | None]:
    """Return how many people there now are, and where the database that was here lies. A bad file changes nothing."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    with unused(home), ExitStack() as placing:
        try:
            scratch = _unpack(path, home, placing)
            with Database.at(scratch) as new:
                if not new.format():
                    raise ValueError("its database is not edgeface's")
                new.migrate()
                check_database(new)
                count = len(people.summaries(new))
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, DamagedStore) as error:
            cause = error.fault if isinstance(error, DamagedStore) else error
            raise StoreError(
                f"{path} is not a whole backup ({cause}), so nothing was changed. "
                "Give a file as `edgeface backup` wrote it; an exported gallery is for `edgeface import`."
            ) from None
        for old in home.glob(f"{spare.FILE_NAME}*"):
            old.unlink()
        return count, put_aside(home / FILE_NAME)


def _unpack(path: Path, home: Path, placing: ExitStack) -> Path:
    """Each file takes its place when `placing` ends well. Returns the database's scratch file."""
    scratch = placing.enter_context(replacing(home / FILE_NAME))
    with path.open("rb") as file:
        bare = file.read(len(pages.MAGIC)) == pages.MAGIC  # As `indexer backup` writes it
    if bare:
        shutil.copyfile(path, scratch)
        return scratch
    with zipfile.ZipFile(path) as archive:
        if archive.comment.startswith(_MARK) and archive.comment != b"%b%d" % (_MARK, FORMAT):
            raise StoreError(f"{path} is from a later version of edgeface, so nothing was changed. Upgrade edgeface.")
        others = [one for one in archive.infolist() if _belongs(one.filename)]
        if FILE_NAME not in archive.namelist():
            raise ValueError("it holds no database")
        if len(others) > _MOST_FILES or sum(one.file_size for one in others) > _MOST_OTHER_BYTES:
            raise ValueError(f"it holds over {_MOST_FILES} files, or over {_MOST_OTHER_BYTES >> 20} MB of settings")
        if archive.getinfo(FILE_NAME).file_size > shutil.disk_usage(home).free:
            raise StoreError(f"The database in {path} is larger than the free space in {home}. Free some.")
        with archive.open(FILE_NAME) as source, scratch.open("wb") as target:
            shutil.copyfileobj(source, target)
        for one in others:
            placing.enter_context(replacing(home / one.filename)).write_bytes(archive.read(one))
    return scratch


def _belongs(name: str) -> bool:
    return name == Path(name).name and not name.startswith(".") and any(map(Path(name).match, _OTHER_FILES))


def _checked_copy(db: Database, scratch: Path) -> None:
    db.copy_to(scratch)
    try:
        with SqliteFile(scratch) as copy:
            check_database(copy)
    except DamagedStore as error:
        raise DamagedStore.of(db.path, error.fault) from None

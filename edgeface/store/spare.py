"""A spare copy of the gallery, in a second file with the same schema. Only rows that differ are written."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from edgeface.core.errors import DamagedStore, StoreError
from edgeface.store import scrubbing
from edgeface.store.sqlite_file import SqliteFile

FILE_NAME = "spare-gallery.db"
# Parents first. Each with a large column that never changes while the rest of its row stays, and so is not compared.
TABLES = {"fleet": "", "records": "", "people": "", "faces": "crop", "vectors": "vector", "weights": ""}
NAMING = ("people", "weights", "fleet", "merges")  # What a daemon reads before it names anyone
RECORDED = ("visits", "visit_faces", "visit_looks", "sightings")  # By a daemon that ran on the spare
BEHIND = "The spare copy of the gallery is not up to date. %s"

log = logging.getLogger(__name__)


def keep(db: SqliteFile) -> None:
    """Bring the spare up to date. If the database cannot be read, the spare stays as it is."""
    try:
        _follow(db)
    except DamagedStore as error:
        if error.path == db.path:
            raise
        delete(db)
        _follow(db)


@contextmanager
def following(db: SqliteFile) -> Iterator[None]:
    """Afterwards, bring the spare up to date if the gallery has changed. No daemon may be running to do so."""
    before = _revision(db)
    try:
        yield
    finally:
        if _revision(db) != before:
            try:
                keep(db)
            except (StoreError, OSError) as error:
                log.warning(BEHIND, error)


def _revision(db: SqliteFile) -> int | None:
    try:
        return db.value("SELECT number FROM gallery_revision")
    except StoreError:  # The command may not need that page.
        return None


def erase(db: SqliteFile) -> None:
    """Take out of the spare's bytes whatever the database no longer holds."""
    if db.path.with_name(FILE_NAME).exists():
        try:
            _follow(db, erasing=True)
        except StoreError as error:
            if isinstance(error, DamagedStore) and error.path == db.path:
                raise
            delete(db)


def delete(db: SqliteFile) -> None:
    for path in db.path.parent.glob(f"{FILE_NAME}*"):
        path.unlink(missing_ok=True)


def _follow(db: SqliteFile, erasing: bool = False) -> None:
    if not (path := db.path.with_name(FILE_NAME)).exists():
        path.touch(0o600)
    with SqliteFile(path) as copy:
        copy.migrate()
        # The copy's lock comes first, so that nobody who is being erased can be written back by another process.
        with copy.transaction(), db.transaction(writing=False):
            for table in RECORDED:
                if copy.value(f"SELECT 1 FROM {table} LIMIT 1"):
                    copy.rows(f"DELETE FROM {table}")
            for table, large in TABLES.items():
                _follow_table(db, copy, table, large)
        if erasing:
            scrubbing.scrub(copy)


def _follow_table(db: SqliteFile, copy: SqliteFile, table: str, large: str) -> None:
    columns = copy.column("SELECT name FROM pragma_table_info(?)", table)
    sql = f"SELECT rowid, {', '.join(column for column in columns if column != large)} FROM {table}"
    wanted, held = ({row[1:]: row[0] for row in side.rows(sql)} for side in (db, copy))
    copy.many(f"DELETE FROM {table} WHERE rowid = ?", ((rowid,) for row, rowid in held.items() if row not in wanted))
    for rowid in (rowid for row, rowid in wanted.items() if row not in held):
        (whole,) = db.rows(f"SELECT * FROM {table} WHERE rowid = ?", rowid)
        copy.rows(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(columns))})", *whole)

"""An index's table of contents, in SQLite: each file's hash, and the parts that hold each hash's vectors.

It is on disk so that memory does not grow with the archive, and so that a kill loses only uncommitted work.
"""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

from edgeface.core.errors import StoreError

FILE_NAME = "catalogue.sqlite"
FORMAT = 1
_WAIT_SECONDS = 120  # For a search that is loading, or an indexer that is committing.
_SCHEMA = f"""
BEGIN;
CREATE TABLE archive (root BLOB NOT NULL);
CREATE TABLE encoders (name TEXT PRIMARY KEY, id TEXT NOT NULL);
CREATE TABLE files (path BLOB PRIMARY KEY, stamp TEXT NOT NULL, sha256 BLOB) WITHOUT ROWID;
CREATE INDEX files_by_hash ON files (sha256);
CREATE TABLE parts (part INTEGER PRIMARY KEY AUTOINCREMENT, rows INTEGER NOT NULL);
CREATE TABLE columns (part REFERENCES parts ON DELETE CASCADE, encoder TEXT, PRIMARY KEY (part, encoder));
CREATE TABLE stored (sha256 BLOB, part INTEGER REFERENCES parts ON DELETE CASCADE, PRIMARY KEY (sha256, part))
    WITHOUT ROWID;
CREATE INDEX stored_by_part ON stored (part);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SCRATCH = """
PRAGMA foreign_keys = ON;
PRAGMA secure_delete = ON;
CREATE TEMP TABLE seen (path BLOB PRIMARY KEY, stamp TEXT) WITHOUT ROWID;
CREATE TEMP TABLE queue (path BLOB PRIMARY KEY, urgent INTEGER) WITHOUT ROWID;
CREATE INDEX temp.queue_order ON queue (urgent, path);
"""
_LACKING = """
SELECT name, id FROM encoders WHERE NOT EXISTS (
    SELECT 1 FROM stored CROSS JOIN columns USING (part) WHERE stored.sha256 = {} AND encoder = id)
"""


class Catalogue:
    """Paths are bytes, relative to `root`, since a file's name need not be valid UTF-8."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._sql = database.execute
        self._database = database

    @classmethod
    @contextmanager
    def open(cls, index: Path, write: bool = False) -> Iterator[Self]:
        """A reader sees one moment's state, and no part of that state is deleted until it closes."""
        path = index / FILE_NAME
        if not write and not path.is_file():
            raise StoreError(f"{index} is not an index. Make one with: edgeface index DIR --out {index}")
        try:
            with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database:
                version = database.execute("PRAGMA user_version").fetchone()[0]
                if write and version == 0:
                    database.executescript(_SCHEMA)
                elif version != FORMAT:
                    raise StoreError(
                        f"{index} has format {version} and this edgeface reads format {FORMAT}. "
                        "Use the edgeface that made it, or index into a new folder."
                    )
                database.executescript(_SCRATCH if write else "BEGIN")
                yield cls(database)
        except sqlite3.Error as error:
            raise StoreError(
                f"{path}: {error}. Check its permissions and free space, or index into a new folder."
            ) from None

    def commit(self) -> None:
        self._database.commit()

    def root(self) -> Path | None:
        row = self._sql("SELECT root FROM archive").fetchone()
        return Path(os.fsdecode(row[0])) if row else None

    def encoders(self) -> dict[str, str]:
        return dict(self._sql("SELECT name, id FROM encoders ORDER BY name"))

    def configure(self, root: Path, encoders: dict[str, str]) -> None:
        self._sql("REPLACE INTO archive (rowid, root) VALUES (1, ?)", [os.fsencode(root)])
        self._database.executemany("REPLACE INTO encoders VALUES (?, ?)", encoders.items())

    def look(self, stamped_paths: Iterable[tuple[bytes, str]]) -> int:
        """Note what the archive holds now, and count it. A stamp changes when its file does."""
        self._sql("DELETE FROM seen")
        return self._database.executemany("INSERT INTO seen VALUES (?, ?)", stamped_paths).rowcount

    def take_in_changes(self, urgent: bool) -> int:
        """Queue the files that `look` found new or changed. Drop and count those that it did not find."""
        changed = "FROM seen LEFT JOIN files USING (path) WHERE seen.stamp IS NOT files.stamp"
        self._sql(f"REPLACE INTO queue SELECT path, ? {changed}", [urgent])
        self._sql(f"REPLACE INTO files SELECT path, seen.stamp, NULL {changed}")
        self._sql("DELETE FROM queue WHERE path NOT IN (SELECT path FROM seen)")
        return self._sql("DELETE FROM files WHERE path NOT IN (SELECT path FROM seen)").rowcount

    def queue_unfinished(self) -> None:
        lacking = _LACKING.format("files.sha256")
        self._sql(f"INSERT OR IGNORE INTO queue SELECT path, 0 FROM files WHERE EXISTS ({lacking})")

    def count_files(self) -> int:
        return self._sql("SELECT count(*) FROM files").fetchone()[0]

    def count_queued(self) -> int:
        return self._sql("SELECT count(*) FROM queue").fetchone()[0]

    def next_queued(self, urgent: bool) -> bytes | None:
        row = self._sql("SELECT path FROM queue WHERE urgent = ? ORDER BY path LIMIT 1", [urgent]).fetchone()
        return row and row[0]

    def dequeue(self, path: bytes, digest: bytes | None) -> None:
        self._sql("DELETE FROM queue WHERE path = ?", [path])
        self._sql("UPDATE files SET sha256 = ? WHERE path = ?", [digest, path])

    def lacking(self, digest: bytes) -> dict[str, str]:
        """Return the names and ids of the encoders that have no vector of this content yet."""
        return dict(self._sql(_LACKING.format("?"), [digest]))

    def paths_of(self, digest: bytes) -> list[bytes]:
        return [path for (path,) in self._sql("SELECT path FROM files WHERE sha256 = ? ORDER BY path", [digest])]

    def add_part(self, digests: list[bytes], encoder_ids: list[str]) -> int:
        """Record a part, and return a number for it that is never used again."""
        (part,) = self._sql("INSERT INTO parts (rows) VALUES (?) RETURNING part", [len(digests)]).fetchone()
        self._database.executemany("INSERT INTO columns VALUES (?, ?)", ((part, id_) for id_ in encoder_ids))
        self._database.executemany("INSERT INTO stored VALUES (?, ?)", ((digest, part) for digest in digests))
        return part

    def drop_part(self, part: int) -> None:
        self._sql("DELETE FROM parts WHERE part = ?", [part])

    def part_sizes(self) -> dict[int, int]:
        return dict(self._sql("SELECT part, rows FROM parts"))

    def parts_with(self, encoder_id: str) -> list[int]:
        return [part for (part,) in self._sql("SELECT part FROM columns WHERE encoder = ?", [encoder_id])]

    def outdated_parts(self) -> set[int]:
        """Return the parts that hold a removed photo, or the vectors of a replaced encoder."""
        found = self._sql(
            """SELECT part FROM stored WHERE NOT EXISTS (SELECT 1 FROM files WHERE sha256 = stored.sha256)
            UNION SELECT part FROM columns WHERE encoder NOT IN (SELECT id FROM encoders)"""
        )
        return {part for (part,) in found}

    def wanted_in(self, part: int) -> list[bytes]:
        found = self._sql("SELECT DISTINCT sha256 FROM stored JOIN files USING (sha256) WHERE part = ?", [part])
        return [digest for (digest,) in found]

    def files_with(self, encoder_ids: list[str]) -> Iterator[tuple[bytes, bytes]]:
        """Yield the hash and path of each file that has a vector from all of these, in order of path."""
        return self._sql(
            """SELECT sha256, path FROM files WHERE NOT EXISTS (SELECT 1 FROM json_each(?) WHERE NOT EXISTS (
                SELECT 1 FROM stored CROSS JOIN columns USING (part)
                WHERE stored.sha256 = files.sha256 AND encoder = value)) ORDER BY path""",
            [json.dumps(encoder_ids)],
        )

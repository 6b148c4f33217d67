"""One SQLite file: statements, transactions, and its faults as errors with a cure."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Self, TypeVar

from edgeface.core.errors import DamagedStore, StoreError

_Row = TypeVar("_Row")

# The format version is the number of these that have been applied. A released one never changes.
_MIGRATIONS = sorted(Path(__file__).with_name("schema").glob("*.sql"))
FORMAT = len(_MIGRATIONS)
SLICE_ROWS = 250
_BUSY_WAIT_S = 60
_CURES = {"SQLITE_BUSY": "Another edgeface is writing to it; try again.", "SQLITE_FULL": "Free some disk space."}
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR_READ", "SQLITE_IOERR_CORRUPTFS")


def let_others_in(started_s: float) -> None:
    """SQLite keeps no queue: whoever waits for a lock tries again now and then, the less often the longer it waits."""
    time.sleep(min(max(time.monotonic() - started_s, 0.03), 0.12))


class SqliteFile:
    """One connection that threads take turns on."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.RLock()
        with self._turn():
            self._connection = sqlite3.connect(path, _BUSY_WAIT_S, isolation_level=None, check_same_thread=False)
            self._connection.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA synchronous=EXTRA")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def rows(self, sql: str, *values: Any) -> list[Any]:
        """Run one statement and return all its rows."""
        with self._turn():
            return self._connection.execute(sql, values).fetchall()

    def rows_as(self, kind: Callable[..., _Row], sql: str, *values: Any) -> list[_Row]:
        return [kind(*row) for row in self.rows(sql, *values)]

    def first_as(self, kind: Callable[..., _Row], sql: str, *values: Any) -> _Row | None:
        return next(iter(self.rows_as(kind, sql, *values)), None)

    def column(self, sql: str, *values: Any) -> list[Any]:
        return [row[0] for row in self.rows(sql, *values)]

    def value(self, sql: str, *values: Any) -> Any:
        """Return the first column of the first row, or None."""
        return next(iter(self.column(sql, *values)), None)

    def distinct(self, table: str, column: str) -> list[Any]:
        """Return a column's values, in order. It takes one step of its index for each, however many rows there are."""
        sql = f"""WITH RECURSIVE seen (one) AS (
                      SELECT min({column}) FROM {table} WHERE {column} IS NOT NULL
                      UNION SELECT (SELECT min({column}) FROM {table} WHERE {column} > seen.one) FROM seen
                  ) SELECT one FROM seen WHERE one IS NOT NULL"""
        return self.column(sql)

    def many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.transaction():
            self._connection.executemany(sql, rows)

    def set_cache(self, kilobytes: int) -> None:
        self.rows(f"PRAGMA cache_size = -{kilobytes:d}")

    def copy_to(self, path: Path) -> None:
        with self._turn(), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def check_whole(self) -> None:
        """Read every page, and raise DamagedStore unless SQLite finds them all sound."""
        if (fault := self.value("PRAGMA integrity_check(1)")) != "ok":
            raise DamagedStore.of(self.path, fault.splitlines()[-1])
        if orphan := self.value("PRAGMA foreign_key_check"):
            raise DamagedStore.of(self.path, f"a row of {orphan} belongs to nobody")

    def check_readable(self, tables: Iterable[str]) -> None:
        """The same for a few tables, quickly."""
        for table in tables:
            if (fault := self.value(f"PRAGMA quick_check({table})")) != "ok":
                raise DamagedStore.of(self.path, fault.splitlines()[-1])

    @contextmanager
    def transaction(self, writing: bool = True, alone: bool = False) -> Iterator[None]:
        """All or nothing, and durable once it ends. Inside another, it is part of that one. `alone` bars readers."""
        with self._turn():
            if self._connection.in_transaction:
                yield
                return
            self._connection.execute("BEGIN EXCLUSIVE" if alone else "BEGIN IMMEDIATE" if writing else "BEGIN")
            with self._connection:
                yield

    def in_transaction(self) -> bool:
        """Whether the calling thread is in one."""
        with self._lock:
            return self._connection.in_transaction

    def in_slices(self, items: Sequence[_Row], change: Callable[[Sequence[_Row]], object]) -> None:
        """Change a few at a time, each lot in a transaction of its own, so that no other writer waits for long."""
        for first in range(0, len(items), SLICE_ROWS):
            started_s = time.monotonic()
            with self.transaction():
                change(items[first : first + SLICE_ROWS])
            if first + SLICE_ROWS < len(items) and not self.in_transaction():
                let_others_in(started_s)

    def format(self) -> int:
        return self.value("PRAGMA user_version")

    def migrate(self, to_format: int = FORMAT) -> None:
        if self.format() == to_format:
            return
        with self.transaction():
            version = self.format()
            if version > FORMAT:
                raise StoreError(f"{self.path} has format {version}, from a newer edgeface. Upgrade this one.")
            # Statement by statement, because executescript would commit and let another process in.
            statement = ""
            for line in "".join(path.read_text("utf-8") for path in _MIGRATIONS[version:to_format]).splitlines(True):
                if sqlite3.complete_statement(statement := statement + line):
                    self._connection.execute(statement)
                    statement = ""
            self._connection.execute(f"PRAGMA user_version = {to_format}")

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.IntegrityError | sqlite3.ProgrammingError):
                    raise  # Our mistake, or a clash that the caller expects
                kind = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")  # Text that is not UTF-8 comes with none.
                if kind.startswith(_DAMAGE) or str(error) == "unsupported file format":
                    raise DamagedStore.of(self.path, str(error)) from error
                cure = _CURES.get(kind, "Check that its folder is writable and the disk not full.")
                raise StoreError(f"Cannot use {self.path} ({error}). {cure}") from error

"""Bringing an index up to date with a folder of photos.

This process reads and hashes the files and writes the index. Workers only see bytes, so they need no
shared disk, and a repeated file is never sent.
"""

import hashlib
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout

from edgeface.core.errors import EdgefaceError, PhotoError
from edgeface.search import names
from edgeface.search.catalogue import FILE_NAME, Catalogue
from edgeface.search.cluster import Cluster
from edgeface.search.encoding import Batch, encoder_id
from edgeface.search.folder import Folder
from edgeface.search.parts import PartWriter

BATCH_FILES, BATCH_BYTES = 128, 4 << 20
_FEWEST_FILES = 8
_BATCHES_A_THREAD = 2  # One runs while the next travels.
_COMMIT_SECONDS = 2.0
_POLL_SECONDS = 0.5
_SCAN_REST = 10  # A watcher rests this many times as long as a scan took.
_LOCK = "lock"


@dataclass
class Tally:
    files: int = 0
    indexed: int = 0
    repeated: int = 0  # New or renamed files whose bytes were known
    removed: int = 0
    unreadable: int = 0


class Observer(Protocol):
    def progress(self, done: int, total: int) -> None: ...

    def unreadable(self, file: Path, reason: str) -> None: ...

    def caught_up(self, tally: Tally) -> None:
        """The index matches the folder. The tally counts from the start of the run."""


def update_index(
    folder: Path,
    index: Path,
    encoders: Sequence[str],
    cluster: Cluster,
    observer: Observer,
    stop: threading.Event,
    watch: bool = False,
) -> Tally:
    """Index with these encoders and those the index has already. Setting `stop` ends early, work kept."""
    folder, index = folder.resolve(), index.resolve()
    if not folder.is_dir():
        raise EdgefaceError(f"{folder} is not a folder. Give the folder that holds the photos.")
    ids = {name: encoder_id(name) for name in names.with_companions(encoders)}
    with closing(cluster), _locked(index), Catalogue.open(index, write=True) as catalogue:
        if (known := catalogue.root()) and known != folder and known.exists():
            raise EdgefaceError(f"{index} is the index of {known}. Give {folder} another --out.")
        kept = list(catalogue.encoders()) or ([] if encoders else names.DEFAULT)
        catalogue.configure(folder, {name: encoder_id(name) for name in kept} | ids)
        return _Run(folder, index, catalogue, cluster, observer).until(stop, watch)


@contextmanager
def _locked(index: Path) -> Iterator[None]:
    index.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds thumbnails, and perhaps faces.
    if not (index / FILE_NAME).exists() and any(path.name != _LOCK for path in index.iterdir()):
        raise EdgefaceError(f"{index} holds other files. Give --out a new or empty folder.")
    try:
        with FileLock(index / _LOCK, blocking=False):
            yield
    except Timeout:
        raise EdgefaceError(f"Another `edgeface index` is writing {index}. Wait for it, or stop it.") from None


class _Run:
    def __init__(self, folder: Path, index: Path, catalogue: Catalogue, cluster: Cluster, observer: Observer) -> None:
        self._folder = Folder(folder, index)
        self._catalogue, self._cluster, self._observer = catalogue, cluster, observer
        self._writer = PartWriter(index, catalogue)
        self._tally = Tally()
        self._running: set[bytes] = set()  # Hashes sent out and not yet back
        self._uncommitted: set[bytes] = set()  # Hashes back and not yet in the catalogue
        self._urgent: set[bytes] = set()
        self._suspects: list[Batch] = []  # Single files from batches that killed workers
        self._on_trial: Batch | None = None
        self._queued = self._done = 0
        self._next_scan = self._next_commit = 0.0
        self._settled = False

    def until(self, stop: threading.Event, watch: bool) -> Tally:
        self._catalogue.queue_unfinished()
        self._scan(urgent=False, may_be_empty=watch and not self._catalogue.count_files())
        while not stop.is_set():
            self._hand_out()
            if len(self._cluster):
                self._collect()
            elif not self._queued:
                self._settle()
                if not watch:
                    break
                stop.wait(_POLL_SECONDS)
            if time.monotonic() > self._next_commit:
                self._commit()
            if watch and time.monotonic() > self._next_scan:
                self._scan(urgent=True, may_be_empty=True)
        self._commit()
        return self._tally

    def _scan(self, urgent: bool, may_be_empty: bool) -> None:
        started = time.monotonic()
        self._tally.files = self._catalogue.look(self._folder.stamped_paths())
        # An unmounted disk looks like an empty folder, and must not empty the index.
        if not self._tally.files and not (may_be_empty and self._folder.is_mounted()):
            raise EdgefaceError(f"There are no photos in {self._folder.root}. Check the path, and that it is mounted.")
        removed = self._catalogue.take_in_changes(urgent)
        self._tally.removed += removed
        self._queued = self._catalogue.count_queued()
        self._settled &= not (removed or self._queued)
        self._catalogue.commit()
        self._next_scan = time.monotonic() + max(_POLL_SECONDS, _SCAN_REST * (time.monotonic() - started))

    def _hand_out(self) -> None:
        if self._suspects or self._on_trial:
            if not len(self._cluster):  # Alone, so that no other file shares the blame.
                self._on_trial = self._suspects.pop()
                self._cluster.submit(self._on_trial, urgent=False)
            return
        threads = self._cluster.threads()
        # Urgent files have room of their own. One batch a turn, so that results and new files are seen.
        room = _BATCHES_A_THREAD * threads
        urgent = self._catalogue.next_queued(urgent=True) is not None
        while self._queued and len(self._cluster) < room * (1 + urgent):
            # Batches shrink towards the end, so that all workers finish together.
            batch = self._fill_batch(urgent, min(max(self._queued // room, _FEWEST_FILES), BATCH_FILES))
            if not batch.contents:
                return
            self._running.update(batch.contents)
            if urgent:
                self._urgent.update(batch.contents)
            self._cluster.submit(batch, urgent)

    def _fill_batch(self, urgent: bool, most_files: int) -> Batch:
        batch, size = Batch({}, {}), 0
        for _ in range(most_files):
            if size >= BATCH_BYTES or (path := self._catalogue.next_queued(urgent)) is None:
                break
            try:
                content = self._folder.read(path)
            except PhotoError as error:
                self._dequeue(path, None)
                self._fail(path, str(error))
                self._advance(1)
                continue
            digest = hashlib.sha256(content).digest()
            under_way = digest in batch.contents or digest in self._running or digest in self._uncommitted
            if under_way or not (lacking := self._catalogue.lacking(digest)):
                self._tally.repeated += 1
                self._advance(1)
            elif batch.contents and lacking != batch.encoders:
                break  # It opens the next batch.
            else:
                batch.encoders.update(lacking)
                batch.contents[digest] = content
                size += len(content)
            self._dequeue(path, digest)
        return batch

    def _dequeue(self, path: bytes, digest: bytes | None) -> None:
        self._catalogue.dequeue(path, digest)
        self._queued -= 1

    def _collect(self) -> None:
        if not (finished := self._cluster.next_finished(_POLL_SECONDS)):
            return
        batch, encoded = finished
        on_trial, self._on_trial = self._on_trial, None
        if encoded:
            failures = encoded.failures
            self._writer.add(encoded.table)
        elif on_trial:
            failures = dict.fromkeys(batch.contents, "it crashed every worker that opened it; save it anew")
        else:
            self._suspects += [Batch(batch.encoders, dict([file])) for file in batch.contents.items()]
            return
        self._running.difference_update(batch.contents)
        self._uncommitted.update(batch.contents.keys() - failures.keys())
        self._tally.indexed += len(batch.contents) - len(failures)
        for digest, reason in failures.items():
            paths = self._catalogue.paths_of(digest)
            self._tally.repeated -= len(paths[1:])
            for path in paths:
                self._catalogue.dequeue(path, None)
                self._fail(path, reason)
        self._advance(len(batch.contents))
        if self._writer.full or not self._urgent.isdisjoint(batch.contents):
            self._urgent.difference_update(batch.contents)
            self._commit()

    def _fail(self, path: bytes, reason: str) -> None:
        self._tally.unreadable += 1
        self._observer.unreadable(self._folder.file(path), reason)

    def _advance(self, files: int) -> None:
        self._done += files
        self._observer.progress(self._done, self._done + len(self._running) + self._queued)

    def _commit(self) -> None:
        self._writer.commit()
        self._uncommitted.clear()
        self._next_commit = time.monotonic() + _COMMIT_SECONDS

    def _settle(self) -> None:
        if not self._settled:
            self._commit()
            self._writer.tidy()
            self._observer.caught_up(self._tally)
            self._settled = True

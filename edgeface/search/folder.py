"""An archive's folder: listing its files, and reading one."""

import os
from collections.abc import Iterator
from pathlib import Path

from edgeface.cameras.photos import MAX_BYTES, find_photos, read_photo
from edgeface.core.errors import PhotoError
from edgeface.search.pictures import stored_mode

LARGE_BYTES = 4 << 20


class Folder:
    """Paths are bytes, relative to it, as the catalogue keeps them."""

    def __init__(self, root: Path, index: Path) -> None:
        self.root, self._index, self._disk = root, index, root.stat().st_dev

    def is_mounted(self) -> bool:
        """An unmounted disk leaves an empty folder behind, but on another device."""
        return self.root.is_dir() and self.root.stat().st_dev == self._disk

    def file(self, path: bytes) -> Path:
        return self.root / os.fsdecode(path)

    def stamped_paths(self) -> Iterator[tuple[bytes, str]]:
        """Yield each file but the index's own, with a stamp that changes when it does."""
        root, own = (os.fsencode(folder).rstrip(b"/") + b"/" for folder in (self.root, self._index))
        for path in map(os.fsencode, find_photos([self.root])):
            if path.startswith(root) and not path.startswith(own):
                try:
                    status = os.stat(path)  # noqa: PTH116
                except FileNotFoundError:
                    continue
                yield path[len(root) :], f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def read(self, path: bytes) -> bytes:
        file = self.file(path)
        try:
            size = file.stat().st_size
            if size > MAX_BYTES or (size > LARGE_BYTES and stored_mode(file) is None):
                read_photo(file)  # Raises the reason, which spares hashing and sending a whole video.
            return file.read_bytes()
        except OSError as error:
            raise PhotoError(f"{error.strerror}; give a file that this user can read") from None

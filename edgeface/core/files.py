"""Writing a file whole or not at all, and naming one to native code."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edgeface.core.errors import EdgefaceError


@contextmanager
def replacing(path: Path, mode: int = 0o600) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block ends well."""
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if path.exists() and not path.is_file():  # Root could put a file in the place of /dev/null.
        raise EdgefaceError(f"{path} is a device or a pipe. Give a file's name.")
    target = Path(os.path.realpath(path))  # A link stays a link.
    try:
        handle, name = tempfile.mkstemp(dir=target.parent, prefix=f".{path.stem}-part-", suffix=path.suffix)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # Name the user's path, not ours.
    os.close(handle)
    scratch = Path(name)
    try:
        yield scratch
        scratch.chmod(mode)
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def is_utf8(path: Path) -> bool:
    return os.fsencode(path).decode(errors="replace") == str(path)


@contextmanager
def utf8_name(path: Path) -> Iterator[str]:
    """Yield an absolute name to open the file by. OpenCV crashes on one that is not UTF-8, so that gets a link."""
    if is_utf8(path := path.absolute()):
        yield str(path)
        return
    with tempfile.TemporaryDirectory() as folder:
        (link := Path(folder, "link" + path.suffix.encode(errors="replace").decode())).symlink_to(path)
        yield str(link)

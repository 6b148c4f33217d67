"""Giving back the memory that loading the models needs only once."""

import ctypes
import mmap
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h


@contextmanager
def frugal_loading() -> Iterator[None]:
    """Loading copies the weights several times, and glibc would keep those copies for good."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 64 * 2**10)
    try:
        yield
    finally:  # Frames should come from the heap again: mapping each afresh costs a page fault every 4 kB.
        libc.mallopt(_M_MMAP_THRESHOLD, 8 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 12 * 2**20)
        libc.malloc_trim(0)
        _unmap_start_up_code(libc)


def _unmap_start_up_code(libc: ctypes.CDLL) -> None:
    """Most library code that has run so far only imports, parses and optimises.

    Unmapped, it is the first that the kernel reclaims; the little that runs again comes back from the page cache.
    """
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        span, access, *_ = line.split()
        if access == b"r-xp" and b".so" in line:  # Code is never written to.
            start, end = (int(address, 16) for address in span.split(b"-"))
            libc.madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), mmap.MADV_DONTNEED)

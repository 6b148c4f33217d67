"""Keeping faces and keys out of swap, which on a Pi is the card.

systemd's MemorySwapMax needs the memory controller, which a stock Pi boots without. Locked pages need nothing.
In the installer's and the image's environment each Python process calls this first, as children inherit no lock.
"""

import ctypes
import os
import resource

_MCL_CURRENT, _MCL_FUTURE, _MCL_ONFAULT = 1, 2, 4  # From mman.h. With the last, only pages in use take memory.


def lock_memory() -> None:
    """Only where the limit is lifted, as the units do: under a limit, allocations would start to fail."""
    if resource.getrlimit(resource.RLIMIT_MEMLOCK)[0] == resource.RLIM_INFINITY:
        _lock()
        os.register_at_fork(after_in_child=_lock)


def _lock() -> None:
    if ctypes.CDLL(None, use_errno=True).mlockall(_MCL_CURRENT | _MCL_FUTURE | _MCL_ONFAULT):
        raise OSError(ctypes.get_errno(), "Memory cannot be locked, so faces may reach the swap file")


def may_be_swapped() -> bool:
    with open("/proc/meminfo") as system, open("/proc/self/status") as own:  # noqa: PTH123 (pathlib is slow to import.)
        kilobytes = {name: rest[0] for name, *rest in map(str.split, [*system, *own]) if rest}
    return kilobytes["SwapTotal:"] != "0" and kilobytes["VmLck:"] == "0"

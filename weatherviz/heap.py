"""Settings of glibc's allocator, for a process that is ours alone. Elsewhere these do nothing."""

import ctypes
import platform
import threading
import time

TRIM_SECONDS = 20
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """For training: faulting each large tensor back in costs a tenth of a step."""
    if _GLIBC:
        _GLIBC.mallopt(_TRIM_THRESHOLD, -1)
        _GLIBC.mallopt(_MMAP_MAX, 0)


def stay_lean() -> None:
    """For a server: otherwise each of its threads keeps as much as it ever needed at once."""

    def keep_trimming(glibc: ctypes.CDLL) -> None:
        while True:
            time.sleep(TRIM_SECONDS)
            glibc.malloc_trim(0)

    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)
        threading.Thread(target=keep_trimming, args=[_GLIBC], daemon=True).start()

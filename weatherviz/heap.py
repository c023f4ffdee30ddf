"""Settings of glibc's allocator, for a process that is ours alone. Elsewhere these do nothing."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """For training: faulting each large tensor back in costs a tenth of a step."""
    if _GLIBC:
        _GLIBC.mallopt(_TRIM_THRESHOLD, -1)
        _GLIBC.mallopt(_MMAP_MAX, 0)


def share_between_threads() -> None:
    """For a server: otherwise each of its threads keeps as much as it ever needed at once."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)

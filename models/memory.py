"""Give freed memory back to the system."""

import ctypes
import platform


def release_freed() -> None:
    """glibc keeps the holes that Whisper's buffers leave, and over an hour they add up. Elsewhere this does nothing."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)

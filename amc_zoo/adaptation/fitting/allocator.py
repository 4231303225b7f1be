"""Keeps glibc from returning the memory of each batch's temporary arrays to the kernel."""

import ctypes
import os
import platform

# Parameters of mallopt(3): M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD.
_SETTINGS = {-1: 2**28, -2: 2**26, -3: 2**25}


def retain_freed_memory() -> None:
    """Retain up to 256 MiB for reuse. Otherwise page faults can take a third of signal-match's time."""
    is_configured = any(name.startswith(("MALLOC_", "GLIBC_TUNABLES")) for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_configured:
        for parameter, value in _SETTINGS.items():
            ctypes.CDLL(None).mallopt(parameter, value)

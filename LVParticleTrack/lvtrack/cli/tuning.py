"""Process-wide settings that make a run faster. A library must leave them alone; the command line owns its process."""

import atexit
import ctypes
import gc
import os
import sys

_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_GLIBC_SETTINGS = {
    "MALLOC_TRIM_THRESHOLD_": (-1, 128 << 20),
    "MALLOC_TOP_PAD_": (-2, 16 << 20),
    "MALLOC_MMAP_MAX_": (-4, 0),
    "MALLOC_ARENA_MAX": (-8, 1),
}
"""Each allocator setting by its environment variable, with its `mallopt` number and its value."""


def tune_process() -> None:
    """Call before NumPy is imported. Batch workers inherit what is set in the environment."""
    # The engine spreads its own work over the cores.
    for name in _BLAS_THREADS:
        os.environ.setdefault(name, "1")
    # By default glibc hands each large temporary array back to the kernel, and then faults its pages in again.
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        for name, (number, size) in _GLIBC_SETTINGS.items():
            if name not in os.environ:
                os.environ[name] = str(size)
                libc.mallopt(number, size)
    # Imports make many long-lived objects, which the collector would search again and again, and once more at exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)

"""Keeps OpenBLAS on one thread while the engine works, in a process that has imported NumPy already.

The engine makes thousands of small matrix products on threads of its own. OpenBLAS's threads spin
while they wait for each other, so with one core busy elsewhere they slow a run twentyfold. Slicer
does not bundle `threadpoolctl`.
"""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

_FUNCTION_NAMES = (
    "scipy_openblas_{}_num_threads64_",
    "scipy_openblas_{}_num_threads",
    "openblas_{}_num_threads",
)
_lock = threading.Lock()
_saved_counts: list[list[int]] = []
"""What each caller found on entering. It is one stack for all threads, so the host's come off last."""


class _ThreadCount(NamedTuple):
    """Of one copy of OpenBLAS."""

    get: Callable[[], int]
    set: Callable[[int], None]


def threads() -> list[int]:
    """How many threads each copy may use."""
    return [count.get() for count in _thread_counts()]


@contextmanager
def on_one_thread() -> Iterator[None]:
    """Also a decorator. The host's own setting comes back when the last caller leaves."""
    counts = [] if os.environ.get("OPENBLAS_NUM_THREADS") == "1" else _thread_counts()
    with _lock:
        _saved_counts.append([count.get() for count in counts])
        for count in counts:
            count.set(1)
    try:
        yield
    finally:
        with _lock:
            for count, saved in zip(counts, _saved_counts.pop(), strict=False):
                count.set(saved)


@cache
def _thread_counts() -> list[_ThreadCount]:
    return [
        _ThreadCount(library[name.format("get")], library[name.format("set")])
        for library in _bundled_libraries()
        for name in _FUNCTION_NAMES
        if hasattr(library, name.format("get"))
    ]


def _bundled_libraries() -> Iterator[ctypes.CDLL]:
    """The copies in NumPy's and SciPy's own wheels. Any other BLAS is left alone."""
    # Older copies find their own dependencies only when their package loads them.
    import numpy
    import scipy.linalg

    for package in (numpy, scipy):
        home = Path(package.__path__[0])
        for folder in (home.with_suffix(".libs"), home / ".dylibs"):
            for path in folder.glob("lib*openblas*"):
                yield ctypes.CDLL(str(path))

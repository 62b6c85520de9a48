"""Temporary folders for a patient's files, which do not outlive the process, however it ends."""

import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import FrameType

_PREFIX = "lvtrack-unpacked-"
_ABANDONED_S = 3600
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_open_folders: set[str] = set()


@contextmanager
def private_folder() -> Iterator[str]:
    """Only its owner can read it. One that a killed process left is removed by a later one."""
    _remove_abandoned()
    with _removing_at_termination(), tempfile.TemporaryDirectory(prefix=_PREFIX) as folder:
        _open_folders.add(folder)
        yield folder
    _open_folders.discard(folder)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # It may be another user's, or have just gone.
            if time.time() - folder.stat().st_mtime > _ABANDONED_S:
                shutil.rmtree(folder)


@contextmanager
def _removing_at_termination() -> Iterator[None]:
    """A signal that the program handles or ignores is left to it. Only the main thread may set a handler."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDING_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, _remove_and_end)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _remove_and_end(number: int, _: FrameType | None) -> None:
    for folder in list(_open_folders):
        shutil.rmtree(folder, ignore_errors=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)

"""What saving needs of a file system, on Linux, macOS and Windows."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from lvtrack.model.errors import LVTrackError

Value = TypeVar("Value")
LONGEST_WAIT_S = 5.0 if sys.platform == "win32" else 0.6
"""For a file that is open elsewhere. Only Windows, or a share that it serves, then refuses to rename it."""
_RETRY_S = 0.02
_ANY_LENGTH = "\\\\?\\"


def patiently(action: Callable[[], Value], passing: type[OSError] = PermissionError) -> Value:
    """Try again while that error lasts. Virus scanners, indexers and sync clients hold each file for a moment."""
    deadline_s = time.monotonic() + LONGEST_WAIT_S
    while time.monotonic() < deadline_s:
        with suppress(passing):
            return action()
        time.sleep(_RETRY_S)
    return action()


def move(source: Path, target: Path) -> None:
    patiently(lambda: source.replace(target))


def write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def flush(directory: Path) -> None:
    """Whatever was written in it reaches the disk before anything that follows."""
    with suppress(OSError):  # Windows and some shares cannot flush a directory.
        descriptor = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(descriptor)
            if sys.platform == "darwin":  # Its fsync leaves the drive free to write in any order.
                import fcntl

                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
        finally:
            os.close(descriptor)


def check_can_write(folder: Path) -> None:
    """In the folder or, if it is yet to be made, in its nearest parent. Windows tells only when it is tried."""
    nearest = next((path for path in (folder, *folder.absolute().parents) if os.path.lexists(path)), folder)
    probe = nearest / f".lvtrack-{os.urandom(4).hex()}"
    try:
        probe.mkdir()
        patiently(probe.rmdir)
    except OSError as error:
        raise LVTrackError(
            f"{nearest} is not a folder that you can write in: {error.strerror}. Choose another output folder."
        ) from error


def is_same(one: Path, other: Path) -> bool:
    """Whether two paths lead to one file or folder. On some disks they may differ in case."""
    with suppress(OSError):
        return one.samefile(other)
    return one.resolve() == other.resolve()


def of_any_length(folder: Path) -> Path:
    """The same folder, so named that Windows does not hold the paths below it to 260 characters."""
    if sys.platform != "win32":
        return folder
    name = str(folder.resolve())
    if name.startswith(_ANY_LENGTH):
        return Path(name)
    is_share = name.startswith("\\\\")
    return Path(f"{_ANY_LENGTH}UNC{name[1:]}" if is_share else _ANY_LENGTH + name)

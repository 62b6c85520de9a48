"""Swaps a set of files into a folder so that no paused, killed or rival process, and no power cut, loses both sets.

There is no lock, since network shares do not all honour one, and no clock decides what is safe. A writer makes

    .lvtrack-writing-ID/new/         the new files, flushed to the disk
                        old/         the folder's files, moved aside
                        undecided/   renamed once: to keep-new by the writer, or to keep-old by anyone

and anyone may then move the kept side into the folder. Every step is one rename or `rmdir` that names the ID, so a
process that wakes late finds its path gone and can do no harm. A writer finishes all other swaps after it has announced
its own, so no two can both keep their new files from one state of the folder.
"""

import os
import random
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from lvtrack.model.errors import LVTrackError
from lvtrack.store import disk
from lvtrack.store.older.journal import undo_swap

_WORK = ".lvtrack-writing"
_PATIENCE_S = 2.0
_TRIES = 12
_LONGEST_BACKOFF_S = 0.2
_POLL_S = 0.02
_WRITING_THREADS = 8
"""Flushes that overlap share one wait for the disk."""


def swap(folder: Path, plan: Callable[[], tuple[Sequence[str], Mapping[str, bytes]]]) -> None:
    """`plan` gives the names that leave, last first, and the files that arrive. What it reads holds until they do."""
    for tries_left in reversed(range(_TRIES)):
        settle(folder)
        work = disk.of_any_length(folder) / f"{_WORK}-{os.urandom(4).hex()}"
        work.mkdir(parents=True)
        try:
            for part in ("new", "old", "undecided"):
                (work / part).mkdir()
            for other in set(_swaps(folder)) - {work}:
                _finish(other)
            leaving, arriving = plan()
            _write_new(work, arriving)
            _move_aside(work, leaving)
            disk.move(work / "undecided", work / "keep-new")
            return
        except (OSError, LVTrackError) as error:
            overruled = isinstance(error, FileNotFoundError) or not (work / "undecided").exists()
            if not (overruled and tries_left):
                raise
        finally:
            _finish(work)
        time.sleep(random.uniform(0, _LONGEST_BACKOFF_S))


def settle(folder: Path) -> None:
    """Leave one whole set in `folder`. A writer is waited for while it makes progress, and else must start again."""
    last_listing = None
    last_progress_s = 0.0
    while undecided := [work for work in _swaps(folder) if _is_undecided(work)]:
        listing = [list(os.walk(work)) for work in undecided]
        if listing != last_listing:
            last_listing = listing
            last_progress_s = time.monotonic()
        elif time.monotonic() - last_progress_s > _PATIENCE_S:
            break
        time.sleep(_POLL_S)
    for work in _swaps(folder):
        _finish(work)


def _swaps(folder: Path) -> list[Path]:
    return [disk.of_any_length(folder) / work.name for work in folder.glob(f"{_WORK}*")]


def _is_undecided(work: Path) -> bool:
    is_from_first_release = work.name == _WORK
    return is_from_first_release or (work / "undecided").exists()


def _write_new(work: Path, files: Mapping[str, bytes]) -> None:
    with ThreadPoolExecutor(_WRITING_THREADS) as pool:
        list(pool.map(disk.write, _flat_paths(work / "new", list(files)), files.values()))
    disk.flush(work / "new")


def _move_aside(work: Path, names: Sequence[str]) -> None:
    moves = list(zip(names, _flat_paths(work / "old", names), strict=True))
    for name, aside in reversed(moves):
        disk.move(work.parent / name, aside)


def _finish(work: Path) -> None:
    finish = undo_swap if work.name == _WORK else _move_in
    try:
        disk.patiently(lambda: finish(work), OSError)  # Another process may be finishing it too.
    except OSError as error:
        raise LVTrackError(
            f"A save in {work.parent.name} is unfinished: {error.strerror}. Its files are safe in {work.name}. "
            "Close any program that has them open, and open the folder again where you may write in it."
        ) from error


def _move_in(work: Path) -> None:
    with suppress(FileNotFoundError):
        (work / "undecided").rename(work / "keep-old")
    for kept, dropped in (("new", "old"), ("old", "new")):
        if not (work / f"keep-{kept}").exists():
            continue
        if (work / kept).exists():
            _move_side_in(work, kept)
        shutil.rmtree(work / dropped, ignore_errors=True)
    with suppress(OSError):
        for part in ("new", "old", "keep-new", "keep-old", ""):
            with suppress(FileNotFoundError):
                (work / part).rmdir()


def _move_side_in(work: Path, side: str) -> None:
    disk.flush(work)  # The decision reaches the disk before any file that it lets in.
    filled_folders = set()
    for path in sorted((work / side).iterdir()):
        target = work.parent.joinpath(*_name_parts(path.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        path.replace(target)
        filled_folders.add(target.parent)
    for folder in filled_folders:
        disk.flush(folder)
    (work / side).rmdir()


def _flat_paths(side: Path, names: Sequence[str]) -> list[Path]:
    """Each file's name holds its turn and its place, so there is no journal to lose."""
    return [side / f"{turn:05d}%{name.replace('/', '%')}" for turn, name in enumerate(names)]


def _name_parts(flat_name: str) -> list[str]:
    """The inverse of `_flat_paths`. No name leads out of the folder."""
    _, *parts = flat_name.split("%")
    return [part for part in parts if part != ".."] or [flat_name]

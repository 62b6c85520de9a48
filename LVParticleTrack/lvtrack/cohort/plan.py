"""Gives each study its own name and folder, and tells which are already done."""

import glob
import hashlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from functools import lru_cache
from pathlib import Path

from lvtrack.cohort.cohort import COHORT_FILES
from lvtrack.cohort.job import Job, release
from lvtrack.cohort.manifest import Entry
from lvtrack.export.results import open_result
from lvtrack.model.errors import LVTrackError
from lvtrack.readers.files import list_files
from lvtrack.readers.study import read_study
from lvtrack.runtime.explain import without_warnings
from lvtrack.store import folder as folders
from lvtrack.store.run import Run, read_run

_IMAGE_SUFFIX = re.compile(r"(\.nii(\.gz)?|(\.seq)?\.(nrrd|nhdr)|\.dcm|\.zip)$", re.IGNORECASE)
_WINDOWS_DEVICE = re.compile(r"^(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)
_LONGEST_FOLDER_NAME = 60


def named(studies: Sequence[Entry]) -> list[Entry]:
    """A study with no name takes its file's or folder's, with as many parent folders as tell it from the others."""
    parts = [
        _IMAGE_SUFFIX.sub("", "/".join(study.origin.inputs[0].parts[1:])).split("/") if not study.name else [study.name]
        for study in studies
    ]
    depths = [1] * len(studies)
    while True:
        names = ["/".join(path[-depth:]) for path, depth in zip(parts, depths, strict=True)]
        owners = defaultdict(set)
        for name, path in zip(names, parts, strict=True):
            owners[name].add(tuple(path))
        unclear = [
            place for place, name in enumerate(names) if len(owners[name]) > 1 and depths[place] < len(parts[place])
        ]
        if not unclear:
            break
        for place in unclear:
            depths[place] += 1
    taken: set[str] = set()
    for place, name in enumerate(names):
        names[place] = next(option for option in _numbered(name) if option not in taken)
        taken.add(names[place])
    return [replace(study, name=name) for study, name in zip(studies, names, strict=True)]


def earlier_runs(output: Path) -> dict[str, Run | None]:
    """By folder name. None stands for a result that cannot be read, and so may have been reviewed."""
    runs: dict[str, Run | None] = {}
    for path in sorted(output.glob("[!.]*/")):
        try:
            runs |= {path.name: run} if (run := read_run(path)) else {}
        except (LVTrackError, OSError):
            runs[path.name] = None
    return runs


def result_folders(studies: Sequence[Entry], output: Path, earlier: dict[str, Run | None]) -> list[Path]:
    """A study keeps the folder that holds its result, even if its input has moved. A new one takes a free name."""
    wanted = [_folder_name(study.name) for study in studies]
    inputs = [tuple(path.resolve() for path in study.origin.inputs) for study in studies]
    cine = lru_cache(1)(lambda origin: read_study(origin.inputs, origin.series))

    def same_images(place: int, name: str) -> bool:
        with suppress(Exception), without_warnings():  # A study that cannot be read fails later, alone.
            return bool(inputs[place] and open_result(output / name, cine(studies[place].origin)))
        return False

    # Surest first, and a review before an automatic result. One input may be listed twice, with and without points.
    rules: list[Callable[[int, str, Run | None], object]] = [
        lambda place, name, run: name == wanted[place] and (not run or run.origin.inputs == inputs[place]),
        lambda place, name, run: name == wanted[place] and run and run.protected and same_images(place, name),
        lambda place, name, run: run and inputs[place] and run.origin.inputs == inputs[place],
        lambda place, name, run: run and (run.protected or name == wanted[place]) and same_images(place, name),
    ]
    free = dict(sorted(earlier.items(), key=lambda item: not (item[1] and item[1].protected)))
    chosen: dict[int, str] = {}
    for fits, place in itertools.product(rules, range(len(studies))):
        if place not in chosen and (found := next((name for name in free if fits(place, name, free[name])), None)):
            chosen[place] = found
            del free[found]
    # Windows and macOS do not tell upper from lower case.
    in_use = [path.name for path in output.glob("*") if path.is_file() or any(files for *_, files in os.walk(path))]
    taken = {name.casefold() for name in (*in_use, *COHORT_FILES, folders.RECORD)}
    for place, name in enumerate(wanted):
        if place not in chosen:
            chosen[place] = next(option for option in _numbered(name) if option.casefold() not in taken)
            taken.add(chosen[place].casefold())
    return [output / chosen[place] for place in range(len(studies))]


def fingerprint(job: Job) -> str:
    """Changes with the version, the model, any setting, or the name, size or time of any input file."""
    origin = job.origin
    choices = release(), asdict(job.settings), job.dicom, job.save_cine, origin.series, asdict(origin.body)
    listings = [
        _listing(path) if path and path.exists() else str(path)
        for path in (*origin.inputs, origin.points, origin.follow, origin.first_labels, *origin.long_axis)
    ]
    listings += [str((file.frame, _listing(file.path) if file.path.exists() else file.path)) for file in origin.labels]
    return hashlib.sha256(ascii((choices, listings)).encode()).hexdigest()


def is_done(job: Job, run: Run | None) -> bool:
    """Whether the folder, which says `run`, holds this very job's whole result."""
    inputs = tuple(path.resolve() for path in job.origin.inputs)
    wanted = job.fingerprint, inputs, job.origin.name, job.origin.norms
    held = run and (run.fingerprint, run.origin.inputs, run.origin.name, run.origin.norms)
    return held == wanted and not folders.changed_names(job.folder)


def _listing(path: Path) -> list[tuple[str, int, int]]:
    sources = [path.parent if path.name.upper() == "DICOMDIR" else path]
    if path.suffix.lower() in (".nhdr", ".mhd"):  # These keep their pixels in a second file.
        sources += path.parent.glob(f"{glob.escape(path.stem)}.*")
    listing = []
    for file in list_files(sources):
        status = file.stat()
        listing.append((os.path.relpath(file, path), status.st_size, status.st_mtime_ns))
    return sorted(listing)


def _numbered(name: str) -> Iterator[str]:
    return itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))


def _folder_name(name: str) -> str:
    """A name that every file system takes."""
    safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", name)[-_LONGEST_FOLDER_NAME:].strip(". ")
    return _WINDOWS_DEVICE.sub(r"\1_", safe) or "study"

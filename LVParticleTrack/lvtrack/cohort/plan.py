"""Gives each study its own name and folder, and tells which are already done."""

import glob
import hashlib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path

from lvtrack.cohort.cohort import COHORT_FILES
from lvtrack.cohort.job import Job, release
from lvtrack.cohort.manifest import Entry
from lvtrack.export.results import open_result
from lvtrack.model.body import Body
from lvtrack.model.errors import LVTrackError
from lvtrack.model.provenance import Origin
from lvtrack.readers.files import list_files, portable_name
from lvtrack.readers.views import read_input
from lvtrack.runtime.explain import without_warnings
from lvtrack.store import folder as folders
from lvtrack.store.run import Run, read_run

_IMAGE_SUFFIX = re.compile(r"(\.nii(\.gz)?|(\.seq)?\.(nrrd|nhdr)|\.dcm|\.zip)$", re.IGNORECASE)
_LONGEST_FOLDER_NAME = 60
_HEADERS_WITHOUT_PIXELS = (".nhdr", ".mhd")
EarlierRuns = dict[str, Run | None]
"""By folder name. None stands for a result that cannot be read, and so may be a person's work."""


def named(studies: Sequence[Entry]) -> list[Entry]:
    """A study with no name takes its file's or folder's, with as many parent folders as tell it from the others."""
    names = _shortest_distinct_ends([_name_parts(study) for study in studies])
    taken = set()
    renamed = []
    for study, name in zip(studies, names, strict=True):
        name = next(option for option in _numbered(name) if option not in taken)
        taken.add(name)
        renamed.append(replace(study, name=name))
    return renamed


def earlier_runs(output: Path) -> EarlierRuns:
    runs: EarlierRuns = {}
    for path in sorted(output.glob("[!.]*/")):
        try:
            if run := read_run(path):
                runs[path.name] = run
        except (LVTrackError, OSError):
            runs[path.name] = None
    return runs


def result_folders(studies: Sequence[Entry], output: Path, earlier: EarlierRuns) -> list[Path]:
    """A study keeps the folder that holds its result, even if its input has moved. A new one takes a free name."""
    names = _earlier_folders(studies, output, earlier)
    in_use = [path.name for path in output.glob("*") if _holds_any_file(path)]
    # Windows and macOS do not tell upper from lower case.
    taken = {name.casefold() for name in (*in_use, *COHORT_FILES, folders.RECORD)}
    for number, study in enumerate(studies):
        if number not in names:
            options = _numbered(_folder_name(study.name))
            names[number] = next(option for option in options if option.casefold() not in taken)
            taken.add(names[number].casefold())
    return [output / names[number] for number in range(len(studies))]


def fingerprint(job: Job) -> str:
    """Changes with the version, the model, any setting, or the name, size or time of any input file."""
    origin = job.origin
    choices = release(), asdict(job.settings), job.dicom, job.save_cine, job.stl, origin.series
    paths = (*origin.inputs, origin.points, origin.follow, origin.first_labels, *origin.long_axis)
    listings: list[object] = [_listing(path) if path and path.exists() else str(path) for path in paths]
    for path, frame in origin.labels:
        listings.append(str((frame, _listing(path) if path.exists() else path)))
    return hashlib.sha256(ascii((choices, listings)).encode()).hexdigest()


def is_done(job: Job, run: Run | None) -> bool:
    """Whether the folder, which says `run`, holds this very job's whole result."""
    if run is None:
        return False
    given_body = Body() if run.origin.body.from_dicom else run.origin.body
    return (
        given_body == job.origin.body
        and run.fingerprint == job.fingerprint
        and run.origin.inputs == _resolved_inputs(job.origin)
        and run.origin.name == job.origin.name
        and run.origin.norms == job.origin.norms
        and not folders.changed_names(job.folder)
    )


def _name_parts(study: Entry) -> tuple[str, ...]:
    if study.name:
        return (study.name,)
    _, *below_root = study.origin.inputs[0].parts
    return tuple(_IMAGE_SUFFIX.sub("", "/".join(below_root)).split("/"))


def _shortest_distinct_ends(paths: list[tuple[str, ...]]) -> list[str]:
    depths = [1] * len(paths)
    while True:
        names = ["/".join(path[-depth:]) for path, depth in zip(paths, depths, strict=True)]
        paths_by_name = defaultdict(set)
        for name, path in zip(names, paths, strict=True):
            paths_by_name[name].add(path)
        shared = [number for number, name in enumerate(names) if len(paths_by_name[name]) > 1]
        can_grow = [number for number in shared if depths[number] < len(paths[number])]
        if not can_grow:
            return names
        for number in can_grow:
            depths[number] += 1


@dataclass(frozen=True)
class _Wanted:
    """A study that seeks its folder: the name that it would give a new one, and its resolved inputs."""

    name: str
    inputs: tuple[Path, ...]
    origin: Origin

    @classmethod
    def of(cls, study: Entry) -> "_Wanted":
        return cls(_folder_name(study.name), _resolved_inputs(study.origin), study.origin)


def _earlier_folders(studies: Sequence[Entry], output: Path, earlier: EarlierRuns) -> dict[int, str]:
    """The name of the folder that holds each study's earlier result, by the study's number."""
    read_cine = lru_cache(1)(lambda origin: read_input(origin.inputs, origin.series))

    def has_same_images(study: _Wanted, name: str) -> bool:
        with suppress(Exception), without_warnings():  # A study that cannot be read fails later, alone.
            return bool(study.inputs and open_result(output / name, read_cine(study.origin)))
        return False

    def by_name_and_input(study: _Wanted, name: str, run: Run | None) -> bool:
        return name == study.name and (run is None or run.origin.inputs == study.inputs)

    def protected_by_name_and_images(study: _Wanted, name: str, run: Run | None) -> bool:
        return name == study.name and _is_protected(run) and has_same_images(study, name)

    def by_input(study: _Wanted, name: str, run: Run | None) -> bool:
        return run is not None and bool(study.inputs) and run.origin.inputs == study.inputs

    def by_images(study: _Wanted, name: str, run: Run | None) -> bool:
        is_worth_reading = run is not None and (run.protected or name == study.name)
        return is_worth_reading and has_same_images(study, name)

    wanted = [_Wanted.of(study) for study in studies]
    protected_first = sorted(earlier, key=lambda name: not _is_protected(earlier[name]))
    free = {name: earlier[name] for name in protected_first}
    chosen = {}
    # The surest match goes first. One input may be listed twice, with and without points.
    for matches in (by_name_and_input, protected_by_name_and_images, by_input, by_images):
        for number, study in enumerate(wanted):
            if number in chosen:
                continue
            if name := next((name for name, run in free.items() if matches(study, name, run)), None):
                chosen[number] = name
                del free[name]
    return chosen


def _is_protected(run: Run | None) -> bool:
    return run is not None and run.protected


def _resolved_inputs(origin: Origin) -> tuple[Path, ...]:
    return tuple(path.resolve() for path in origin.inputs)


def _holds_any_file(path: Path) -> bool:
    return path.is_file() or any(files for _, _, files in os.walk(path))


def _listing(path: Path) -> list[tuple[str, int, int]]:
    """The name, size and modification time of each file that an input stands for."""
    sources = [path.parent if path.name.upper() == "DICOMDIR" else path]
    if path.suffix.lower() in _HEADERS_WITHOUT_PIXELS:
        sources += path.parent.glob(f"{glob.escape(path.stem)}.*")
    listing = []
    for file in list_files(sources):
        status = file.stat()
        listing.append((os.path.relpath(file, path), status.st_size, status.st_mtime_ns))
    return sorted(listing)


def _numbered(name: str) -> Iterator[str]:
    yield name
    for number in itertools.count(2):
        yield f"{name}-{number}"


def _folder_name(name: str) -> str:
    return portable_name(name[-_LONGEST_FOLDER_NAME:].lstrip(". ")) or "study"

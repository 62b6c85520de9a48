"""Files and folders to a cine."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError, NoStack
from lvtrack.readers.files import Archives, is_zip, list_files
from lvtrack.readers.identity import IDENTITY_TAGS, Identity
from lvtrack.readers.naming import MOST_LISTED, name_of, no_such_series
from lvtrack.readers.positions import gaps_mm
from lvtrack.readers.volumes.file_sets import file_sets, format_of, in_phase_order, read_files
from lvtrack.runtime.progress import Progress, portion, silent

if TYPE_CHECKING:
    from lvtrack.readers.dicom.selection import DicomContents

StrPath = str | os.PathLike[str]
_FileSets = dict[str, list[Path]]
"""By name, the sets of volume files that could each be a cine."""
_NOT_CHOSEN = "not chosen"
_MOST_VIEW_FILES = 6
_HEADERS_PROGRESS = 0.6
_OTHER_ARCHIVES = (".tar", ".tgz", ".gz", ".7z", ".rar", ".mrb")


@dataclass(frozen=True)
class StackSummary:
    """One stack of images in the input.

    series: the value of `series` that chooses it.
    spacing_mm: between slices, or None if there is only one.
    chosen: whether `read_study` takes it.
    note: why not, or what is wrong with it.
    files: all that hold its images.
    """

    series: str
    description: str
    slices: int
    frames: int
    rows: int
    columns: int
    spacing_mm: float | None
    chosen: bool
    note: str
    files: tuple[str, ...] = field(repr=False)


def read_study(paths: StrPath | Sequence[StrPath], series: str | None = None, progress: Progress = silent) -> Cine:
    """Read DICOM folders or files, one 4-D file, a file per phase or per slice, or a zip of those.

    series: series numbers such as "7" or "7-12,15", a description, or a name from `inspect_study`.
    """
    given = _listed(paths)
    with Archives() as archives:
        found = _survey(given, archives, portion(progress, 0, _HEADERS_PROGRESS), whole=series is not None)
        name = name_of(given)
        if isinstance(found, dict):
            return replace(_read_set(found[_choose_files(found, series)], progress), name=name)
        cine = found.read(series, portion(progress, _HEADERS_PROGRESS, 1))
    patients = {tuple(map(image.header.text, IDENTITY_TAGS)) for image in found.images}
    if any(Identity.of(*patient).shows_in(name) for patient in patients):
        name = ""
    return replace(_with_archive_paths(cine, archives), name=name)


def read_cines(path: Path) -> list[Cine]:
    """Whatever cines a file or folder holds, in any plane."""
    with Archives() as archives:
        found = _survey(_listed(path), archives, silent, whole=True)
        if isinstance(found, dict):
            return [cine for files in found.values() for cine in _cines_in(files)]
        return found.planes()


def inspect_study(paths: StrPath | Sequence[StrPath], series: str | None = None) -> list[StackSummary]:
    """What the input holds. Of DICOM files, only the headers are read."""
    with Archives() as archives:
        found = _survey(_listed(paths), archives, silent, whole=True)
        stacks = _summarise_sets(found, series) if isinstance(found, dict) else _summarise_dicom(found, series)
    return [
        replace(stack, note=archives.restore(stack.note), files=tuple(map(archives.restore, stack.files)))
        for stack in stacks
    ]


def _read_set(files: list[Path], progress: Progress) -> Cine:
    try:
        return read_files(files, progress)
    except LVTrackError as error:
        if 1 < len(files) <= _MOST_VIEW_FILES:
            raise NoStack(str(error)) from error
        raise


def _cines_in(files: list[Path]) -> list[Cine]:
    """Files that are named alike are the phases of one cine, unless each is a cine itself."""
    first = read_files(files[:1])
    if first.frames == 1:
        return [read_files(files)]
    return [first, *(read_files([path]) for path in files[1:])]


def _listed(paths: StrPath | Sequence[StrPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def _with_archive_paths(cine: Cine, archives: Archives) -> Cine:
    """Its sources, and those of the cines beside it, no longer name the temporary folders."""
    sources = tuple(tuple((archives.restore(path), frame) for path, frame in row) for row in cine.sources or ())
    beside = tuple(_with_archive_paths(other, archives) for other in cine.beside)
    return replace(cine, sources=sources or None, beside=beside)


def _survey(given: list[Path], archives: Archives, progress: Progress, whole: bool) -> "DicomContents | _FileSets":
    """The DICOM exam or, if there is none, the volume files."""
    if not given:
        raise LVTrackError("No input was given.")
    for path in given:
        if not os.path.exists(path):  # noqa: PTH110 (Path.exists can raise)
            raise LVTrackError(f"{path} does not exist, or may not be read.")
    if volume_files := [path for path in given if format_of(path) and path.is_file()]:
        if others := [path for path in given if path not in volume_files]:
            raise LVTrackError(
                f"{others[0]} is not a volume file, as {volume_files[0].name} is. Give one study in one format."
            )
        return {given[0].name: in_phase_order(given)}

    given = [path.parent if path.name.upper() == "DICOMDIR" else path for path in given]
    files = list_files([archives.unpack(path) if is_zip(path) else path for path in given])
    found = _images_among(files, progress, whole)
    if not found and (zips := [path for path in files if is_zip(path)]):
        found = _images_among(list_files([archives.unpack(path) for path in zips]), progress, whole)
    if not found:
        raise LVTrackError(f"There is no DICOM, NIfTI or NRRD image in {given[0]}.{_advice(files)}")
    return found


def _advice(files: list[Path]) -> str:
    """For files among which there is no image."""
    if any(path.suffix.lower() in _OTHER_ARCHIVES and not format_of(path) for path in files):
        return " Unpack the archive first."
    return " Label maps are skipped." if any(map(format_of, files)) else ""


def _images_among(files: list[Path], progress: Progress, whole: bool) -> "DicomContents | _FileSets":
    faults: list[str] = []
    if maybe_dicom := [path for path in files if not format_of(path)]:
        from lvtrack.readers.dicom.selection import DicomContents

        contents = DicomContents.scan(maybe_dicom, progress, whole)
        if contents.images:
            return contents
        faults = contents.faults
    sets = file_sets([path for path in files if format_of(path)])
    if faults and not sets:
        raise LVTrackError(faults[0])
    return sets


def _choose_files(sets: _FileSets, series: str | None) -> str:
    if series is not None:
        if series not in sets:
            raise no_such_series(series)
        return series
    if len(sets) > 1:
        names = ", ".join(list(sets)[:MOST_LISTED])
        raise NoStack(f"{len(sets)} sets of files could be the cine: {names}. Name its files, or use --series.")
    return next(iter(sets))


def _summarise_dicom(contents: "DicomContents", series: str | None) -> list[StackSummary]:
    from lvtrack.readers.dicom.series_kinds import kind_by_name

    taken = set()
    refusal = ""
    try:
        taken = set(contents.choose(series).images)
    except LVTrackError as error:
        refusal = str(error)

    summaries = []
    for stack in contents.stacks:
        chosen = not taken.isdisjoint(stack.images)
        note = stack.objection
        if not note and not chosen:
            named_kind = kind_by_name(stack.description)
            note = refusal or (f"named as {named_kind}" if named_kind else _NOT_CHOSEN)
        spacing_mm = float(np.median(gaps_mm(stack.positions))) if stack.slices > 1 else None
        files = dict.fromkeys(plane.source[0] for loop in stack.loops for plane in loop if plane.source)
        size = stack.slices, stack.frames, *stack.matrix
        selector = contents.selector(stack)
        summaries.append(StackSummary(selector, stack.description, *size, spacing_mm, chosen, note, tuple(files)))
    return summaries


def _summarise_sets(sets: _FileSets, series: str | None) -> list[StackSummary]:
    chosen = None
    why_not = _NOT_CHOSEN
    try:
        chosen = _choose_files(sets, series)
    except LVTrackError as error:
        why_not = str(error)
    return [_summarise_files(name, files, name == chosen, why_not) for name, files in sets.items()]


def _summarise_files(name: str, files: list[Path], chosen: bool, why_not: str) -> StackSummary:
    paths = tuple(map(str, files))
    try:
        cine = read_files(files)
    except LVTrackError as error:
        return StackSummary(name, format_of(files[0]), 0, 0, 0, 0, None, False, str(error), paths)
    slices, rows, columns = cine.grid.shape
    spacing_mm = cine.grid.slice_spacing_mm if slices > 1 else None
    note = "" if chosen else why_not
    return StackSummary(name, cine.description, slices, cine.frames, rows, columns, spacing_mm, chosen, note, paths)

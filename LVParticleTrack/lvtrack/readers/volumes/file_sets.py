"""Volume files: which of a folder's make one cine, and in what order."""

import os
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from lvtrack.model.checks import check_size
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.readers.planes import group_by
from lvtrack.readers.timing import SHORTEST_STEP_MS
from lvtrack.readers.volumes.nifti import read_nifti
from lvtrack.readers.volumes.volume import Volume, cine_from_volumes
from lvtrack.runtime.progress import Progress, silent

_FORMATS = {
    ".nii": "NIfTI",
    ".nii.gz": "NIfTI",
    ".nrrd": "NRRD",
    ".nhdr": "NRRD",
    ".mha": "MetaImage",
    ".mhd": "MetaImage",
}
_MASK_NAME = re.compile(r"(?<![a-z])(gt|labels?|masks?|seg|segmentation)(?![a-z])")
_ED_OR_ES = re.compile(r"(?<![a-z])e[ds](?![a-z])")  # The two phases of one study, which sort in that order.
_NUMBER = re.compile(r"(?<![\d.])\d+\.\d+(?!\.?\d)|\d+")
# dcm2niix names a phase's file by its trigger time, unless that is 0, and marks the parts that are not magnitude.
_TRIGGER_TIME = re.compile(r"_t(\d+(?:\.\d+)?)(?=[_.][^/]*$)")
_NOT_MAGNITUDE = re.compile(r"_(ph|real|imaginary)(?=[_.])")
_MOST_MASK_VALUES = 64
_SHORTEST_BEAT_MS = 250
_LONGEST_BEAT_MS = 2500


def format_of(path: Path) -> str:
    return next((name for suffix, name in _FORMATS.items() if path.name.lower().endswith(suffix)), "")


def read_volume(path: Path) -> Volume:
    """One NIfTI, NRRD or MetaImage file."""
    if not format_of(path):
        raise LVTrackError(f"{path.name} is not a NIfTI, NRRD or MetaImage file.")
    try:
        if format_of(path) == "NIfTI":
            return read_nifti(path)
        path.open("rb").close()
    except OSError as error:
        raise LVTrackError(f"Cannot read {path}: {error.strerror}.") from error
    from lvtrack.readers.volumes.nrrd import read_nrrd

    return read_nrrd(path)


def read_files(files: list[Path], progress: Progress = silent) -> Cine:
    volumes = [read_volume(path) for path in files]
    if (times_ms := _named_times_ms(files)) and all(volume.frames == 1 for volume in volumes):
        volumes = [replace(volume, times_ms=np.array([time])) for volume, time in zip(volumes, times_ms, strict=True)]
    # File names are left out of the description, since they often hold the patient's name.
    noun = "files" if len(files) > 1 else "file"
    return cine_from_volumes(volumes, f"{len(files)} {format_of(files[0])} {noun}", progress=progress)


def in_phase_order(files: list[Path]) -> list[Path]:
    """A wildcard lists phase10 before phase2, which nobody means. Any other order is the user's."""
    words = [set(_words(path).split()) for path in files]
    # The first phase's name may lack a word, as in `cine` and `cine_td33`.
    if words.count(set.union(*words)) < max(2, len(files) - 1):
        return files
    names = [str(path) for path in files]
    # Shells sort by byte, or by a locale's rules, which skip punctuation.
    by_locale = sorted(names, key=lambda name: re.sub(r"[\W_]", "", name.lower()))
    by_shell = names in (sorted(names), by_locale)
    return sorted(files, key=_natural_order) if by_shell or _named_times_ms(files) else files


def file_sets(files: list[Path]) -> dict[str, list[Path]]:
    """By name, each 4-D stack on its own or, if there is none, each folder's files that are named alike."""
    present = set(files)
    files = [path for path in files if not _has_magnitude_twin(path, present) and not _is_mask(path)]
    if not files:
        return {}
    volumes = {path: read_volume(path) for path in files}
    sets = [[path] for path, volume in volumes.items() if volume.frames > 1 and _is_stack(volume)]
    root = Path(os.path.commonpath([path.parent for path in files]))
    return {members[0].relative_to(root).as_posix(): members for members in sets or _named_alike(volumes)}


def _named_alike(volumes: dict[Path, Volume]) -> list[list[Path]]:
    """Several runs of trigger times make several sets, if their files are whole stacks."""
    sets = []
    for alike in group_by(volumes, lambda path: (path.parent, _ED_OR_ES.sub("#", _words(path)))).values():
        runs = list(group_by(alike, _without_time).values())
        are_separate_cines = min(map(len, runs)) > 2 and _is_stack(volumes[alike[0]])
        sets += runs if are_separate_cines else [alike]
    return [sorted(members, key=_natural_order) for members in sets]


def _is_stack(volume: Volume) -> bool:
    return min(volume.grid.shape) > 1


def _has_magnitude_twin(path: Path, present: set[Path]) -> bool:
    twin = path.with_name(_NOT_MAGNITUDE.sub("", path.name))
    return twin != path and twin in present


def _is_mask(path: Path) -> bool:
    """The name alone does not tell, since `seg` also stands for segmented k-space."""
    if not _MASK_NAME.search(path.name.lower()):
        return False
    try:
        volume = read_volume(path)
        check_size(volume.frames, *sorted(volume.grid.shape))
        return len(np.unique(volume.load()[0, :, ::2, ::2])) <= _MOST_MASK_VALUES
    except LVTrackError:
        return True


def _without_time(path: Path) -> str:
    return _TRIGGER_TIME.sub("", path.as_posix().lower())


def _trigger_time(path: Path) -> float:
    return float(found[1]) if (found := _TRIGGER_TIME.search(path.name.lower())) else 0.0


def _words(path: Path) -> str:
    """The path's words. The first of `cine`, `cine_1` and `cine (2)` is often left unnumbered."""
    return " ".join(re.findall(r"[^\W\d_]+", _without_time(path)))


def _natural_order(path: Path) -> tuple[int, str, list[float], float]:
    words = _words(path)
    return len(words), words, list(map(float, _NUMBER.findall(_without_time(path)))), _trigger_time(path)


def _named_times_ms(files: list[Path]) -> list[float] | None:
    """The trigger times in the files' names, unless those numbers only count the phases."""
    times_ms = [_trigger_time(path) for path in files]
    steps_ms = np.diff(np.unique(times_ms))
    if len(steps_ms) < 2 or steps_ms.min() < SHORTEST_STEP_MS:
        return None
    return times_ms if _SHORTEST_BEAT_MS <= steps_ms.sum() <= _LONGEST_BEAT_MS else None

"""Whatever `--labels` names: a label map, or a folder of them."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.segments import Labels, Layout, joined
from lvtrack.readers.files import list_files
from lvtrack.readers.labels import labels_from_volume
from lvtrack.readers.volumes.file_sets import format_of


def labels_from_file(cine: Cine, path: Path, frame: int | None = None) -> Labels:
    """`frame` is the one that a 3-D file is for. Of a file that has several, it picks one."""
    if path.is_dir():
        return _from_folder(cine, path, frame)
    return labels_from_volume(cine, path, frame)


def _from_folder(cine: Cine, folder: Path, frame: int | None) -> Labels:
    files = [path for path in list_files([folder]) if format_of(path)]
    if not files:
        raise LVTrackError(f"{folder} holds no labels. Of a result's folder, name a file, such as labels.nii.gz.")
    if frame is not None:
        return joined([labels_from_file(cine, path, frame) for path in files])
    frames, flags = _numbered_frames(files, cine)
    labels = joined([labels_from_file(cine, path, own) for path, own in zip(files, frames, strict=True)])
    labels = replace(labels, flags=(*labels.flags, *flags))
    if cine.frames != 2:
        return labels

    def for_either_phase(layout: Layout) -> Layout:
        return Layout(tuple(replace(sheet, likely_frames=(0, 1)) for sheet in layout.sheets))

    return replace(labels, files=tuple(tuple(map(for_either_phase, layouts)) for layouts in labels.files))


def _numbered_frames(files: Sequence[Path], cine: Cine) -> tuple[Sequence[int | None], list[Flag]]:
    """Each file's frame, from the last number in which their names differ. It is None where that does not tell."""
    numbers_by_file = [list(map(int, re.findall(r"\d+", path.name)))[::-1] for path in files]
    numbers = next((column for column in zip(*numbers_by_file, strict=False) if len(set(column)) > 1), ())
    distinct = sorted(set(numbers))
    if cine.frames <= 2 or not numbers or not format_of(files[0]):
        return [None] * len(files), []
    if len(distinct) == cine.frames:
        return list(map(distinct.index, numbers)), []
    first = int(distinct[0] == 1 or (distinct[0] > 0 and distinct[-1] == cine.frames))
    frames = [number - first for number in numbers]
    if distinct[0] == 0 or distinct[-1] == cine.frames:
        return frames, []
    message = f"The label files' numbers were taken to count the frames from {first}. Otherwise give each its frame."
    return frames, [Flag("labels-other-frame", message)]

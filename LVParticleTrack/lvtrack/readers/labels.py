"""A user's own labels, from files or arrays, onto a cine's grid. docs/labels.md gives the rules."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lvtrack.model.checks import check_size
from lvtrack.model.cine import Cine
from lvtrack.model.contours import CAVITY, MYOCARDIUM, RIGHT_CAVITY, Image
from lvtrack.model.edits import pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.labels import BARE_CAVITY, Labels
from lvtrack.model.outlines import box
from lvtrack.readers.labels_fit import judge_fit
from lvtrack.readers.labels_numbering import tell_apart
from lvtrack.readers.labels_resampling import resample_labels
from lvtrack.readers.volumes.file_sets import read_volume
from lvtrack.readers.volumes.volume import Volume, to_file_order

_MOST_LABELS = 24
_MOST_FRACTIONAL_LABELS = 3
_ROUNDING = 0.05
_LEAST_INSIDE = 0.8  # Of the labels' volume.
_MOST_LISTED_FRAMES = 4
Volumes = dict[int, np.ndarray]
"""By frame, (slices, rows, columns) on the cine's grid."""


@dataclass(frozen=True, eq=False)
class Layer:
    """A mask or a label array: (slices, rows, columns) for `frame`, or (frames, ...) with one for every frame.

    grid: where its voxels lie, in the cine's LPS space. names: its segments' by value. A mask's value is 1.
    """

    values: np.ndarray
    grid: Grid
    frame: int | None = None
    names: Mapping[Any, str] = field(default_factory=dict)


class _Segment(NamedTuple):
    layer: int
    value: int
    name: str


def labels_from_arrays(
    cine: Cine, layers: Sequence[Layer], papillary: str = "cavity", source: str = "the segmentation", rv: bool = False
) -> Labels:
    """The layers of one segmentation. Segments of one name are one, and where two overlap the smaller is on top.

    papillary: what a label of the papillary muscles counts as. source: how messages call the segmentation.
    rv: whether to take the right ventricle's too.
    """
    volumes, names, fraction_inside = _merged(layers, cine, source)
    rows, columns = box(np.any([volume.any(axis=0) for volume in volumes.values()], axis=0))
    windows = {frame: volume[:, rows, columns] for frame, volume in volumes.items()}  # Views of them, for speed.
    label_of_code, note, flags = tell_apart(list(windows.values()), names, source, papillary, rv)
    for window in windows.values():
        window[:] = label_of_code[window]

    right = _packed({frame: volume == RIGHT_CAVITY for frame, volume in volumes.items()}) if rv else {}
    frames_without_wall = []
    for frame, window in windows.items():
        window[window == RIGHT_CAVITY] = 0
        if not window.any():
            del volumes[frame]
        elif MYOCARDIUM not in window:
            window[window == CAVITY] = BARE_CAVITY
            frames_without_wall.append(frame)
    if frames_without_wall:
        note += f" There is no myocardium on {_frames_text(frames_without_wall)}, where the epicardium is the method's."
    if fraction_inside < _LEAST_INSIDE:
        message = f"Only {fraction_inside:.0%} of the labels of {source} lie within the cine's slices."
        flags.append(Flag("labels-outside", message))
    fit, fit_flags = judge_fit(volumes, cine, source)
    return Labels(_packed(volumes), note, (*flags, *fit_flags), fit, {"rv": right} if right else {})


def labels_from_file(
    cine: Cine, path: Path, frame: int | None = None, papillary: str = "cavity", first: bool = False, rv: bool = False
) -> Labels:
    """A 3-D file is for `frame`, or else frame 0. Of a 4-D file, `frame` picks one.

    first: as `--first-labels` does, take the first frame of a file of any length.
    """
    volume = _read(path)
    values = volume.load()
    grid = volume.grid
    flags = []
    _, cine_file_grid = to_file_order(cine.images[0], cine)
    lost_its_spacing = np.allclose(grid.pixel_mm, 1) and not np.allclose(cine_file_grid.pixel_mm, 1, atol=0.01)
    if lost_its_spacing and grid.shape == cine_file_grid.shape:
        grid = cine_file_grid
        message = "The labels have the cine's matrix but 1 mm voxels, so they were laid on it voxel for voxel."
        flags.append(Flag("labels-without-spacing", message))

    segments = list(_segments(volume))
    fourth_axis_is_layers = bool(segments) and max(segment.layer for segment in segments) == len(values) - 1
    layers = []
    if fourth_axis_is_layers:
        for number, layer in enumerate(values):
            names = {segment.value: segment.name for segment in segments if segment.layer == number}
            layers.append(Layer(layer, grid, frame, names))
    else:
        if first and len(values) > 1 and values[0].any():
            message = f"The label file has {len(values)} frames. Only its first was used, as the cine's frame 0."
            flags.append(Flag("first-labels-4d", message, 0))
            values = values[:1]
        names = {segment.value: segment.name for segment in segments}
        layers.append(Layer(values[0] if len(values) == 1 else values, grid, frame, names))
    try:  # A file's name often holds the patient's, so only an error gives it.
        labels = labels_from_arrays(cine, layers, papillary, "the label file", rv)
    except LVTrackError as error:
        raise LVTrackError(f"{path.name}: {error}") from None
    return replace(labels, flags=(*flags, *labels.flags))


def joined(parts: Sequence[Labels]) -> Labels:
    images: dict[Image, bytes] = {}
    others: dict[str, dict[Image, bytes]] = {}
    for part in parts:
        for (frame, index), packed in part.images.items():
            if images.setdefault((frame, index), packed) != packed:
                raise LVTrackError(
                    f"Two sets of labels are given for slice {index} on frame {frame}. "
                    "Give each its frame, as in ed.nii.gz@0 and es.nii.gz@9."
                )
        for key, own in part.others.items():
            others[key] = {**own, **others.get(key, {})}
    flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
    note = " ".join(dict.fromkeys(part.note for part in parts))
    return Labels(images, note, flags, min(part.fit for part in parts), others)


def read_labels(path: str | PathLike[str], grid: Grid) -> np.ndarray:
    """(slices, rows, columns) uint8: a file's first frame, resampled by position and numbered as it is."""
    volume = _read(Path(path))
    codes, values = _coded(volume.load()[0], volume.name)
    value_of_code = np.array([0, *values]).astype(np.uint8)
    resampled = value_of_code[resample_labels(codes, volume.grid, grid)]
    if not resampled.any():
        raise LVTrackError(f"{volume.name} has no label within the cine. Check that it was drawn on this study.")
    return resampled


def _merged(layers: Sequence[Layer], cine: Cine, source: str) -> tuple[Volumes, list[str], float]:
    """The layers as volumes of codes from 1 up; the codes' names; and how much of the labels the cine holds."""
    parts = []
    for layer in layers:
        for frame, array in _frames(layer, cine, source):
            codes, values = _coded(array, source)
            names = [f"'{layer.names[value]}'" if layer.names.get(value) else f"label {value:g}" for value in values]
            parts.append((codes, names, frame, layer.grid))
    parts.sort(key=lambda part: -np.count_nonzero(part[0]))  # The smaller are laid on top.

    volumes: Volumes = {}
    code_of_name: dict[str, int] = {}
    drawn_ml = inside_ml = 0.0
    for codes, names, frame, grid in parts:
        shared_code = np.array([0, *(code_of_name.setdefault(name, len(code_of_name) + 1) for name in names)], np.uint8)
        placed = resample_labels(codes, grid, cine.grid)
        voxels = np.flatnonzero(placed)
        if len(voxels):
            volume = volumes.setdefault(frame, np.zeros(cine.grid.shape, np.uint8))
            volume.flat[voxels] = shared_code[placed.flat[voxels]]
        drawn_ml += np.count_nonzero(codes) * grid.voxel_ml
        inside_ml += len(voxels) * cine.grid.voxel_ml
    if not volumes:
        raise LVTrackError(f"There is no label within the cine in {source}. Check that it was drawn on this study.")
    return dict(sorted(volumes.items())), list(code_of_name), inside_ml / drawn_ml


def _packed(volumes: Volumes) -> dict[Image, bytes]:
    """The images that hold any label."""
    return {
        (frame, index): pack(image)
        for frame, volume in volumes.items()
        for index, image in enumerate(volume)
        if image.any()
    }


def _frames_text(frames: Sequence[int]) -> str:
    if len(frames) > _MOST_LISTED_FRAMES:
        return f"{len(frames)} frames"
    *others, last = map(str, frames)
    return f"frames {', '.join(others)} and {last}" if others else f"frame {last}"


def _read(path: Path) -> Volume:
    volume = read_volume(path)
    check_size(volume.frames, *sorted(volume.grid.shape))
    if not (np.isfinite(volume.grid.steps_mm).all() and np.linalg.det(volume.grid.steps_mm)):
        raise LVTrackError(f"There is no valid pixel spacing or orientation in {path.name}. Export it again.")
    return volume


def _segments(volume: Volume) -> Iterator[_Segment]:
    """Those of a `.seg.nrrd` file. Slicer 4.10 gave each segment a layer, and wrote neither its layer nor its value."""
    for key, name in volume.metadata.items():
        if match := re.fullmatch(r"Segment(\d+)_Name", key):
            number = match[1]
            layer = volume.metadata.get(f"Segment{number}_Layer", "")
            value = volume.metadata.get(f"Segment{number}_LabelValue", "")
            yield _Segment(int(layer if layer.isdecimal() else number), int(value) if value.isdecimal() else 1, name)


def _frames(layer: Layer, cine: Cine, source: str) -> list[tuple[int, np.ndarray]]:
    """Each frame that the layer labels, with its array (slices, rows, columns)."""
    values = layer.values
    frame = layer.frame
    if values.shape[-3:] != tuple(layer.grid.shape) or values.ndim > 4:
        raise LVTrackError(f"The labels have shape {values.shape}, and their grid {layer.grid.shape}. Resample them.")
    if frame is not None and not 0 <= frame < cine.frames:
        raise LVTrackError(f"The labels are for frame {frame}, and the cine's frames are 0 to {cine.frames - 1}.")
    if values.ndim == 3:
        return [(frame or 0, values)] if values.size else []
    if len(values) != cine.frames:
        raise LVTrackError(
            f"There are {len(values)} frames in {source}, and {cine.frames} in the cine. "
            "Save each labelled frame as a 3-D file, and give its frame, as in es.nii.gz@9."
        )
    if frame is not None and not values[frame].any():
        others = [number for number, own in enumerate(values) if own.any()]
        where = f", which has them on {_frames_text(others)}" if others else ""
        raise LVTrackError(f"Frame {frame} has no labels in {source}{where}.")
    return [(number, own) for number, own in enumerate(values) if frame in (None, number)]


def _coded(values: np.ndarray, source: str) -> tuple[np.ndarray, list[float]]:
    """Codes from 1 up in place of the values, and those values. Saving may have scaled them slightly off the whole."""
    voxels = np.flatnonzero(values != 0)
    found, which = np.unique(np.nan_to_num(values.ravel()[voxels].astype(float)), return_inverse=True)
    found = np.where(np.abs(found - np.rint(found)) < _ROUNDING, np.rint(found), found)
    kept = sorted(set(found.tolist()) - {0})
    are_whole = np.all(found == np.rint(found))
    if len(kept) > (_MOST_LABELS if are_whole else _MOST_FRACTIONAL_LABELS):
        raise LVTrackError(
            f"There are {len(kept)} different values in {source}, so it is not a label map. "
            "Give one value for the cavity and one for the myocardium, and resample by nearest neighbour."
        )
    codes = np.zeros(values.shape, np.uint8)
    code_of_found = np.array([[0, *kept].index(value) for value in found.tolist()], np.uint8)
    codes.flat[voxels] = code_of_found[which]
    return codes, kept

"""A user's own labels, from files or arrays, onto a cine's grid. docs/labels.md gives the rules."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from lvtrack.model.checks import check_size
from lvtrack.model.cine import Cine
from lvtrack.model.contours import CAVITY, MYOCARDIUM, RIGHT_CAVITY
from lvtrack.model.edits import pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.labels import BARE_CAVITY, Labels
from lvtrack.model.outlines import box
from lvtrack.readers.labels_fit import judge_fit
from lvtrack.readers.labels_numbering import tell_apart
from lvtrack.readers.volumes.file_sets import read_volume
from lvtrack.readers.volumes.volume import Volume, to_file_order

_MOST_LABELS, _ROUNDING, _LEAST_INSIDE = 24, 0.05, 0.8


@dataclass(frozen=True, eq=False)
class Layer:
    """A mask or a label array: (slices, rows, columns) for `frame`, or (frames, ...) with one for every frame.

    grid: where its voxels lie, in the cine's LPS space. names: its segments' by value. A mask's value is 1.
    """

    values: np.ndarray
    grid: Grid
    frame: int | None = None
    names: Mapping[Any, str] = field(default_factory=dict)


def labels_from_arrays(
    cine: Cine, layers: Sequence[Layer], papillary: str = "cavity", source: str = "the segmentation", rv: bool = False
) -> Labels:
    """The layers of one segmentation. Segments of one name are one, and where two overlap the smaller is on top.

    papillary: what a label of the papillary muscles counts as. source: how messages call the segmentation.
    rv: whether to take the right ventricle's too.
    """
    names: dict[str, int] = {}
    volumes: dict[int, np.ndarray] = {}
    parts = [(*_coded(values, source), frame, one) for one in layers for frame, values in _frames(one, cine, source)]
    drawn_ml = inside_ml = 0.0
    for codes, values, frame, layer in sorted(parts, key=lambda part: -np.count_nonzero(part[0])):
        called = (f"'{layer.names[value]}'" if layer.names.get(value) else f"label {value:g}" for value in values)
        table = np.array([0, *(names.setdefault(name, len(names) + 1) for name in called)], np.uint8)
        placed = resample_labels(codes, layer.grid, cine.grid)
        if len(voxels := np.flatnonzero(placed)):
            volumes.setdefault(frame, np.zeros(cine.grid.shape, np.uint8)).flat[voxels] = table[placed.flat[voxels]]
        drawn_ml += np.count_nonzero(codes) * layer.grid.voxel_ml
        inside_ml += len(voxels) * cine.grid.voxel_ml
    if not volumes:
        raise LVTrackError(f"There is no label within the cine in {source}. Check that it was drawn on this study.")
    volumes = dict(sorted(volumes.items()))
    part = (slice(None), *box(np.any([volume.any(axis=0) for volume in volumes.values()], axis=0)))
    sample = [volume[part] for volume in volumes.values()]
    roles, note, flags = tell_apart(sample, list(names), source, papillary, rv)
    right: dict[tuple[int, int], bytes] = {}
    for (frame, whole), volume in zip(volumes.items(), sample, strict=True):
        volume[:] = roles[volume]
        if rv:
            right |= {(frame, s): pack(mask) for s, mask in enumerate(whole == RIGHT_CAVITY) if mask.any()}
            volume[volume == RIGHT_CAVITY] = 0
        if MYOCARDIUM not in volume:
            volume[volume == CAVITY] = BARE_CAVITY
    volumes = {frame: volume for frame, volume in volumes.items() if volume[part].any()}
    if bare := [frame for frame, volume in volumes.items() if BARE_CAVITY in volume[part]]:
        note += f" There is no myocardium on {frames_text(bare)}, where the epicardium is the method's."
    if inside_ml < _LEAST_INSIDE * drawn_ml:
        message = f"Only {inside_ml / drawn_ml:.0%} of the labels of {source} lie within the cine's slices."
        flags.append(Flag("labels-outside", message))
    fit, doubts = judge_fit(volumes, cine, source)
    images = {(f, s): pack(image) for f, volume in volumes.items() for s, image in enumerate(volume) if image.any()}
    return Labels(images, note, (*flags, *doubts), fit, {"rv": right} if right else {})


def labels_from_file(
    cine: Cine, path: Path, frame: int | None = None, papillary: str = "cavity", first: bool = False, rv: bool = False
) -> Labels:
    """A 3-D file is for `frame`, or else frame 0. Of a 4-D file, `frame` picks one.

    first: as `--first-labels` does, take the first frame of a file of any length.
    """
    volume, flags = _read(path), []
    values, grid = volume.load(), volume.grid
    own = to_file_order(cine.images[0], cine)[1]
    if grid.shape == own.shape and np.allclose(grid.pixel_mm, 1) and not np.allclose(own.pixel_mm, 1, atol=0.01):
        message = "The labels have the cine's matrix but 1 mm voxels, so they were laid on it voxel for voxel."
        grid, flags = own, [Flag("labels-without-spacing", message)]
    segments = list(_segments(volume))
    if segments and max(layer for layer, _, _ in segments) == len(values) - 1:
        names = [{value: name for own, value, name in segments if own == layer} for layer in range(len(values))]
        layers = [Layer(layer, grid, frame, called) for layer, called in zip(values, names, strict=True)]
    else:
        if first and len(values) > 1 and values[0].any():
            message = f"The label file has {len(values)} frames. Only its first was used, as the cine's frame 0."
            values, flags = values[:1], [*flags, Flag("first-labels-4d", message, 0)]
        layers = [Layer(values[0] if len(values) == 1 else values, grid, frame, {v: name for _, v, name in segments})]
    try:  # A file's name often holds the patient's, so only an error gives it.
        labels = labels_from_arrays(cine, layers, papillary, "the label file", rv)
    except LVTrackError as error:
        raise LVTrackError(f"{path.name}: {error}") from None
    return replace(labels, flags=(*flags, *labels.flags))


def joined(parts: Sequence[Labels]) -> Labels:
    images: dict[tuple[int, int], bytes] = {}
    for image, packed in (item for part in parts for item in part.images.items()):
        if images.setdefault(image, packed) != packed:
            raise LVTrackError(
                f"Two sets of labels are given for slice {image[1]} on frame {image[0]}. "
                "Give each its frame, as in ed.nii.gz@0 and es.nii.gz@9."
            )
    flags = tuple(dict.fromkeys(flag for part in parts for flag in part.flags))
    note = " ".join(dict.fromkeys(part.note for part in parts))
    others: dict[str, dict[tuple[int, int], bytes]] = {}
    for part in parts:
        for key, own in part.others.items():
            others[key] = {**own, **others.get(key, {})}
    return Labels(images, note, flags, min(part.fit for part in parts), others)


def frames_text(frames: Sequence[int]) -> str:
    if len(frames) > 4:
        return f"{len(frames)} frames"
    return f"frames {', '.join(map(str, frames[:-1]))} and {frames[-1]}" if frames[1:] else f"frame {frames[0]}"


def read_labels(path: str | PathLike[str], grid: Grid) -> np.ndarray:
    """(slices, rows, columns) uint8: a file's first frame, resampled by position and numbered as it is."""
    volume = _read(Path(path))
    codes, values = _coded(volume.load()[0], volume.name)
    resampled = np.array([0, *values]).astype(np.uint8)[resample_labels(codes, volume.grid, grid)]
    if not resampled.any():
        raise LVTrackError(f"{volume.name} has no label within the cine. Check that it was drawn on this study.")
    return resampled


def resample_labels(labels: np.ndarray, source: Grid, target: Grid) -> np.ndarray:
    """The label nearest to each voxel of `target`, and 0 outside `source`."""
    nearest = _nearest(source, target)
    return labels if nearest is None else np.append(labels, labels.dtype.type(0))[nearest]


@lru_cache(1)  # The frames of a file share one grid.
def _nearest(source: Grid, target: Grid) -> np.ndarray | None:
    """For each voxel of `target`, its flat index in `source`, or -1. None if the two are one grid."""
    to_source = np.linalg.inv(source.ijk_to_ras()) @ target.ijk_to_ras()
    if source.shape == target.shape and np.allclose(to_source, np.eye(4), atol=1e-3):
        return None
    flat, inside = np.zeros(target.shape, np.intp), np.ones(target.shape, bool)
    index, row, column = np.indices(target.shape, np.float32, sparse=True)
    for size, (x, y, z, offset) in zip(source.shape, to_source[2::-1].astype(np.float32), strict=True):
        along = np.floor(x * column + y * row + (z * index + offset + np.float32(0.501))).astype(np.intp)
        flat, inside = flat * size + along, inside & (along >= 0) & (along < size)
    return np.where(inside, flat, -1)


def _read(path: Path) -> Volume:
    volume = read_volume(path)
    check_size(volume.frames, *sorted(volume.grid.shape))
    if not (np.isfinite(volume.grid.steps_mm).all() and np.linalg.det(volume.grid.steps_mm)):
        raise LVTrackError(f"There is no valid pixel spacing or orientation in {path.name}. Export it again.")
    return volume


def _segments(volume: Volume) -> Iterator[tuple[int, int, str]]:
    """A `.seg.nrrd` file's layers, values and names. Slicer 4.10 gave each segment a layer, and said neither."""
    for key, name in volume.metadata.items():
        if match := re.fullmatch(r"(Segment(\d+)_)Name", key):
            layer, value = (volume.metadata.get(match[1] + part, "") for part in ("Layer", "LabelValue"))
            yield int(layer if layer.isdecimal() else match[2]), int(value) if value.isdecimal() else 1, name


def _frames(layer: Layer, cine: Cine, source: str) -> list[tuple[int, np.ndarray]]:
    values, frame = layer.values, layer.frame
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
        where = f", which has them on {frames_text(others)}" if others else ""
        raise LVTrackError(f"Frame {frame} has no labels in {source}{where}.")
    return [(number, own) for number, own in enumerate(values) if frame in (None, number)]


def _coded(values: np.ndarray, source: str) -> tuple[np.ndarray, list[float]]:
    """Codes from 1 up in place of the values, and those values. Saving may have scaled them slightly off the whole."""
    voxels = np.flatnonzero(values != 0)
    found, which = np.unique(np.nan_to_num(values.ravel()[voxels].astype(float)), return_inverse=True)
    found = np.where(np.abs(found - np.rint(found)) < _ROUNDING, np.rint(found), found)
    kept = sorted(set(found.tolist()) - {0})
    if len(kept) > (_MOST_LABELS if np.all(found == np.rint(found)) else 3):
        raise LVTrackError(
            f"There are {len(kept)} different values in {source}, so it is not a label map. "
            "Give one value for the cavity and one for the myocardium, and resample by nearest neighbour."
        )
    codes = np.zeros(values.shape, np.uint8)
    codes.flat[voxels] = np.array([value and kept.index(value) + 1 for value in found.tolist()], np.uint8)[which]
    return codes, kept

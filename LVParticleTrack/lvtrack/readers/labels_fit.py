"""Whether labels lie on these images, judged by the contrast between their cavity and their wall."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.labels import masks, sampled_frames
from lvtrack.model.outlines import box

# Experts' labels fit by 0.6 to 0.9. Their mirror images fit worse by 0.04 or more, and other frames better by 0.09.
_SOUND_FIT = 0.7
_BETTER_TURNED = 0.04
_BETTER_ELSEWHERE = 0.12
# A single slice may fit elsewhere this much better by chance. The margin falls with that power of the slices' count.
_CHANCE_MARGIN = 0.3
_CHANCE_POWER = 1.3
_RIM_MM = 5.0


class _Voxels(NamedTuple):
    """The indices (voxels,) of a cavity and its wall."""

    slice: np.ndarray
    row: np.ndarray
    column: np.ndarray


def judge_fit(volumes: Mapping[int, np.ndarray], cine: Cine, source: str) -> tuple[float, list[Flag]]:
    """The labels' worst fit, and doubts. Refuses labels that clearly belong the other way round."""
    judged = [_judge_frame(volumes[frame], frame, cine, source) for frame in sampled_frames(list(volumes))]
    return min(fit for fit, _ in judged), [flag for _, flag in judged if flag]


def _judge_frame(labels: np.ndarray, frame: int, cine: Cine, source: str) -> tuple[float, Flag | None]:
    voxels, is_cavity = _voxels(labels, cine.grid.pixel_mm)
    images = cine.images[frame]
    fit = _fit(images, voxels, is_cavity)
    by_chance = fit + _CHANCE_MARGIN / len(np.unique(voxels.slice)) ** _CHANCE_POWER

    turned_fits = {how: _fit(images, turned, is_cavity) for how, turned in _turned(voxels, cine.grid.shape)}
    how = max(turned_fits, key=lambda how: turned_fits[how])
    if turned_fits[how] > max(by_chance + _BETTER_TURNED, _SOUND_FIT):
        raise LVTrackError(
            f"The labels in {source} do not lie on this heart, but would {how}. "
            "Save them with the cine's own orientation."
        )

    far_better = max(by_chance + _BETTER_ELSEWHERE, _SOUND_FIT)
    fits_by_frame = [_fit(other, voxels, is_cavity) for other in cine.images]
    if max(fits_by_frame) > far_better:
        best = int(np.argmax(fits_by_frame))
        message = f"The labels given for frame {frame} fit frame {best} far better. Check which they were drawn on."
        return fit, Flag("labels-other-frame", message, frame)
    for step in (1, -1):
        moved = voxels._replace(slice=np.clip(voxels.slice + step, 0, cine.slices - 1))
        if _fit(images, moved, is_cavity) > far_better:
            message = f"The labels of frame {frame} fit far better one slice along. Check their position."
            return fit, Flag("labels-other-slice", message, frame)
    return fit, None


def _voxels(labels: np.ndarray, pixel_mm: np.ndarray) -> tuple[_Voxels, np.ndarray]:
    """The voxels, and which (voxels,) are cavity. A rim stands in for a wall that is not given."""
    rim_px = np.rint(_RIM_MM / pixel_mm[::-1]).astype(int)
    rows, columns = box(labels.max(axis=0), rim_px.max())
    cavity, wall = masks(labels[:, rows, columns])
    if not wall.any():
        for axis, width_px in enumerate(rim_px, start=1):
            wall |= np.roll(cavity, width_px, axis) | np.roll(cavity, -width_px, axis)
    index, row, column = np.nonzero(cavity | wall)
    return _Voxels(index, row + rows.start, column + columns.start), cavity[index, row, column]


def _fit(images: np.ndarray, voxels: _Voxels, is_cavity: np.ndarray) -> float:
    """The correlation of brightness with being cavity, slice by slice since coils shade each differently.

    Blood may be the darker, and a blank slice says nothing.
    """

    def slice_sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(voxels.slice, values)

    def less_slice_means(values: np.ndarray) -> np.ndarray:
        means = slice_sums(values) / np.maximum(np.bincount(voxels.slice), 1)
        return values - means[voxels.slice]

    brightness = less_slice_means(images[voxels].astype(float))
    cavity = less_slice_means(is_cavity)
    brightness_squares = slice_sums(brightness**2)
    cavity_squares = slice_sums(cavity**2)
    correlations = slice_sums(brightness * cavity) / np.sqrt(np.maximum(brightness_squares * cavity_squares, 1e-300))
    weights = cavity_squares * (brightness_squares > 0)
    return float(abs(correlations @ weights) / (weights.sum() + 1e-9))


def _turned(voxels: _Voxels, shape: tuple[int, int, int]) -> Iterator[tuple[str, _Voxels]]:
    """Each way in which labels are often misplaced, in words, with where these would then lie."""
    slices, rows, columns = shape
    flipped = _Voxels(slices - 1 - voxels.slice, rows - 1 - voxels.row, columns - 1 - voxels.column)
    yield "with their slices in reverse order", voxels._replace(slice=flipped.slice)
    for index, also in ((voxels.slice, ""), (flipped.slice, ", with their slices in reverse order")):
        yield f"if mirrored{also}", _Voxels(index, flipped.row, voxels.column)
        yield f"if mirrored across{also}", _Voxels(index, voxels.row, flipped.column)
        yield f"if turned by half{also}", _Voxels(index, flipped.row, flipped.column)
        if rows == columns:
            yield f"with rows and columns swapped{also}", _Voxels(index, voxels.column, voxels.row)

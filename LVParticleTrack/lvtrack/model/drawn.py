"""Contours that were drawn elsewhere, as regions on a grid."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from lvtrack.model import outlines, polar
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.outlines import Outline
from lvtrack.model.segments import Contour, Region, Segment, Sheet

_IN_PLANE_MM = 1.0
_MOST_POINTS = 40_000
"""Of one file. A result's edits must fit in a point list."""
_LEAST_POINTS = 16  # Of a loop.


def is_parallel(contour: Contour, grid: Grid) -> bool:
    return bool(np.ptp(np.vstack(contour.loops_mm) @ grid.normal) < _IN_PLANE_MM)


def lies_in_view(contour: Contour, grid: Grid, frames: int) -> bool:
    """Whether it was drawn on a cine of one slice, which has that grid and so many frames."""
    off_plane_mm = np.abs((np.vstack(contour.loops_mm) - grid.origin_mm) @ grid.normal).max()
    return bool(off_plane_mm < _IN_PLANE_MM and contour.frames in (None, frames) and (contour.frame or 0) < frames)


def sheets_of(contours: Sequence[Contour], grid: Grid, name: str = "") -> tuple[Sheet, ...]:
    """Of contours that lie in the grid's slices. `name` is their file's."""
    loops: dict[tuple[int | None, int, Segment], list[np.ndarray]] = defaultdict(list)
    images: dict[tuple, str] = {}
    for contour, index in _nearest_to_each_slice(contours, grid):
        key = contour.frame, index, contour.segment
        if images.setdefault(key, contour.image) != contour.image:
            raise LVTrackError(
                f"{contour.segment.title} is drawn several times on slice {index}, with no phase to each. "
                "Give the DICOM images that it was drawn on, with their UIDs unchanged."
            )
        loops[key] += [_corners(grid.locate_all(loop_mm)[0]) for loop_mm in contour.loops_mm]

    sizes = [len(loop) for own in loops.values() for loop in own]
    most_points = max(_MOST_POINTS // len(sizes), _LEAST_POINTS) if sum(sizes) > _MOST_POINTS else _MOST_POINTS
    regions: dict[int | None, list[Region]] = defaultdict(list)
    for (frame, index, segment), own in loops.items():
        if outline := _oriented([_thinned(loop, most_points) for loop in own if outlines.area_mm2((loop,))]):
            regions[frame].append(Region(segment, index, _pixels(outline, grid), outline))
    return tuple(Sheet(tuple(own), frame, name=name) for frame, own in regions.items())


def _nearest_to_each_slice(contours: Sequence[Contour], grid: Grid) -> Iterator[tuple[Contour, int]]:
    """Those on the plane that is nearest to each slice, with that slice. There may be more planes than slices."""
    located = []
    least_mm: dict[tuple, float] = defaultdict(lambda: grid.slice_spacing_mm / 2)
    for contour in contours:
        _, nearest, past_slices = grid.locate_all(contour.loops_mm[0].mean(axis=0))
        index = int(nearest)
        # Of two planes that are equally near, the first in depth is taken.
        off_mm = abs(float(past_slices) + 0.01) * grid.slice_spacing_mm
        located.append((contour, index, off_mm))
        least_mm[contour.frame, index] = min(least_mm[contour.frame, index], off_mm)
    for contour, index, off_mm in located:
        if off_mm < least_mm[contour.frame, index] + 0.1:
            yield contour, index


def _corners(loop: np.ndarray) -> np.ndarray:
    """The same loop (points, 2), less each point that repeats the last or lies on a straight run."""
    loop = loop[np.linalg.norm(loop - np.roll(loop, 1, axis=0), axis=1) > 1e-6]
    points = loop @ [1, 1j]
    turns_rad = np.angle((np.roll(points, -1) - points) * (points - np.roll(points, 1)).conj())
    return loop[np.abs(turns_rad) > 1e-6]


def _thinned(loop: np.ndarray, most_points: int) -> np.ndarray:
    """With no more than that many points, and the same area."""
    if len(loop) <= most_points:
        return loop
    thinned = polar.as_points(outlines.evenly(loop, most_points))
    scale = np.sqrt(abs(outlines.area_mm2((loop,)) / outlines.area_mm2((thinned,))))
    return thinned.mean(axis=0) + scale * (thinned - thinned.mean(axis=0))


def _oriented(loops: Sequence[np.ndarray]) -> Outline:
    """A loop that lies within an odd number of larger ones is a hole, whichever way it was drawn."""
    by_size = sorted((outlines.anticlockwise((loop,)) for loop in loops), key=outlines.area_mm2, reverse=True)
    oriented = []
    for number, (loop,) in enumerate(by_size):
        depth = sum(outlines.holds(larger, loop[0]) for larger in by_size[:number])
        oriented.append(loop[::-1] if depth % 2 else loop)
    return tuple(oriented)


def _pixels(outline: Outline, grid: Grid) -> tuple[np.ndarray, ...]:
    """The rows and columns of those whose centres it holds. The smallest outline still has the nearest one."""
    mask = outlines.fill(outline, grid.shape[1:], grid.pixel_mm)
    if mask.any():
        return np.nonzero(mask)
    nearest = np.rint(outlines.centroid_mm(outline) / grid.pixel_mm)[::-1].astype(int)
    return tuple(np.clip(nearest, 0, np.array(mask.shape) - 1)[:, None])

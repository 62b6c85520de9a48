"""Tracking where the user has given labels, which outrank the method on where the ventricle is."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lvtrack.judging.leading import Images, frames_of, lie_on
from lvtrack.model import outlines, polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.labels import NOT_TRACKED
from lvtrack.model.landmarks import Landmarks, Point
from lvtrack.model.outlines import Outline
from lvtrack.model.polygons import borders_of
from lvtrack.model.segments import sampled

_WALL_MM = 8.0  # Where the labels have no wall.


class _Traced(NamedTuple):
    """Labels on radial lines, as in `Contours`. share: 1 between the first labelled slice and the last, else 0."""

    share: np.ndarray
    centre_mm: np.ndarray
    endo_mm: np.ndarray
    epi_mm: np.ndarray


def track_from_labels(
    images: Images, cine: Cine, track: Callable[[Landmarks], Delineation], refusal: str | None
) -> Delineation:
    """From a point in the labels or, failing that, from the labels alone.

    refusal: why the method failed unled, or None if it found a ventricle elsewhere.
    """
    if refusal and not images:
        raise LVTrackError(refusal)
    has_wall = any(borders_of(given, cine.grid)[1] for given in images.values())
    reason = refusal or "The method follows another structure."
    try:
        found = track(Landmarks(centre=_centre_of_largest_cavity(images, cine.grid)))
        if lie_on(images, found.lv):
            return found
    except LVTrackError as error:
        reason = str(error)
    if not (refusal or has_wall):
        raise LVTrackError(
            "The labels give a cavity with no wall, away from the left ventricle that is tracked. It could be the "
            "right ventricle, or the method could be wrong. If it is the left ventricle, add its myocardium."
        )
    if len(frames_of(images)) < min(cine.frames, 2):
        raise LVTrackError(f"The ventricle cannot be tracked, and labels of one frame do not give its beat. {reason}")
    return _interpolated(images, cine)


def _centre_of_largest_cavity(images: Images, grid: Grid) -> Point:
    frames = sampled(frames_of(images))
    cavities = {image: borders_of(images[image], grid)[0] for image in sorted(images) if image[0] in frames}
    frame, index = max(cavities, key=lambda image: outlines.area_mm2(cavities[image]))
    return grid.point_within(_centroid_mm(cavities[frame, index]), index)


def _centroid_mm(outline: Outline | None) -> np.ndarray:
    return outlines.centroid_mm(outline) if outline else np.zeros(2)


def _interpolated(images: Images, cine: Cine) -> Delineation:
    """Each slice eases from one labelled frame to the next, round the cycle."""
    by_frame = [_trace_frame(images, frame, cine.grid) for frame in frames_of(images)]
    weights = _easing_weights(frames_of(images), cine.frames)
    eased = _Traced(*(np.tensordot(weights, np.array(part), 1) for part in zip(*by_frame, strict=True)))
    first = by_frame[0]
    areas_mm2 = polar.area_mm2(first.epi_mm[first.share > 0])
    base_first = bool(areas_mm2 @ np.linspace(1, -1, len(areas_mm2)) >= 0)  # The base is the wider end.
    lines = Contours(cine.grid, eased.centre_mm, eased.endo_mm, eased.epi_mm, base_first)
    message = "The method could not track this ventricle. Frames without labels are interpolated, and not measured."
    return Delineation.from_lines(lines, eased.share.round(), (Flag(NOT_TRACKED, message),))


def _trace_frame(images: Images, frame: int, grid: Grid) -> _Traced:
    """Between labelled slices, the nearest stands in."""
    slices = range(grid.shape[0])
    labelled = np.array([index for index in slices if (frame, index) in images])
    rows = []
    for index in slices:
        nearest = labelled[np.abs(labelled - index).argmin()]
        endo, epi = borders_of(images[frame, nearest], grid)
        centre_mm = _centroid_mm(endo or epi)
        endo_mm = outlines.sector_radii_mm(endo or (), centre_mm, polar.LINES)
        epi_mm = endo_mm + _WALL_MM if epi is None else outlines.sector_radii_mm(epi, centre_mm, polar.LINES)
        rows.append((float(labelled[0] <= index <= labelled[-1]), centre_mm, endo_mm, np.maximum(epi_mm, endo_mm)))
    return _Traced(*(np.array(part) for part in zip(*rows, strict=True)))


def _easing_weights(labelled: list[int], frames: int) -> np.ndarray:
    """(frames, labelled frames) what each frame takes of the labelled ones before and after it."""
    knots = [labelled[-1] - frames, *labelled, labelled[0] + frames]
    position = np.interp(np.arange(frames), knots, np.arange(-1, len(labelled) + 1))
    before = np.floor(position).astype(int)
    progress = np.sin(np.pi / 2 * (position % 1))[:, None] ** 2
    rows = np.eye(len(labelled))
    return (1 - progress) * rows[before] + progress * rows[(before + 1) % len(labelled)]

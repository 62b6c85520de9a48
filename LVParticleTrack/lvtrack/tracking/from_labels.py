"""Tracking where the user has given labels, which outrank the method on where the ventricle is."""

from collections.abc import Callable

import numpy as np

from lvtrack.model import outlines, polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.labels import NOT_TRACKED, Labels, outlines_of
from lvtrack.model.landmarks import Landmarks

_WALL_MM = 8.0


def track_under(
    labels: Labels, cine: Cine, landmarks: Landmarks, track: Callable[[Landmarks], Delineation]
) -> Delineation:
    """As the method finds it; failing that, from a point in the labels; failing that, from the labels alone."""
    sizes = {image: outlines.area_mm2(outlines_of(packed, cine.grid)[0]) for image, packed in labels.few().items()}
    image, refusal = max(sizes, key=lambda image: sizes[image]), "The method follows another structure."
    middle_mm = outlines.centroid_mm(outlines_of(labels.images[image], cine.grid)[0] or (np.zeros((1, 2)),))
    for points in (landmarks, Landmarks(centre=cine.grid.point_within(middle_mm, image[1]))):
        try:
            if labels.lie_on((found := track(points)).lv):
                return found
        except LVTrackError as error:
            refusal = str(error)
    labels.check_fit()
    if len(labels.frames) < min(cine.frames, 2):
        raise LVTrackError(f"The ventricle cannot be tracked, and labels of one frame do not give its beat. {refusal}")
    return _interpolated(labels, cine)


def _interpolated(labels: Labels, cine: Cine) -> Delineation:
    """Each slice eases from one labelled frame to the next. Between labelled slices, the nearest stands in."""
    frames, grid = labels.frames, cine.grid
    table = np.zeros((len(frames), cine.slices, 3 + 2 * polar.LINES))
    for row, frame in zip(table, frames, strict=True):
        drawn = np.array([index for index in range(cine.slices) if (frame, index) in labels.images])
        for index in range(cine.slices):
            endo, epi = outlines_of(labels.images[frame, drawn[np.abs(drawn - index).argmin()]], grid)
            centre_mm = outlines.centroid_mm(endo or epi or (np.zeros((1, 2)),))
            endo_mm, epi_mm = (outlines.sector_radii_mm(own or (), centre_mm, polar.LINES) for own in (endo, epi))
            epi_mm = endo_mm + _WALL_MM if epi is None else np.maximum(epi_mm, endo_mm)
            row[index] = drawn[0] <= index <= drawn[-1], *centre_mm, *endo_mm, *epi_mm
    place = np.interp(
        np.arange(cine.frames),
        [frames[-1] - cine.frames, *frames, frames[0] + cine.frames],
        np.arange(-1, len(frames) + 1),
    )
    last, eased = np.floor(place).astype(int), np.sin(np.pi / 2 * (place % 1))[:, None, None] ** 2
    table = (1 - eased) * table[last] + eased * table[(last + 1) % len(frames)]
    share, centre_mm, endo_mm, epi_mm = np.split(table, [1, 3, 3 + polar.LINES], axis=-1)
    areas_mm2 = polar.area_mm2(epi_mm[frames[0], share[frames[0], :, 0] > 0])
    base_first = bool(areas_mm2 @ np.linspace(1, -1, len(areas_mm2)) >= 0)
    message = "The method could not track this ventricle. Frames without labels are interpolated, and not measured."
    lines = Contours(grid, centre_mm, endo_mm, epi_mm, base_first)
    return Delineation.from_lines(lines, share[..., 0].round(), (Flag(NOT_TRACKED, message),))

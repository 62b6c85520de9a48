"""The slices that hold a ring of wall at ED, in the coordinates in which motion is worked out.

Stack coordinates are millimetres on square axes: x and y as in the slices' plane, z from the top ring to the apex.
Each slice is moved within its plane so that the ventricle's axis is straight, which undoes breath-hold shifts.
"""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import PchipInterpolator

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours, centred, ringed, walled
from lvtrack.model.errors import LVTrackError
from lvtrack.motion import constants as tuned


@dataclass(frozen=True, eq=False)
class WallSlices:
    """Arrays run over these slices alone, from base to apex.

    slices: (slices,) their indices in the cine. z_mm: (slices,).
    offset_mm: (slices, 2) added to a plane point to give its stack x and y.
    seen: (frames, slices) bool, where there is a ring of wall. Elsewhere the three arrays below repeat ED.
    centre_mm: (frames, slices, 2) the cavity's centroid. endo_mm, epi_mm: (frames, slices, lines) from it.
    """

    cine: Cine
    contours: Contours
    ed_frame: int
    slices: np.ndarray
    z_mm: np.ndarray
    offset_mm: np.ndarray
    seen: np.ndarray
    centre_mm: np.ndarray
    endo_mm: np.ndarray
    epi_mm: np.ndarray

    @property
    def spacing_mm(self) -> float:
        return self.cine.grid.slice_spacing_mm

    @property
    def wall_mm2(self) -> np.ndarray:
        """(frames, slices, lines) the difference of the squared radii: twice the wall's area per radian."""
        return self.epi_mm**2 - self.endo_mm**2

    @property
    def axes(self) -> np.ndarray:
        """(3, 3) whose rows are the LPS directions of x, y and z."""
        grid = self.cine.grid
        return np.vstack([grid.axes.T, grid.normal * (2 * self.contours.base_first - 1)])

    def between(self, values: np.ndarray, z_mm: np.ndarray) -> np.ndarray:
        """Values (slices, ...) at any heights, by a cubic that does not overshoot. The end slices extend out."""
        if len(self.z_mm) == 1:
            return values[np.zeros(np.shape(z_mm), int)]
        return PchipInterpolator(self.z_mm, values)(np.clip(z_mm, self.z_mm[0], self.z_mm[-1]))

    def ed_shape(self, z_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The centre (..., 2), endocardial radii and `wall_mm2` (..., lines) at any heights on the ED frame."""
        ed = self.ed_frame
        endo_mm = np.sqrt(self.between(self.endo_mm[ed] ** 2, z_mm))  # Area, not radius, is smooth up to the apex.
        return self.between(self.centre_mm[ed], z_mm), endo_mm, self.between(self.wall_mm2[ed], z_mm)

    def sample(self, frame: int, points_mm: np.ndarray) -> np.ndarray:
        """Image values at each slice's stack points (slices, ..., 2)."""
        offset_mm = self.offset_mm.reshape(-1, *[1] * (points_mm.ndim - 2), 2)
        return polar.sample_images(self.cine.images[frame, self.slices], self.cine.grid.pixel_mm, points_mm - offset_mm)


def why_no_motion(contours: Contours, ed_frame: int) -> str | None:
    """The reason why the wall cannot be followed through the frames, or None if it can."""
    seen = ringed(contours)
    shared = (seen & seen[ed_frame]).any(axis=1)
    if shared.all():
        return None
    return f"Frame {shared.argmin()} has no ring of wall on a slice that has one at ED. Correct it to follow the wall."


def implausible(contours: Contours, ed_frame: int) -> np.ndarray:
    """(frames, slices) bool: rings so much wider than at ED that they cannot be the same wall, even an aneurysm's."""
    shared = ringed(contours) & ringed(contours)[ed_frame]
    size_mm = np.sqrt(polar.area_mm2(contours.endo_mm) + polar.area_mm2(contours.epi_mm))
    growth = np.ma.masked_array(size_mm / np.maximum(size_mm[ed_frame], 1e-9), ~shared)
    usual = np.maximum(np.ma.median(growth, axis=1, keepdims=True), 1)
    return np.ma.filled(growth > tuned.MOST_GROWTH_RATIO * usual, False)


def build_stack(cine: Cine, contours: Contours, ed_frame: int, align: bool = True) -> WallSlices:
    if reason := why_no_motion(contours, ed_frame):
        raise LVTrackError(reason)
    seen = ringed(contours)
    slices = np.flatnonzero(seen[ed_frame])[:: 1 if contours.base_first else -1]
    seen = (seen & ~implausible(contours, ed_frame))[:, slices]
    centre_mm, endo_mm, epi_mm = (
        np.where(seen[..., None], part[:, slices], part[ed_frame, slices]) for part in centred(contours, slice(None))
    )
    solid, angles = walled(endo_mm, epi_mm), polar.line_angles(endo_mm.shape[-1])
    for image in map(tuple, np.argwhere(solid.any(axis=-1) & ~solid.all(axis=-1))):  # Bridge the outflow tract.
        wall_mm = (epi_mm[image] - endo_mm[image])[solid[image]]
        epi_mm[image] = endo_mm[image] + np.interp(angles, angles[solid[image]], wall_mm, period=2 * np.pi)
    endo_mm = np.maximum(endo_mm, tuned.THINNEST_MM)
    epi_mm = np.maximum(epi_mm, endo_mm + tuned.THINNEST_MM)
    grid = cine.grid
    z_mm = np.abs(slices - slices[0]) * grid.slice_spacing_mm
    offset_mm = np.outer(slices, grid.steps_mm[:, 2] @ grid.steps_mm[:, :2] / grid.pixel_mm)
    if align and len(slices) > 2:
        middles_mm = polar.centroid_mm(centre_mm[ed_frame], epi_mm[ed_frame]) + offset_mm
        # The median of the slopes between pairs, so that one slice far out of line does not tilt the axis.
        upper, lower = np.triu_indices(len(slices), 1)
        slope = np.median((middles_mm[lower] - middles_mm[upper]) / (z_mm[lower] - z_mm[upper])[:, None], axis=0)
        shifts_mm = middles_mm - np.outer(z_mm, slope)
        offset_mm = offset_mm - shifts_mm + np.median(shifts_mm, axis=0)
    return WallSlices(cine, contours, ed_frame, slices, z_mm, offset_mm, seen, centre_mm + offset_mm, endo_mm, epi_mm)

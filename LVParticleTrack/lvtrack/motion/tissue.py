"""The tissue that each image shows, and the fit's terms from its contours and its elasticity."""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.descent import origins_mm
from lvtrack.motion.equations import ENDO, EPI, ROTATION, ROTATION_SLOPE, SHEAR, Residual
from lvtrack.motion.texture import LINES, angular_stretch, on_fine_lines

_SLOPE_STEP_RAD = 0.15
"""To either side, for a contour's slope round the ring."""
_SYSTOLE_POWER = 4
"""Of a frame's narrowing, for its weight: the frames near ES count most."""

# What an ablation puts in place of a term: enough to keep the equations solvable.
_UNCONSTRAINED_AREA_SD = 10.0
_UNCOUPLED_WEIGHT = 1e-3


class Tissue:
    """origin_mm: (frames, slices) its height at ED.

    ed_borders_mm: (2, frames, slices, LINES) the radii of its borders at ED.
    seen_at_ed: (frames, slices) bool, whether it lay within the stack then.
    contoured: (frames, slices) bool, whether the image's contours outline it. Each frame has some.
    shift_mm, centre_mm: (frames, slices, 2) how far its ring has moved since ED, and where to.
    twist_rad: (frames, slices) its expected rotation.
    """

    def __init__(self, stack: WallStack, heights_mm: np.ndarray, twist_rad: np.ndarray) -> None:
        self._stack = stack
        self.origin_mm = origins_mm(stack, heights_mm)
        ed_centre_mm, ed_endo_mm, ed_wall_mm2 = stack.ed_shape(self.origin_mm)
        ed_epi_mm = np.sqrt(ed_endo_mm**2 + ed_wall_mm2)
        self.ed_borders_mm = on_fine_lines(np.stack([ed_endo_mm, ed_epi_mm]))
        self._contours_mm = on_fine_lines(stack.borders_mm)

        beyond_mm = np.abs(self.origin_mm - self.origin_mm.clip(0, stack.z_mm[-1]))
        self.seen_at_ed = beyond_mm < tuned.MOST_BEYOND_SLICES * stack.spacing_mm
        usable = stack.has_ring & self.seen_at_ed & ~_shows_other_tissue(stack, ed_endo_mm, ed_wall_mm2)
        self.contoured = np.where(usable.any(axis=1, keepdims=True), usable, stack.has_ring)

        self.shift_mm = self._from_contoured(stack.centre_mm - ed_centre_mm)
        self.centre_mm = ed_centre_mm + self.shift_mm
        by_frame = zip(self.origin_mm, twist_rad, strict=True)
        self.twist_rad = np.array([np.interp(z_mm, stack.z_mm, rad) for z_mm, rad in by_frame])

        # A border that slopes through a thick slice is blurred, and depends on the descent.
        taper = np.zeros_like(self.ed_borders_mm)
        if len(stack.z_mm) > 1:
            taper = np.gradient(self.ed_borders_mm, stack.spacing_mm, axis=2)
        self._contour_sd_mm = np.hypot(tuned.BORDER_SD_MM, tuned.HEIGHT_SD_MM * taper)

    def borders_mm(self, fields: np.ndarray) -> np.ndarray:
        """(2, frames, slices, LINES) the radii that the fields give."""
        return self.ed_borders_mm * np.exp(fields[[ENDO, EPI]])

    def contoured_log_ratios(self) -> np.ndarray:
        """(frames, slices, 2) the log of each contour's mean radius over that at ED."""
        ratios = self._contours_mm.mean(axis=-1) / self.ed_borders_mm.mean(axis=-1)
        return self._from_contoured(np.moveaxis(np.log(ratios), 0, -1))

    def residuals(
        self, fields: np.ndarray, incompressible: bool, coupled: bool
    ) -> tuple[list[Residual], list[Residual]]:
        """Those within each slice, and those that are to change little between slices."""
        borders_mm = self.borders_mm(fields)
        stretch, stretch_jacobian = self._log_stretch(fields, borders_mm)
        # The model's error grows with the deformation, so a wall at rest is held far more firmly.
        rms_stretch = np.sqrt(np.square(stretch).mean(axis=(1, 2), keepdims=True))
        compliance = np.clip(rms_stretch / tuned.BEATING_STRETCH, tuned.LEAST_COMPLIANCE, 1)
        area_sd = tuned.AREA_SD_AT_REST + tuned.AREA_SD_PER_STRETCH * rms_stretch

        # Its tails are heavy: slight unevenness is mostly error, but a sector that stands out is not.
        unevenness = stretch - stretch.mean(axis=-1, keepdims=True)
        unevenness_sd = np.hypot(compliance * tuned.STRETCH_SD_AROUND, tuned.STRETCH_SD_PER_UNEVENNESS * unevenness)
        within_slices = [
            self._contour_residual(ENDO, fields, borders_mm[ENDO]),
            self._contour_residual(EPI, fields, borders_mm[EPI]),
            self._area_residual(fields, borders_mm, area_sd if incompressible else _UNCONSTRAINED_AREA_SD),
            Residual(fields[SHEAR], {SHEAR: 1.0}, 1 / (compliance * tuned.SHEAR_SD_RAD**2)),
            Residual(unevenness, stretch_jacobian, unevenness_sd**-2),
        ]

        coupling = tuned.ALONG_MM / self._stack.spacing_mm
        if not coupled:
            coupling *= _UNCOUPLED_WEIGHT
        sliding_rad = fields[ROTATION] - self.twist_rad[..., None]
        between_slices = [
            Residual(stretch, stretch_jacobian, coupling / (compliance * tuned.STRETCH_SD_ALONG) ** 2),
            Residual(sliding_rad, {ROTATION: 1.0}, coupling / tuned.ROTATION_SD_ALONG_RAD**2),
        ]
        return within_slices, between_slices

    def _log_stretch(
        self, fields: np.ndarray, borders_mm: np.ndarray
    ) -> tuple[np.ndarray, dict[int, np.ndarray | float]]:
        """(frames, slices, LINES) round the mid-wall, with its Jacobian."""
        endo_mm2, epi_mm2 = borders_mm**2
        total_mm2 = endo_mm2 + epi_mm2
        radius_ratio = np.sqrt(total_mm2 / np.sum(self.ed_borders_mm**2, axis=0))
        angle_ratio = angular_stretch(fields)
        jacobian = {ENDO: endo_mm2 / total_mm2, EPI: epi_mm2 / total_mm2, ROTATION_SLOPE: 1 / angle_ratio}
        return np.log(angle_ratio * radius_ratio), jacobian

    def _area_residual(self, fields: np.ndarray, borders_mm: np.ndarray, sd: np.ndarray | float) -> Residual:
        """Every sector's area grows alike. By how much is left to the long axis's shortening."""
        endo_mm2, epi_mm2 = borders_mm**2
        ed_endo_mm2, ed_epi_mm2 = self.ed_borders_mm**2
        angle_ratio = angular_stretch(fields)
        per_mm2 = angle_ratio / (ed_epi_mm2 - ed_endo_mm2)
        area_ratio = (epi_mm2 - endo_mm2) * per_mm2
        jacobian = {
            ENDO: -2 * endo_mm2 * per_mm2,
            EPI: 2 * epi_mm2 * per_mm2,
            ROTATION_SLOPE: area_ratio / angle_ratio,
        }
        by_frame = zip(area_ratio.mean(axis=-1), self.contoured, strict=True)
        usual_ratio = np.array([np.median(ratios[used]) for ratios, used in by_frame])
        return Residual(area_ratio - usual_ratio[:, None, None], jacobian, sd**-2)

    def _contour_residual(self, border: int, fields: np.ndarray, radii_mm: np.ndarray) -> Residual:
        """The gap to the contour. Its corners and bends also say where along it the tissue lies."""
        from_mid_wall = -0.5 if border == ENDO else 0.5
        angles = polar.line_angles(LINES) + fields[ROTATION] + from_mid_wall * fields[SHEAR]
        before_mm, contour_mm, after_mm = (
            polar.radius_at(self._contours_mm[border], angles + step_rad)
            for step_rad in (-_SLOPE_STEP_RAD, 0, _SLOPE_STEP_RAD)
        )
        gap_mm = radii_mm - contour_mm
        by_angle_mm = (before_mm - after_mm) / (2 * _SLOPE_STEP_RAD)
        jacobian = {border: radii_mm, ROTATION: by_angle_mm, SHEAR: from_mid_wall * by_angle_mm}
        # A large gap widens its own variance, so that a stray contour gives way.
        variance_mm2 = self._contour_sd_mm[border] ** 2 + (gap_mm / 2) ** 2
        return Residual(gap_mm, jacobian, self.contoured[..., None] / variance_mm2)

    def _from_contoured(self, values: np.ndarray) -> np.ndarray:
        """Values (frames, slices, n), with the other images' interpolated from the contoured."""
        z_mm = self._stack.z_mm
        by_frame = zip(values, self.contoured, strict=True)
        return np.array([linear_weights(z_mm, z_mm[used]) @ each[used] for each, used in by_frame])


def _shows_other_tissue(stack: WallStack, ed_endo_mm: np.ndarray, ed_wall_mm2: np.ndarray) -> np.ndarray:
    """(slices,) bool: apical rings that narrow more than the rest, and yet lose much of their wall.

    Wall is not lost, so these show tissue from nearer the apex, or stray contours. Each slice is
    judged once for the whole cycle, which keeps the curves smooth.
    """
    cavity_ratio = stack.endo_mm.mean(axis=-1) / ed_endo_mm.mean(axis=-1)
    cavity_ratio = np.ma.masked_array(cavity_ratio, ~stack.has_ring)
    wall_ratio = stack.wall_mm2.sum(axis=-1) / ed_wall_mm2.sum(axis=-1)
    wall_ratio = np.ma.masked_array(wall_ratio, ~stack.has_ring)
    narrowing = np.maximum(1 - np.ma.median(cavity_ratio, axis=1), 0)
    frame_weights = narrowing**_SYSTOLE_POWER + 1e-12

    def over_median_in_systole(ratio: np.ndarray) -> np.ndarray:
        over_median = ratio / np.ma.median(ratio, axis=1, keepdims=True)
        return np.ma.average(over_median, axis=0, weights=frame_weights)

    narrows_more = over_median_in_systole(cavity_ratio) < 1
    loses_wall = over_median_in_systole(wall_ratio) < tuned.LEAST_WALL_KEPT
    apical = stack.z_mm > stack.z_mm[-1] / 2
    return apical & np.ma.filled(narrows_more & loses_wall, False)

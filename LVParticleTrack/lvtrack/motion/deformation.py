"""The wall's deformation ring by ring, in a form that holds for large strain."""

from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import DEPTHS, WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.descent import axial_stretch


@dataclass(frozen=True, eq=False)
class Deformation:
    """What has become, on each frame, of the tissue on each line of each slice at ED.

    shift_mm: (frames, slices, 3) of the ring's centre. The others are (frames, slices, lines).
    rotation_rad: of the line about that centre.
    endo_ratio, wall_ratio: of `WallStack.endo_mm` and of its `wall_mm2` to their values at ED.
    shear_rad: the epicardium's rotation less the endocardium's.
    """

    shift_mm: np.ndarray
    rotation_rad: np.ndarray
    endo_ratio: np.ndarray
    wall_ratio: np.ndarray
    shear_rad: np.ndarray

    @classmethod
    def at_rest(cls, stack: WallStack) -> "Deformation":
        zeros = np.zeros_like(stack.endo_mm)
        ones = np.ones_like(stack.endo_mm)
        shift_mm = np.zeros((*stack.has_ring.shape, 3))
        return cls(shift_mm, rotation_rad=zeros, endo_ratio=ones, wall_ratio=ones, shear_rad=zeros)

    def positions_mm(self, stack: WallStack, z_mm: np.ndarray) -> np.ndarray:
        """(frames, DEPTHS, heights, lines, 3) of the tissue that lies at these heights at ED."""
        weights = linear_weights(z_mm, stack.z_mm)

        def at_heights(values: np.ndarray) -> np.ndarray:
            return (weights @ values)[:, None]

        depths = DEPTHS[:, None, None]
        ed_centre_mm, ed_endo_mm, ed_wall_mm2 = stack.ed_shape(z_mm)
        ed_epi_mm = np.sqrt(ed_endo_mm**2 + ed_wall_mm2)
        ed_radii_mm = ed_endo_mm + depths * (ed_epi_mm - ed_endo_mm)

        # The wall between the endocardium and a layer grows in area as the whole wall does.
        endo_mm = at_heights(self.endo_ratio) * ed_endo_mm
        wall_within_mm2 = at_heights(self.wall_ratio) * (ed_radii_mm**2 - ed_endo_mm**2)
        radii_mm = np.sqrt(endo_mm**2 + wall_within_mm2)

        angles = polar.line_angles(ed_endo_mm.shape[-1]) + at_heights(self.rotation_rad)
        angles = angles + (depths - 0.5) * at_heights(self.shear_rad)
        outwards = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
        centres_mm = np.column_stack([ed_centre_mm, z_mm]) + at_heights(self.shift_mm)
        return centres_mm[..., None, :] + radii_mm[..., None] * outwards

    def conserving_volume(self, stack: WallStack) -> "Deformation":
        """With the wall scaled by one factor a frame, so that the median ring keeps its volume.

        What the long axis's shortening leaves unexplained is the contours' error: in systole they
        take in the packed trabeculae. Differences between rings and between sectors stay.
        """
        ed_endo_mm = stack.endo_mm[stack.ed_frame]
        ed_wall_mm2 = stack.wall_mm2[stack.ed_frame]
        area_ratio = np.sum(self.wall_ratio * ed_wall_mm2, axis=-1) / ed_wall_mm2.sum(axis=-1)
        length_ratio = axial_stretch(stack, stack.z_mm + self.shift_mm[..., 2])
        volume_ratio = np.median(area_ratio, axis=1) * length_ratio
        wall_ratio = self.wall_ratio / volume_ratio[:, None, None]

        excess_mm2 = (self.wall_ratio - wall_ratio) * ed_wall_mm2
        to_cavity = np.where(excess_mm2 > 0, tuned.ENDO_FRACTION_OF_EXCESS, tuned.ENDO_FRACTION_OF_DEFICIT)
        cavity_change = to_cavity * excess_mm2 / np.square(self.endo_ratio * ed_endo_mm)
        # A nearly closed cavity would otherwise change its radius out of all proportion.
        cavity_change = np.clip(cavity_change, -tuned.MOST_CAVITY_CHANGE, tuned.MOST_CAVITY_CHANGE)
        endo_ratio = self.endo_ratio * np.sqrt(1 + cavity_change)
        return replace(self, endo_ratio=endo_ratio, wall_ratio=wall_ratio)

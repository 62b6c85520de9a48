"""The wall's deformation ring by ring, which holds for large strain, and which contours bear on it."""

from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import DEPTHS, WallStack
from lvtrack.motion import constants as tuned


@dataclass(frozen=True, eq=False)
class Prediction:
    """What has become, on each frame, of the tissue on each line of each slice at ED.

    shift_mm: (frames, slices, 3) of the ring's centre. The others are (frames, slices, lines).
    turn_rad: of the line about that centre. endo_ratio, wall_ratio: of `WallStack.endo_mm` and its `wall_mm2` to ED.
    shear_rad: the epicardium's turn less the endocardium's.
    """

    shift_mm: np.ndarray
    turn_rad: np.ndarray
    endo_ratio: np.ndarray
    wall_ratio: np.ndarray
    shear_rad: np.ndarray

    def positions_mm(self, stack: WallStack, z_mm: np.ndarray) -> np.ndarray:
        """(frames, depths, heights, lines, 3) positions of the tissue at these ED heights and shares of the wall."""
        weights = linear_weights(z_mm, stack.z_mm)
        centre_mm, endo_mm, wall_mm2 = stack.ed_shape(z_mm)
        ed_mm = endo_mm + DEPTHS[:, None, None] * (np.sqrt(endo_mm**2 + wall_mm2) - endo_mm)
        inner_mm2 = np.square(weights @ self.endo_ratio * endo_mm)
        radii_mm = np.sqrt(inner_mm2[:, None] + (weights @ self.wall_ratio)[:, None] * (ed_mm**2 - endo_mm**2))
        angles = polar.line_angles(endo_mm.shape[-1]) + weights @ self.turn_rad
        angles = angles[:, None] + (DEPTHS[:, None, None] - 0.5) * (weights @ self.shear_rad)[:, None]
        outwards = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
        middles_mm = np.column_stack([centre_mm, z_mm]) + weights @ self.shift_mm
        return middles_mm[:, None, :, None] + radii_mm[..., None] * outwards


def drawn_images(stack: WallStack, within: np.ndarray, ed_endo_mm: np.ndarray, ed_wall_mm2: np.ndarray) -> np.ndarray:
    """(frames, slices) bool: the images whose contours outline tissue with that ED shape. Each frame has some."""
    drawn = stack.has_ring & within & ~_other_tissue(stack, ed_endo_mm, ed_wall_mm2)
    return np.where(drawn.any(axis=1, keepdims=True), drawn, stack.has_ring)


def conserve_volume(stack: WallStack, deformation: Prediction) -> Prediction:
    """Scale the wall's thickness, mostly from within, by one factor a frame, so that the median ring keeps its volume.

    What the long axis's shortening leaves unexplained is the contours' error: in systole they take in the packed
    trabeculae. Differences between rings and between sectors stay as the contours have them.
    """
    heights_mm = stack.z_mm + deformation.shift_mm[..., 2]
    stretch = (heights_mm[:, -1] - heights_mm[:, 0]) / stack.z_mm[-1]
    ed_endo_mm, ed_wall_mm2 = stack.endo_mm[stack.ed_frame], stack.wall_mm2[stack.ed_frame]
    growth = np.median(np.sum(deformation.wall_ratio * ed_wall_mm2, axis=-1) / ed_wall_mm2.sum(axis=-1), axis=1)
    wall_ratio = deformation.wall_ratio / (growth * stretch)[:, None, None]
    gained = (deformation.wall_ratio - wall_ratio) * ed_wall_mm2 / np.square(deformation.endo_ratio * ed_endo_mm)
    # A nearly closed cavity must not take its full share, which would change its radius out of all proportion.
    gained = np.clip(
        np.where(gained > 0, tuned.ENDO_SHARE_OF_EXCESS, 0.5) * gained,
        -tuned.MOST_CAVITY_CHANGE_SHARE,
        tuned.MOST_CAVITY_CHANGE_SHARE,
    )
    return replace(deformation, endo_ratio=deformation.endo_ratio * np.sqrt(1 + gained), wall_ratio=wall_ratio)


def at_rest(stack: WallStack) -> Prediction:
    ones = np.ones_like(stack.endo_mm)
    return Prediction(np.zeros((*stack.has_ring.shape, 3)), 0 * ones, ones, ones, 0 * ones)


def _other_tissue(stack: WallStack, ed_endo_mm: np.ndarray, ed_wall_mm2: np.ndarray) -> np.ndarray:
    """(slices,) bool: apical rings that narrow more than the rest in systole, and yet lose much of their wall.

    Wall is not lost, so these show tissue from nearer the apex, or stray contours: their narrowing is not strain.
    Each slice is judged once for the whole cycle, which keeps the curves smooth.
    """
    ratios = [stack.endo_mm.mean(axis=-1) / ed_endo_mm.mean(axis=-1), stack.wall_mm2.sum(axis=-1) / ed_wall_mm2.sum(-1)]
    cavity, wall = (np.ma.masked_array(ratio, ~stack.has_ring) for ratio in ratios)
    systole = np.maximum(1 - np.ma.median(cavity, axis=1), 0) ** 4 + 1e-12
    narrowing, kept = (
        np.ma.average(ratio / np.ma.median(ratio, axis=1, keepdims=True), axis=0, weights=systole)
        for ratio in (cavity, wall)
    )
    apical = stack.z_mm > stack.z_mm[-1] / 2
    return apical & np.ma.filled((narrowing < 1) & (kept < tuned.LEAST_WALL_KEPT_SHARE), False)

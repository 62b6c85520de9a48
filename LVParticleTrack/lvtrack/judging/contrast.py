"""Whether the images show blood and wall where labels do. It is the one evidence that needs no tracked heart."""

from typing import NamedTuple

import numpy as np

from lvtrack.judging import shapes
from lvtrack.judging.names import CAVITY, FILLED, WALL
from lvtrack.judging.roles import Roles, having
from lvtrack.model.grid import Grid

# Experts' labels have over 0.6, or 0.53 for a cavity alone. Nearly all of another heart's have less than the first.
NO_CONTRAST = 0.42
SOUND_CONTRAST = 0.52
_RIM_MM = 5.0


class Voxels(NamedTuple):
    """Those of a cavity and its wall. Each field is (voxels,)."""

    slice: np.ndarray
    row: np.ndarray
    column: np.ndarray
    is_cavity: np.ndarray


def voxels_of(roles: Roles, grid: Grid) -> Voxels:
    """A rim stands in for a wall that is not given, and a wall's hole for its cavity."""
    rim_px = np.rint(_RIM_MM / grid.pixel_mm[::-1]).astype(int)
    cavity = np.zeros(grid.shape, bool)
    wall = np.zeros(grid.shape, bool)
    for index, regions in shapes.by_slice(having(roles, CAVITY, WALL, FILLED)).items():
        cavity[index] = shapes.mask_of(having(roles, CAVITY, among=regions), grid.shape[1:])
        wall[index] = shapes.mask_of(having(roles, WALL, FILLED, among=regions), grid.shape[1:])
        if not cavity[index].any():
            cavity[index] = shapes.spanned(wall[index]) & ~wall[index]
        elif not wall[index].any():
            for axis, width_px in enumerate(rim_px):
                wall[index] |= np.roll(cavity[index], width_px, axis) | np.roll(cavity[index], -width_px, axis)
    slices, rows, columns = np.nonzero(cavity | wall)
    return Voxels(slices, rows, columns, cavity[slices, rows, columns])


def contrast(images: np.ndarray, voxels: Voxels) -> float:
    """From 0 to 1: the correlation of brightness with being cavity, slice by slice since coils shade each otherwise.

    Blood may be the darker, and a blank slice says nothing.
    """

    def slice_sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(voxels.slice, values)

    def less_slice_means(values: np.ndarray) -> np.ndarray:
        means = slice_sums(values) / np.maximum(np.bincount(voxels.slice), 1)
        return values - means[voxels.slice]

    brightness = less_slice_means(images[voxels.slice, voxels.row, voxels.column].astype(float))
    cavity = less_slice_means(voxels.is_cavity)
    brightness_squares = slice_sums(brightness**2)
    cavity_squares = slice_sums(cavity**2)
    correlations = slice_sums(brightness * cavity) / np.sqrt(np.maximum(brightness_squares * cavity_squares, 1e-300))
    weights = cavity_squares * (brightness_squares > 0)
    return float(abs(correlations @ weights) / (weights.sum() + 1e-9))

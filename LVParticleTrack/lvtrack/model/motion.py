"""The wall's motion, and its smooth extension to the space round it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lvtrack.model.grid import Grid

CARRIED_MM, _STILL_MM = 12.0, 45.0
"""Space moves fully with the wall out to the first distance from it, and not at all beyond the second."""
_MOST_RINGS = 14
_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Motion:
    """Where each piece of the wall is on every frame. Points are LPS millimetres throughout.

    wall_mm: (frames, 3, rings, lines, 3) material points on the endocardium, mid-wall and epicardium. Rings run from
        base to apex; on `ed_frame` the rings lie in the slices.
    base_descent_mm: (frames,) how far the top ring has moved towards the apex since ED.
    deviation: (frames, rings, lines) what the evidence leaves open of the log stretch round the wall, where known.
    """

    wall_mm: np.ndarray
    ed_frame: int
    base_descent_mm: np.ndarray
    deviation: np.ndarray | None = None

    @property
    def frames(self) -> int:
        return len(self.wall_mm)

    @property
    def rings(self) -> int:
        return self.wall_mm.shape[2]

    def track(self, points_mm: ArrayLike, start: int = 0) -> np.ndarray:
        """(frames, ..., 3) positions of the points (..., 3) that are given on frame `start`."""
        return self._carry(np.asarray(points_mm, float), start, np.arange(self.frames))

    def move(self, points_mm: ArrayLike, frame: int, start: int = 0) -> np.ndarray:
        """Positions (..., 3) on `frame` of the points (..., 3) that are given on frame `start`."""
        return self._carry(np.asarray(points_mm, float), start, np.array([frame]))[0]

    def field_grid(self, spacing_mm: float = 5.0) -> Grid:
        """A grid along the LPS axes that holds all that moves: the displacement is zero on its faces."""
        points_mm = self.wall_mm.reshape(-1, 3)
        low_mm, high_mm = points_mm.min(axis=0) - _STILL_MM, points_mm.max(axis=0) + _STILL_MM
        columns, rows, slices = (np.ceil((high_mm - low_mm) / spacing_mm).astype(int) + 1).tolist()
        return Grid((slices, rows, columns), low_mm, np.eye(3) * spacing_mm)

    def resampling_field_mm(self, grid: Grid, frame: int, start: int = 0) -> np.ndarray:
        """(slices, rows, columns, 3) LPS vectors from each voxel on `frame` to where its tissue was on `start`.

        This is the direction of ITK's displacement fields and of Slicer's "from parent": a node that shows frame
        `start` and is put under this transform moves to `frame`.
        """
        points_mm = grid.origin_mm + np.moveaxis(np.indices(grid.shape)[::-1], 0, -1) @ grid.steps_mm.T
        return self.move(points_mm, start, frame) - points_mm

    def _carry(self, points_mm: np.ndarray, start: int, frames: np.ndarray) -> np.ndarray:
        """A biharmonic spline through the wall's displacements, which keeps rigid and affine motion exact."""
        rings = np.unique(np.rint(np.linspace(0, self.wall_mm.shape[2] - 1, _MOST_RINGS)).astype(int))
        knots_mm = self.wall_mm[:, :, rings, ::2].reshape(self.frames, -1, 3)
        middle_mm = knots_mm[start].mean(axis=0)
        source_mm = knots_mm[start] - middle_mm
        shifts_mm = np.moveaxis(knots_mm[frames] - knots_mm[start], 0, 1).reshape(len(source_mm), -1)
        affine = np.column_stack([np.ones(len(source_mm)), source_mm])
        # The slight slack keeps the system solvable where knots meet, or all lie in one slice.
        kernel = np.sqrt(_squared_mm2(source_mm, source_mm)) - 0.01 * np.eye(len(source_mm))
        system = np.block([[kernel, affine], [affine.T, 1e-6 * np.eye(4)]])
        weights = np.linalg.solve(system, np.vstack([shifts_mm, np.zeros((4, shifts_mm.shape[1]))]))

        flat_mm = points_mm.reshape(-1, 3) - middle_mm
        moved_mm = np.zeros((len(flat_mm), shifts_mm.shape[1]))
        near = np.flatnonzero(_squared_mm2(flat_mm, source_mm[::13]).min(axis=1) < (_STILL_MM + 15) ** 2)
        for first in range(0, len(near), _BLOCK):
            block_mm = flat_mm[block := near[first : first + _BLOCK]]
            distances_mm = np.sqrt(squared_mm2 := _squared_mm2(block_mm, source_mm), out=squared_mm2)
            away = np.clip((distances_mm.min(axis=1) - CARRIED_MM) / (_STILL_MM - CARRIED_MM), 0, 1)
            spline_mm = distances_mm @ weights[:-4] + weights[-4] + block_mm @ weights[-3:]
            moved_mm[block] = spline_mm * (1 - away**2 * (3 - 2 * away))[:, None]
        return points_mm + np.moveaxis(moved_mm.reshape(*points_mm.shape[:-1], len(frames), 3), -2, 0)


def linear_weights(wanted: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(wanted, known) matrix that interpolates linearly between rising positions, and holds the end values beyond."""
    return np.column_stack([np.interp(wanted, known, unit) for unit in np.eye(len(known))])


def _squared_mm2(points_mm: np.ndarray, knots_mm: np.ndarray) -> np.ndarray:
    """(points, knots) squared distances, as one product. A trace is added, so that rounding leaves none below 0."""
    ones, squares = np.ones(len(points_mm)), np.vecdot(points_mm, points_mm)
    knots = np.vstack([-2 * knots_mm.T, np.vecdot(knots_mm, knots_mm) + 1e-8, np.ones(len(knots_mm))])
    return np.column_stack([points_mm, ones, squares]) @ knots

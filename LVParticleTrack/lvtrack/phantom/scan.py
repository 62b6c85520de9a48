"""How the phantom is imaged."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.grid import Grid

_BASE_LPS_MM = np.array([18.0, -22.0, 31.0])
_FIELD_CENTRE_MM = np.array([-9.0, 4.0])
"""In heart coordinates: the ventricle is never quite in the middle."""
_FIRST_SLICE_SPACINGS = 0.6
_INFERIOR_LPS = np.array([0.0, 0.0, -1.0])
_POSTERIOR_LPS = np.array([0.0, 1.0, 0.0])


@dataclass(frozen=True)
class Scan:
    """The stack is centred on the ventricle, whose first slice lies 0.6 spacings below the base.

    matrix: rows and columns, or one number for both.
    pixel_mm: along a row and down a column, or one number for both.
    spacing_mm: between slices, which are 80% as thick.
    long_axis: LPS direction from base to apex.
    rotation_deg, flipped, base_first: turn the image, mirror it, and order the slices.
    breath_hold_mm: standard deviation of each slice's shift along either axis of its plane.
    noise: standard deviation, as a fraction of the blood's signal.
    shading: the fall in the log of the coil's gain over 100 mm from the chest wall.
    """

    frames: int = 20
    slices: int = 12
    matrix: int | tuple[int, int] = 144
    pixel_mm: float | tuple[float, float] = 1.5
    spacing_mm: float = 10.0
    long_axis: tuple[float, float, float] = (0.66, -0.58, -0.48)
    rotation_deg: float = 0.0
    flipped: bool = False
    base_first: bool = True
    cycle_ms: float = 900.0
    breath_hold_mm: float = 0.0
    noise: float = 0.025
    shading: float = 0.4
    seed: int = 0

    def heart_axes(self) -> np.ndarray:
        """(3, 3) whose columns are the heart's x, y and z in LPS."""
        z = np.array(self.long_axis) / np.linalg.norm(self.long_axis)
        is_upright = abs(z @ _INFERIOR_LPS) >= 0.9
        down = _POSTERIOR_LPS if is_upright else _INFERIOR_LPS
        y = down - (down @ z) * z
        y /= np.linalg.norm(y)
        return np.column_stack([np.cross(z, y), y, z])

    def to_lps(self, heart_mm: np.ndarray) -> np.ndarray:
        return _BASE_LPS_MM + heart_mm @ self.heart_axes().T

    def to_heart(self, lps_mm: np.ndarray) -> np.ndarray:
        return (lps_mm - _BASE_LPS_MM) @ self.heart_axes()

    def image_axes(self) -> np.ndarray:
        """(2, 2) whose columns are the plane's x and y in heart coordinates."""
        angle = np.radians(self.rotation_deg)
        x_axis = np.array([np.cos(angle), np.sin(angle)])
        y_axis = np.array([-np.sin(angle), np.cos(angle)])
        return np.column_stack([-x_axis if self.flipped else x_axis, y_axis])

    def depths_mm(self, length_mm: float) -> np.ndarray:
        """(slices,) each slice's z, for a cavity of that length."""
        above_base = np.floor((self.slices - length_mm / self.spacing_mm) / 2 + 0.25)
        from_base_mm = (np.arange(self.slices) - above_base + _FIRST_SLICE_SPACINGS) * self.spacing_mm
        return from_base_mm if self.base_first else np.flip(from_base_mm)

    def grid(self, length_mm: float) -> Grid:
        rows, columns = np.broadcast_to(self.matrix, 2).tolist()
        steps_mm = np.zeros((3, 3))
        steps_mm[2, 2] = self.spacing_mm if self.base_first else -self.spacing_mm
        steps_mm[:2, :2] = self.image_axes() * self.pixel_mm
        corner_mm = _FIELD_CENTRE_MM - steps_mm[:2, :2] @ [(columns - 1) / 2, (rows - 1) / 2]
        origin_mm = self.to_lps(np.append(corner_mm, self.depths_mm(length_mm)[0]))
        return Grid((self.slices, rows, columns), origin_mm, self.heart_axes() @ steps_mm)

"""Refusing images that hold no short-axis ventricle, and clicks that miss it."""

import numpy as np

from lvtrack import polar
from lvtrack.errors import LVTrackError
from lvtrack.grid import Grid
from lvtrack.landmarks import Point
from lvtrack.segmentation.particle.evidence import Evidence
from lvtrack.segmentation.particle.inputs import RING

_CLEAR_SPREAD_MM = 2.0
_LEAST_WALL_RADIUS_MM = 14.0
_CLICK_MISS_MM = 10.0


def check_ventricle(evidence: Evidence) -> None:
    """At least two neighbouring slices, where there are several, must show a clear ring of wall round a cavity."""
    mean_mm, variance_mm2 = evidence.moments()
    clear = (
        (evidence.kinds[..., RING] > 0.8)
        & (np.sqrt(variance_mm2).mean(axis=(-2, -1)) < _CLEAR_SPREAD_MM)
        & (mean_mm[:, :, 1].mean(axis=-1) > _LEAST_WALL_RADIUS_MM)
    ).mean(axis=0) >= 0.5
    if not (clear[1:] & clear[:-1] if len(clear) > 2 else clear).any():
        raise LVTrackError(
            "No left ventricle was found. Check that this is a short-axis bright-blood cine with the right pixel "
            "size; if it is, place `centre` in the cavity on a middle slice."
        )


def check_clicks(clicks: dict[str, Point], centre_mm: np.ndarray, radii_mm: np.ndarray, grid: Grid) -> None:
    """Each click must lie in or near the wall found on its slice and on the slices beside it."""
    for name, point in clicks.items():
        plane_mm, index = grid.locate(point)
        x_mm, y_mm = np.moveaxis(plane_mm - centre_mm, -1, 0)
        reach_mm = polar.radius_at(radii_mm[:, :, 1], np.arctan2(y_mm, x_mm)[..., None])[..., 0]
        outside_mm = (np.hypot(x_mm, y_mm) - reach_mm).min(axis=0)
        if outside_mm[max(index - 1, 0) : index + 2].max() > _CLICK_MISS_MM + 0.5 * grid.slice_spacing_mm:
            raise LVTrackError(f"`{name}` on slice {index} is not in the left ventricle. Move it into the cavity.")

"""Refusing images that hold no short-axis ventricle, and clicks that miss it."""

import numpy as np

from lvtrack import polar
from lvtrack.errors import LVTrackError
from lvtrack.grid import Grid
from lvtrack.landmarks import Point
from lvtrack.segmentation.particle.evidence import Evidence
from lvtrack.segmentation.particle.inputs import NOTHING, RING

_CLEAR_SPREAD_MM = 2.0
_LEAST_WALL_RADIUS_MM = 14.0
_CLICK_MISS_MM, _CLICK_REACH_MM = 12.0, 25.0


def check_ventricle(evidence: Evidence) -> None:
    """At least two neighbouring slices, where there are several, must show a clear ring of wall round a cavity."""
    clear = _clear_rings(evidence).mean(axis=0) >= 0.5
    if not (clear[1:] & clear[:-1] if len(clear) > 2 else clear).any():
        raise LVTrackError(
            "No left ventricle was found. Check that this is a short-axis bright-blood cine with the right pixel "
            "size; if it is, place `centre` in the cavity on a middle slice."
        )


def check_slices(kinds: np.ndarray, cavity: np.ndarray) -> None:
    """A slice that never shows a heart, between slices that do, would put made-up borders into the volumes."""
    shown = np.flatnonzero((np.median(kinds[..., RING], axis=0) > 0.8) & cavity.any(axis=0))
    lost = np.flatnonzero(kinds[..., NOTHING].min(axis=0) > 0.9)
    for index in lost[(lost > shown.min(initial=len(cavity[0]))) & (lost < shown.max(initial=0))]:
        raise LVTrackError(
            f"Slice {index} shows no ventricle although the slices either side do. Check that its images are intact "
            "and in line with the others; if the ventricle ends before it, place `base` and `apex`."
        )


def check_clicks(clicks: dict[str, Point], evidence: Evidence, grid: Grid) -> None:
    """A ring must show on or beside each click's slice, and the click must lie in or near it."""
    epi_mm, ring = evidence.moments[0][:, :, 1], _clear_rings(evidence)
    for name, point in clicks.items():
        plane_mm, index = grid.locate(point)
        x_mm, y_mm = np.moveaxis(plane_mm - evidence.centre_mm, -1, 0)
        outside_mm = np.hypot(x_mm, y_mm) - polar.radius_at(epi_mm, np.arctan2(y_mm, x_mm)[..., None])[..., 0]
        near = np.abs(np.arange(grid.shape[0]) - index) * grid.slice_spacing_mm <= _CLICK_REACH_MM
        rings = ring.any(axis=0) & near
        if not rings.any() or outside_mm.min(axis=0)[rings].max() > _CLICK_MISS_MM:
            raise LVTrackError(f"`{name}` on slice {index} is not in the left ventricle. Move it into the cavity.")


def _clear_rings(evidence: Evidence) -> np.ndarray:
    """(frames, slices) bool: the images that beyond doubt show a ring of wall round a cavity."""
    mean_mm, variance_mm2 = evidence.moments
    return (
        (evidence.kinds[..., RING] > 0.8)
        & (np.sqrt(variance_mm2).mean(axis=(-2, -1)) < _CLEAR_SPREAD_MM)
        & (mean_mm[:, :, 1].mean(axis=-1) > _LEAST_WALL_RADIUS_MM)
    )

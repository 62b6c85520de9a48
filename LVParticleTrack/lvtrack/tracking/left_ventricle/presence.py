"""Making sure of the ventricle: images that hold none, and clicks that miss it, are refused."""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import Point
from lvtrack.observation.inputs import CAP, LEVEL_EDGES
from lvtrack.runtime.progress import Progress, portion
from lvtrack.tracking.left_ventricle.choices import BELIEVED
from lvtrack.tracking.left_ventricle.evidence import Evidence, gather
from lvtrack.tracking.left_ventricle.locator import locate
from lvtrack.tracking.left_ventricle.ventricle import Particles

_CLEAR_SPREAD_MM = 2.0
_CONVINCING_SHARE, _CONVINCING_BEAT = 0.5, 0.15
_LEAST_WALL_RADIUS_MM, _LEAST_CAVITY_MM = 14.0, 8.5
_MOST_CARRIED, _MOST_DISORDER, _CLEAR_LEVEL_STEP = 0.4, 0.08, 0.15
_CLICK_MISS_MM, _AXIS_TILT = 6.0, 0.4


def find_ventricle(cine: Cine, clicks: dict[str, Point], progress: Progress) -> Evidence:
    """The readings of a ventricle that agrees with the clicks."""
    progress(0, "Finding the ventricle")
    points = list(clicks.values())
    rough_mm = locate(cine, points)
    evidence = gather(cine, rough_mm, progress)
    objection = _objection(evidence, clicks, cine.grid)
    convincing = _clear_rings(evidence).mean() >= _CONVINCING_SHARE and _beat(evidence) >= _CONVINCING_BEAT
    if objection or not (clicks or convincing):
        # The locator may have taken another structure, such as an enlarged right ventricle. Its rival, the clicked
        # one or else the runner-up, wins if it looks and beats more like a left ventricle.
        rough_mm = locate(cine, points, insist=True) if clicks else locate(cine, [], avoid_mm=rough_mm)
        rival = gather(cine, rough_mm, portion(progress, 1, 1))
        if _clear_rings(rival).sum() > _clear_rings(evidence).sum() and _beat(rival) >= _beat(evidence) / 2:
            evidence, objection = rival, _objection(rival, clicks, cine.grid)
    if objection:
        raise LVTrackError(objection)
    if _disorder(evidence) > _MOST_DISORDER:
        raise LVTrackError(
            "The slices do not run in order from base to apex. Export the study again, or give its files in order."
        )
    return evidence


def check_believed(particles: Particles) -> None:
    """A ventricle cannot be carried by a minority of its slices."""
    levels = particles.ends.levels(np.array([0.0, 1])).swapaxes(1, 2)
    inside = (levels > 0) & (levels < 1) & (particles.ends.thickness[..., None] > 0)
    if np.sum(inside & ~BELIEVED[particles.state]) > _MOST_CARRIED * inside.sum():
        raise LVTrackError(
            "Most of the slices do not fit one left ventricle. Check that their images are intact, and that no "
            "artefact hides the heart."
        )


def _objection(evidence: Evidence, clicks: dict[str, Point], grid: Grid) -> str | None:
    """Two neighbouring slices, where there are several, must show a ring, and each click must lie in or near one."""
    clear = _clear_slices(evidence)
    # A long-axis view has rings too: its vessels.
    widest_mm = np.max(evidence.radii_mm[:, :, 0].mean(axis=-1) * _clear_rings(evidence))
    if not (clear[1:] & clear[:-1] if len(clear) > 2 else clear).any() or (widest_mm < _LEAST_CAVITY_MM and not clicks):
        return (
            "No left ventricle was found. Check that this is a short-axis bright-blood cine with the right pixel "
            f"size. A ventricle under {2 * _LEAST_WALL_RADIUS_MM:.0f} mm across is too small for this method."
            + ("" if clicks else " Otherwise, place `centre` in the cavity on a middle slice.")
        )
    ringed = np.flatnonzero(_clear_rings(evidence).any(axis=0))
    for name, point in clicks.items():
        plane_mm, index = grid.locate(point)
        x_mm, y_mm = np.moveaxis(plane_mm - evidence.centre_mm, -1, 0)
        epi_mm = polar.radius_at(evidence.radii_mm[:, :, 1], np.arctan2(y_mm, x_mm)[..., None])[..., 0]
        nearest = ringed[np.abs(ringed - index) == np.abs(ringed - index).min()]
        allowed_mm = _CLICK_MISS_MM + _AXIS_TILT * abs(nearest[0] - index) * grid.slice_spacing_mm
        if (np.hypot(x_mm, y_mm) - epi_mm)[:, nearest].min() > allowed_mm:
            return f"`{name}` on slice {index} is not in the left ventricle. Move it into the cavity."
    return None


def _disorder(evidence: Evidence) -> float:
    """Of the pairs of ringed slices at clearly different levels, the share that run against the others."""
    ringed = np.median(evidence.levels[:, np.median(evidence.ringed, axis=0) > 0.8, 1:CAP], axis=0)
    levels = ringed @ (LEVEL_EDGES[1:] + LEVEL_EDGES[:-1]) / 2 / ringed.sum(axis=1)
    steps = np.triu(levels - levels[:, None])
    onward, back = (int(np.sum(way * steps > _CLEAR_LEVEL_STEP)) for way in (1, -1))
    return min(onward, back) / max(onward + back, 10)


def _beat(evidence: Evidence) -> float:
    """The share of its area that the cavity loses over the frames. A stomach is a ring too, but a still one."""
    areas_mm2 = polar.area_mm2(evidence.radii_mm[:, :, 0]) @ _clear_slices(evidence)
    return float(np.ptp(areas_mm2) / max(areas_mm2.max(), 1))


def _clear_slices(evidence: Evidence) -> np.ndarray:
    """(slices,) bool: those with a clear ring on at least half of the frames."""
    return _clear_rings(evidence).mean(axis=0) >= 0.5


def _clear_rings(evidence: Evidence) -> np.ndarray:
    """(frames, slices) bool: the images that beyond doubt show a ring of wall round a cavity."""
    return (
        (evidence.ringed > 0.8)
        & (evidence.sd_mm.mean(axis=(-2, -1)) < _CLEAR_SPREAD_MM)
        & (evidence.radii_mm[:, :, 1].mean(axis=-1) > _LEAST_WALL_RADIUS_MM)
    )

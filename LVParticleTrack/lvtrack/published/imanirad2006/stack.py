"""The method on a whole cine: every slice, from frame to frame (section 3.3.2)."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from lvtrack import observation
from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks, Point
from lvtrack.model.settings import Settings
from lvtrack.published.common.diastole import better_start, cavity_mm2, flag_late_diastole, run_from
from lvtrack.published.common.end_slices import trim_ends
from lvtrack.published.common.grey_levels import flag_lost_frames, measure_rings, require_ventricle
from lvtrack.published.common.segmentation import Segmentation
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants
from lvtrack.published.imanirad2006.observation import DerivativePeaks, ObservationModel, View
from lvtrack.published.imanirad2006.priming import Start, prime
from lvtrack.published.imanirad2006.sweeps import SampleSet, Sweeps, draw_prior
from lvtrack.runtime.progress import Progress, portion, silent

_BIAS = Flag(
    "method-bias",
    "This method draws inside the trabeculae, so on real scans its mass is too high and its volumes too low.",
)


def delineate(cine: Cine, landmarks: Landmarks, settings: Settings, progress: Progress) -> Delineation:
    """The method's entry point. It names the networks only if they gave it its points."""
    found = segment(cine, landmarks, settings, progress).as_delineation()
    return found if is_guided(landmarks) else replace(found, model=observation.checksum())


def segment(
    cine: Cine,
    landmarks: Landmarks,
    settings: Settings,
    progress: Progress = silent,
    *,
    constants: Constants | None = None,
    model: ObservationModel = DerivativePeaks,
) -> Segmentation:
    """Track both borders. With no point in the cavity, the default method supplies `base`, `apex` and `base-es`."""
    if not is_guided(landmarks):
        landmarks, flags = _automatic_ends(cine, landmarks, settings, portion(progress, 0, 0.3))
        found = segment(cine, landmarks, settings, portion(progress, 0.3, 1), constants=constants, model=model)
        return replace(found, flags=flags + found.flags)

    def track(cine: Cine, landmarks: Landmarks) -> Segmentation:
        priming = prime(cine, landmarks)
        tracker = _Tracker(cine, priming.starts, settings, constants or Constants(), model)
        centre_mm, endo_mm, epi_mm = tracker.track(progress)
        tracked = Contours(cine.grid, centre_mm, endo_mm, epi_mm, priming.base_first)
        found = trim_ends(cine, tracked, landmarks)
        doubts = flag_lost_frames(cine, tracked) + flag_late_diastole(tracked)
        return replace(found, flags=(*priming.flags, *found.flags, *doubts, _BIAS))

    found = track(cine, landmarks)
    if cine.frames > 1 and _beat(found.contours) < tuned.LEAST_BEAT_SHARE:
        _refuse_other_organ(cine, found.contours, settings)
    # Points on the borders hold for frame 0 alone.
    first = 0 if landmarks.outer or landmarks.endo or landmarks.epi else better_start(cine, found.contours)
    progress = portion(progress, 1, 1)
    return run_from(first, cine, landmarks, track) if first else found


def is_guided(landmarks: Landmarks) -> bool:
    return any((landmarks.centre, landmarks.base, landmarks.apex, landmarks.outer, landmarks.endo, landmarks.epi))


def closed_spline(radii_mm: np.ndarray, lines: int = polar.LINES) -> np.ndarray:
    """Resample radii (..., n) onto `lines` lines along a periodic cubic spline."""
    count = radii_mm.shape[-1]
    positions = [np.arange(lines) * count / lines]
    basis = [ndimage.map_coordinates(unit, positions, order=3, mode="grid-wrap") for unit in np.eye(count)]
    return radii_mm @ np.array(basis)


class _Tracker:
    def __init__(
        self, cine: Cine, starts: dict[int, Start], settings: Settings, constants: Constants, model: ObservationModel
    ) -> None:
        self.cine, self.constants, self.model, self.enhanced = cine, constants, model, settings.enhanced_resampling
        self.rng = np.random.default_rng(settings.seed)
        self.slices = np.array(list(starts))
        self.start_mm, self.radius_mm, self.wall_mm, self.reach_mm, angles = (
            np.array([getattr(start, name) for start in starts.values()])
            for name in ("centre_mm", "radius_mm", "wall_mm", "reach_mm", "angle")
        )
        self.first_line = np.rint(angles / (2 * np.pi) * constants.lines).astype(int) % constants.lines
        thinnest_mm = tuned.THINNEST_WALL_SHARE * np.median(self.wall_mm)
        self.thinnest_mm = np.full(len(starts), constants.thinnest_wall_mm or thinnest_mm)

    def track(self, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Centres and both borders on every image; zero radii outside the ventricle's slices."""
        cine = self.cine
        centre_mm = np.broadcast_to(self.start_mm.mean(axis=0), (cine.frames, cine.slices, 2)).copy()
        endo_mm, epi_mm = np.zeros((2, cine.frames, cine.slices, polar.LINES))
        # A closed cycle is walked both ways at once, so no frame is more than half a beat from the user's points.
        onward = range(1, cine.frames // 2 + 1 if cine.closes_cycle else cine.frames)
        steps = [[0]] + [[frame, cine.frames - frame] if cine.closes_cycle else [frame] for frame in onward]
        prior, here_mm = draw_prior(self.radius_mm, self.wall_mm, self.constants, self.rng), self.start_mm
        for done, frames in enumerate(steps):
            progress(done / len(steps), "Tracking the wall")
            each = np.arange(len(frames) * len(self.slices))
            own, last = each % len(self.slices), each % len(here_mm)
            where = np.repeat(frames, len(self.slices)), self.slices[own]
            here_mm, images = here_mm[last], cine.images[where]
            borders_mm, prior = self._fit(images, own, here_mm, (prior[0][last], prior[1][last]))
            centre_mm[where], endo_mm[where], epi_mm[where] = here_mm, *borders_mm
            if done == 0:
                rings = measure_rings(images, cine.grid.pixel_mm, here_mm, *borders_mm)
                require_ventricle(rings, "Place the points in the left ventricle's cavity.")
            if self.constants.follow_centre:
                found_mm = polar.centroid_mm(here_mm, borders_mm[0])
                here_mm = tuned.ANCHOR_SHARE * self.start_mm[own] + (1 - tuned.ANCHOR_SHARE) * found_mm
        return centre_mm, endo_mm, epi_mm

    def _fit(
        self, images: np.ndarray, own: np.ndarray, centre_mm: np.ndarray, prior: SampleSet
    ) -> tuple[np.ndarray, SampleSet]:
        """Both borders (2, n, lines), and the first line's posterior, which is the next frame's prior.

        `own` (n,) says which of the ventricle's slices each image shows.
        """
        view = View(images, self.cine.grid.pixel_mm, centre_mm, self.reach_mm[own], self.thinnest_mm[own])
        sweeps = Sweeps(self.model(view, self.constants), len(images), self.constants, self.enhanced, self.rng)
        sweeps.derive(prior, self.first_line[own])
        sweeps.refine()
        borders_mm = np.maximum(closed_spline(np.moveaxis(sweeps.estimate_mm, -1, 0)), 0.5)
        return np.maximum.accumulate(borders_mm), sweeps.sample_set(self.first_line[own])


def _beat(contours: Contours) -> float:
    """The share of its area that the cavity loses."""
    area_mm2 = cavity_mm2(contours)
    return float(1 - area_mm2.min() / area_mm2.max())


def _refuse_other_organ(cine: Cine, tracked: Contours, settings: Settings) -> None:
    """Edges cannot tell a stomach from a ventricle: refuse a still cavity if another one beats."""
    from lvtrack.tracking import left_ventricle

    try:
        ventricle = left_ventricle.segment(cine, Landmarks(), settings, silent).lv.rings
    except LVTrackError:
        return
    apart_mm = np.linalg.norm(tracked.centre_mm - ventricle.centre_mm, axis=-1)[tracked.present()]
    if np.median(apart_mm) > ventricle.epi_mm.mean(axis=-1).max() and _beat(ventricle) > tuned.LEAST_BEAT_SHARE:
        raise LVTrackError("The points are not in the left ventricle, but in something that does not beat. Move them.")


def _automatic_ends(
    cine: Cine, landmarks: Landmarks, settings: Settings, progress: Progress
) -> tuple[Landmarks, tuple[Flag, ...]]:
    from lvtrack.tracking import left_ventricle

    found = left_ventricle.segment(cine, landmarks, settings, progress)
    contours = found.lv.rings
    cavity_ml = contours.enclosed_ml("endo").sum(axis=1)

    def end(frame: int, which: int) -> Point:
        index = np.flatnonzero(contours.present()[frame])[:: 1 if contours.base_first else -1][which]
        x, y, z = contours.points_lps("endo")[frame, index].mean(axis=0).tolist()
        return x, y, z

    ed_frame, es_frame = int(cavity_ml.argmax()), int(np.where(cavity_ml > 0, cavity_ml, np.inf).argmin())
    base_es = landmarks.base_es or end(es_frame, 0)
    return replace(landmarks, base=end(ed_frame, 0), apex=end(ed_frame, -1), base_es=base_es), found.flags

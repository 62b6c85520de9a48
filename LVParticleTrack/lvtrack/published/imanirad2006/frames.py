"""The filter on a whole cine: every slice, from frame to frame (section 3.3.2)."""

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.cycle import closes_by_headers
from lvtrack.model.settings import Settings
from lvtrack.published.common.constants import LEAST_RADIUS_MM
from lvtrack.published.common.grey_levels import measure_levels, require_ventricle
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants
from lvtrack.published.imanirad2006.observation import ImageBatch, ObservationModel
from lvtrack.published.imanirad2006.start import Start
from lvtrack.published.imanirad2006.sweeps import SampleSet, Sweeps, draw_prior
from lvtrack.runtime.progress import Progress


class Tracker:
    """Its arrays run over the ventricle's slices."""

    def __init__(
        self, cine: Cine, start: Start, settings: Settings, constants: Constants, model: ObservationModel
    ) -> None:
        self._cine = cine
        self._constants = constants
        self._model = model
        self._enhanced = settings.enhanced_resampling
        self._rng = np.random.default_rng(settings.seed)
        self._base_first = start.base_first

        circles = start.circles.values()
        self._slices = np.array(list(start.circles))
        self._first_centre_mm = np.array([circle.centre_mm for circle in circles])
        self._radius_mm = np.array([circle.radius_mm for circle in circles])
        self._wall_mm = np.array([circle.wall_mm for circle in circles])
        self._reach_mm = np.array([circle.reach_mm for circle in circles])
        turns = np.array([circle.first_line_rad for circle in circles]) / (2 * np.pi)
        self._first_line = np.rint(turns * constants.lines).astype(int) % constants.lines
        self._thinnest_wall_mm = constants.thinnest_wall_mm or (tuned.THINNEST_WALL_FRACTION * np.median(self._wall_mm))

    def track(self, progress: Progress) -> Contours:
        """The radii are 0 outside the ventricle's slices."""
        cine = self._cine
        centre_mm = np.full((cine.frames, cine.slices, 2), self._first_centre_mm.mean(axis=0))
        borders_mm = np.zeros((2, cine.frames, cine.slices, polar.LINES))
        prior = draw_prior(self._radius_mm, self._wall_mm, self._constants, self._rng)
        next_centre_mm = self._first_centre_mm
        order = _frame_order(cine)
        for done, frames in enumerate(order):
            progress(done / len(order), "Tracking the wall")
            # A batch holds each slice of each of these frames, and goes on from the batch before.
            rows = np.tile(np.arange(len(self._slices)), len(frames))
            parents = np.arange(len(rows)) % len(next_centre_mm)
            where = np.repeat(frames, len(self._slices)), self._slices[rows]
            batch = ImageBatch(
                cine.images[where],
                cine.grid.pixel_mm,
                next_centre_mm[parents],
                self._reach_mm[rows],
                np.full(len(rows), self._thinnest_wall_mm),
            )
            found_mm, prior = self._filter(batch, self._first_line[rows], prior.of(parents))
            if done == 0:
                levels = measure_levels(batch.images, batch.pixel_mm, batch.centre_mm, *found_mm)
                require_ventricle(levels, "Place the points in the left ventricle's cavity.")
            centre_mm[where] = batch.centre_mm
            borders_mm[:, *where] = found_mm
            next_centre_mm = self._next_centre_mm(batch.centre_mm, found_mm[0], rows)
        return Contours(cine.grid, centre_mm, borders_mm[0], borders_mm[1], self._base_first)

    def _filter(self, batch: ImageBatch, first_line: np.ndarray, prior: SampleSet) -> tuple[np.ndarray, SampleSet]:
        """Both borders (2, n, lines), and the first line's posterior: the next frame's prior."""
        observations = self._model(batch, self._constants)
        sweeps = Sweeps(observations, len(batch.images), self._constants, self._enhanced, self._rng)
        sweeps.derive(prior, first_line)
        sweeps.refine()
        endo_mm, epi_mm = closed_spline(np.moveaxis(sweeps.estimate_mm, -1, 0))
        endo_mm = np.maximum(endo_mm, LEAST_RADIUS_MM)
        return np.stack([endo_mm, np.maximum(epi_mm, endo_mm)]), sweeps.sample_set(first_line)

    def _next_centre_mm(self, centre_mm: np.ndarray, endo_mm: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if not self._constants.follow_centre:
            return centre_mm
        centroid_mm = polar.centroid_mm(centre_mm, endo_mm)
        weight = tuned.FIRST_CENTRE_WEIGHT
        return weight * self._first_centre_mm[rows] + (1 - weight) * centroid_mm


def closed_spline(radii_mm: np.ndarray, lines: int = polar.LINES) -> np.ndarray:
    """Resample radii (..., n) onto `lines` lines along a periodic cubic spline."""
    count = radii_mm.shape[-1]
    positions = [np.arange(lines) * count / lines]
    basis = [ndimage.map_coordinates(unit, positions, order=3, mode="grid-wrap") for unit in np.eye(count)]
    return radii_mm @ np.array(basis)


def _frame_order(cine: Cine) -> list[list[int]]:
    """A closed cycle is walked both ways at once, so that no frame is far from the user's points."""
    if not closes_by_headers(cine):
        return [[frame] for frame in range(cine.frames)]
    return [[0]] + [[frame, cine.frames - frame] for frame in range(1, cine.frames // 2 + 1)]

"""The S-step on each frame in turn, started from the one before (section 7)."""

from dataclasses import replace
from functools import partial

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.common import diastole
from lvtrack.published.common.constants import LEAST_RADIUS_MM, SHORTENING_PER_AREA_LOSS
from lvtrack.published.common.end_slices import middle_area_mm2, slices_above, trim_ends
from lvtrack.published.common.grey_levels import flag_lost_frames, measure_levels, require_ventricle
from lvtrack.published.common.segmentation import Segmentation
from lvtrack.published.zhu2008 import constants as tuned
from lvtrack.published.zhu2008 import energy
from lvtrack.published.zhu2008.intensity import fit_intensities
from lvtrack.runtime.progress import Progress, silent


def segment(
    cine: Cine, start: Contours, progress: Progress = silent, landmarks: Landmarks | None = None
) -> Segmentation:
    """Carry frame 0 of `start` through the cine, or its ED frame if it has one and 0 is in systole.

    Of the landmarks, `base_es` and the chosen frames are used.
    """
    if not start.present()[0].any():
        raise LVTrackError("The first frame has no cavity to start from. Segment the left ventricle on frame 0.")
    landmarks = landmarks or Landmarks()
    first = diastole.better_start(cine, start)
    carry = partial(_carry, diastole.rolled(start, -first), progress)
    return diastole.run_from(first, cine, landmarks, carry) if first else carry(cine, landmarks)


def _carry(start: Contours, progress: Progress, cine: Cine, landmarks: Landmarks) -> Segmentation:
    slices = np.flatnonzero(start.present()[0])[start.axis.base_to_apex]
    centre_mm = np.repeat(start.centre_mm[:1], cine.frames, axis=0)
    endo_mm = np.repeat(start.endo_mm[:1], cine.frames, axis=0)
    epi_mm = np.repeat(start.epi_mm[:1], cine.frames, axis=0)
    given_mm = np.stack([endo_mm[0, slices], epi_mm[0, slices]])
    surfaces = _Surfaces(cine, slices, centre_mm[0, slices], given_mm, landmarks)
    # The model's borders and the user's differ by habit, as over trabeculae. That is not contraction.
    offset_mm = given_mm - surfaces.settled_mm
    for frame in range(1, cine.frames):
        progress(frame / cine.frames, "Following the surfaces")
        surfaces.advance(frame)
        inner_mm, outer_mm = surfaces.radii_mm + offset_mm
        endo_mm[frame, slices] = np.maximum(inner_mm, LEAST_RADIUS_MM)
        epi_mm[frame, slices] = np.maximum(outer_mm, endo_mm[frame, slices])
        centre_mm[frame, slices] = surfaces.centre_mm

    tracked = Contours(cine.grid, centre_mm, endo_mm, epi_mm, start.base_first)
    found = trim_ends(cine, tracked, landmarks)
    found.contours.endo_mm[0] = start.endo_mm[0]
    found.contours.epi_mm[0] = start.epi_mm[0]
    flags = (
        *found.flags,
        *flag_lost_frames(cine, tracked),
        *_flag_few_frames(tracked),
        *diastole.flag_late_diastole(tracked),
    )
    return replace(found, flags=flags)


def _flag_few_frames(tracked: Contours) -> tuple[Flag, ...]:
    frames = len(tracked.endo_mm)
    if not 1 < frames < tuned.FEW_FRAMES:
        return ()
    message = f"This method expects small steps, and the cine has only {frames} frames. Check end-systole."
    return (Flag("few-frames", message, int(diastole.cavity_mm2(tracked).argmin())),)


class _Surfaces:
    """The coupled surfaces on the ventricle's slices, base first, and the models fitted so far.

    centre_mm, radii_mm: (slices, 2) and (2, slices, lines), on the latest frame.
    settled_mm: the radii at which the surfaces come to rest on the first frame.
    """

    def __init__(
        self,
        cine: Cine,
        slices: np.ndarray,
        centre_mm: np.ndarray,
        given_mm: np.ndarray,
        landmarks: Landmarks,
    ) -> None:
        self._cine = cine
        self._slices = slices
        self.centre_mm = centre_mm
        levels = measure_levels(cine.images[0, slices], cine.grid.pixel_mm, centre_mm, *given_mm)
        require_ventricle(levels, "Check that the segmentation belongs to the first frame of this cine.")
        self._muscle = float(np.median(levels.muscle))
        self._contrast = float(np.median(levels.contrast))
        along_mm = np.arange(0, given_mm.max() + tuned.REACH_MM, tuned.STEP_MM)
        self._rays_mm = polar.line_directions()[:, None] * along_mm[:, None]

        self._spacing_mm = cine.grid.slice_spacing_mm
        self._apical_faces_mm = np.arange(1, len(slices) + 1) * self._spacing_mm
        self._length_mm = self._apical_faces_mm[-1]
        self._most_descent_mm = np.inf
        if landmarks.base_es is not None:
            atrial_at_es = slices_above(landmarks.base_es, slices, cine.grid)
            self._most_descent_mm = (atrial_at_es + 0.5) * self._spacing_mm

        radius_and_thickness_mm = np.maximum(np.diff(given_mm, axis=0, prepend=0), tuned.LEAST_MM)
        self._first_mm = np.cumsum(radius_and_thickness_mm, axis=0)
        self._first_model = fit_intensities(self._grey_levels(0), self._first_mm)
        self._latest_model = self._first_model
        self._rest_at(self._first_mm)
        self._rest_at(self._descend(0))

    def advance(self, frame: int) -> None:
        # The base's height and the lines' centre depend on the answer, so the descent is repeated.
        few_frames = self._cine.frames < tuned.FEW_FRAMES
        for _ in range(tuned.ROUNDS_IF_FEW_FRAMES if few_frames else tuned.ROUNDS):
            radii_mm = self._descend(frame)
            centroid_mm = polar.centroid_mm(self.centre_mm, radii_mm[0])
            settled_centroid_mm = polar.centroid_mm(self.centre_mm, self.settled_mm[0])
            shift_mm = tuned.RECENTRING_GAIN * (centroid_mm - settled_centroid_mm)
            self.centre_mm = self.centre_mm + shift_mm
            self.radii_mm = polar.recentre(radii_mm, shift_mm)
        self._latest_model = fit_intensities(self._grey_levels(frame), self.radii_mm)
        self._volumes_mm3.append(energy.wall_mm3(self.radii_mm, self._heights_mm()))

    def _rest_at(self, radii_mm: np.ndarray) -> None:
        """Take these as the first frame's surfaces."""
        self.radii_mm = radii_mm
        self.settled_mm: np.ndarray = radii_mm
        self._volumes_mm3: list[float] = [energy.wall_mm3(radii_mm, self._heights_mm())]

    def _descend(self, frame: int) -> np.ndarray:
        """The radii of least energy on that frame, from the present ones."""
        grey = self._grey_levels(frame)
        heights_mm = self._heights_mm()
        # The latest model follows the changing blood signal, and the first keeps it from drifting.
        log_ratios = (self._first_model.log_ratios(grey) + self._latest_model.log_ratios(grey)) / 2
        data_weights = np.clip(heights_mm / self._spacing_mm, tuned.ATRIAL_DATA_WEIGHT, 1)
        least_sigma_mm3 = tuned.LEAST_VOLUME_SIGMA_FRACTION * self._volumes_mm3[0]
        sigma_mm3 = max(float(np.std(self._volumes_mm3)), least_sigma_mm3)
        terms = (
            energy.data_term(log_ratios * data_weights[:, None, None]),
            energy.volume_term(heights_mm, float(np.mean(self._volumes_mm3)), sigma_mm3),
            energy.smoothness_term(self._first_mm),
            energy.sector_term(self._first_mm, heights_mm.sum() / self._length_mm),
        )
        return energy.descend(terms, self.radii_mm)

    def _heights_mm(self) -> np.ndarray:
        """(slices,) how much of each slice lies below the base, which descends as the cavity shrinks."""
        area_ratio = middle_area_mm2(self.radii_mm[0]) / middle_area_mm2(self.settled_mm[0])
        area_loss = max(1 - area_ratio, -1)
        descent_mm = min(area_loss * SHORTENING_PER_AREA_LOSS * self._length_mm, self._most_descent_mm)
        return np.diff(np.maximum(self._apical_faces_mm, descent_mm), prepend=descent_mm)

    def _grey_levels(self, frame: int) -> np.ndarray:
        """(slices, lines, samples) from 0 in muscle to 1 in blood, as they were on the first frame."""
        images = self._cine.images[frame, self._slices]
        points_mm = self.centre_mm[:, None, None] + self._rays_mm
        grey = polar.sample_images(images, self._cine.grid.pixel_mm, points_mm)
        return (grey - self._muscle) / self._contrast

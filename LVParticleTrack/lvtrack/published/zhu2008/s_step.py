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
from lvtrack.published.common.constants import SHORTENING_PER_SHRINK
from lvtrack.published.common.diastole import better_start, cavity_mm2, flag_late_diastole, rolled, run_from
from lvtrack.published.common.end_slices import middle_area_mm2, trim_ends
from lvtrack.published.common.grey_levels import flag_lost_frames, measure_rings, require_ventricle
from lvtrack.published.common.segmentation import Segmentation
from lvtrack.published.zhu2008 import constants as tuned
from lvtrack.published.zhu2008 import energy
from lvtrack.published.zhu2008.intensity import fit_intensities
from lvtrack.runtime.progress import Progress, silent


def segment(
    cine: Cine, start: Contours, progress: Progress = silent, landmarks: Landmarks | None = None
) -> Segmentation:
    """Carry frame 0 of `start` through the cine or, if it has every frame and frame 0 is in systole, its ED frame.

    Of the landmarks, `base_es` and the chosen frames are used.
    """
    first = better_start(cine, start) if start.present()[0].any() else 0
    carry = partial(_carry, rolled(start, -first), progress)
    return run_from(first, cine, landmarks or Landmarks(), carry) if first else carry(cine, landmarks or Landmarks())


def _carry(start: Contours, progress: Progress, cine: Cine, landmarks: Landmarks) -> Segmentation:
    slices = np.flatnonzero(start.present()[0])[:: 1 if start.base_first else -1]
    if not slices.size:
        raise LVTrackError("The first frame has no cavity to start from. Segment the left ventricle on frame 0.")
    centre_mm, endo_mm, epi_mm = (
        np.repeat(part[:1], cine.frames, axis=0) for part in (start.centre_mm, start.endo_mm, start.epi_mm)
    )
    drawn_mm = np.stack([endo_mm[0, slices], epi_mm[0, slices]])
    surfaces = _Surfaces(cine, slices, centre_mm[0, slices], drawn_mm, landmarks)
    for frame in range(1, cine.frames):
        progress(frame / cine.frames, "Following the surfaces")
        surfaces.advance(frame)
        # The model's borders and the user's differ by habit, as over trabeculae; that gap is not contraction.
        inner_mm, outer_mm = surfaces.radii_mm + (drawn_mm - surfaces.settled_mm)
        endo_mm[frame, slices] = np.maximum(inner_mm, 0.5)
        epi_mm[frame, slices] = np.maximum(outer_mm, endo_mm[frame, slices])
        centre_mm[frame, slices] = surfaces.centre_mm

    tracked = Contours(cine.grid, centre_mm, endo_mm, epi_mm, start.base_first)
    found = trim_ends(cine, tracked, landmarks)
    found.contours.endo_mm[0], found.contours.epi_mm[0] = start.endo_mm[0], start.epi_mm[0]
    return replace(found, flags=found.flags + flag_lost_frames(cine, tracked) + _doubts(tracked))


def _doubts(tracked: Contours) -> tuple[Flag, ...]:
    flags, area_mm2 = flag_late_diastole(tracked), cavity_mm2(tracked)
    if 1 < len(area_mm2) < tuned.FEW_FRAMES:
        message = f"This method expects small steps, and the cine has only {len(area_mm2)} frames. Check end-systole."
        flags = (Flag("few-frames", message, int(area_mm2.argmin())), *flags)
    return flags


class _Surfaces:
    """The coupled surfaces on the ventricle's slices, base first, and what the frames so far have taught."""

    def __init__(
        self, cine: Cine, slices: np.ndarray, centre_mm: np.ndarray, drawn_mm: np.ndarray, landmarks: Landmarks
    ) -> None:
        self._cine, self._slices, self.centre_mm = cine, slices, centre_mm
        rings = measure_rings(cine.images[0, slices], cine.grid.pixel_mm, centre_mm, *drawn_mm)
        require_ventricle(rings, "Check that the segmentation belongs to the first frame of this cine.")
        self._black, self._contrast = float(np.median(rings.muscle)), float(np.median(rings.contrast))
        along_mm = np.arange(0, drawn_mm.max() + tuned.REACH_MM, tuned.STEP_MM)
        self._rays_mm = polar.line_directions()[:, None] * along_mm[:, None]
        self._floors_mm = np.arange(1, len(slices) + 1) * cine.grid.slice_spacing_mm
        self._most_descent_mm = np.inf
        if landmarks.base_es is not None:
            lost = abs(slices - cine.grid.locate(landmarks.base_es)[1]).argmin()
            self._most_descent_mm = (lost + 0.5) * cine.grid.slice_spacing_mm

        first_mm = np.cumsum(np.maximum(np.diff(drawn_mm, axis=0, prepend=0), tuned.LEAST_MM), axis=0)
        self._first_mm = self.radii_mm = self.settled_mm = first_mm
        self._models = [fit_intensities(self._grey(0), first_mm)] * 2
        self._volumes_mm3 = [energy.wall_mm3(first_mm, self._heights_mm())]
        self.settled_mm = self.radii_mm = self._descend(0)
        """Where the surfaces come to rest on the first frame."""
        self._volumes_mm3 = [energy.wall_mm3(self.radii_mm, self._heights_mm())]

    def advance(self, frame: int) -> None:
        # The base's height and the lines' centre depend on the answer, so the descent is repeated.
        for _ in range(tuned.ROUNDS_IF_FEW_FRAMES if self._cine.frames < tuned.FEW_FRAMES else tuned.ROUNDS):
            radii_mm = self._descend(frame)
            shift_mm = tuned.RECENTRING_GAIN * (
                polar.centroid_mm(self.centre_mm, radii_mm[0]) - polar.centroid_mm(self.centre_mm, self.settled_mm[0])
            )
            self.centre_mm, self.radii_mm = self.centre_mm + shift_mm, polar.recentre(radii_mm, shift_mm)
        self._models[1] = fit_intensities(self._grey(frame), self.radii_mm)
        self._volumes_mm3.append(energy.wall_mm3(self.radii_mm, self._heights_mm()))

    def _descend(self, frame: int) -> np.ndarray:
        grey, heights_mm = self._grey(frame), self._heights_mm()
        # The latest model follows the changing blood signal, and the first keeps it from drifting.
        log_ratios = np.mean([model.log_ratios(grey) for model in self._models], axis=0)
        ventricular = np.clip(heights_mm / self._cine.grid.slice_spacing_mm, tuned.ATRIAL_DATA_WEIGHT, 1)
        sigma_mm3 = max(float(np.std(self._volumes_mm3)), tuned.LEAST_VOLUME_SIGMA_FRACTION * self._volumes_mm3[0])
        terms = (
            energy.data_term(log_ratios * ventricular[:, None, None]),
            energy.volume_term(heights_mm, float(np.mean(self._volumes_mm3)), sigma_mm3),
            energy.smoothness_term(self._first_mm),
            energy.sector_term(self._first_mm, heights_mm.sum() / self._floors_mm[-1]),
        )
        return energy.descend(terms, self.radii_mm)

    def _heights_mm(self) -> np.ndarray:
        """(slices,) how much of each slice's spacing lies below the base, which descends as the cavity shrinks."""
        shrink = max(1 - middle_area_mm2(self.radii_mm[0]) / middle_area_mm2(self.settled_mm[0]), -1)
        descent_mm = min(shrink * SHORTENING_PER_SHRINK * self._floors_mm[-1], self._most_descent_mm)
        return np.diff(np.maximum(self._floors_mm, descent_mm), prepend=descent_mm)

    def _grey(self, frame: int) -> np.ndarray:
        images, points_mm = self._cine.images[frame, self._slices], self.centre_mm[:, None, None] + self._rays_mm
        return (polar.sample_images(images, self._cine.grid.pixel_mm, points_mm) - self._black) / self._contrast

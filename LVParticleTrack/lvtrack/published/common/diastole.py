"""Starting at end-diastole. Both methods size the cavity and choose the slices where they start."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.common import constants as tuned
from lvtrack.published.common.end_slices import middle_area_mm2
from lvtrack.published.common.segmentation import Segmentation


def cavity_mm2(contours: Contours) -> np.ndarray:
    """(frames,) area of the middle of the cavity."""
    return middle_area_mm2(contours.endo_mm[:, contours.present().any(axis=0)])


def better_start(cine: Cine, contours: Contours) -> int:
    """The ED frame, if frame 0 is far from it and the frames form a loop. Otherwise 0."""
    ed_frame = _later_diastole(contours)
    if ed_frame and (cine.frames == 2 or contours.cycle(cine).closes):
        return ed_frame
    return 0


def flag_late_diastole(contours: Contours) -> tuple[Flag, ...]:
    ed_frame = _later_diastole(contours)
    if not ed_frame:
        return ()
    message = "The first frame is not end-diastole, so part of what the ventricle fills only later is missed."
    return (Flag("start-not-diastole", message, ed_frame),)


def run_from(
    first: int, cine: Cine, landmarks: Landmarks, method: Callable[[Cine, Landmarks], Segmentation]
) -> Segmentation:
    """Run a method on the loop of frames that begins at `first`. The answer is in the cine's order."""

    def moved(frame: int | None, steps: int) -> int | None:
        return None if frame is None else (frame + steps) % cine.frames

    rolled_cine = replace(cine, images=np.roll(cine.images, -first, axis=0))
    rolled_landmarks = replace(
        landmarks,
        ed_frame=moved(landmarks.ed_frame, -first),
        es_frame=moved(landmarks.es_frame, -first),
    )
    found = method(rolled_cine, rolled_landmarks)
    flags = tuple(replace(flag, frame=moved(flag.frame, first)) for flag in found.flags)
    return Segmentation(rolled(found.contours, first), flags)


def rolled(contours: Contours, steps: int) -> Contours:
    """With each frame so many steps later in the loop."""
    centre_mm = np.roll(contours.centre_mm, steps, axis=0)
    endo_mm = np.roll(contours.endo_mm, steps, axis=0)
    epi_mm = np.roll(contours.epi_mm, steps, axis=0)
    return Contours(contours.grid, centre_mm, endo_mm, epi_mm, contours.base_first)


def _later_diastole(contours: Contours) -> int:
    """The frame of the largest cavity, if that is clearly larger than frame 0's. Otherwise 0."""
    area_mm2 = cavity_mm2(contours)
    return int(area_mm2.argmax()) if area_mm2.max() > tuned.MOST_GROWTH_RATIO * area_mm2[0] else 0

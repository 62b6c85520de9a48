"""Starting at end-diastole. Both methods size the cavity and choose the slices on the frame that they start from."""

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
    """The ED frame if frame 0 is far from it and the frames form a loop, which can start anywhere; else 0."""
    later = _later_diastole(contours)
    return later if later and (cine.frames == 2 or contours.cycle(cine).closes) else 0


def flag_late_diastole(contours: Contours) -> tuple[Flag, ...]:
    message = "The first frame is not end-diastole, so part of what the ventricle fills only later is missed."
    later = _later_diastole(contours)
    return (Flag("start-not-diastole", message, later),) if later else ()


def run_from(
    first: int, cine: Cine, landmarks: Landmarks, method: Callable[[Cine, Landmarks], Segmentation]
) -> Segmentation:
    """Run a method on the loop of frames that begins at `first`, and give its answer in the cine's own order."""

    def moved(frame: int | None, steps: int) -> int | None:
        return None if frame is None else (frame + steps) % cine.frames

    found = method(
        replace(cine, images=np.roll(cine.images, -first, axis=0)),
        replace(landmarks, ed_frame=moved(landmarks.ed_frame, -first), es_frame=moved(landmarks.es_frame, -first)),
    )
    flags = tuple(replace(flag, frame=moved(flag.frame, first)) for flag in found.flags)
    return Segmentation(rolled(found.contours, first), flags)


def rolled(contours: Contours, steps: int) -> Contours:
    parts = (np.roll(part, steps, axis=0) for part in (contours.centre_mm, contours.endo_mm, contours.epi_mm))
    centre_mm, endo_mm, epi_mm = parts
    return Contours(contours.grid, centre_mm, endo_mm, epi_mm, contours.base_first)


def _later_diastole(contours: Contours) -> int:
    area_mm2 = cavity_mm2(contours)
    return int(area_mm2.argmax()) if area_mm2.max() > tuned.MOST_GROWTH_RATIO * area_mm2[0] else 0

"""Given images: a user's own labels and contours, once it is known what each is."""

from functools import lru_cache

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.chamber import GIVEN
from lvtrack.model.contours import CAVITY, MYOCARDIUM
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import unpack
from lvtrack.model.grid import Grid

BARE_CAVITY = 3
"""In a given image, a cavity whose wall is left to the method."""
NOT_TRACKED = "not-tracked"
"""The flag of a delineation that was interpolated between labelled frames."""


def is_interpolated(delineation: Delineation) -> bool:
    return any(flag.code == NOT_TRACKED for flag in delineation.flags)


def why_no_tracking(delineation: Delineation) -> str | None:
    """The reason why nothing can be read from the course of the cycle, or None if it can."""
    every_frame_is_labelled = (delineation.lv.source == GIVEN).any(axis=1).all()
    if is_interpolated(delineation) and not every_frame_is_labelled:
        return "The frames between the labelled ones were not tracked."
    return None


def masks(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cavity and the wall of given labels."""
    return (labels == CAVITY) | (labels == BARE_CAVITY), labels == MYOCARDIUM


@lru_cache(1024)  # An import reads each image several times, and saving reads it again.
def outlines_of(packed: bytes, grid: Grid) -> tuple[outlines.Outline, outlines.Outline | None]:
    """A given image's exact endocardium and epicardium. The second is None where it is left to the method."""
    labels = unpack(packed, grid.shape[1:])
    rows, columns = outlines.box(labels)
    window = labels[rows, columns]
    corner_mm = np.array([columns.start, rows.start]) * grid.pixel_mm

    def traced(mask: np.ndarray) -> outlines.Outline:
        return outlines.shifted(outlines.trace(mask, grid.pixel_mm), corner_mm)

    cavity, wall = masks(window)
    return traced(cavity), None if BARE_CAVITY in window else traced(cavity | wall)

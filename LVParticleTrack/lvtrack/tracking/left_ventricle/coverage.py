"""Whether the stack reaches both ends of the ventricle."""

import numpy as np

from lvtrack.model.flags import Flag
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.borders import Borders
from lvtrack.tracking.left_ventricle.state import ED, Ends


def coverage_flags(
    mitral_depth_mm: np.ndarray,
    padding: np.ndarray,
    ends: Ends,
    borders: Borders,
    ed_frame: int,
) -> list[Flag]:
    """mitral_depth_mm: (2, slices) as `MitralReadings`'. padding: (slices,) the blank slices at the stack's ends."""
    axis = borders.axis
    counted = np.flatnonzero(borders.share[ed_frame])[axis.base_to_apex].tolist()
    if axis.slices == 1 or not counted:
        return []
    half_slice_mm = axis.grid.slice_spacing_mm / 2
    length_mm = ends.apex_mm[:, ED] - ends.valve_mm[:, ED]
    above_stack = np.mean((-ends.valve_mm[:, ED] - half_slice_mm) / length_mm)
    below_stack = np.mean((ends.apex_mm[:, ED] - ends.depth_mm.max(axis=1) - half_slice_mm) / length_mm)
    first_slice = np.flatnonzero(~padding)[axis.base_to_apex][0]

    flags = []
    first_depth_mm = mitral_depth_mm[:, first_slice].mean() - half_slice_mm
    was_read = np.isfinite(first_depth_mm)
    if first_depth_mm > constants.UNCOVERED_DEPTH_MM or (not was_read and above_stack > constants.UNCOVERED_LENGTH):
        flags.append(_not_covered("base", ed_frame, counted[0]))
    if below_stack > constants.UNCOVERED_LENGTH:
        flags.append(_not_covered("apex", ed_frame, counted[-1]))
    return flags


def _not_covered(end: str, frame: int, index: int) -> Flag:
    message = f"The stack seems to stop short of the {end}, which would leave the volumes too small."
    return Flag(f"{end}-not-covered", message, frame, index)

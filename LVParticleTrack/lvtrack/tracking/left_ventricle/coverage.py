"""Whether the stack reaches both ends of the ventricle."""

import numpy as np

from lvtrack.model.flags import Flag
from lvtrack.observation.lines import LineReadings
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.beat import Beat
from lvtrack.tracking.left_ventricle.borders import Borders
from lvtrack.tracking.left_ventricle.state import ED, Ends


def coverage_flags(
    readings: LineReadings, beat: Beat, padding: np.ndarray, ends: Ends, borders: Borders, ed_frame: int
) -> list[Flag]:
    """`padding` (slices,) marks the blank slices at the stack's ends."""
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
    if above_stack > constants.UNCOVERED_LENGTH or _is_closed_ring(readings, beat, first_slice):
        flags.append(_not_covered("base", ed_frame, counted[0]))
    if below_stack > constants.UNCOVERED_LENGTH:
        flags.append(_not_covered("apex", ed_frame, counted[-1]))
    return flags


def _is_closed_ring(readings: LineReadings, beat: Beat, index: int) -> bool:
    """At both ED and ES. The wall opens at the outflow tract, so such a slice lies below the base."""
    gap = beat.frame_weights @ readings.gap[:, index].mean(axis=-1)
    ringed = beat.frame_weights @ readings.ringed[:, index]
    return bool(gap.max() < constants.CLOSED_WALL_GAP and ringed.min() > 0.5)


def _not_covered(end: str, frame: int, index: int) -> Flag:
    message = f"The stack seems to stop short of the {end}, which would leave the volumes too small."
    return Flag(f"{end}-not-covered", message, frame, index)

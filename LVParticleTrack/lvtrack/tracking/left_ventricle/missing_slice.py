"""Whether a slice is missing from within the ventricle. A volume file gives its slices no positions that would tell."""

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.flags import Flag
from lvtrack.observation.slice_steps import slice_steps
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.scan_faults import ScanFaults


def missing_slice_flags(cine: Cine, faults: ScanFaults, frame: int, counted: np.ndarray) -> list[Flag]:
    """The step from one slice to the next that is far greater than those round it. counted: (slices,) bool."""
    slices = np.flatnonzero(faults.sound & (faults.lag == 0))
    if cine.sources is not None or len(slices) < 2 * constants.COMPARED_STEPS + 1:
        return []
    steps = slice_steps(cine, frame, slices)
    places = np.arange(len(steps))
    extra_mm = np.zeros(len(steps))
    for place in places[1:-1]:
        first, second = slices[place : place + 2]
        if second == first + 1 and counted[first] and counted[second]:
            others = steps[(places != place) & (np.abs(places - place) <= constants.COMPARED_STEPS)]
            excess = steps[place] - others.mean() - others.std()
            extra_mm[place] = np.expm1(excess) * cine.grid.slice_spacing_mm
    if extra_mm.max() < constants.MISSING_MM:
        return []
    index = int(slices[extra_mm.argmax()])
    message = (
        f"Slices {index} and {index + 1} are far less alike than their neighbours. A slice may be missing between "
        "them, which would leave the volumes too small. Check the file against the scan."
    )
    return [Flag("missing-slice", message, None, index)]

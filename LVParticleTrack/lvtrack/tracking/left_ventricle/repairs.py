"""The repairs that the filter made, and how to report them."""

from typing import NamedTuple

import numpy as np

from lvtrack.model.flags import CHECK, NOTE, STOP, Flag
from lvtrack.model.left_ventricle import CARRIED
from lvtrack.tracking.left_ventricle import constants
from lvtrack.tracking.left_ventricle.borders import Borders
from lvtrack.tracking.left_ventricle.scan_faults import ScanFaults
from lvtrack.tracking.left_ventricle.state import Posterior

_CARRY = "Its borders come from the images around it."


class Repair(NamedTuple):
    """`fault` and `remedy` are sentences. `frame` is None where all are faulty."""

    code: str
    fault: str
    remedy: str
    frame: int | None
    slice: int


def list_repairs(faults: ScanFaults, posterior: Posterior, borders: Borders) -> list[Repair]:
    """At most one for each slice of the ventricle."""
    carried = borders.read_from == CARRIED
    inserted = posterior.surplus & faults.repeats
    repairs = []
    for index in np.flatnonzero((borders.share > 0).any(axis=0) | inserted).tolist():
        if faults.repeats[index]:
            remedy = "It counts once." if inserted[index] else _CARRY
            repairs.append(Repair("repeated-slice", f"Slice {index} repeats slice {index - 1}.", remedy, None, index))
        elif posterior.late[index]:
            fault = f"The whole of slice {index} is out of step by {faults.lag[index]} frames."
            repairs.append(Repair("late-slice", fault, "Its borders were re-timed.", None, index))
        elif faults.still[index]:
            fault = f"The whole of slice {index} stands still."
            repairs.append(Repair("still-slice", fault, "Its motion comes from the slices around it.", None, index))
        elif carried[:, index].any():
            frame = int(carried[:, index].argmax())
            fault = f"Slice {index} on frame {frame} is blank or noise."
            repairs.append(Repair("unreadable-image", fault, _CARRY, frame, index))
    return repairs


def repair_flags(
    repairs: list[Repair], repaired_ef_percent: float, unrepaired_ef_percent: float, applied: bool
) -> list[Flag]:
    """A repair is a note, unless the repairs change EF by an amount that matters, or were not applied."""
    matters = abs(repaired_ef_percent - unrepaired_ef_percent) > constants.REPAIR_EF_PERCENT
    both_numbers = f"EF is {repaired_ef_percent:.1f}% with repairs, and {unrepaired_ef_percent:.1f}% without."
    flags = []
    for repair in repairs:
        if applied:
            sentences = [repair.fault, repair.remedy]
            level = CHECK if matters else NOTE
        elif repair.code == "unreadable-image":
            sentences = [repair.fault, "Repairs are off, so it counts for nothing."]
            level = STOP
        else:
            sentences = [repair.fault, "Repairs are off, so it counts as it is."]
            level = CHECK
        if matters:
            sentences.append(both_numbers)
        flags.append(Flag(repair.code, " ".join(sentences), repair.frame, repair.slice, level))
    return flags

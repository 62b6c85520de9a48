"""Where a stack's slices lie along its normal."""

from collections.abc import Sequence

import numpy as np

from lvtrack.model.flags import Flag
from lvtrack.readers.planes import (
    SAME_POSITION_MM,
    CineLoop,
    ImagePlane,
    depths_mm,
    group_positions,
    name_series,
)

_NEARLY_EVEN_FRACTION = 0.15
# A slice this near to another is the same one, planned again.
_REPEAT_SPACINGS = 0.21
_FURTHEST_REPEAT_MM = 3.0
SLICES_PER_EXTRA = 4
"""With more extra slices than one in so many, they could be a finer stack that has lost some."""
_SLICES_PER_MISSING = 4

Position = list[CineLoop]
"""Every acquisition of one slice."""


def by_position(loops: Sequence[CineLoop]) -> list[Position]:
    """In the order of the first loop's right-handed normal."""
    loop_depths_mm = depths_mm([loop[0] for loop in loops])
    between_mm = np.diff(np.sort(loop_depths_mm))
    between_mm = np.sort(between_mm[between_mm > SAME_POSITION_MM])
    spacing_mm = loops[0][0].grid.slice_spacing_mm
    if len(between_mm) > 1:
        spacing_mm = between_mm[len(between_mm) * 2 // 3]  # Repeats make the smaller gaps.
    within_mm = np.clip(_REPEAT_SPACINGS * spacing_mm, SAME_POSITION_MM, _FURTHEST_REPEAT_MM)
    return group_positions(loops, loop_depths_mm, within_mm)


def gaps_mm(positions: Sequence[Position]) -> np.ndarray:
    first_plane = positions[0][0][0]
    return np.abs(np.diff(slice_depths_mm(positions, first_plane)))


def slice_depths_mm(positions: Sequence[Position], reference: ImagePlane) -> np.ndarray:
    """Along the reference's normal. Of a slice's acquisitions, that most in line with the rest counts."""
    planes = [loop[0] for position in positions for loop in position]
    starts = np.cumsum([len(position) for position in positions])[:-1]
    by_slice_mm = np.split(depths_mm([reference, *planes])[1:], starts)
    first_mm = np.array([each_mm[0] for each_mm in by_slice_mm])
    certain = [index for index, each_mm in enumerate(by_slice_mm) if np.ptp(each_mm) <= SAME_POSITION_MM]
    if len(certain) < 2 or len(certain) == len(positions):
        return first_mm
    expected_mm = np.polyval(np.polyfit(certain, first_mm[certain], 1), np.arange(len(positions)))
    pairs = zip(by_slice_mm, expected_mm, strict=True)
    return np.array([each_mm[np.abs(each_mm - on_line_mm).argmin()] for each_mm, on_line_mm in pairs])


def evenly_spaced(gaps_mm: np.ndarray, tolerance: float = _NEARLY_EVEN_FRACTION) -> bool:
    if len(gaps_mm) < 2:
        return True
    usual_mm = np.median(gaps_mm)
    return bool(np.abs(gaps_mm - usual_mm).max() <= tolerance * usual_mm)


def slice_indices(gaps_mm: np.ndarray) -> np.ndarray:
    """Each slice's place in an even stack. Places are skipped where a few slices are missing."""
    every_place = np.arange(len(gaps_mm) + 1)
    if evenly_spaced(gaps_mm):
        return every_place
    usual_mm = np.sort(gaps_mm)[(len(gaps_mm) - 1) // 2]
    steps = np.maximum(np.rint(gaps_mm / usual_mm), 1).astype(int)
    are_whole_steps = np.abs(gaps_mm / usual_mm - steps).max() <= _NEARLY_EVEN_FRACTION
    are_few = _SLICES_PER_MISSING * (steps - 1).sum() <= len(every_place)
    return np.append(0, np.cumsum(steps)) if are_whole_steps and are_few else every_place


def without_extras(positions: list[Position], flags: list[Flag]) -> list[Position]:
    """Leave out the few slices that lie between those of a whole, even stack."""
    between_mm = gaps_mm(positions)
    if evenly_spaced(between_mm):
        return positions
    kept = _longest_even_stack(between_mm)
    if not 0 < SLICES_PER_EXTRA * (len(positions) - len(kept)) <= len(kept):
        return positions
    extras = [loop[0] for index, position in enumerate(positions) if index not in kept for loop in position]
    message = f"Images of {name_series(extras)} are left out: they lie between the stack's evenly spaced slices."
    flags.append(Flag("series-left-out", message))
    return [positions[index] for index in kept]


def _longest_even_stack(gaps_mm: np.ndarray) -> np.ndarray:
    """The indices of the most slices that are evenly spaced from one end to the other."""
    from_first_mm = np.append(0, np.cumsum(gaps_mm))
    over_an_extra_mm = gaps_mm[1:] + gaps_mm[:-1]
    longest = np.zeros(0, int)
    for spacing_mm in {*gaps_mm.round(1), *over_an_extra_mm.round(1)}:
        for start_mm in from_first_mm[from_first_mm < spacing_mm / 2]:
            expected_mm = np.arange(start_mm, from_first_mm[-1] + spacing_mm / 2, spacing_mm)
            nearest = np.abs(expected_mm[:, None] - from_first_mm).argmin(axis=1)
            error_mm = np.abs(from_first_mm[nearest] - expected_mm).max()
            if len(nearest) > len(longest) and error_mm <= _NEARLY_EVEN_FRACTION * spacing_mm:
                longest = nearest
    return longest

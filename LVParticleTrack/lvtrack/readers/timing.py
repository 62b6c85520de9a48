"""A stack's frame times, and the matching of slices that have other numbers of phases."""

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.readers.planes import CineLoop, name_series

SHORTEST_STEP_MS = 5.0
"""Smaller steps between frames are seconds, percentages or phase numbers."""

# In heartbeats.
MOST_CYCLES = 1.5
_LEAST_WHOLE_CYCLES = 0.75
_LEAST_CLOSED_CYCLES = 0.95
_MOST_CLOSED_CYCLES = 1.1
_FURTHEST_PHASE = 0.085

_LEAST_FRAMES_FRACTION = 0.4
_FRAMES_PER_TIE = 4


def frame_times(loops: list[CineLoop], flags: list[Flag]) -> tuple[np.ndarray | None, bool | None]:
    """The slices' median frame times, and whether they close the cycle. Either may be unknown."""
    timed = [(times_ms, loop[0].interval_ms) for loop in loops if (times_ms := _times_ms(loop)) is not None]
    if not timed:
        return None, None
    median_ms = np.median([times_ms for times_ms, _ in timed], axis=0)
    if _usual_step_ms(median_ms) <= SHORTEST_STEP_MS:
        return None, None
    cycles_by_slice = [
        (np.ptp(times_ms) + _usual_step_ms(times_ms)) / interval_ms for times_ms, interval_ms in timed if interval_ms
    ]
    if not cycles_by_slice or len(median_ms) <= 2:
        return median_ms, None
    cycles = float(np.median(cycles_by_slice))
    if cycles > MOST_CYCLES:
        raise LVTrackError(
            f"The frames span {cycles:.1f} R-R intervals, so the series holds several heartbeats. Export a single beat."
        )
    if cycles < _LEAST_WHOLE_CYCLES:
        message = f"The frames cover only {cycles:.0%} of the heartbeat, so ED or ES may be missed."
        flags.append(Flag("partial-cycle", message))
    return median_ms, _LEAST_CLOSED_CYCLES <= cycles <= _MOST_CLOSED_CYCLES


def match_phases(loop: CineLoop, index: int, whole: list[CineLoop], flags: list[Flag]) -> CineLoop:
    """For each frame of the `whole` slices, this slice's image at the nearest fraction of the cycle."""
    frames = len(whole[0])
    if len(loop) == frames:
        return loop
    phases, wanted = _phases(loop, whole)
    distances = np.abs((wanted[:, None] - phases + 0.5) % 1 - 0.5)
    counts = f"Slice {index} ({name_series(loop)}) has {len(loop)} phases where others have {frames}"
    if phases[-1] > MOST_CYCLES:
        raise LVTrackError(f"{counts}, and holds several heartbeats. Export a single beat.")
    if distances.min(axis=1).max() > _FURTHEST_PHASE or len(loop) < _LEAST_FRAMES_FRACTION * frames:
        raise LVTrackError(f"{counts}: too many images are missing. Export the study again.")
    message = f"{counts}: an image is missing, or it was acquired differently. It is matched by fraction of the cycle."
    flags.append(Flag("phase-count", message, slice=index))
    return [loop[nearest] for nearest in distances.argmin(axis=1)]


def _phases(loop: CineLoop, whole: list[CineLoop]) -> tuple[np.ndarray, np.ndarray]:
    """The fractions of the cycle at which the loop has images, and at which the whole slices do."""
    loops = [loop, *whole]
    maybe_times_ms = [_times_ms(each, ties=len(each) // _FRAMES_PER_TIE) for each in loops]
    times_ms = [each for each in maybe_times_ms if each is not None]
    if len(times_ms) < len(loops):
        return np.arange(len(loop)) / len(loop), np.arange(len(whole[0])) / len(whole[0])
    if all(each[0].interval_ms for each in loops):
        periods_ms = np.array([each[0].interval_ms for each in loops])
    else:
        periods_ms = np.array([each[-1] + _usual_step_ms(each) for each in times_ms])
        # A much shorter beat is more likely a slice whose last images are lost.
        usual_ms = np.median(periods_ms[1:])
        if periods_ms[0] < _LEAST_WHOLE_CYCLES * usual_ms:
            periods_ms[0] = usual_ms
    return times_ms[0] / periods_ms[0], np.median(np.array(times_ms[1:]) / periods_ms[1:, None], axis=0)


def _times_ms(loop: CineLoop, ties: int = 0) -> np.ndarray | None:
    """The images' times, unless they are missing, fall, or repeat more than `ties` times."""
    times_ms = np.array([plane.time_ms for plane in loop], float)
    steps_ms = np.diff(times_ms)
    rises = (steps_ms >= 0).all() and (steps_ms == 0).sum() <= ties
    return times_ms if len(loop) > 1 and rises else None


def _usual_step_ms(times_ms: np.ndarray) -> float:
    return float(np.median(np.diff(times_ms)))

"""What the slices on either side say of an image that the left ventricle's filter did not believe."""

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.delineation import CARRIED, SURPLUS, Chamber
from lvtrack.tracking.right_ventricle import constants as prior

_ODDS_PER_SAMPLE, _DEEPEST_SAMPLES = 3.0, 8.0


def carry(odds: np.ndarray, inflow: np.ndarray, lv: Chamber) -> None:
    """Mend, in place, what `read` gave for all (frames, slices). Those images then say nothing of the valve.

    One with no ventricle above it repeats the slice below, and one with none below keeps its own border.
    """
    doubted, way = lv.judged(CARRIED) | lv.judged(SURPLUS), 1 if lv.lines.base_first else -1
    sound = ~doubted & (lv.share > 0)
    for frame, index in np.argwhere(lv.judged(CARRIED)):
        apart = way * (np.arange(sound.shape[1]) - index)
        above, below = apart[sound[frame] & (apart < 0) & (inflow[frame] > 0)], apart[sound[frame] & (apart > 0)]
        if below.size:
            steps = above.max() if above.size else below.min(), below.min()
            upper, lower = (_depth(odds[frame, index + way * step]) for step in steps)
            odds[frame, index] = upper + (lower - upper) * -steps[0] / max(steps[1] - steps[0], 1)
    inflow[doubted] = prior.INFLOW_OFFSET


def _depth(odds: np.ndarray) -> np.ndarray:
    """Odds that rise with the depth inside the border, so that a mean of two has its border between theirs."""
    inside = odds > 0
    if not inside.any():
        return np.full_like(odds, -_ODDS_PER_SAMPLE * _DEEPEST_SAMPLES / 2)
    return _ODDS_PER_SAMPLE * outlines.depth_px(inside).clip(-_DEEPEST_SAMPLES, _DEEPEST_SAMPLES)

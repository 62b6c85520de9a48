"""What the slices beside a spoiled image say of it."""

from dataclasses import replace

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.left_ventricle import CARRIED, SURPLUS, LeftVentricle
from lvtrack.observation.right import RightReadings
from lvtrack.tracking.right_ventricle import constants


def with_spoiled_carried(readings: RightReadings, lv: LeftVentricle) -> RightReadings:
    """An image that the left ventricle's filter found spoiled takes its border from the sound slices on either side.

    With none above, it repeats the one below. With none below, it keeps its own. It says nothing of the valve.
    """
    if not lv.judged(CARRIED).any():
        return readings
    unusable = lv.judged(CARRIED) | lv.judged(SURPLUS)
    sound = ~unusable & (lv.share > 0)
    ranks = lv.axis.rank(np.arange(lv.axis.slices))
    cavity = readings.cavity.copy()
    atrium = readings.atrium.copy()
    for frame, index in np.argwhere(lv.judged(CARRIED)):
        rank = ranks[index]
        above = ranks[sound[frame] & (ranks < rank) & ~(readings.depth_mm[frame] < 0)]
        below = ranks[sound[frame] & (ranks > rank)]
        if not below.size:
            continue
        lower = below.min()
        upper = above.max() if above.size else lower
        upper_log_odds = _by_depth(cavity[frame, lv.axis.rank(upper)])
        lower_log_odds = _by_depth(cavity[frame, lv.axis.rank(lower)])
        fraction = (rank - upper) / max(lower - upper, 1)
        cavity[frame, index] = upper_log_odds + fraction * (lower_log_odds - upper_log_odds)
        atrium[frame, index] = -np.inf
    return replace(readings, cavity=cavity, atrium=atrium, depth_mm=np.where(unusable, np.nan, readings.depth_mm))


def _by_depth(log_odds: np.ndarray) -> np.ndarray:
    """Log odds that rise with the depth inside the border, so that a mean of two has its border between theirs."""
    inside = log_odds > 0
    deepest = constants.CARRIED_DEPTH_SAMPLES
    depth = outlines.depth_px(inside).clip(-deepest, deepest) if inside.any() else np.full_like(log_odds, -deepest / 2)
    return constants.CARRIED_LOG_ODDS_PER_SAMPLE * depth

"""Where a chamber ends in the stack.

Arrays are (frames, slices), with the slices in order from the end in question. An end is a depth in slices from there:
at 2.3, two slices are out and 0.7 of the next is in.
"""

import numpy as np

from lvtrack.editing.following import Following
from lvtrack.model.chamber import DECIDED

_SAME_PHASE = 0.15  # Of the contraction.
_SLIVER = 0.08


def depths(share: np.ndarray) -> np.ndarray:
    """(frames,) the end that these shares have."""
    up_to_fullest = np.arange(share.shape[1]) <= share.argmax(axis=1)[:, None]
    return np.sum((1 - share) * up_to_fullest, axis=1)


def ending_at(share: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The shares with their ends at those depths (frames,). Slices further in than both ends are left alone."""
    slices = np.arange(share.shape[1])
    changes = (slices < wanted[:, None]) | (slices <= share.argmax(axis=1)[:, None])
    return np.where(changes, np.clip(slices + 1 - wanted[:, None], 0, 1).round(6), share)


def within(wanted: np.ndarray, share: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The nearest depths (frames,) that leave the `fixed` images as they are, and one slice in."""
    slices, counts = np.arange(share.shape[1]), share > 0
    first = counts.argmax(axis=1)[:, None]
    last = slices[-1] - counts[:, ::-1].argmax(axis=1)[:, None]
    own_depths = slices + 1 - share
    stays_outside = fixed & ((slices < first) | ((slices == first) & counts & (share < 1)))
    least = np.where(stays_outside, own_depths, 0).max(axis=1)
    most = np.where(fixed & counts, own_depths, last).min(axis=1)
    return np.clip(wanted, least, most)


def without_slivers(wanted: np.ndarray, sliver: float) -> np.ndarray:
    return np.where(np.abs(wanted - wanted.round()) < sliver, wanted.round(), wanted)


def followed(
    share: np.ndarray, hold: np.ndarray, following: Following, frame: int, depth: float, whole_slices: bool
) -> np.ndarray:
    """The other frames' shares, once the end has moved to `depth` on `frame`. An end that the user decided stays."""
    now, slices, decided = depths(share), np.arange(share.shape[1]), hold >= DECIDED
    first = (share > 0).argmax(axis=1)[:, None]
    at_the_end = (slices == first - 1) | (slices == first)
    stays = np.any(decided & at_the_end, axis=1) | ~share.any(axis=1)
    wanted = now + following.weights(frame, stays) * (depth - now[frame])

    # A slice that is dropped is also out when the heart is emptier, and one that is added is in when it is fuller.
    inwards = np.sign(depth - now[frame])
    implied = inwards * (following.contraction - following.contraction[frame]) > _SAME_PHASE
    falls_short = inwards * (depth - wanted) > 0
    wanted = np.where(implied & falls_short, depth, wanted)

    wanted = wanted.round() if whole_slices else without_slivers(wanted, _SLIVER)
    wanted = within(wanted, share, decided)
    stays |= inwards * (wanted - now) <= 0
    return np.where(stays[:, None], share, ending_at(share, wanted))

"""How much of a change to one frame each other frame takes."""

from dataclasses import dataclass

import numpy as np

_SAME_PHASE_DISTANCE = 0.3


@dataclass(frozen=True, eq=False)
class Following:
    """contraction: (frames,) from 0 at the tracked ED to 1 at ES.

    distance: (frames + 1,) round the cycle from frame 0, to which the contraction adds 2 in all and the time 1.
    """

    contraction: np.ndarray
    distance: np.ndarray

    @classmethod
    def of(cls, contraction: np.ndarray) -> "Following":
        steps = np.abs(np.diff(contraction, append=contraction[0])) + 1 / len(contraction)
        return cls(contraction, np.append(0, np.cumsum(steps)))

    def weights(self, frame: int, held: np.ndarray, only_here: bool = False) -> np.ndarray:
        """(frames,) from 1 on `frame` to 0 at the nearest `held` frames on either side, and at ED and ES."""
        frames, whole_turn = len(self.contraction), self.distance[-1]
        ahead = (self.distance[:-1] - self.distance[frame]) % whole_turn
        behind = -ahead % whole_turn
        stops = held | only_here
        phases = self.contraction.argmin(), self.contraction.argmax()
        for phase in phases:  # ED and ES follow only a frame that is all but the same.
            is_adjacent = frames > 4 and frame not in phases and (frame - phase) % frames in (1, frames - 1)
            is_alike = min(ahead[phase], behind[phase]) <= _SAME_PHASE_DISTANCE
            stops[phase] |= not (is_adjacent or is_alike)
        stops[frame] = False
        onwards = 1 - ahead / ahead[stops].min(initial=whole_turn)
        backwards = 1 - behind / behind[stops].min(initial=whole_turn)
        return np.maximum(np.maximum(onwards, backwards), 0)

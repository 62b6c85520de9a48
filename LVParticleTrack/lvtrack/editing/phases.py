"""Doubts about which frames are ED and ES, once the user has chosen them or changed the volumes."""

from collections.abc import Iterator

import numpy as np

from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks

_TRACKED_TOLERANCE = 0.015  # Of the largest volume.
_CHOSEN_TOLERANCE = 0.25  # Of the stroke volume.


def phase_flags(cavity_ml: np.ndarray, ed_frame: int, es_frame: int | None, landmarks: Landmarks) -> Iterator[Flag]:
    """`ed-elsewhere` and `es-elsewhere`, whose frame is the one to move to. A chosen frame has more tolerance."""
    for phase, frame, extreme_frame, comparison in (
        ("ed", ed_frame, int(cavity_ml.argmax()), "larger"),
        ("es", es_frame, int(cavity_ml.argmin()), "smaller"),
    ):
        if frame is None:
            continue
        tolerance_ml = _TRACKED_TOLERANCE * cavity_ml.max()
        if phase in landmarks.phases:
            tolerance_ml = max(tolerance_ml, _CHOSEN_TOLERANCE * np.ptp(cavity_ml))
        difference_ml = abs(cavity_ml[frame] - cavity_ml[extreme_frame])
        if difference_ml > tolerance_ml:
            name = phase.upper()
            message = (
                f"{name} is frame {frame}, but the cavity is {difference_ml:.0f} mL {comparison} on frame "
                f"{extreme_frame}. Check which is {name}."
            )
            yield Flag(f"{phase}-elsewhere", message, extreme_frame)

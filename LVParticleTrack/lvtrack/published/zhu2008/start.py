"""The user's first-frame segmentation as contours."""

from dataclasses import replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import CAVITY, MYOCARDIUM, Contours, contours_from_labels
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.zhu2008 import constants as tuned


def start_from_labels(labels: np.ndarray, cine: Cine, landmarks: Landmarks) -> Contours:
    """Trace labels (slices, rows, columns) of frame 0. `base` and `apex`, if given, say which end is which."""
    if not ((labels == CAVITY).any() and (labels == MYOCARDIUM).any()):
        raise LVTrackError(f"The first frame's segmentation needs both a cavity ({CAVITY}) and a wall ({MYOCARDIUM}).")
    contours = contours_from_labels(labels[None], cine.grid, base_first=True)
    slices = np.flatnonzero(contours.present()[0])
    if gaps := sorted(set(range(slices[0], slices[-1])) - set(slices)):
        raise LVTrackError(f"The segmentation has no cavity on slice {gaps[0]}, between others that do. Fill it in.")
    traced = contours.labels(0)
    for label, name in ((CAVITY, "cavity"), (MYOCARDIUM, "wall")):
        drawn = labels == label
        if np.count_nonzero(drawn & (traced == label)) < tuned.LEAST_TRACED_FRACTION * np.count_nonzero(drawn):
            raise LVTrackError(
                f"The segmentation's {name} is not that of one ring round one cavity. "
                f"Label the left ventricle's cavity {CAVITY} and its wall {MYOCARDIUM}."
            )

    from_middle = slices - slices.mean()
    ends = [(landmarks.base, -1), (landmarks.apex, 1)]
    votes = [sign * (cine.grid.locate(point)[1] - slices.mean()) for point, sign in ends if point is not None]
    narrowing = -from_middle @ polar.area_mm2(contours.epi_mm[0, slices])
    return replace(contours, base_first=bool((sum(votes) or narrowing) >= 0))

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
    """Trace labels (slices, rows, columns) of frame 0. Any `base` and `apex` say which end is which."""
    if not ((labels == CAVITY).any() and (labels == MYOCARDIUM).any()):
        raise LVTrackError(f"The first frame's segmentation needs both a cavity ({CAVITY}) and a wall ({MYOCARDIUM}).")
    contours = contours_from_labels(labels[None], cine.grid, base_first=True)
    slices = np.flatnonzero(contours.present()[0])
    if gaps := sorted(set(range(slices[0], slices[-1])) - set(slices)):
        raise LVTrackError(f"The segmentation has no cavity on slice {gaps[0]}, between others that do. Fill it in.")
    _require_rings(labels, contours.labels(0))
    return replace(contours, base_first=_is_base_first(contours, slices, landmarks))


def _require_rings(labels: np.ndarray, traced: np.ndarray) -> None:
    for label, name in ((CAVITY, "cavity"), (MYOCARDIUM, "wall")):
        if np.mean(traced[labels == label] == label) < tuned.LEAST_TRACED_FRACTION:
            raise LVTrackError(
                f"The segmentation's {name} is not that of one ring round one cavity. "
                f"Label the left ventricle's cavity {CAVITY} and its wall {MYOCARDIUM}."
            )


def _is_base_first(contours: Contours, slices: np.ndarray, landmarks: Landmarks) -> bool:
    """By the user's points or, if they do not tell, by the way that the ventricle narrows."""
    middle = slices.mean()
    base = contours.grid.locate(landmarks.base)[1] if landmarks.base else middle
    apex = contours.grid.locate(landmarks.apex)[1] if landmarks.apex else middle
    if base != apex:
        return bool(base < apex)
    widening = (slices - middle) @ polar.area_mm2(contours.epi_mm[0, slices])
    return bool(widening <= 0)

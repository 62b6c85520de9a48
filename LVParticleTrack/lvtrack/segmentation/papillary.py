"""Papillary muscles and coarse trabeculae: the cavity's pixels that look more like wall than blood."""

import numpy as np

from lvtrack.cine import Cine
from lvtrack.contours import CAVITY, MYOCARDIUM, Contours

_BLOOD_PERCENTILE = 80


def find_papillary(cine: Cine, contours: Contours) -> np.ndarray:
    """(frames, slices, rows, columns) bool. Levels are taken per image, since coils shade each slice differently."""
    papillary = np.zeros(cine.images.shape, bool)
    for frame in range(cine.frames):
        for image, labels, found in zip(cine.images[frame], contours.labels(frame), papillary[frame], strict=True):
            cavity, wall = labels == CAVITY, labels == MYOCARDIUM
            if cavity.any() and wall.any():
                inside = image[cavity]
                found[cavity] = inside < (np.percentile(inside, _BLOOD_PERCENTILE) + np.median(image[wall])) / 2
    return papillary

"""Papillary muscles and coarse trabeculae: the parts of the cavity that look more like wall than blood."""

import numpy as np
from scipy import ndimage

from lvtrack.model import outlines
from lvtrack.model.contours import CAVITY, MYOCARDIUM


def find_papillary(image: np.ndarray, labels: np.ndarray, pixel_mm: np.ndarray, thinnest_mm: float = 3.0) -> np.ndarray:
    """(rows, columns) bool. Levels are taken from this image alone, since coils shade each slice differently."""
    found = np.zeros(image.shape, bool)
    cavity = labels == CAVITY
    wall = labels == MYOCARDIUM
    if not (cavity.any() and wall.any()):
        return found
    threshold = (np.median(image[cavity]) + np.median(image[wall])) / 2
    window = outlines.box(cavity)
    dark = cavity[window] & (image[window] < threshold)
    # Opening drops the rim of pixels that merely straddle the border.
    thinnest_px = np.maximum(np.rint(thinnest_mm / pixel_mm[::-1]), 2).astype(int)
    found[window] = ndimage.binary_opening(dark, np.ones(thinnest_px))
    return found

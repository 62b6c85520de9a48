"""Papillary muscles and coarse trabeculae: the parts of the cavity that look more like wall than blood."""

import numpy as np
from scipy import ndimage

from lvtrack.model.contours import CAVITY, MYOCARDIUM


def find_papillary(image: np.ndarray, labels: np.ndarray, pixel_mm: np.ndarray, thinnest_mm: float = 3.0) -> np.ndarray:
    """(rows, columns) bool. Levels are taken from this image alone, since coils shade each slice differently."""
    found, boxes = np.zeros(image.shape, bool), ndimage.find_objects(labels)
    if len(boxes) == MYOCARDIUM and (box := boxes[CAVITY - 1]):
        cavity, inside = labels[box] == CAVITY, image[box]
        dark = cavity & (inside < (np.median(inside[cavity]) + np.median(image[labels == MYOCARDIUM])) / 2)
        # Opening drops the rim of pixels that merely straddle the border.
        found[box] = ndimage.binary_opening(
            dark, np.ones(np.maximum(np.rint(thinnest_mm / pixel_mm[::-1]), 2).astype(int))
        )
    return found

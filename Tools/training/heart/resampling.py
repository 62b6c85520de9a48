"""Images of any pixel size, put on the training canvas."""

import numpy as np
from scipy import ndimage

from training.exams import PIXEL_MM
from training.heart.labels import SIDE


def resampled(images: np.ndarray, pixel_mm: float, centre: np.ndarray) -> np.ndarray:
    """(frames, slices, rows, columns) to (frames, slices, SIDE, SIDE), round the pixel `centre` (row, column)."""
    zoom = PIXEL_MM / pixel_mm
    corner = centre - zoom * (SIDE - 1) / 2
    order = 1 if images.dtype == bool else 3
    canvas = [
        ndimage.affine_transform(image, [zoom, zoom], corner, (SIDE, SIDE), order=order, mode="nearest")
        for image in images.astype(np.float32).reshape(-1, *images.shape[2:])
    ]
    return np.reshape(canvas, (*images.shape[:2], SIDE, SIDE))

"""The images that a reader should look at."""

import numpy as np

from lvtrack.export.report.window import key_frames
from lvtrack.model.contours import DOUBTFUL_SPREAD_MM
from lvtrack.model.result import ImageState, Result


def pairOfFrames(result: Result, frame: int) -> list[int]:
    """ED and ES. Any other frame takes the place of the one that it is more like, so it shows."""
    pair = list(dict.fromkeys(key_frames(result).values()))
    if frame not in pair:
        cavityMl = result.volumes.cavity_ml
        nearest = np.abs(cavityMl[pair] - cavityMl[frame]).argmin()
        pair[nearest] = frame
    return pair


def doubtfulImages(result: Result) -> list[tuple[int | None, int | None]]:
    """(frame, slice) of each flag that names either, then each other slice's most doubtful image."""
    images = [(flag.frame, flag.slice) for flag in result.flags]
    images = [image for image in images if image != (None, None)]
    flaggedSlices = {index for _, index in images}
    counts = _doubtfulPointCounts(result)
    worstFirst = np.argsort(-counts.max(axis=0), kind="stable").tolist()
    for index in worstFirst:
        if counts[:, index].any() and index not in flaggedSlices:
            images.append((int(counts[:, index].argmax()), index))
    return list(dict.fromkeys(images))


def _doubtfulPointCounts(result: Result) -> np.ndarray:
    """(frames, slices) how many contour points have a high spread. An accepted image has none."""
    contours = result.contours
    if contours.spread_mm is None:
        return np.zeros(result.image_states.shape, int)
    isDrawn = np.stack([contours.endo_mm, contours.epi_mm], axis=2) > 0
    isDoubtful = isDrawn & (contours.spread_mm > DOUBTFUL_SPREAD_MM)
    return np.where(result.image_states == ImageState.ACCEPTED, 0, isDoubtful.sum(axis=(2, 3)))

"""Which end slices count on each frame, as the base descends and the apex closes."""

from dataclasses import replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import Landmarks, Point
from lvtrack.published.common import constants as tuned
from lvtrack.published.common.grey_levels import GreyLevels, levels_on_frame
from lvtrack.published.common.segmentation import Segmentation

_LEAST_SLICES = 3


def middle_area_mm2(endo_mm: np.ndarray) -> np.ndarray:
    """(...) mean cavity area over the middle half of the ventricle's slices (..., slices, lines)."""
    slices = endo_mm.shape[-2]
    quarter = slices // 4
    return polar.area_mm2(endo_mm[..., quarter : slices - quarter, :]).mean(axis=-1)


def slices_above(point_mm: Point, slices: np.ndarray, grid: Grid) -> int:
    """How many of the ventricle's slices, from the base, come before the one nearest to a point."""
    _, index = grid.locate(point_mm)
    return int(np.abs(slices - index).argmin())


def trim_ends(cine: Cine, contours: Contours, landmarks: Landmarks) -> Segmentation:
    """From contours on a fixed range of slices, drop what has become atrium and close the apex."""
    slices = np.flatnonzero(contours.present().any(axis=0))[contours.axis.base_to_apex]
    if cine.frames == 1 or len(slices) < _LEAST_SLICES:
        return Segmentation(contours)
    levels = [levels_on_frame(cine, contours, frame, slices) for frame in range(cine.frames)]
    area_mm2 = middle_area_mm2(contours.endo_mm[:, slices])
    ed_frame = int(area_mm2.argmax()) if landmarks.ed_frame is None else landmarks.ed_frame
    es_frame = int(area_mm2.argmin()) if landmarks.es_frame is None else landmarks.es_frame
    area_loss = 1 - area_mm2 / area_mm2[ed_frame]

    flags: tuple[Flag, ...] = ()
    if landmarks.base_es is not None:
        atrial_at_es = slices_above(landmarks.base_es, slices, cine.grid)
    else:
        atrial_at_es = _count_atrial(levels[es_frame], area_loss[es_frame])
        message = "The basal slice at end-systole is a rough estimate. Check it, or place `base-es`."
        flags = (Flag("base-estimated", message, es_frame, int(slices[atrial_at_es])),)
    contraction = np.minimum(area_loss / max(area_loss[es_frame], 1e-9), 1)
    slice_middles = np.arange(len(slices)) + 0.5
    atrial = slice_middles < atrial_at_es * contraction[:, None]
    closed = _closed_apex(levels, ed_frame, atrial_at_es)

    endo_mm = contours.endo_mm.copy()
    epi_mm = contours.epi_mm.copy()
    endo_mm[:, slices] = np.where((atrial | closed)[..., None], 0, endo_mm[:, slices])
    epi_mm[:, slices] = np.where(atrial[..., None], 0, epi_mm[:, slices])
    return Segmentation(replace(contours, endo_mm=endo_mm, epi_mm=epi_mm), flags)


def _count_atrial(at_es: GreyLevels, area_loss: float) -> int:
    """How many basal slices lie within the base's likely descent and have lost their ring of muscle."""
    likely_descent = max(round(area_loss * tuned.SHORTENING_PER_AREA_LOSS * len(at_es.blood)), 0)
    walled = at_es.walled_fraction(float(np.median(at_es.muscle)), float(np.median(at_es.contrast)))
    lost_wall = walled[:likely_descent] < tuned.LEAST_WALLED_FRACTION
    return int(np.logical_and.accumulate(lost_wall).sum())


def _closed_apex(levels: list[GreyLevels], ed_frame: int, atrial_at_es: int) -> np.ndarray:
    """(frames, slices) bool: the run of slices, up from the apex, whose blood has grown dim."""
    contrast = np.array([each.blood for each in levels]) - levels[ed_frame].muscle
    slices = contrast.shape[1]
    apical = np.arange(slices) > max(atrial_at_es, slices / 2)
    dim = apical & (contrast < tuned.CLOSED_APEX_FRACTION * contrast[ed_frame])
    return np.fliplr(np.logical_and.accumulate(np.fliplr(dim), axis=1))

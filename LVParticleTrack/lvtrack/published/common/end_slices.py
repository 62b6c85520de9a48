"""Which end slices count on each frame. Neither paper treats this: the base descends and the apex closes."""

from dataclasses import replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.published.common import constants as tuned
from lvtrack.published.common.grey_levels import Rings, rings_on_frame
from lvtrack.published.common.segmentation import Segmentation


def middle_area_mm2(endo_mm: np.ndarray) -> np.ndarray:
    """(...) mean cavity area over the middle half of the ventricle's slices (..., slices, lines)."""
    quarter = endo_mm.shape[-2] // 4
    return polar.area_mm2(endo_mm[..., quarter : endo_mm.shape[-2] - quarter, :]).mean(axis=-1)


def trim_ends(cine: Cine, contours: Contours, landmarks: Landmarks) -> Segmentation:
    """Take contours tracked on a fixed range of slices; drop what has become atrium and close the empty apex."""
    slices = np.flatnonzero(contours.present().any(axis=0))[:: 1 if contours.base_first else -1]
    if cine.frames == 1 or len(slices) < 3:
        return Segmentation(contours)
    endo_mm, epi_mm = contours.endo_mm.copy(), contours.epi_mm.copy()
    rings = [rings_on_frame(cine, contours, frame, slices) for frame in range(cine.frames)]
    area_mm2 = middle_area_mm2(endo_mm[:, slices])
    ed_frame = int(area_mm2.argmax()) if landmarks.ed_frame is None else landmarks.ed_frame
    es_frame = int(area_mm2.argmin()) if landmarks.es_frame is None else landmarks.es_frame
    shrink = 1 - area_mm2 / area_mm2[ed_frame]

    flags: tuple[Flag, ...] = ()
    if landmarks.base_es is not None:
        lost = int(abs(slices - cine.grid.locate(landmarks.base_es)[1]).argmin())
    else:
        lost = _count_atrial(rings[es_frame], shrink[es_frame])
        message = "The basal slice at end-systole is a rough estimate. Check it, or place `base-es`."
        flags = (Flag("base-estimated", message, es_frame, int(slices[lost])),)
    atrial = np.arange(len(slices)) + 0.5 < lost * np.minimum(shrink[:, None] / max(shrink[es_frame], 1e-9), 1)

    brightness = np.array([ring.blood for ring in rings]) - rings[ed_frame].muscle
    apical = np.arange(len(slices)) > max(lost, len(slices) / 2)
    dim = apical & (brightness < tuned.CLOSED_APEX_SHARE * brightness[ed_frame])
    closed = np.logical_and.accumulate(dim[:, ::-1], axis=1)[:, ::-1]
    endo_mm[:, slices] *= ~(atrial | closed)[..., None]
    epi_mm[:, slices] *= ~atrial[..., None]
    return Segmentation(replace(contours, endo_mm=endo_mm, epi_mm=epi_mm), flags)


def _count_atrial(at_es: Rings, shrink: float) -> int:
    """How many basal slices lie within the base's likely descent and have lost their ring of muscle."""
    within_reach = max(round(shrink * tuned.SHORTENING_PER_SHRINK * len(at_es.blood)), 0)
    share = at_es.walled_share(float(np.median(at_es.muscle)), float(np.median(at_es.contrast)))
    return int(np.logical_and.accumulate(share[:within_reach] < tuned.LEAST_WALLED_SHARE).sum())

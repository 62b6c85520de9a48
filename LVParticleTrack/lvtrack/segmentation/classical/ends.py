"""Which end slices count on each frame. Neither paper treats this: the base descends and the apex closes."""

from dataclasses import replace

import numpy as np

from lvtrack import polar
from lvtrack.cine import Cine
from lvtrack.contours import Contours
from lvtrack.flags import Flag
from lvtrack.landmarks import Landmarks
from lvtrack.segmentation.classical.rings import Rings, measure_rings
from lvtrack.segmentation.outcome import Segmentation

# A healthy base descends about 12 mm while the middle of the cavity loses about 60% of its area.
DESCENT_MM_PER_SHRINK = 20.0
FEW_FRAMES = 8
"""With fewer, as with ED and ES alone, one frame says little about the next."""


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
    rings = [
        measure_rings(images[slices], cine.grid.pixel_mm, centre[slices], endo[slices], epi[slices])
        for images, centre, endo, epi in zip(cine.images, contours.centre_mm, endo_mm, epi_mm, strict=True)
    ]
    area_mm2 = middle_area_mm2(endo_mm[:, slices])
    ed_frame, es_frame = int(area_mm2.argmax()), int(area_mm2.argmin())
    shrink = 1 - area_mm2 / area_mm2[ed_frame]

    flags: tuple[Flag, ...] = ()
    if landmarks.base_es is not None:
        lost = int(abs(slices - cine.grid.locate(landmarks.base_es)[1]).argmin())
    else:
        lost = _count_atrial(rings[es_frame], shrink[es_frame], cine.grid.slice_spacing_mm)
        message = "The basal slice at end-systole is a rough estimate. Check it, or place `base-es`."
        flags = (Flag("base-estimated", message, es_frame, int(slices[lost])),)
    atrial = np.arange(len(slices)) + 0.5 < lost * shrink[:, None] / max(shrink[es_frame], 1e-9)

    brightness = np.array([ring.blood for ring in rings]) - rings[ed_frame].muscle
    dim = (brightness < 0.35 * brightness[ed_frame]) & (np.arange(len(slices)) > max(lost, len(slices) / 2))
    closed = np.logical_and.accumulate(dim[:, ::-1], axis=1)[:, ::-1]
    endo_mm[:, slices] *= ~(atrial | closed)[..., None]
    epi_mm[:, slices] *= ~atrial[..., None]
    return Segmentation(replace(contours, endo_mm=endo_mm, epi_mm=epi_mm), flags)


def _count_atrial(at_es: Rings, shrink: float, spacing_mm: float) -> int:
    """How many basal slices lie within the base's likely descent and have lost their ring of muscle."""
    within_reach = min(int(shrink * DESCENT_MM_PER_SHRINK / spacing_mm + 0.3), len(at_es.blood) // 3)
    share = at_es.walled_share(float(np.median(at_es.muscle)), float(np.median(at_es.contrast)))
    return int(np.logical_and.accumulate(share[:within_reach] < 0.75).sum())

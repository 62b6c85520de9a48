"""Diseased hearts made from real ones, for the benchmarks and the tests.

Each changes the left ventricle and leaves its surroundings as they were scanned, unless it says otherwise. The true
numbers are the intact scan's own, moved by what the change does to its contours.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from lvtrack.model.cine import Cine
from lvtrack.model.result import Result

_PUSHED_MM = 35.0  # Tissue this far from the wall is not moved by it.
_BLENDED_MM = (6.0, 14.0)  # Between these distances from the wall, the scanned image takes over.


class Diseased(NamedTuple):
    cine: Cine
    ef_percent: float
    edv_ml: float
    mass_g: float

    def is_kept_by(self, result: Result) -> bool:
        """Within 4 points of EF, 7% of EDV and 10% of mass."""
        found = result.volumes
        changes = found.ef_percent - self.ef_percent, found.edv_ml / self.edv_ml - 1, found.mass_g / self.mass_g - 1
        return bool((np.abs(changes) <= (4, 0.07, 0.1)).all())


def _slices(intact: Result) -> np.ndarray:
    """Those with a cavity at ED, from the base to the apex."""
    lv = intact.delineation.lv
    return np.flatnonzero(lv.rings.present()[intact.volumes.ed_frame])[lv.axis.base_to_apex]


def _middle(intact: Result, count: int) -> np.ndarray:
    slices = _slices(intact)
    return slices[(len(slices) - count) // 2 :][:count]


def _whole_at_es(intact: Result) -> np.ndarray:
    """Those that count whole at ES, from the base to the apex."""
    slices = _slices(intact)
    return slices[intact.delineation.lv.share[intact.volumes.es_frame, slices] == 1]


def _distance_mm(mask: np.ndarray, intact: Result) -> np.ndarray:
    return ndimage.distance_transform_edt(~mask) * intact.cine.grid.pixel_mm[0]


def _near_wall(mask: np.ndarray, intact: Result) -> np.ndarray:
    """1 in and near a mask, fading to 0."""
    return np.interp(_distance_mm(mask, intact), _BLENDED_MM, (1, 0))


def _with_volumes(intact: Result, images: np.ndarray, cavity_ml: np.ndarray) -> Diseased:
    """cavity_ml: (frames, slices)."""
    curve_ml = cavity_ml.sum(axis=1)
    cine = Cine(images.astype(np.float32), intact.cine.grid)
    return Diseased(cine, 100 * np.ptp(curve_ml) / curve_ml.max(), curve_ml.max(), intact.volumes.mass_g)


def with_systolic_size(intact: Result, slices: np.ndarray, scales: Sequence[float], alone: bool = True) -> Diseased:
    """At ES those slices' cavities have these multiples of their radius at ED. The wall keeps its area.

    alone: whether the surroundings move as scanned. If not, only the wall pushes them.
    """
    lv = intact.delineation.lv
    ed = intact.volumes.ed_frame
    images = intact.cine.images.copy()
    cavity_ml = lv.enclosed_ml("endo").copy()
    pixel_mm = intact.cine.grid.pixel_mm
    for index, es_scale in zip(slices, scales, strict=False):
        ed_image = intact.cine.images[ed, index]
        ed_labels = lv.image_labels((ed, index))
        endo_mm, epi_mm = (np.sqrt(mask.sum() * pixel_mm.prod() / np.pi) for mask in (ed_labels == 1, ed_labels > 0))
        centre_px = np.reshape(ndimage.center_of_mass(ed_labels == 1), (2, 1, 1))
        offsets_px = np.indices(ed_image.shape) - centre_px
        radii_mm = np.hypot(*offsets_px) * pixel_mm[0] + 1e-6
        for frame, contraction in enumerate(lv.contraction):
            scale = 1 + (es_scale - 1) * contraction
            new_epi_mm = np.sqrt((scale * endo_mm) ** 2 + epi_mm**2 - endo_mm**2)
            far_mm = [epi_mm + _PUSHED_MM, 1e4]
            from_mm = np.interp(radii_mm, [0, scale * endo_mm, new_epi_mm, *far_mm], [0, endo_mm, epi_mm, *far_mm])
            from_px = centre_px + offsets_px * from_mm / radii_mm
            warped = ndimage.map_coordinates(ed_image, from_px, order=1, mode="nearest")
            weight = _near_wall(ndimage.map_coordinates(ed_labels, from_px, order=0) > 0, intact) if alone else 1
            images[frame, index] += weight * (warped - images[frame, index])
            cavity_ml[frame, index] = cavity_ml[ed, index] * scale**2
    return _with_volumes(intact, images, cavity_ml)


def with_late_contraction(intact: Result, slices: np.ndarray, cycles: float, alone: bool = True) -> Diseased:
    """Those slices contract that fraction of a cycle late. alone: whether their surroundings keep time."""
    lv = intact.delineation.lv
    lag = round(cycles * intact.cine.frames)
    images = intact.cine.images.copy()
    cavity_ml = lv.enclosed_ml("endo").copy()
    for index in slices:
        weight = _near_wall(lv.image_labels((intact.volumes.ed_frame, index)) > 0, intact) if alone else 1
        images[:, index] += weight * (np.roll(images[:, index], lag, axis=0) - images[:, index])
        cavity_ml[:, index] = np.roll(cavity_ml[:, index], lag)
    return _with_volumes(intact, images, cavity_ml)


def with_enhanced_wall(intact: Result, towards_blood: float, slices: np.ndarray) -> Diseased:
    """The wall of those slices is brought that fraction of the way to blood's brightness, as after gadolinium."""
    images = intact.cine.images.copy()
    labels = np.array([intact.labels(frame) for frame in range(intact.cine.frames)])
    blood = np.median(images[labels == 1])
    weights = towards_blood * ndimage.gaussian_filter((labels[:, slices] == 2).astype(float), 0.7, axes=(2, 3))
    images[:, slices] += weights * (blood - images[:, slices])
    return _with_volumes(intact, images, intact.delineation.lv.enclosed_ml("endo"))


def _apex_and_beyond(intact: Result) -> np.ndarray:
    """The last three slices with a cavity, and the rest of the stack after them."""
    axis = intact.delineation.lv.axis
    return axis.rank(np.arange(axis.rank(_slices(intact)[-3]), axis.slices))


Disease = Callable[[Result], Diseased]
DISEASES: dict[str, Disease] = {
    "Two akinetic middle slices": lambda r: with_systolic_size(r, _middle(r, 2), [1, 1]),
    "One akinetic middle slice": lambda r: with_systolic_size(r, _middle(r, 1), [1]),
    "Tapering mid-wall akinesia": lambda r: with_systolic_size(r, _middle(r, 3), [0.9, 1.03, 0.9]),
    "An akinetic apex": lambda r: with_systolic_size(r, _slices(r)[-3:], [1, 1, 1]),
    "An akinetic apex in still surroundings": lambda r: with_systolic_size(r, _slices(r)[-3:], [1, 1, 1], alone=False),
    "A dyskinetic apex": lambda r: with_systolic_size(r, _slices(r)[-3:], [1.1, 1.2, 1.2]),
    "A dyskinetic apex that moves its surroundings": lambda r: with_systolic_size(
        r, _slices(r)[-3:], [1.1, 1.2, 1.2], alone=False
    ),
    "An akinetic wall below the base": lambda r: with_systolic_size(r, _whole_at_es(r)[:2], [1, 1]),
    "A dyskinetic middle": lambda r: with_systolic_size(r, _middle(r, 2), [1.1, 1.1]),
}
ENHANCEMENT: dict[str, Disease] = {
    "A wall halfway to blood's brightness": lambda r: with_enhanced_wall(r, 0.5, _slices(r)),
    "An enhanced apical half": lambda r: with_enhanced_wall(r, 0.6, _slices(r)[len(_slices(r)) // 2 :]),
}
DYSSYNCHRONY: dict[str, Disease] = {
    "A late apex": lambda r: with_late_contraction(r, _slices(r)[-3:], 0.2),
    "A late apex, with its surroundings": lambda r: with_late_contraction(r, _apex_and_beyond(r), 0.2, alone=False),
    "A late middle": lambda r: with_late_contraction(r, _middle(r, 2), 0.25),
}
"""These need a whole cycle."""

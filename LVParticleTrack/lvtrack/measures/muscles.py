"""The papillary muscles on every image, where they count as mass."""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.chamber import GIVEN
from lvtrack.model.cine import Cine
from lvtrack.model.left_ventricle import LeftVentricle


@dataclass(frozen=True, eq=False)
class Muscles:
    """mask: (frames, slices, rows, columns) bool, within the cavity of `lv`."""

    lv: LeftVentricle
    mask: np.ndarray

    @property
    def volumes_ml(self) -> np.ndarray:
        """(frames,)"""
        return np.array([np.count_nonzero(volume) for volume in self.mask]) * self.lv.grid.voxel_ml


def find_muscles(cine: Cine, lv: LeftVentricle, earlier: Muscles | None = None) -> Muscles:
    """Found anew on the images that differ from `earlier`'s. A given image counts as it is, and has none."""
    from lvtrack.model.papillary import find_papillary  # SciPy's image filters are slow to import.

    stale = lv.differs_from(earlier.lv) if earlier else lv.share > 0
    if earlier and not stale.any():
        return Muscles(lv, earlier.mask)
    mask = earlier.mask.copy() if earlier else np.zeros(cine.images.shape, bool)
    mask[stale] = False
    images = lv.in_step(cine).images
    for frame, index in np.argwhere(stale & (lv.source != GIVEN)).tolist():
        mask[frame, index] = find_papillary(images[frame, index], lv.image_labels((frame, index)), cine.grid.pixel_mm)
    return Muscles(lv, mask)

"""Whether the right heart's blood is one crescent on an image, or has parted into an inflow and an outflow."""

import numpy as np
from scipy import ndimage

_STEP_SAMPLES = 0.5
_LEAST_LOBE_SAMPLES = 1.5
"""A lobe is this much deeper than the waist that parts it from the other."""


def waist_ratio(blood: np.ndarray) -> float:
    """The width of a mask's waist over that of its smaller lobe: 1 with no waist, and 0 for two separate pools."""
    depth = ndimage.distance_transform_edt(np.pad(blood, 1))
    for waist in np.arange(0, depth.max() - _LEAST_LOBE_SAMPLES, _STEP_SAMPLES):
        lobes, count = ndimage.label(depth > waist)
        if count > 1:
            smaller_lobe = sorted(depth[lobes == lobe].max() for lobe in range(1, count + 1))[-2]
            if smaller_lobe > waist + _LEAST_LOBE_SAMPLES:
                return float(waist / smaller_lobe)
    return 1.0

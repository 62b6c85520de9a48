"""The volumes that a reader might find: each particle's base, with the border drawn at other odds."""

import numpy as np

from lvtrack.tracking.right_ventricle import constants
from lvtrack.tracking.right_ventricle.borders import LEVELS


def draw_volumes_ml(
    volumes_ml: np.ndarray, counted: np.ndarray, phase_weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """(particles, frames). Where the network is unsure of a wide band, such as a trabeculated apex, they spread most.

    volumes_ml: (frames, slices, levels) inside the border at each of LEVELS. counted: (particles, frames, slices).
    """
    particles = len(counted)
    in_every_phase = rng.normal(0, constants.STUDY_LEVEL_SD, (particles, 1))
    by_phase = rng.normal(0, constants.PHASE_LEVEL_SD, (particles, 2)) @ phase_weights
    levels = in_every_phase + by_phase
    level_weights = np.stack([np.interp(levels, LEVELS, row) for row in np.eye(len(LEVELS))], axis=-1)
    at_levels_ml = (counted.swapaxes(0, 1) @ volumes_ml).swapaxes(0, 1)
    return np.vecdot(at_levels_ml, level_weights)

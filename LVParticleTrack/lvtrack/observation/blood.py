"""What another frame says of a cavity that closes.

The network sees each image on its own scale, so it can draw a cavity round packed muscle. The same slice in diastole
shows how bright blood is there.
"""

from dataclasses import replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.observation import constants
from lvtrack.observation.lines import LineReadings

_RINGS = 5
_EQUAL_AREA_RADII = np.sqrt((np.arange(_RINGS) + 0.5) / _RINGS)
_SAMPLED_LINES = slice(None, None, 2)
_SAMPLED_PIXELS = np.s_[..., ::8, ::8]


def with_blood(cine: Cine, readings: LineReadings) -> LineReadings:
    """A cavity that holds too little blood shrinks until it holds enough, or is small.

    Readers draw a small cavity round its packed muscles, however little blood is left.
    """
    if cine.frames == 1:
        return readings
    enough_blood_scale = np.sqrt(_blood_fraction(cine, readings) / constants.LEAST_BLOOD)
    small_cavity_scale = constants.SMALL_CAVITY_MM / np.maximum(readings.sizes_mm[..., 0], constants.SMALL_CAVITY_MM)
    endo_scale = np.clip(enough_blood_scale, small_cavity_scale, 1)
    endo_and_epi_scale = np.stack([endo_scale, np.ones_like(endo_scale)], axis=-1)
    return replace(readings, edges_mm=readings.edges_mm * endo_and_epi_scale[..., None, None])


def _blood_fraction(cine: Cine, readings: LineReadings) -> np.ndarray:
    """(frames, slices) of each cavity's area."""
    endo_mm, epi_mm = np.moveaxis(readings.radii_mm[..., _SAMPLED_LINES, None], 2, 0)
    cavity = _sample(cine, readings.centre_mm, endo_mm * _EQUAL_AREA_RADII)
    wall = np.median(_sample(cine, readings.centre_mm, (endo_mm + epi_mm) / 2), axis=2, keepdims=True)
    # A wall that contrast has enhanced may be brighter than the papillary muscles.
    muscle = np.minimum(wall, np.percentile(cavity, constants.MUSCLE_PERCENTILE, axis=(2, 3), keepdims=True))
    # Each image may have been stored on a scale of its own.
    low, high = np.percentile(cine.images[_SAMPLED_PIXELS], constants.CONTRAST_PERCENTILES, axis=(2, 3), keepdims=True)
    above_muscle = (cavity - muscle) / (high - low + 1e-30)
    blood_by_image = np.percentile(above_muscle, constants.BLOOD_PERCENTILE, axis=(2, 3))
    blood = np.percentile(blood_by_image, constants.DIASTOLE_PERCENTILE, axis=0, method="higher")
    return np.clip(above_muscle / np.maximum(blood, 1e-9)[:, None, None], 0, 1).mean(axis=(2, 3))


def _sample(cine: Cine, centre_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """Intensities at radii (frames, slices, lines, n) along the sampled lines."""
    directions = polar.line_directions()[_SAMPLED_LINES, None]
    points_mm = centre_mm[:, :, None, None] + directions * radii_mm[..., None]
    pixel_mm = cine.grid.pixel_mm
    return np.array([polar.sample_images(cine.images[t], pixel_mm, points_mm[t]) for t in range(cine.frames)])

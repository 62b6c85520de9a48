"""Where the right ventricle and the lung lie round the left ventricle, by the grey levels beside it."""

from typing import NamedTuple

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours, centred, ringed_slices
from lvtrack.model.grid import Grid

_SEPTUM_LPS = np.array([-0.65, -0.75, -0.1])
"""Where the right ventricle usually lies from the left: to the patient's right and front."""
_USUAL_DIRECTION_BONUS = 0.3
_HALF_WIDTHS_RAD = np.radians(np.arange(40.0, 76.0, 2.5))

# Where grey levels are read: as fractions of the cavity's radius, and in mm beyond the wall.
_CAVITY_FRACTIONS = np.array([0.2, 0.4, 0.6])
_BLOOD_BAND_MM = np.arange(2.0, 9.0, 1.5)
_DEEP_BLOOD_BAND_MM = np.arange(2.0, 16.0, 1.5)
"""Without the patient's axes, only its depth tells blood from fat."""
_LUNG_BAND_MM = np.arange(6.5, 41.0, 1.5)

# Brightness runs from 0 in the wall to 1 in the cavity, which is this percentile of it.
_CAVITY_PERCENTILE = 70
_LEAST_BLOOD_BRIGHTNESS = 0.8
_MOST_LUNG_BRIGHTNESS = -0.05


class Septum(NamedTuple):
    """The arc of plane angles beside the right ventricle, and how much brighter it is there."""

    middle_rad: float
    half_width_rad: float
    contrast: float


def usual_septum_rad(grid: Grid) -> float:
    """The plane angle at which the right ventricle usually lies, if the axes are the patient's."""
    x, y = _SEPTUM_LPS @ grid.axes
    return float(np.arctan2(y, x))


def find_septum(cine: Cine, contours: Contours, frame: int) -> Septum:
    """It needs three slices with a ring of wall."""
    band_mm = _BLOOD_BAND_MM if cine.orientation_known else _DEEP_BLOOD_BAND_MM
    brightness = _brightness_beside(cine, contours, frame, band_mm)
    like_blood = np.clip(brightness, 0, _LEAST_BLOOD_BRIGHTNESS) / _LEAST_BLOOD_BRIGHTNESS
    # Fat is as bright as blood, but it is thin or edged with a dark line.
    darker_half = np.sort(like_blood, axis=1)[:, : (len(band_mm) + 1) // 2]
    usual_rad = usual_septum_rad(cine.grid) if cine.orientation_known else None
    return _brightest_arc(darker_half.mean(axis=(0, 1)), usual_rad)


def lung_asymmetry(cine: Cine, contours: Contours, frame: int, septum_rad: float) -> float:
    """Positive where more lung lies at lower plane angles than the septum's.

    Lung lies beside the anterior wall, and the liver and stomach beside the inferior.
    """
    is_lung = _brightness_beside(cine, contours, frame, _LUNG_BAND_MM) < _MOST_LUNG_BRIGHTNESS
    by_line = is_lung.mean(axis=(0, 1))
    return float(2 * np.mean(by_line * np.sin(septum_rad - polar.line_angles(len(by_line)))))


def middle_slices(contours: Contours, frame: int) -> np.ndarray:
    """The outflow tract spoils the top slice, and the right ventricle ends short of the apex."""
    slices = ringed_slices(contours, frame)
    start = max(1, len(slices) // 5)
    stop = max(2, round(0.6 * len(slices)))
    return slices[start:stop]


def _brightness_beside(cine: Cine, contours: Contours, frame: int, beyond_mm: np.ndarray) -> np.ndarray:
    """(slices, distances, lines) outside the wall: 0 as dark as wall, 1 as bright as the cavity."""
    slices = middle_slices(contours, frame)
    centre_mm, endo_mm, epi_mm = (part[slices, None] for part in centred(contours, frame))

    def sample(radii_mm: np.ndarray) -> np.ndarray:
        points_mm = polar.to_plane(centre_mm, radii_mm)
        return polar.sample_images(cine.images[frame, slices], cine.grid.pixel_mm, points_mm)

    in_cavity = sample(endo_mm * _CAVITY_FRACTIONS[:, None])
    cavity = np.percentile(in_cavity, _CAVITY_PERCENTILE, axis=(1, 2), keepdims=True)
    wall = np.median(sample((endo_mm + epi_mm) / 2), axis=(1, 2), keepdims=True)
    return (sample(epi_mm + beyond_mm[:, None]) - wall) / np.maximum(cavity - wall, 1e-9)


def _brightest_arc(blood: np.ndarray, usual_rad: float | None) -> Septum:
    """The arc over which `blood` (lines,) stands out most, by the variance between in and out."""
    angles = polar.line_angles(len(blood))
    middles = polar.line_angles(2 * len(blood))
    from_middle = np.abs(polar.wrapped_rad(angles - middles[:, None]))
    inside = np.clip((_HALF_WIDTHS_RAD[:, None, None] - from_middle) / angles[1] + 0.5, 0, 1)
    outside = 1 - inside
    contrast = inside @ blood / inside.sum(axis=-1) - outside @ blood / outside.sum(axis=-1)
    fraction_inside = _HALF_WIDTHS_RAD[:, None] / np.pi
    score = contrast * np.sqrt(fraction_inside * (1 - fraction_inside))
    if usual_rad is not None:
        score = score * (1 + _USUAL_DIRECTION_BONUS * np.cos(middles - usual_rad))
    width, middle = np.unravel_index(score.argmax(), score.shape)
    return Septum(float(middles[middle]), float(_HALF_WIDTHS_RAD[width]), float(contrast[width, middle]))

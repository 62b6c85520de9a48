"""How much a contour looks like blood inside a ring of muscle."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lvtrack.model import polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.published.common import constants as tuned

_CAVITY_FRACTIONS = np.linspace(*tuned.CAVITY_FRACTIONS, 5)[:, None]
_WALL_DEPTHS = np.linspace(*tuned.WALL_DEPTHS, 3)[:, None]
_BEYOND_MM = np.arange(*tuned.BEYOND_MM)[:, None]
_SD_PER_MEDIAN_DEVIATION = 1.48


@dataclass(frozen=True, eq=False)
class GreyLevels:
    """In and round the contours of n images.

    blood: (n,) the cavity's upper quartile.
    muscle, muscle_sd: (n,) the wall's median and robust standard deviation.
    profiles: (n, samples, lines) every millimetre outwards, from just inside the endocardium.
    """

    blood: np.ndarray
    muscle: np.ndarray
    muscle_sd: np.ndarray
    profiles: np.ndarray

    @property
    def contrast(self) -> np.ndarray:
        return self.blood - self.muscle

    def show_ventricle(self) -> bool:
        """Whether most enclose blood clearly brighter than wall. Contours can be drawn on noise too."""
        least_contrast = tuned.CONTRAST_PER_MUSCLE_SD * self.muscle_sd + tuned.CONTRAST_PER_BLOOD * abs(self.blood)
        return bool(np.mean(self.contrast > least_contrast) >= 0.5)

    def walled_fraction(self, muscle: float, contrast: float) -> np.ndarray:
        """(n,) of the lines that cross such muscle for longer than an atrium's wall is thick."""
        darkest = tuned.DARKEST_MUSCLE_FRACTION * muscle
        brightest = muscle + tuned.BRIGHTEST_MUSCLE_FRACTION * contrast
        is_muscle = (self.profiles > darkest) & (self.profiles < brightest)
        windows = sliding_window_view(is_muscle, tuned.VENTRICULAR_WALL_MM, axis=1)
        crosses_wall = np.any(np.all(windows, axis=-1), axis=1)
        return np.mean(crosses_wall, axis=1)


def measure_levels(
    images: np.ndarray,
    pixel_mm: np.ndarray,
    centre_mm: np.ndarray,
    endo_mm: np.ndarray,
    epi_mm: np.ndarray,
) -> GreyLevels:
    """Images (n, rows, columns), centres (n, 2) and radii (n, lines)."""

    def sample(radii_mm: np.ndarray) -> np.ndarray:
        return polar.sample_images(images, pixel_mm, polar.to_plane(centre_mm[:, None], radii_mm))

    inner_mm = endo_mm[:, None]
    thickness_mm = (epi_mm - endo_mm)[:, None]
    blood = np.percentile(sample(inner_mm * _CAVITY_FRACTIONS), tuned.BLOOD_PERCENTILE, axis=(1, 2))
    wall = sample(inner_mm + thickness_mm * _WALL_DEPTHS)
    muscle = np.median(wall, axis=(1, 2))
    muscle_sd = _SD_PER_MEDIAN_DEVIATION * np.median(abs(wall - muscle[:, None, None]), axis=(1, 2))
    return GreyLevels(blood, muscle, muscle_sd, sample(inner_mm + _BEYOND_MM))


def levels_on_frame(cine: Cine, contours: Contours, frame: int, slices: np.ndarray) -> GreyLevels:
    images = frame, slices
    return measure_levels(
        cine.images[images],
        cine.grid.pixel_mm,
        contours.centre_mm[images],
        contours.endo_mm[images],
        contours.epi_mm[images],
    )


def require_ventricle(levels: GreyLevels, advice: str) -> None:
    if not levels.show_ventricle():
        raise LVTrackError(f"The images show no bright cavity inside a darker wall there. {advice}")


def flag_lost_frames(cine: Cine, contours: Contours) -> tuple[Flag, ...]:
    """A flag if, on some frames, the contours no longer lie on a ventricle."""
    lost = [
        frame
        for frame, present in enumerate(contours.present())
        if not levels_on_frame(cine, contours, frame, np.flatnonzero(present)).show_ventricle()
    ]
    if not lost:
        return ()
    message = f"On {len(lost)} of {cine.frames} frames the contours do not part bright blood from dark wall."
    return (Flag("wall-lost", message, lost[0]),)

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

_CAVITY_STOPS = np.linspace(*tuned.CAVITY_SHARES, 5)[:, None]
_WALL_STOPS = np.linspace(*tuned.WALL_SHARES, 3)[:, None]
_BEYOND_MM = np.arange(*tuned.BEYOND_MM)[:, None]


@dataclass(frozen=True, eq=False)
class Rings:
    """Grey levels on n images.

    blood: (n,) the cavity's upper quartile, which papillary muscles do not lower.
    muscle, scatter: (n,) the wall's median and robust standard deviation.
    beyond: (n, samples, lines) every millimetre outwards from just inside the endocardium.
    """

    blood: np.ndarray
    muscle: np.ndarray
    scatter: np.ndarray
    beyond: np.ndarray

    @property
    def contrast(self) -> np.ndarray:
        return self.blood - self.muscle

    def show_ventricle(self) -> bool:
        """Contours can be drawn on anything, noise included: whether most enclose blood clearly brighter than wall."""
        least = tuned.CONTRAST_PER_SCATTER * self.scatter + tuned.CONTRAST_PER_BLOOD * abs(self.blood)
        return bool(np.mean(self.contrast > least) >= 0.5)

    def walled_share(self, muscle: float, contrast: float) -> np.ndarray:
        """(n,) the share of lines that cross such muscle for longer than an atrium's wall is thick."""
        darkest, brightest = tuned.DARKEST_MUSCLE_SHARE * muscle, muscle + tuned.MUSCLE_CONTRAST_SHARE * contrast
        like = (self.beyond > darkest) & (self.beyond < brightest)
        runs = np.all(sliding_window_view(like, tuned.VENTRICULAR_WALL_MM, axis=1), axis=-1)
        return np.mean(np.any(runs, axis=1), axis=1)


def measure_rings(
    images: np.ndarray, pixel_mm: np.ndarray, centre_mm: np.ndarray, endo_mm: np.ndarray, epi_mm: np.ndarray
) -> Rings:
    """Images (n, rows, columns), centres (n, 2) and radii (n, lines)."""
    endo_mm, epi_mm = endo_mm[:, None], epi_mm[:, None]
    cavity, wall, beyond = (
        polar.sample_images(images, pixel_mm, polar.to_plane(centre_mm[:, None], radii_mm))
        for radii_mm in (endo_mm * _CAVITY_STOPS, endo_mm + (epi_mm - endo_mm) * _WALL_STOPS, endo_mm + _BEYOND_MM)
    )
    muscle = np.median(wall, axis=(1, 2))
    scatter = 1.48 * np.median(abs(wall - muscle[:, None, None]), axis=(1, 2))
    return Rings(np.percentile(cavity, 75, axis=(1, 2)), muscle, scatter, beyond)


def rings_on_frame(cine: Cine, contours: Contours, frame: int, slices: np.ndarray) -> Rings:
    parts = (part[frame, slices] for part in (contours.centre_mm, contours.endo_mm, contours.epi_mm))
    return measure_rings(cine.images[frame, slices], cine.grid.pixel_mm, *parts)


def require_ventricle(rings: Rings, advice: str) -> None:
    if not rings.show_ventricle():
        raise LVTrackError(f"The images show no bright cavity inside a darker wall there. {advice}")


def flag_lost_frames(cine: Cine, contours: Contours) -> tuple[Flag, ...]:
    """A flag if, on some frames, the contours no longer lie on a ventricle."""
    lost = [
        frame
        for frame, present in enumerate(contours.present())
        if not rings_on_frame(cine, contours, frame, np.flatnonzero(present)).show_ventricle()
    ]
    message = f"On {len(lost)} of {cine.frames} frames the contours do not part bright blood from dark wall."
    return (Flag("wall-lost", message, lost[0]),) if lost else ()

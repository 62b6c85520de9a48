"""The right ventricle's outline on each image: where the network's odds are even, clear of the left ventricle."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lvtrack.model import outlines, polar
from lvtrack.model.contours import Image
from lvtrack.model.outlines import Outline
from lvtrack.observation import inputs
from lvtrack.observation.right import RightWindows, outside_mm
from lvtrack.tracking.right_ventricle import constants

_UPSAMPLING = 2


@dataclass(frozen=True, eq=False)
class RightBorders:
    """outlines: of the images that show a cavity. The arrays are (frames, slices).

    centre_mm: (..., 2) and radii_mm: (..., lines) approximate each outline, and keep its area.
    """

    outlines: dict[Image, Outline]
    centre_mm: np.ndarray
    radii_mm: np.ndarray
    perimeter_mm: np.ndarray
    spread_mm: np.ndarray

    @property
    def present(self) -> np.ndarray:
        return self.radii_mm.max(axis=-1) > 0


def find_borders(cavity: np.ndarray, windows: RightWindows) -> RightBorders:
    """From the log odds (frames, slices, rows, columns) of lying in the cavity."""
    borders = RightBorders(
        outlines={},
        centre_mm=polar.as_points(windows.centre_mm),
        radii_mm=np.zeros_like(windows.epi_mm),
        perimeter_mm=np.zeros(cavity.shape[:2]),
        spread_mm=np.full(cavity.shape[:2], constants.LEAST_SPREAD_MM),
    )
    sample_mm2 = abs(inputs.RIGHT_STEP * windows.axis_mm) ** 2
    for image in np.ndindex(cavity.shape[:2]):
        outline = _trace(cavity[image], windows, image)
        if not outline:
            continue
        borders.outlines[image] = outline
        borders.centre_mm[image] = outlines.centroid_mm(outline)
        borders.radii_mm[image] = outlines.sector_radii_mm(outline, borders.centre_mm[image], polar.LINES)
        sides_mm = [np.linalg.norm(loop - np.roll(loop, 1, axis=0), axis=1) for loop in outline]
        borders.perimeter_mm[image] = sum(own.sum() for own in sides_mm)
        # The samples of nearly even odds form a band along the border, twice as wide as its spread.
        band_mm2 = np.count_nonzero(np.abs(cavity[image]) < 1) * sample_mm2
        band_length_mm = sum(own[1:].sum() for own in sides_mm)
        borders.spread_mm[image] = max(band_mm2 / band_length_mm / 2, constants.LEAST_SPREAD_MM)
    return borders


def _trace(log_odds: np.ndarray, windows: RightWindows, image: Image) -> Outline:
    """The larger pieces of one image's cavity, without their holes."""
    if not (log_odds > 0).any():
        return ()
    rows, columns = outlines.box(log_odds > 0, 1)
    near = log_odds[rows, columns]
    down = _upsampling_matrix(near.shape[0])
    across = _upsampling_matrix(near.shape[1])
    x = across @ inputs.RIGHT_WINDOW[0, columns].real
    y = down @ inputs.RIGHT_WINDOW[rows, 0].imag
    offsets_mm = (x + 1j * y[:, None]) * np.complex64(windows.axis_mm)
    clearance_mm = outside_mm(windows.epi_mm[image][None], offsets_mm[None])[0] - constants.CLEARANCE_MM
    fine = np.minimum(down @ near @ across.T, constants.CLEARANCE_LOG_ODDS_PER_MM * clearance_mm)

    step_mm = inputs.RIGHT_STEP * windows.axis_mm / _UPSAMPLING
    pieces, _ = ndimage.label(fine > 0)
    areas_mm2 = np.bincount(pieces.ravel()) * abs(step_mm) ** 2
    areas_mm2[0] = 0  # The background.
    if areas_mm2.max() < constants.LEAST_AREA_MM2:
        return ()
    is_kept = areas_mm2 > constants.LEAST_PIECE * areas_mm2.max()
    loops = [loop for loop in outlines.smooth_trace(is_kept[pieces], np.ones(2)) if outlines.area_mm2((loop,)) > 0]
    corner_mm = windows.centre_mm[image] + offsets_mm[0, 0]
    return tuple(polar.as_points(corner_mm + loop @ [1, 1j] * step_mm) for loop in loops)


def _upsampling_matrix(size: int) -> np.ndarray:
    """Interpolates `size` samples linearly, at _UPSAMPLING times as many steps."""
    places = np.arange(_UPSAMPLING * (size - 1) + 1, dtype=np.float32) / _UPSAMPLING
    return np.maximum(1 - np.abs(places[:, None] - np.arange(size, dtype=np.float32)), 0)

"""The wall's two borders on radial lines: how the left ventricle's methods, thickness and motion see an image."""

from dataclasses import dataclass, replace

import numpy as np

from lvtrack.model import polar
from lvtrack.model.axis import StackAxis
from lvtrack.model.cine import Cine
from lvtrack.model.cycle import Cycle, cycle_of_stack
from lvtrack.model.grid import Grid
from lvtrack.model.structures import Border as Border

BORDERS: tuple[Border, Border] = ("endo", "epi")
Image = tuple[int, int]
"""(frame, slice)."""
CAVITY, MYOCARDIUM = 1, 2
DOUBTFUL_SPREAD_MM = 2.2
"""A border whose spread passes this is worth a look."""
_SAMPLES_PER_PIXEL = 4


@dataclass(frozen=True, eq=False)
class Contours:
    """Both borders as radii along `polar.LINES` lines from one centre per image.

    centre_mm: (frames, slices, 2) in the grid's plane coordinates; finite on empty images too.
    endo_mm, epi_mm: (frames, slices, lines), with epi >= endo >= 0. Both are all 0 on an image that does not count;
        `endo_mm` alone is 0 on the apical cap. They are equal where the wall is open.
    base_first: whether the base lies towards slice 0.
    spread_mm: (frames, slices, 2, lines) standard deviation of endo and epi, or None where the method has none.
    """

    grid: Grid
    centre_mm: np.ndarray
    endo_mm: np.ndarray
    epi_mm: np.ndarray
    base_first: bool
    spread_mm: np.ndarray | None = None

    @property
    def axis(self) -> StackAxis:
        return StackAxis(self.grid, self.base_first)

    def cycle(self, cine: Cine) -> Cycle:
        return cycle_of_stack(cine, self.enclosed_ml("endo"), self.share)

    def radii_mm(self, border: Border) -> np.ndarray:
        return self.endo_mm if border == "endo" else self.epi_mm

    def present(self, border: Border = "endo") -> np.ndarray:
        """(frames, slices) bool: the images on which that border exists."""
        return self.radii_mm(border).max(axis=-1) > 0

    @property
    def share(self) -> np.ndarray:
        """(frames, slices) 1 on the images that count, else 0."""
        return self.present("epi").astype(float)

    def only(self, images: np.ndarray) -> "Contours":
        """Without the images that are false in (frames, slices)."""
        return replace(self, endo_mm=self.endo_mm * images[..., None], epi_mm=self.epi_mm * images[..., None])

    def loops_mm(self, image: Image) -> dict[Border, np.ndarray]:
        """Each border's plane points (lines, 2) on one image."""
        return {border: polar.to_plane(self.centre_mm[image], self.radii_mm(border)[image]) for border in BORDERS}

    def points_lps(self, border: Border) -> np.ndarray:
        """(frames, slices, lines, 3) LPS points, meaningful where `present`."""
        plane_mm = polar.to_plane(self.centre_mm, self.radii_mm(border))
        return self.grid.to_lps(plane_mm, np.arange(self.grid.shape[0])[:, None])

    def enclosed_ml(self, border: Border) -> np.ndarray:
        """(frames, slices) area inside the border times the slice spacing."""
        return polar.area_mm2(self.radii_mm(border)) * self.grid.slice_spacing_mm / 1000

    def labels(self, frame: int) -> np.ndarray:
        """(slices, rows, columns) uint8: CAVITY and MYOCARDIUM where a pixel's centre lies in them."""
        return np.array([self.image_labels((frame, index)) for index in range(self.grid.shape[0])])

    def image_labels(self, image: Image) -> np.ndarray:
        """Only the window that holds the epicardium is filled, for speed."""
        labels = np.zeros(self.grid.shape[1:], np.uint8)
        reach_mm = self.epi_mm[image].max()
        if not reach_mm:
            return labels
        pixel_mm = self.grid.pixel_mm
        centre_mm = self.centre_mm[image]
        left, top = np.maximum((centre_mm - reach_mm) // pixel_mm, 0).astype(int).tolist()
        right, bottom = np.maximum((centre_mm + reach_mm) // pixel_mm + 1, 0).astype(int).tolist()
        window = labels[top:bottom, left:right]
        x_mm = (left + np.arange(window.shape[1])) * pixel_mm[0] - centre_mm[0]
        y_mm = (top + np.arange(window.shape[0]))[:, None] * pixel_mm[1] - centre_mm[1]
        angles_rad = np.arctan2(y_mm, x_mm)
        distances_mm = np.sqrt(x_mm**2 + y_mm**2)
        window[distances_mm < polar.radius_at(self.epi_mm[image], angles_rad)] = MYOCARDIUM
        window[distances_mm < polar.radius_at(self.endo_mm[image], angles_rad)] = CAVITY
        return labels


def ringed(contours: Contours, frames: int | slice = slice(None)) -> np.ndarray:
    """(frames, slices) bool: the images with a cavity and a wall round it."""
    endo_mm = contours.endo_mm[frames]
    wall_mm = contours.epi_mm[frames] - endo_mm
    return (endo_mm.min(axis=-1) > 0) & (wall_mm.mean(axis=-1) > 0)


def ringed_slices(contours: Contours, frame: int) -> np.ndarray:
    """One frame's slices that have a cavity and a wall round it, from the base to the apex."""
    return np.flatnonzero(ringed(contours, frame))[contours.axis.base_to_apex]


def walled(endo_mm: np.ndarray, epi_mm: np.ndarray) -> np.ndarray:
    """(..., lines) bool: the lines that cross wall, and do not border on an opening in it."""
    solid = epi_mm - endo_mm > 1e-6
    return solid & np.roll(solid, 1, axis=-1) & np.roll(solid, -1, axis=-1)


def centred(contours: Contours, frame: int | slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cavity's centroids (..., slices, 2), and endo and epi radii (..., slices, lines) measured from them."""
    centre_mm = contours.centre_mm[frame]
    centroid_mm = polar.centroid_mm(centre_mm, contours.endo_mm[frame])
    radii_mm = np.stack([contours.endo_mm[frame], contours.epi_mm[frame]])
    endo_mm, epi_mm = polar.recentre(radii_mm, centroid_mm - centre_mm)
    return centroid_mm, endo_mm, np.maximum(epi_mm, endo_mm)


def trace_labels(labels: np.ndarray, pixel_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One label image (rows, columns) to its centre (2,) and endo and epi radii (lines,); zeros if it is empty.

    Each line's radius encloses as much area as its sector holds, so areas are kept even for a ragged mask.
    """
    cavity = labels == CAVITY
    ventricle = cavity | (labels == MYOCARDIUM)
    if not ventricle.any():
        return np.zeros(2), np.zeros(polar.LINES), np.zeros(polar.LINES)
    centre_mm = np.argwhere(cavity if cavity.any() else ventricle).mean(axis=0)[::-1] * pixel_mm
    pixels_mm = np.argwhere(ventricle)[:, ::-1] * pixel_mm
    reach_mm = np.linalg.norm(pixels_mm - centre_mm, axis=1).max() + pixel_mm.max()

    masks = np.stack([cavity, ventricle])
    step_mm = pixel_mm.min() / _SAMPLES_PER_PIXEL
    radii_mm = np.arange(step_mm / 2, reach_mm, step_mm)
    points_mm = centre_mm + polar.line_directions()[:, None] * radii_mm[:, None]
    inside = polar.sample_images(masks.astype(np.float32), pixel_mm, np.stack([points_mm, points_mm])) > 0.5
    traced_mm = np.sqrt(2 * step_mm * (inside @ radii_mm))

    areas_mm2 = masks.sum(axis=(1, 2)) * pixel_mm.prod()
    scale = np.sqrt(areas_mm2 / np.maximum(polar.area_mm2(traced_mm), 1e-9))
    endo_mm, epi_mm = traced_mm * scale[:, None]
    return centre_mm, endo_mm, np.maximum(epi_mm, endo_mm)


def contours_from_labels(labels: np.ndarray, grid: Grid, base_first: bool) -> Contours:
    """Trace label volumes (frames, slices, rows, columns)."""
    images = labels.shape[:2]
    centre_mm = np.zeros((*images, 2))
    endo_mm = np.zeros((*images, polar.LINES))
    epi_mm = np.zeros((*images, polar.LINES))
    for image in np.ndindex(images):
        centre_mm[image], endo_mm[image], epi_mm[image] = trace_labels(labels[image], grid.pixel_mm)
    return Contours(grid, centre_mm, endo_mm, epi_mm, base_first)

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
CAVITY, MYOCARDIUM, RIGHT_CAVITY = 1, 2, 3
DOUBTFUL_SPREAD_MM = 2.2
"""A border whose spread passes this is worth a look."""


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
        labels, pixel_mm = np.zeros(self.grid.shape[1:], np.uint8), self.grid.pixel_mm
        if reach_mm := self.epi_mm[image].max():
            centre_mm = self.centre_mm[image]
            left, top = np.maximum((centre_mm - reach_mm) // pixel_mm, 0).astype(int).tolist()
            right, bottom = np.maximum((centre_mm + reach_mm) // pixel_mm + 1, 0).astype(int).tolist()
            window = labels[top:bottom, left:right]
            x = (left + np.arange(window.shape[1])) * pixel_mm[0] - centre_mm[0]
            y = (top + np.arange(window.shape[0]))[:, None] * pixel_mm[1] - centre_mm[1]
            # As one complex curve, the two borders are interpolated together.
            borders_mm = polar.radius_at(self.endo_mm[image] + 1j * self.epi_mm[image], np.arctan2(y, x))
            distance_mm = np.sqrt(x * x + y * y)
            window[distance_mm < borders_mm.imag] = MYOCARDIUM
            window[distance_mm < borders_mm.real] = CAVITY
        return labels


def ringed(contours: Contours, frames: int | slice = slice(None)) -> np.ndarray:
    """(frames, slices) bool: the images with a cavity and a wall round it."""
    endo_mm, epi_mm = contours.endo_mm[frames], contours.epi_mm[frames]
    return (endo_mm.min(axis=-1) > 0) & ((epi_mm - endo_mm).mean(axis=-1) > 0)


def ringed_slices(contours: Contours, frame: int) -> np.ndarray:
    """One frame's slices that have a cavity and a wall round it, from the base to the apex."""
    return np.flatnonzero(ringed(contours, frame))[contours.axis.base_to_apex]


def walled(endo_mm: np.ndarray, epi_mm: np.ndarray) -> np.ndarray:
    """(..., lines) bool: the lines that cross wall, and do not border on an opening in it."""
    solid = epi_mm - endo_mm > 1e-6
    return solid & np.roll(solid, 1, axis=-1) & np.roll(solid, -1, axis=-1)


def centred(contours: Contours, frame: int | slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cavity's centroids (..., slices, 2), and endo and epi radii (..., slices, lines) measured from them."""
    centre_mm, endo_mm = contours.centre_mm[frame], contours.endo_mm[frame]
    centroid_mm = polar.centroid_mm(centre_mm, endo_mm)
    endo_mm, epi_mm = polar.recentre(np.stack([endo_mm, contours.epi_mm[frame]]), centroid_mm - centre_mm)
    return centroid_mm, endo_mm, np.maximum(epi_mm, endo_mm)


def trace_labels(labels: np.ndarray, pixel_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One label image (rows, columns) to its centre (2,) and endo and epi radii (lines,); zeros if it is empty.

    Each line's radius encloses as much area as its sector holds, so areas are kept even for a ragged mask.
    """
    masks = np.stack([labels == CAVITY, (labels == CAVITY) | (labels == MYOCARDIUM)])
    if not masks[1].any():
        return np.zeros(2), np.zeros(polar.LINES), np.zeros(polar.LINES)
    centre_mm = np.argwhere(masks[0] if masks[0].any() else masks[1]).mean(axis=0)[::-1] * pixel_mm
    reach_mm = np.linalg.norm(np.argwhere(masks[1])[:, ::-1] * pixel_mm - centre_mm, axis=1).max() + pixel_mm.max()
    step_mm = pixel_mm.min() / 4
    radii_mm = np.arange(step_mm / 2, reach_mm, step_mm)
    points_mm = centre_mm + polar.line_directions()[:, None] * radii_mm[:, None]
    inside = polar.sample_images(masks.astype(np.float32), pixel_mm, np.stack([points_mm] * 2)) > 0.5
    traced_mm = np.sqrt(2 * step_mm * (inside @ radii_mm))
    scale = np.sqrt(masks.sum(axis=(1, 2)) * pixel_mm.prod() / np.maximum(polar.area_mm2(traced_mm), 1e-9))
    endo_mm, epi_mm = traced_mm * scale[:, None]
    return centre_mm, endo_mm, np.maximum(epi_mm, endo_mm)


def contours_from_labels(labels: np.ndarray, grid: Grid, base_first: bool) -> Contours:
    """Trace label volumes (frames, slices, rows, columns)."""
    traced = [trace_labels(image, grid.pixel_mm) for volume in labels for image in volume]
    centre_mm, endo_mm, epi_mm = (np.reshape(part, (*labels.shape[:2], -1)) for part in zip(*traced, strict=True))
    return Contours(grid, centre_mm, endo_mm, epi_mm, base_first)

"""A long-axis example on the canvas, with its apex down and its length at ED scaled to LENGTH_MM."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from lvtrack.model import outlines, polar
from lvtrack.observation.inputs import ENDS, HINGES
from training.canvas import SIZE, X_MM, Y_MM
from training.example import PIXEL_MM

LENGTH_MM, VALVE_MM = 80.0, np.array([0.0, -31.0])
CORNER_MM = np.array([X_MM[0, 0], Y_MM[0, 0]])
POINTS_MM = np.dstack([X_MM, Y_MM])


@dataclass(frozen=True, eq=False)
class View:
    """depths_mm: (3, SIZE, SIZE) how far inside endo and epi each pixel lies, and how far below the wall's ends.

    landmarks_mm: (5, 2), as the network orders them. Both are NaN if the image shows no left ventricle's long axis.
    """

    image: np.ndarray
    depths_mm: np.ndarray
    landmarks_mm: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, endo_mm: np.ndarray, epi_mm: np.ndarray, hinges_mm: np.ndarray) -> "View":
        """From curves (points, 2) that run from the wall's left end to its right."""
        ends_mm = endo_mm[[0, -1]]
        apex_mm = endo_mm[np.argsort(np.linalg.norm(endo_mm - hinges_mm.mean(axis=0), axis=1))[-3:]].mean(axis=0)
        along = (ends_mm[1] - ends_mm[0]) / np.linalg.norm(ends_mm[1] - ends_mm[0])
        below_mm = (POINTS_MM - ends_mm[0]) @ [-along[1], along[0]]
        depths_mm = [inside_mm(np.vstack([c[0] - (0, 90), c, c[-1] - (0, 90)])) for c in (endo_mm, epi_mm)]
        return cls(image, np.stack([*depths_mm, below_mm], dtype=np.float32), np.vstack([ends_mm, hinges_mm, apex_mm]))

    @classmethod
    def without_ventricle(cls, image: np.ndarray) -> "View":
        return cls(image, np.full((3, SIZE, SIZE), np.nan, np.float32), np.full((5, 2), np.nan))

    def moved(self, source_mm: np.ndarray) -> "View":
        """Each pixel shows what lay `source_mm` (2, SIZE, SIZE) from it."""
        landmarks_mm = self.landmarks_mm
        for _ in range(8):
            landmarks_mm = (landmarks_mm + self.landmarks_mm - sample(source_mm, landmarks_mm).T) / 2
        image, *depths_mm = sample(np.stack([self.image, *self.depths_mm]), POINTS_MM + np.dstack(list(source_mm)))
        return View(image, np.stack(depths_mm), landmarks_mm)

    def mirrored(self) -> "View":
        landmarks_mm = self.landmarks_mm * [-1, 1]
        landmarks_mm[ENDS], landmarks_mm[HINGES] = landmarks_mm[ENDS][::-1].copy(), landmarks_mm[HINGES][::-1].copy()
        return View(self.image[:, ::-1], self.depths_mm[..., ::-1], landmarks_mm)


def sample(images: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
    """Canvases (n, SIZE, SIZE) at the same points (..., 2)."""
    return polar.sample_images(images, PIXEL_MM, (points_mm - CORNER_MM)[None])


def inside_mm(loop_mm: np.ndarray) -> np.ndarray:
    """How far inside a polygon each pixel of the canvas lies."""
    mask = outlines.fill((loop_mm - CORNER_MM,), (SIZE, SIZE), PIXEL_MM)
    depth = outlines.depth_px(mask)
    return ndimage.gaussian_filter(depth.astype(np.float32), 0.8, truncate=2.5) * np.float32(PIXEL_MM[0])

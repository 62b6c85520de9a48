"""A labelled image, and how a list of them becomes arrays."""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np
from scipy import ndimage
from scipy.special import ndtr

from lvtrack.model import polar
from lvtrack.observation import inputs

WINDOW_PIXELS = 128
LINE_PIXEL_MM = 1.35
LOCATOR_PIXEL_MM = 2.7
CAP_LEVEL = 1.2
"""Stands for the level of any image that shows wall but no cavity."""
_LEAST_BLOOD_POOL_MM = 8.0


class Source(IntEnum):
    """Each source makes up a set fraction of a batch."""

    CYCLE = 0
    BASE = 1
    EXPERT = 2
    CHILD = 3
    SIEMENS = 4
    DRAWN = 5
    NO_VENTRICLE = 6


def _unknown() -> np.ndarray:
    return np.full(polar.LINES, np.nan)


@dataclass(frozen=True, eq=False)
class Example:
    """An image with square pixels, and labels (lines,) round `centre_mm`. What is unknown is NaN.

    level, level_sd: as in `inputs.LEVEL_EDGES`. An image that shows no left heart there has a level of NaN.
    gap: 1 on the lines that leave through a gap in the wall, and 0 on the others.
    expert_offset_mm: (2, lines) how far outside `endo_mm` and `epi_mm` an expert drew, or 0.
    """

    source: Source
    image: np.ndarray
    pixel_mm: float
    centre_mm: np.ndarray
    level: float = np.nan
    level_sd: float = 0.01
    endo_mm: np.ndarray = field(default_factory=_unknown)
    epi_mm: np.ndarray = field(default_factory=_unknown)
    gap: np.ndarray = field(default_factory=_unknown)
    expert_offset_mm: np.ndarray = field(default_factory=lambda: np.zeros((2, polar.LINES)))

    def sample(self, radii_mm: np.ndarray) -> np.ndarray:
        """The image at radii (lines, n)."""
        points_mm = self.centre_mm + polar.line_directions()[:, None] * radii_mm[..., None]
        return polar.sample_images(self.image[None], np.full(2, self.pixel_mm), points_mm[None])[0]


def as_arrays(examples: list[Example], pixel_mm: float) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """8-bit windows (n, rows, columns) round the centres, and the labels. Centres count from a window's middle."""
    rows = [_row(example, pixel_mm) for example in examples]
    images = np.stack([row.pop("image") for row in rows])
    return images, {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


def convex_hull(radii_mm: np.ndarray) -> np.ndarray:
    """Of an outline (lines,). In systole readers draw round the papillary muscles, which the networks cut into."""
    facing = np.cos(polar.line_angles()[:, None] - polar.line_angles())
    support_mm = (facing * radii_mm).max(axis=1)
    return (support_mm / np.maximum(facing, 1e-6)).min(axis=1)


def _row(example: Example, pixel_mm: float) -> dict[str, np.ndarray]:
    step = pixel_mm / example.pixel_mm
    half_width = step * (WINDOW_PIXELS - 1) / 2
    corner = np.rint(example.centre_mm / example.pixel_mm - half_width)  # Whole pixels, which need no interpolation.
    image = ndimage.gaussian_filter(example.image.astype(np.float32), max(step - 1, 0) / 2)
    window = ndimage.affine_transform(image, [step, step], corner[::-1], (WINDOW_PIXELS,) * 2, mode="nearest")
    gain = 255 / window.max()
    return {
        "image": np.rint(gain * np.maximum(window, 0)).astype(np.uint8),
        "blood": np.array(max(gain * _blood(example), 1)),
        "source": np.array(example.source),
        "centre_mm": example.centre_mm - (corner + half_width) * example.pixel_mm,
        "level_bins": _level_bins(example),
        "borders_mm": np.array([example.endo_mm, example.epi_mm]),
        "expert_offset_mm": example.expert_offset_mm,
        "gap": example.gap,
    }


def _blood(example: Example) -> float:
    """The grey of blood. Where the cavity is too small to tell, it is that of the brightest tissue nearby."""
    if example.endo_mm.mean() > _LEAST_BLOOD_POOL_MM:
        return float(np.percentile(example.sample(example.endo_mm[:, None] * np.linspace(0, 0.8, 8)), 70))
    return float(np.percentile(example.sample(np.tile(np.arange(1.0, 50, 2), (polar.LINES, 1))), 96))


def _level_bins(example: Example) -> np.ndarray:
    """The probability of each bin. An image with a cavity is never a cap."""
    if np.isnan(example.level):
        return np.eye(inputs.NOTHING + 1)[inputs.NOTHING]
    cumulative = ndtr((inputs.LEVEL_EDGES - example.level) / example.level_sd)
    if example.level < 1:
        cumulative /= cumulative[-1]
    return np.append(np.diff(cumulative, prepend=0, append=1), 0)

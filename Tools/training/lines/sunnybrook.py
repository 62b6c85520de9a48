"""The experts' masks of the Sunnybrook Cardiac Data, with their known shift and excess taken out."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage

from lvtrack.model.contours import trace_labels
from training.exams import EVALUATION_SUBJECTS, FRAMES, PIXEL_MM

_MASK_SHIFT_MM = 0.75 * PIXEL_MM
_MASK_EXCESS_MM = 0.55 * PIXEL_MM
_MISPLACED_SUBJECT = "SC-N-06"  # Its masks do not lie on its heart.


@dataclass(frozen=True, eq=False)
class Mask:
    """borders_mm: (borders, lines) endo, and epi at ED alone, round `centre_mm`."""

    image: np.ndarray
    slice_number: int
    frame: int
    centre_mm: np.ndarray
    borders_mm: np.ndarray

    @property
    def is_systolic(self) -> bool:
        return len(self.borders_mm) == 1


def subjects(data: Path) -> list[str]:
    names = {path.stem.partition("-IM-")[0] for path in (data / "training" / "images").glob("*.png")}
    return sorted(names - EVALUATION_SUBJECTS)


def masks(data: Path, subject: str) -> Iterator[Mask]:
    """From base to apex."""
    if subject == _MISPLACED_SUBJECT:
        return
    folder = data / "training"
    for path in sorted((folder / "images").glob(f"{subject}-IM-*.png")):
        labels = _read_mask(folder / "endo" / path.name).astype(np.uint8)
        has_wall = (folder / "epi" / path.name).exists()
        if has_wall:
            labels[_read_mask(folder / "epi" / path.name) & (labels == 0)] = 2
        centre_mm, endo_mm, epi_mm = trace_labels(labels, np.full(2, PIXEL_MM))
        borders_mm = without_pixel_steps(np.array([endo_mm, epi_mm] if has_wall else [endo_mm]))
        slice_number, frame = divmod(int(path.stem.rpartition("-")[2]) - 1, FRAMES)
        borders_mm = np.maximum(borders_mm - _MASK_EXCESS_MM, 1)
        yield Mask(_read(path), slice_number, frame, centre_mm - _MASK_SHIFT_MM, borders_mm)


def without_pixel_steps(radii_mm: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter1d(radii_mm, 0.8, mode="wrap")


def _read(path: Path) -> np.ndarray:
    return np.asarray(Image.open(path).convert("L"), np.float32)


def _read_mask(path: Path) -> np.ndarray:
    values = _read(path)
    return values > values.max() / 2

"""The Children's Hospital Los Angeles data. Each stack holds only the slices on which one cavity was drawn."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

_SAME_SLICE_CORRELATION = 0.97


def subjects(data: Path, set_aside: bool) -> list[Path]:
    """Every fourth subject is kept out of training."""
    folders = sorted((data / "children").glob("chla-*"))
    return [folder for place, folder in enumerate(folders) if (place % 4 == 1) == set_aside]


def read(folder: Path, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A stack such as `lv_ed`: its images and masks (slices, rows, columns), and its pixel size (2,) in mm."""
    images = sitk.ReadImage(folder / f"{name}.nii.gz")
    masks = sitk.ReadImage(folder / f"{name}_mask.nii.gz")
    return sitk.GetArrayFromImage(images), sitk.GetArrayFromImage(masks) > 0, np.array(images.GetSpacing()[:2])


def beyond(images: np.ndarray, other_stack: np.ndarray) -> np.ndarray:
    """The other stack's slices that come before the first of `images`, nearest first. They are matched by content."""
    correlations = np.corrcoef(images[0].ravel(), other_stack.reshape(len(other_stack), -1))[0, 1:]
    same_slice = correlations.argmax() if correlations.max() > _SAME_SLICE_CORRELATION else 0
    return other_stack[:same_slice][::-1]

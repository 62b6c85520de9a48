"""The DICOM images of an exam's cines, by the UIDs with which contour files name them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset, dcmread

from lvtrack.model.cine import Cine
from lvtrack.model.grid import Grid
from lvtrack.readers.files import open_source

_TAGS = ["SOPInstanceUID", "ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"]


class SourceImage(NamedTuple):
    """Its frame in a cine that has `frames`, and its file's header."""

    frame: int
    frames: int
    header: Dataset


def source_images(cines: Sequence[Cine]) -> dict[tuple[str, int], SourceImage]:
    """By SOP Instance UID, and frame in that file from 0. A cine that is not DICOM has none."""

    @cache
    def header_of(path: str) -> Dataset:
        with open_source(Path(path)) as stream:
            return dcmread(stream, stop_before_pixels=True, force=True, specific_tags=_TAGS)

    images = {}
    for cine in cines:
        for frame, slices in enumerate(cine.sources or ()):
            for path, number in filter(None, slices):
                header = header_of(path)
                images[str(header.get("SOPInstanceUID", "")), number] = SourceImage(frame, cine.frames, header)
    return images


def plane_grid(position: Any, orientation: Any, spacing: Any) -> Grid:
    """From DICOM's image position, orientation and pixel spacing. Its shape is not known."""
    along, down = np.array(orientation, float).reshape(2, 3)
    row_step_mm, column_step_mm = np.array(spacing, float)
    steps_mm = np.column_stack([along * column_step_mm, down * row_step_mm, np.cross(along, down)])
    return Grid((1, 0, 0), np.array(position, float), steps_mm)


def pixels_to_lps(points_px: np.ndarray, grid: Grid, index: int = 0) -> np.ndarray:
    """(points, 2) columns and rows, from 0 at the first pixel's centre, as (points, 3)."""
    return grid.to_lps(points_px * grid.pixel_mm, index)

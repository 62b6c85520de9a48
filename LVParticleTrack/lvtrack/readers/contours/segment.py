"""A `.mat` file of Medviso's Segment. Each of its image stacks holds its own geometry."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import matfile_version

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.segments import Contour
from lvtrack.readers.contours.drawing import Drawing, Segments
from lvtrack.readers.contours.sources import pixels_to_lps, plane_grid

_NAMES = {"Endo": "LV endocardium", "Epi": "LV epicardium", "RVEndo": "RV endocardium"}
_HDF5_VERSION = 2


def read(path: Path, cines: Sequence[Cine]) -> Drawing:
    with path.open("rb") as stream:
        if matfile_version(stream)[0] == _HDF5_VERSION:
            raise LVTrackError("It is in MATLAB's format 7.3. Save it again as version 7, with fewer image stacks.")
        stacks = loadmat(stream, variable_names=["setstruct"], struct_as_record=False).get("setstruct")
    if stacks is None:
        raise LVTrackError("It has no `setstruct`, so it is not a file of Segment.")
    return Drawing([[contour for stack in stacks.ravel() for contour in _contours(stack)]])


def _contours(stack: Any) -> Iterator[Contour]:
    def field(name: str) -> np.ndarray:
        return np.asarray(getattr(stack, name, ()), float)

    segments = Segments()
    for prefix, name in _NAMES.items():
        # (points, phases, slices). X is the row and Y the column, both from 1.
        rows, columns = (np.atleast_3d(field(prefix + axis)) for axis in "XY")
        drawn = np.argwhere(np.isfinite(rows + columns).sum(axis=0) > 2).tolist()
        if not drawn:
            continue
        if field("Rotated").any():
            raise LVTrackError("One of its stacks is rotated, so its contours cannot be placed. Save it without that.")
        spacing_mm = field("ResolutionX").item(), field("ResolutionY").item()
        grid = plane_grid(field("ImagePosition").ravel(), field("ImageOrientation"), spacing_mm)
        slice_step_mm = field("SliceThickness").item() + field("SliceGap").item()
        for frame, index in drawn:
            points_px = np.column_stack([columns[:, frame, index], rows[:, frame, index]]) - 1
            in_first_slice_mm = pixels_to_lps(points_px[np.isfinite(points_px).all(axis=1)], grid)
            loop_mm = in_first_slice_mm - index * slice_step_mm * grid.normal  # Its slices run against the normal.
            yield Contour(segments[name], (loop_mm,), frame, rows.shape[1])

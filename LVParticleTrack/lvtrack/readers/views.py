"""Cines in other planes than the short axis. The tracker judges whether one is a long-axis view."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from lvtrack.model.checks import MAX_PLANES
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.grid import Grid
from lvtrack.readers.study import read_cines


def read_views(given: Sequence[Path | Cine]) -> tuple[Cine, ...]:
    """A path holds whole cines: a volume file, or DICOM in a file, a folder or an archive."""
    views: list[Cine] = []
    for number, source in enumerate(given, 1):
        held = [source] if isinstance(source, Cine) else read_cines(source)
        cines = [cine for cine in held if cine.frames > 1]
        if not cines:
            raise LVTrackError(f"Long-axis input {number} holds no cine. Give each view as one file or folder.")
        for cine in cines:  # File names are left out, since they often hold the patient's name.
            views += _planes(cine if cine.sources else replace(cine, description=f"Long-axis input {number}"))
        if len(views) > MAX_PLANES:
            raise LVTrackError(f"The long-axis inputs hold over {MAX_PLANES} planes. Give only the views to use.")
    return tuple(views)


def _planes(cine: Cine) -> list[Cine]:
    grid = cine.grid
    return [
        replace(
            cine,
            images=np.ascontiguousarray(cine.images[:, [index]]),
            grid=Grid((1, *grid.shape[1:]), grid.to_lps([0, 0], index), grid.steps_mm),
            description=f"{cine.description}, slice {index}," if cine.slices > 1 else cine.description,
        )
        for index in range(cine.slices)
    ]

"""A Medis `.con` file. It holds pixels, and the numbers of slices and phases, but no position."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.segments import Contour
from lvtrack.readers.contours.drawing import Drawing, Segments
from lvtrack.readers.contours.sources import pixels_to_lps

_NAMES = {0: "LV endocardium", 1: "LV epicardium", 2: "RV epicardium", 5: "RV endocardium"}
_FIRST_CENTRES_PX = (0.5, 0.0)  # Where the first pixel's centre may be.


def read(path: Path, cines: Sequence[Cine]) -> Drawing:
    cine = cines[0]
    text = path.read_text("latin-1")  # Only its numbers are read.
    header, *sections = re.split(r"\[XYCONTOUR\]", text)
    _check_matrix(header, cine)
    drawn: dict[tuple[int, int, int], np.ndarray] = {}
    for section in sections:
        place, count, *rest = (line for line in section.replace(",", ".").splitlines() if line.strip())
        index, frame, kind = map(int, place.split()[:3])
        if not (0 <= index < cine.slices and 0 <= frame < cine.frames):
            raise LVTrackError(
                f"It draws on slice {index} and phase {frame}, but the cine has {cine.slices} slices and {cine.frames} "
                "frames. Give the whole series that it was drawn on."
            )
        points_px = np.array([line.split() for line in rest[: int(count)]], float).reshape(int(count), 2)
        drawn.setdefault((index, frame, kind), points_px)  # Of two, the first stands.

    segments = Segments()

    def reading(slices: Sequence[int], first_centre_px: float) -> list[Contour]:
        contours = []
        for (index, frame, kind), points_px in drawn.items():
            loop_mm = pixels_to_lps(points_px - first_centre_px, cine.grid, slices[index])
            contours.append(Contour(segments[_NAMES.get(kind, f"type {kind}")], (loop_mm,), frame, cine.frames))
        return contours

    orders = range(cine.slices), range(cine.slices)[::-1]
    return Drawing([reading(slices, centre_px) for slices in orders for centre_px in _FIRST_CENTRES_PX])


def _check_matrix(header: str, cine: Cine) -> None:
    _, rows, columns = cine.grid.shape
    stated = re.search(r"Image_resolution\s*=\s*(\d+)\s*x\s*(\d+)", header, re.IGNORECASE)
    if stated and (int(stated[1]), int(stated[2])) != (columns, rows):
        raise LVTrackError(
            f"It was drawn on images of {stated[1]} x {stated[2]} pixels, and the stack's have {columns} x {rows}. "
            "Give the short-axis series that it was drawn on."
        )

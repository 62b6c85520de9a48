"""Our own `contours.csv` and `long-axis-contours.csv`, or any table with their columns."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.segments import Contour
from lvtrack.readers.contours.drawing import Drawing, NotLabelsError, Segments
from lvtrack.readers.spreadsheet import plain, read_table

_PLACE = ("xmm", "ymm", "zmm")
_LOOP = ("view", "slice", "loop")  # With the frame and the border, these tell one loop from another.
_HEADINGS = ("frame", "border", "part", "point", *_PLACE, *_LOOP)


def read(path: Path, cines: Sequence[Cine]) -> Drawing:
    header, rows = read_table(path, _HEADINGS)
    headings = ["border" if plain(heading) == "part" else plain(heading) for heading in header]
    if not {"frame", "border", *_PLACE} <= set(headings):
        raise NotLabelsError("A table of contours needs the columns frame, border, x_mm, y_mm and z_mm.")

    loops: dict[tuple[int, str, tuple[str, ...]], list[tuple[float, ...]]] = defaultdict(list)
    for line, cells in rows:
        row = dict(zip(headings, cells, strict=False))
        try:
            frame = int(_number(row["frame"]))
            point_mm = [_number(row[heading]) for heading in _PLACE]
            order = _number(row["point"]) if "point" in headings else line
            key = frame, plain(row["border"]), tuple(row.get(heading, "").lower() for heading in _LOOP)
        except (KeyError, ValueError):
            raise LVTrackError(f"Line {line} lacks a frame, a border or a position. Mend it, or remove it.") from None
        loops[key].append((order, *point_mm))

    segments = Segments()
    contours = []
    for (frame, border, _), points in loops.items():
        if len({order for order, *_ in points}) < len(points):
            raise LVTrackError(f"On frame {frame}, two points of one loop of '{border}' have one number. Remove one.")
        if border == "hinge":
            continue
        if len(points) < 3:
            raise LVTrackError(f"On frame {frame}, a loop of '{border}' has under three points. Check its spelling.")
        contours.append(Contour(segments[border], (np.array(sorted(points))[:, 1:],), frame))
    return Drawing([contours])


def _number(cell: str) -> float:
    return float(cell.replace(",", ".").replace("\u2212", "-").removeprefix("'"))

"""Outlines of any shape within one slice, in plane millimetres."""

import numpy as np

Outline = tuple[np.ndarray, ...]
"""Closed loops of (points, 2). A loop turns from +x towards +y, and a hole the other way."""


def area_mm2(outline: Outline) -> float:
    return sum(float((loop[:, 0] + ahead[:, 0]) @ (ahead[:, 1] - loop[:, 1])) / 2 for loop, ahead in _edges(outline))


def perimeter_mm(outline: Outline) -> float:
    return sum(float(np.linalg.norm(ahead - loop, axis=1).sum()) for loop, ahead in _edges(outline))


def shifted(outline: Outline, by_mm: np.ndarray) -> Outline:
    return tuple(loop + by_mm for loop in outline)


def anticlockwise(outline: Outline) -> Outline:
    """With all its loops reversed if they run the wrong way round."""
    return outline if area_mm2(outline) >= 0 else tuple(loop[::-1] for loop in outline)


def largest_last(outline: Outline) -> list[np.ndarray]:
    return sorted(outline, key=lambda loop: area_mm2((loop,)))


def offset_keeping(outline: Outline, towards: np.ndarray, share: float) -> float:
    """How far along the unit vector `towards` a line square to it must lie, to leave `share` of the area behind it."""
    axes = np.array([towards, [-towards[1], towards[0]]])
    (start, side), (end, next_side) = (axes @ np.vstack(part).T for part in zip(*_edges(outline), strict=True))
    offsets = np.linspace(start.min(), start.max(), 65)[:, None]
    # Green's theorem: the area beyond the line is the integral round the outline of the height above the line.
    first, last = start - offsets, end - offsets
    above = np.maximum(first, 0) + np.maximum(last, 0)
    beyond = (above**2 / (np.abs(first) + np.abs(last) + 1e-12)) @ (next_side - side)
    return float(np.interp(share, 1 - beyond / beyond[0], offsets[:, 0]))


def cut(outline: Outline, towards: np.ndarray, offset_mm: float) -> Outline:
    """What lies behind that line."""
    loops = []
    for loop, ahead in _edges(outline):
        here, there = loop @ towards - offset_mm, ahead @ towards - offset_mm
        crosses = (here < 0) != (there < 0)
        crossing = loop + (ahead - loop) * (here / np.where(crosses, here - there, 1))[:, None]
        loops.append(np.stack([loop, crossing], axis=1)[np.column_stack([here < 0, crosses])])
    return tuple(loop for loop in loops if len(loop))


def fill(outline: Outline, shape: tuple[int, ...], pixel_mm: np.ndarray) -> np.ndarray:
    """(rows, columns) bool: the pixels whose centres lie inside."""
    crossings, rows = np.zeros((shape[0], shape[1] + 1), int), np.arange(shape[0])[:, None]
    for loop, ahead in _edges(outline):
        (x, y), (next_x, next_y) = (loop / pixel_mm).T, (ahead / pixel_mm).T
        row, edge = np.nonzero((y <= rows) != (next_y <= rows))
        column = x[edge] + (row - y[edge]) * (next_x - x)[edge] / (next_y - y)[edge]
        np.add.at(crossings, (row, np.ceil(column).clip(0, shape[1]).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1


def box(image: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns that hold all but the zeros, with a margin as far as the image allows."""
    rows, columns = (np.flatnonzero(image.any(axis=axis)).tolist() or [0] for axis in (1, 0))
    return tuple(slice(max(used[0] - margin, 0), used[-1] + 1 + margin) for used in (rows, columns))  # type: ignore[return-value]


def trace(mask: np.ndarray, pixel_mm: np.ndarray) -> Outline:
    """The outline that holds just a mask's pixels, and has their area. It joins the middles of their outer sides."""
    width = mask.shape[1] + 2
    padded = np.zeros((len(mask) + 2, width), bool)
    padded[1:-1, 1:-1] = mask
    # A side is 4 times its pixel plus its heading, which keeps the pixel on the same hand.
    flat, ahead, outwards = padded.ravel(), np.array([1, width, -1, -width]), np.array([-width, 1, width, -1])
    pixels = np.flatnonzero(flat)
    which, heading = np.nonzero(~flat[pixels[:, None] + outwards])
    pixel = pixels[which]
    onward, corner = pixel + ahead[heading], pixel + ahead[heading] + outwards[heading]
    following = np.where(flat[corner], 4 * corner + (heading - 1) % 4, 4 * onward + heading)
    following = np.where(flat[onward], following, 4 * pixel + (heading + 1) % 4)
    left, loops = dict(zip((4 * pixel + heading).tolist(), following.tolist(), strict=True)), []
    while left:
        path = [next(iter(left))]
        while (side := left.pop(path[-1])) != path[0]:
            path.append(side)
        pixel, heading = np.divmod(path, 4)
        steps = np.array([1, 1j, -1, -1j])[heading]
        loop = pixel % width + 1j * (pixel // width) - (1 + 1j) - 0.5j * steps
        area, moves = loop.real @ steps.imag, np.diff(loop, prepend=loop[-1], append=loop[0])
        loop = loop[moves[1:] != moves[:-1]]
        middle, points = loop.mean(), loop.view(float).reshape(-1, 2)
        loop = middle + (loop - middle) * np.sqrt(area / area_mm2((points,)))  # Cutting the corners lost half a pixel.
        loops.append(loop.view(float).reshape(-1, 2) * pixel_mm)
    return tuple(loops)


def centroid_mm(outline: Outline) -> np.ndarray:
    start, end = (np.vstack(part) for part in zip(*_edges(outline), strict=True))
    swept = start[:, 0] * end[:, 1] - start[:, 1] * end[:, 0]
    return swept @ (start + end) / (3 * swept.sum()) if abs(swept.sum()) > 1e-6 else start.mean(axis=0)


def holds(outline: Outline, point_mm: np.ndarray) -> bool:
    """Whether a point lies inside."""
    return bool(fill(tuple(loop - point_mm for loop in outline), (1, 1), np.ones(2))[0, 0])


def sector_radii_mm(outline: Outline, centre_mm: np.ndarray, lines: int) -> np.ndarray:
    """(lines,) radii from a centre, each enclosing as much area as the outline has in its sector."""
    if not outline:
        return np.zeros(lines)
    start, end = ((np.vstack(part) - centre_mm) @ [1, 1j] for part in zip(*_edges(outline), strict=True))
    turn = start.conj() * end
    first = np.angle(start) * lines / (2 * np.pi) + 0.5
    span = np.angle(turn) * lines / (2 * np.pi)
    # A long edge is cut into pieces, so that each sector gets its own part of it.
    pieces = np.ceil(np.abs(span) * 6 + 1e-9).astype(int)
    edge = np.repeat(np.arange(len(start)), pieces)
    along = (np.arange(len(edge)) - (np.cumsum(pieces) - pieces)[edge] + 0.5) / pieces[edge]
    sector = np.floor(first[edge] + along * span[edge]).astype(int) % lines
    swept = np.bincount(sector, (turn.imag / pieces)[edge], lines)
    # The pieces do not end with the sectors, so a sector's area is taken over the angle that it really got.
    angle = np.bincount(sector, (np.angle(turn) / pieces)[edge], lines)
    whole = np.abs(angle * lines / (2 * np.pi) - 1) < 0.25
    squares = np.maximum(swept, 0) / np.where(whole, angle, 2 * np.pi / lines)
    return np.sqrt(squares * max(turn.imag.sum(), 0) / (2 * np.pi * squares.mean() + 1e-12))


def _edges(outline: Outline) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(loop, np.concatenate([loop[1:], loop[:1]])) for loop in outline]


def evenly(loop: np.ndarray, count: int) -> np.ndarray:
    """(count,) complex points at equal steps round a loop."""
    points = loop @ [1, 1j]
    points = np.concatenate([points[-1:], points])
    along_mm = np.concatenate([[0], np.abs(points[1:] - points[:-1]).cumsum()])
    return np.interp(np.arange(count) * (along_mm[-1] / count), along_mm, points)


def smooth_trace(mask: np.ndarray, pixel_mm: np.ndarray, points: int = 64) -> Outline:
    """As `trace`, with that many points to a loop, and without the pixels' steps."""
    rows, columns = box(mask)
    loops = []
    for loop in trace(mask[rows, columns], pixel_mm):
        fine = evenly(loop + [columns.start, rows.start] * pixel_mm, 3 * points).reshape(-1, 3)
        loops.append(fine.mean(axis=1).view(float).reshape(-1, 2))
    return tuple(loops)


def depth_px(mask: np.ndarray) -> np.ndarray:
    """How far inside a mask's border each pixel's centre lies; negative outside."""
    from scipy.ndimage import distance_transform_edt  # It would add a quarter of a second to every run.

    return np.where(mask, distance_transform_edt(mask) - 0.5, 0.5 - distance_transform_edt(~mask))

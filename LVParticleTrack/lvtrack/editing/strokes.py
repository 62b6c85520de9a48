"""A freehand stroke as a border. Points are complex plane millimetres."""

import numpy as np

from lvtrack.model import outlines, polar
from lvtrack.model.outlines import Outline

SHORTEST_MM = 3.0
_SPACING_MM = 1.5
_MOST_POINTS = 100
_CLOSING_GAP = 0.2  # Of the stroke's length.
_CLOSING_STEPS = 1.2  # A polygon of clicks closes if its gap is about as long as its longest side.
_LEAST_AREA = 0.01  # Of the square of the stroke's length.
_DISTANCE_WEIGHT_RAD = 0.2  # What a distance of one mean radius counts as, against a difference in direction.
_LEAST_TAPER_MM = 4.0
_TAPER_PER_GAP = 1.5
_SAME_POINT_MM = 1e-3
_AT_VERTEX = 1e-9  # Of an edge.


def thinned(plane_mm: np.ndarray) -> np.ndarray:
    """Plane points (n, 2) as a stroke, without those that crowd the one before, as a slow hand leaves them."""
    stroke = plane_mm @ [1, 1j]
    along_mm = _along_mm(stroke)
    spacing_mm = max(_SPACING_MM, along_mm[-1] / _MOST_POINTS)
    _, kept = np.unique(along_mm // spacing_mm, return_index=True)
    return stroke[[0, *kept[1:-1], -1]]


def length_mm(stroke: np.ndarray) -> float:
    return float(_along_mm(stroke)[-1])


def is_closed(stroke: np.ndarray) -> bool:
    """Whether it comes back to its start, or passes it, round some area."""
    gap_mm = abs(stroke[-1] - stroke[0])
    comes_back = gap_mm < _CLOSING_GAP * length_mm(stroke)
    passes_start = abs(_turn_rad(stroke, stroke.mean())) > 2 * np.pi
    is_polygon = len(stroke) > 3 and gap_mm < _CLOSING_STEPS * np.abs(np.diff(stroke)).max()
    has_area = abs(_area_mm2(stroke)) > _LEAST_AREA * length_mm(stroke) ** 2
    return bool((comes_back or passes_start or is_polygon) and has_area)


def as_loop(stroke: np.ndarray) -> Outline:
    """Where it crosses itself, the smaller side goes."""
    loop = stroke[np.abs(stroke - np.roll(stroke, 1)) > _SAME_POINT_MM]
    while len(loop) > 3 and (crossing := _first_crossing(loop)):
        first, second, point = crossing
        between = np.r_[point, loop[first + 1 : second + 1]]
        beyond = np.r_[point, loop[second + 1 :], loop[: first + 1]]
        loop = max(between, beyond, key=lambda side: abs(_area_mm2(side)))
    return outlines.anticlockwise((polar.as_points(loop),))


def spliced(outline: Outline, stroke: np.ndarray) -> Outline:
    """With the part of the largest loop that the stroke runs along replaced. The rest bends to meet its ends."""
    *others, largest = outlines.largest_last(outline)
    loop = _subdivided(largest @ [1, 1j])
    centre = complex(*outlines.centroid_mm((largest,)))
    turn_rad = _turn_rad(stroke, centre)
    if turn_rad < 0:
        stroke = stroke[::-1]

    start = _place_on(loop, centre, stroke[0])
    end = _place_on(loop, centre, stroke[-1])
    replaced = (end - start) % len(loop)
    ends_behind_start = replaced / len(loop) > abs(turn_rad) / (2 * np.pi) + 0.5  # As one across the border may.
    if ends_behind_start:
        end = start
        replaced = 0
    rest = np.roll(loop, -end)[: len(loop) - replaced + 1]
    if len(rest) < 4:
        return (*others, *as_loop(stroke))
    bent = _bent(rest, first=stroke[-1], last=stroke[0])
    return (*others, *as_loop(np.r_[stroke, bent[1:-1]]))


def _first_crossing(loop: np.ndarray) -> tuple[int, int, complex] | None:
    """Two edges that cross, by the numbers of their first points, and where."""
    edges = np.roll(loop, -1) - loop
    between_starts = loop - loop[:, None]
    determinant = _cross(edges[:, None], edges) + 1e-15
    along_first = _cross(between_starts, edges) / determinant
    along_second = _cross(between_starts, edges[:, None]) / determinant
    on_both = np.maximum(np.abs(along_first - 0.5), np.abs(along_second - 0.5)) < 0.5 - _AT_VERTEX
    pairs = np.argwhere(np.triu(on_both, 2))  # Neighbours always meet.
    if not len(pairs):
        return None
    first, second = pairs[0]
    return first, second, loop[first] + along_first[first, second] * edges[first]


def _place_on(loop: np.ndarray, centre: complex, point: complex) -> int:
    """The loop's point that lies in this one's direction and, of several, the nearest."""
    angles_rad = np.abs(np.angle((loop - centre) * np.conj(point - centre)))
    distances = np.abs(loop - point) / np.abs(loop - centre).mean()
    return int(np.argmin(angles_rad + _DISTANCE_WEIGHT_RAD * distances))


def _bent(arc: np.ndarray, first: complex, last: complex) -> np.ndarray:
    """With its ends moved to those points. Each move tapers off along the arc."""
    along_mm = _along_mm(arc)
    bent = arc.copy()
    for gap, from_end_mm in ((first - arc[0], along_mm), (last - arc[-1], along_mm[-1] - along_mm)):
        taper_mm = min(_LEAST_TAPER_MM + _TAPER_PER_GAP * abs(gap), along_mm[-1] / 2)
        bent += gap * np.cos(np.pi / 2 * np.minimum(from_end_mm / taper_mm, 1)) ** 2
    return bent


def _subdivided(loop: np.ndarray) -> np.ndarray:
    """With points along any long edge, such as the cut across a part slice."""
    edges = np.roll(loop, -1) - loop
    counts = np.maximum(np.abs(edges) // (2 * _SPACING_MM), 1).astype(int)
    pieces = zip(loop, edges, counts, strict=True)
    return np.concatenate([start + edge * np.arange(count) / count for start, edge, count in pieces])


def _turn_rad(stroke: np.ndarray, centre: complex) -> float:
    """How far it goes round a point, anticlockwise."""
    spokes = stroke - centre
    return float(np.angle(spokes[1:] * spokes[:-1].conj()).sum())


def _along_mm(points: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(np.abs(np.diff(points))))


def _cross(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return (one.conj() * other).imag


def _area_mm2(loop: np.ndarray) -> float:
    return outlines.area_mm2((polar.as_points(loop),))

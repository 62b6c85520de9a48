"""A freehand stroke as a border. Points are complex plane millimetres."""

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.outlines import Outline

SHORTEST_MM = 3.0
_SPACING_MM, _MOST_POINTS = 1.5, 100
_CLOSING_GAP = 0.2  # Of the stroke's length.
_LEAST_TAPER_MM, _TAPER_PER_GAP = 4.0, 1.5


def thinned(plane_mm: np.ndarray) -> np.ndarray:
    """Without the points that crowd the one before, as a slow hand leaves them."""
    along_mm = _along_mm(stroke := plane_mm @ [1, 1j])
    firsts = np.unique(along_mm // max(_SPACING_MM, along_mm[-1] / _MOST_POINTS), return_index=True)[1]
    return stroke[[*firsts[:-1], -1]] if len(firsts) > 1 else stroke[[0, -1]]


def length_mm(stroke: np.ndarray) -> float:
    return float(_along_mm(stroke)[-1])


def is_closed(stroke: np.ndarray) -> bool:
    """Whether it comes back to its start, or passes it, round some area."""
    around = stroke - stroke.mean()
    turns = abs(np.angle(around[1:] * around[:-1].conj()).sum()) / (2 * np.pi)
    gap_mm, longest_mm = abs(stroke[-1] - stroke[0]), np.abs(np.diff(stroke)).max()
    returns = gap_mm < _CLOSING_GAP * length_mm(stroke) or turns > 1 or (len(stroke) > 3 and gap_mm < 1.2 * longest_mm)
    return bool(returns and abs(_area_mm2(stroke)) > 0.01 * length_mm(stroke) ** 2)


def as_loop(stroke: np.ndarray) -> Outline:
    """Where it crosses itself, the smaller side goes."""
    loop = stroke[np.abs(stroke - np.roll(stroke, 1)) > 1e-3]
    while len(loop) > 3:
        edges, apart = np.roll(loop, -1) - loop, loop - loop[:, None]
        cross = (edges.conj()[:, None] * edges).imag + 1e-15
        here, there = (apart.conj() * edges).imag / cross, (apart.conj() * edges[:, None]).imag / cross
        crossings = np.argwhere(np.triu((here > 1e-9) & (here < 1 - 1e-9) & (there > 1e-9) & (there < 1 - 1e-9), 2))
        if not len(crossings):
            break
        first, second = crossings[0]
        meeting = loop[first] + here[first, second] * edges[first]
        sides = np.r_[meeting, loop[first + 1 : second + 1]], np.r_[meeting, loop[second + 1 :], loop[: first + 1]]
        loop = max(sides, key=lambda side: abs(_area_mm2(side)))
    return (_plane_mm(loop[:: 1 if _area_mm2(loop) > 0 else -1]),)


def spliced(outline: Outline, stroke: np.ndarray) -> Outline:
    """With the part of the largest loop that the stroke runs along replaced. The rest bends to meet its ends."""
    *others, largest = outlines.largest_last(outline)
    loop, centre = _subdivided(largest @ [1, 1j]), complex(*outlines.centroid_mm((largest,)))
    turn = np.angle((stroke[1:] - centre) * (stroke[:-1] - centre).conj()).sum()
    stroke = stroke[:: 1 if turn >= 0 else -1]
    # An end takes the place on the loop that lies in its direction, and of several the nearest.
    bearings = np.abs(np.angle((loop - centre) * (stroke[[0, -1], None] - centre).conj()))
    start, end = np.argmin(bearings + 0.2 * np.abs(loop - stroke[[0, -1], None]) / np.abs(loop - centre).mean(), axis=1)
    replaced = (end - start) % len(loop)
    if replaced / len(loop) > abs(turn) / (2 * np.pi) + 0.5:  # A stroke across the border may end behind its start.
        replaced, end = 0, start
    rest = np.roll(loop, -end)[: len(loop) - replaced + 1]
    if len(rest) < 4:
        return (*others, *as_loop(stroke))
    along_mm, bent = _along_mm(rest), rest.copy()
    for place, from_end_mm in ((0, along_mm), (-1, along_mm[-1] - along_mm)):
        gap = stroke[-1 - place] - rest[place]
        taper_mm = min(_LEAST_TAPER_MM + _TAPER_PER_GAP * abs(gap), along_mm[-1] / 2)
        bent += gap * np.cos(np.pi / 2 * np.minimum(from_end_mm / taper_mm, 1)) ** 2
    return (*others, *as_loop(np.r_[stroke, bent[1:-1]]))


def _subdivided(loop: np.ndarray) -> np.ndarray:
    """With points along any long edge, such as the cut across a part slice."""
    edges = np.roll(loop, -1) - loop
    counts = np.maximum(np.abs(edges) // (2 * _SPACING_MM), 1).astype(int)
    return np.concatenate([a + b * np.arange(n) / n for a, b, n in zip(loop, edges, counts, strict=True)])


def _along_mm(points: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(np.abs(np.diff(points))))


def _area_mm2(loop: np.ndarray) -> float:
    return float((loop.conj() * np.roll(loop, -1)).imag.sum() / 2)


def _plane_mm(points: np.ndarray) -> np.ndarray:
    return np.column_stack([points.real, points.imag])

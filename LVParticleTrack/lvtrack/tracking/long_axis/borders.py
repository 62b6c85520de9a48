"""A chamber's border on every frame, from the reader's tissue maps. Places are complex, in the reader's window.

A border runs from one hinge round to the other. A ventricle's apex is its middle point.
"""

import numpy as np

from lvtrack.model import polar
from lvtrack.observation import views

_STEP = views.READER_STEP
_ROWS = views.READER_WINDOW[:, 0].imag
_COLUMNS = views.READER_WINDOW[0].real
_SIDE_POINTS = 24
POINTS = 2 * _SIDE_POINTS - 1
_SPINE_QUANTILES = np.linspace(0.15, 0.92, _SIDE_POINTS)
_RAY = np.arange(0.5, 32) * _STEP
_NORMAL = np.arange(-4.75, 5, 0.5) * _STEP / 1.5
_CLEAR_CONTRAST = 0.7
_TIP_SOFTNESS = 0.5 * _STEP


def rough_border(chamber: np.ndarray, first: np.ndarray, last: np.ndarray, downwards: bool) -> np.ndarray:
    """(frames, POINTS) where rays leave a chamber (frames, rows, columns), between hinges `first` and `last` (frames,).

    The rays start on the chamber's spine, which may bend, and turn from each hinge towards the tip.
    """
    spine = _spine(chamber, downwards)
    to_tip = 1j if downwards else -1j
    sides = []
    for hinge in (first, last):
        angles = np.angle((hinge - spine[:, 0]) / to_tip)[:, None] * np.linspace(1, 0, _SIDE_POINTS)
        directions = to_tip * np.exp(1j * angles)
        inside = _sample(chamber, spine[..., None] + directions[..., None] * _RAY)
        lengths = _STEP * np.minimum.accumulate(inside > 0.5, axis=-1).sum(axis=-1)
        sides.append(spine + directions * lengths)
    return _pinned(np.hstack([sides[0], sides[1][:, -2::-1]]), first, last)


def refined(border: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The border moved along its normals onto the edge of `inside` (frames, rows, columns), with each variance."""
    border = _rounded(border)
    tangents = np.gradient(border, axis=1)
    turning = np.sign(np.sum((np.conj(border) * np.roll(border, -1, axis=1)).imag))
    outwards = -1j * turning * tangents / (np.abs(tangents) + 1e-9)
    profiles = _sample(inside, border[..., None] + outwards[..., None] * _NORMAL)
    # A slit has a far side, and a neighbour may lie beyond the edge: only the nearest edge counts.
    inner, outer = np.split(profiles, 2, axis=-1)
    inner = np.maximum.accumulate(inner[..., ::-1], axis=-1)
    outer = np.minimum.accumulate(outer, axis=-1)
    step = _NORMAL[1] - _NORMAL[0]
    offsets = step * (outer.sum(axis=-1) - (1 - inner).sum(axis=-1))
    blur = step * np.sum(inner * (1 - inner) + outer * (1 - outer), axis=-1)
    # Where a normal meets no edge, as between a hinge and a map that stops short of it, the point stays.
    contrast = np.clip((inner[..., -1] - outer[..., -1]) / _CLEAR_CONTRAST, 0, 1)
    moved = border + contrast * offsets * outwards
    return _pinned(moved, border[:, 0], border[:, -1]), blur**2


def evenly_spaced(border: np.ndarray, valve: np.ndarray | None) -> np.ndarray:
    """The border in even steps. Given its valve's middle (frames,), the point furthest from that comes midway."""
    along = np.cumsum(np.abs(np.diff(border, axis=1, prepend=border[:, :1])), axis=1)
    tips = along[:, -1] / 2 if valve is None else _furthest(np.abs(border - valve[:, None]), along)
    down = np.linspace(0, tips, _SIDE_POINTS, axis=1)
    up = np.linspace(tips, along[:, -1], _SIDE_POINTS, axis=1)
    wanted = np.hstack([down, up[:, 1:]])
    return np.array([np.interp(*frame) for frame in zip(wanted, along, border, strict=True)])


def _furthest(distances: np.ndarray, along: np.ndarray) -> np.ndarray:
    """(frames,) how far along the border that point lies. On a round apex, all that are nearly as far share in it."""
    weights = np.exp((distances - distances.max(axis=1, keepdims=True)) / _TIP_SOFTNESS) * np.gradient(along, axis=1)
    return np.sum(weights * along, axis=1) / (weights.sum(axis=1) + 1e-30)


def _spine(chamber: np.ndarray, downwards: bool) -> np.ndarray:
    """(frames, side points) the middles of the chamber's rows, from its valve towards its tip."""
    weights = chamber**4 + 1e-9  # Faint maps elsewhere would draw the spine aside.
    widths = weights.sum(axis=2)
    middles = weights @ _COLUMNS / widths
    above = (np.cumsum(widths, axis=1) - widths / 2) / widths.sum(axis=1, keepdims=True)
    quantiles = _SPINE_QUANTILES if downwards else 1 - _SPINE_QUANTILES
    return np.array([np.interp(quantiles, *frame) for frame in zip(above, middles + 1j * _ROWS, strict=True)])


def _rounded(border: np.ndarray) -> np.ndarray:
    rounded = border.copy()
    rounded[:, 1:-1] = (border[:, :-2] + 2 * border[:, 1:-1] + border[:, 2:]) / 4
    return rounded


def _pinned(border: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    return np.column_stack([first, border[:, 1:-1], last])


def _sample(maps: np.ndarray, places: np.ndarray) -> np.ndarray:
    return polar.sample_images(maps, np.full(2, _STEP), polar.as_points(places - views.READER_WINDOW[0, 0]))

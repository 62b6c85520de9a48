"""Pins as exact observations of a border on radial lines.

The border's log radius is a Gaussian process about what it was. Pins that surround the border, or lie far from it, put
most of its variance in scaling, moving and stretching the whole, and bend it only by what is left. A few that lie near
it mend one place in a border that is otherwise right, so those mostly bend it.

Pins are plane points (n, 2), or `offsets` (n,): complex, from the lines' centre.
"""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.outlines import Outline

_BEND_LENGTH_RAD = 0.4
_LOCAL_GAP_RAD = (2.4, 2.9)
"""As the widest gap between pins grows from one to the other, they stop moving the whole border."""
_LEAST_GLOBAL_WEIGHT = 0.005
_GLOBAL_WEIGHT_PER_ERROR = 0.35
_NUGGET, _CROWDED_NUGGET = 1e-6, 0.2
_CROWDED_RAD = 0.07
_RING_PINS, _RING_GAP_RAD, _RING_ROUNDNESS = 4, 2.1, 0.4
_OFF_CENTRE = 0.12  # Of the ring's radius.
_POINT_PINS, _POINT_MM = 7, 0.5
_DETAIL_MM = 1.0  # A ring of pins that lies this far from a border leaves half of its fine detail.
_MOST_OVERSHOOT = 1.3
_ITERATIONS = 3


def matern(distances: np.ndarray) -> np.ndarray:
    """The Matérn 3/2 correlation at distances in units of its length."""
    scaled = 3**0.5 * distances
    return (1 + scaled) * np.exp(-scaled)


_ANGLES_APART = polar.line_angles()[:, None] - polar.line_angles()
_LOCAL_KERNEL = matern(2 * np.abs(np.sin(_ANGLES_APART / 2)) / _BEND_LENGTH_RAD)
_GLOBAL_KERNEL = 16 + 16 * np.cos(_ANGLES_APART) + 2 * np.cos(2 * _ANGLES_APART)
"""Scaling, moving and stretching."""


def close_the_cavity(pins_mm: np.ndarray) -> bool:
    """Many pins on one point, as release 0.1.0 stored a closed cavity."""
    return len(pins_mm) >= _POINT_PINS and np.ptp(pins_mm, axis=0).max() < _POINT_MM


def form_a_ring(pins_mm: np.ndarray) -> bool:
    offsets = _from_their_middle(pins_mm)
    if len(offsets) < _RING_PINS or _gaps_rad(offsets).max() >= _RING_GAP_RAD:
        return False
    return bool(np.abs(offsets).min() > _RING_ROUNDNESS * np.abs(offsets).max())


def lie_elsewhere(ring_mm: np.ndarray, centre_mm: np.ndarray, error_mm: float) -> bool:
    """Whether a ring of pins, `error_mm` from a border, surrounds another place than that border does."""
    radius_mm = np.abs(_from_their_middle(ring_mm)).mean()
    shift_mm = np.hypot(*(ring_mm.mean(axis=0) - centre_mm))
    return bool(shift_mm > _OFF_CENTRE * radius_mm and error_mm > _DETAIL_MM)


def oval_through(ring_mm: np.ndarray) -> Outline:
    offsets = _from_their_middle(ring_mm)
    circle_mm = np.full(polar.LINES, np.abs(offsets).mean())
    return polar.to_outline(ring_mm.mean(axis=0), fitted(circle_mm, offsets, only_bend=False))


def without_detail(radii_mm: np.ndarray, error_mm: float) -> np.ndarray:
    """A border that is wrong all round has no detail worth keeping."""
    harmonics = np.fft.rfft(np.log(np.maximum(radii_mm, 0.1)))
    harmonics[2:] /= 1 + (error_mm / _DETAIL_MM) ** 2
    return np.exp(np.fft.irfft(harmonics))


def nearness(offsets: np.ndarray) -> np.ndarray:
    """(lines,) from 1 at a pin to 0 far from all."""
    lines = np.rint(np.angle(offsets) * polar.LINES / (2 * np.pi)).astype(int)
    return _LOCAL_KERNEL[lines].max(axis=0)


def fitted(radii_mm: np.ndarray, offsets: np.ndarray, only_bend: bool) -> np.ndarray:
    """(lines,) the posterior mean. Each pin observes the two lines beside it."""
    observation = polar.radius_at(np.eye(polar.LINES), np.angle(offsets)[None]).T
    radii_mm = np.maximum(radii_mm, 0.5)
    observed_mm = np.maximum(np.abs(offsets), 0.5)

    def innovation(log_change: np.ndarray) -> np.ndarray:
        return np.log(observed_mm / (observation @ (radii_mm * np.exp(log_change))))

    log_change = np.zeros(polar.LINES)
    kernel = _LOCAL_KERNEL
    if not only_bend:
        kernel = kernel + _global_weight(offsets, innovation(log_change)) * _GLOBAL_KERNEL
    weighted = kernel @ (observation.T / _nuggets(offsets))
    gain = np.linalg.solve(np.eye(polar.LINES) + weighted @ observation, weighted)
    for _ in range(_ITERATIONS):  # Lines are interpolated in their radii, and moved in their logarithms.
        log_change = gain @ (observation @ log_change + innovation(log_change))
    # Pins close together at very different distances would fling the border far past them.
    furthest_mm = _MOST_OVERSHOOT * max(np.abs(offsets).max(), radii_mm.max())
    return np.clip(radii_mm * np.exp(log_change), 0.1, furthest_mm)


def _global_weight(offsets: np.ndarray, innovation: np.ndarray) -> float:
    for_coverage = np.interp(_gaps_rad(offsets).max(), _LOCAL_GAP_RAD, (1, _LEAST_GLOBAL_WEIGHT))
    for_error = _GLOBAL_WEIGHT_PER_ERROR * innovation.sum() * innovation.mean()
    return min(for_coverage + for_error, 1)


def _nuggets(offsets: np.ndarray) -> np.ndarray:
    """Each pin's variance. Pins that crowd one place share it: meeting each exactly would make the border swing."""
    gaps_rad, nuggets = _gaps_rad(offsets), np.empty(len(offsets))
    is_crowded = np.minimum(gaps_rad, np.roll(gaps_rad, 1)) < _CROWDED_RAD
    nuggets[np.argsort(np.angle(offsets))] = np.where(is_crowded, _CROWDED_NUGGET, _NUGGET)
    return nuggets


def _from_their_middle(pins_mm: np.ndarray) -> np.ndarray:
    return (pins_mm - pins_mm.mean(axis=0)) @ [1, 1j]


def _gaps_rad(offsets: np.ndarray) -> np.ndarray:
    angles = np.sort(np.angle(offsets))
    return np.diff(angles, append=angles[0] + 2 * np.pi)

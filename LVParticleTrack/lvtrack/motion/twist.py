"""Twist from image texture: the wall, its trabeculae and the papillary muscles turn together."""

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cycle import LEAST_FRAMES_FOR_CURVES
from lvtrack.model.motion import linear_weights
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned

_ANGLES = 128
_HARMONICS = np.array(tuned.TWIST_HARMONICS)
_IN_CAVITY, _IN_WALL = np.array(tuned.CAVITY_SHARES), np.array(tuned.WALL_SHARES)
_TURNS_RAD = np.radians(np.arange(-tuned.MOST_TURN_DEG, tuned.MOST_TURN_DEG + 0.1, 0.5))


def twist_rad(stack: WallStack, heights_mm: np.ndarray) -> np.ndarray:
    """(frames, slices) turn since ED, towards higher plane angles, of the tissue that lies in each slice at ED.

    Frames near and far apart are compared, and one turn per frame is fitted to all the pairs, so nothing accumulates.
    """
    frames, slices = heights_mm.shape
    spectra = [_texture(stack, frame, heights_mm[frame]) for frame in range(frames)]
    gaps = np.unique(np.rint(np.geomspace(1, frames // 2, 8)).astype(int))
    pairs = np.unique(np.sort([(frame, (frame + gap) % frames) for gap in gaps for frame in range(frames)]), axis=0)
    cross = np.stack([np.sum(spectra[later] * spectra[earlier].conj(), axis=1) for earlier, later in pairs])
    turns, alike = _best_turns(cross)
    # Distant frames alone, with no near ones to check them, are often alike by chance.
    chance = tuned.CHANCE_CORRELATION if frames >= LEAST_FRAMES_FOR_CURVES else tuned.LONE_CHANCE_CORRELATION
    weights = (alike - chance).clip(0) ** 2 / (tuned.SURE_SQUARED_CORRELATION - alike**2) / len(gaps)

    # The turn is a parabola along the axis. In units of one good pair, the priors lean to little turn and less bend.
    along = np.polynomial.legendre.legvander(np.linspace(-1, 1, slices), min(2, slices - 1))
    difference = np.eye(frames)[pairs[:, 1]] - np.eye(frames)[pairs[:, 0]]
    moving = np.arange(frames) != stack.ed_frame
    difference = difference[:, moving]
    prior = np.kron(np.diag(tuned.TWIST_PRIOR_PAIRS[: along.shape[1]]), np.eye(frames - 1) - 1 / frames)
    twist = np.zeros((frames, slices))
    trust = np.ones_like(weights)
    for _ in range(6):
        blocks = np.einsum("ps,sa,sb->abp", weights * trust, along, along)
        normal = np.block([[difference.T * block @ difference for block in row] for row in blocks])
        pull = ((weights * trust * turns) @ along).T @ difference
        twist[moving] = np.linalg.solve(normal + prior, pull.ravel()).reshape(-1, frames - 1).T @ along.T
        trust = 1 / (1 + np.square((difference @ twist[moving] - turns) / np.radians(tuned.STRAY_TURN_DEG)))
    return twist


def _texture(stack: WallStack, frame: int, heights_mm: np.ndarray) -> np.ndarray:
    """(..., rings, depths, harmonics) spectra of the brightness round rings at heights (..., rings), of unit norm."""
    angles, seen = polar.line_angles(_ANGLES)[None, None], stack.has_ring[frame]
    endo_mm, epi_mm = (polar.radius_at(radii[frame][:, None], angles) for radii in (stack.endo_mm, stack.epi_mm))
    radii_mm = np.hstack([endo_mm * _IN_CAVITY[:, None], endo_mm + (epi_mm - endo_mm) * _IN_WALL[:, None]])
    rings = stack.sample(frame, polar.to_plane(stack.centre_mm[frame][:, None], radii_mm))
    spectra = np.fft.rfft(rings[seen])[..., _HARMONICS] * np.sqrt(_HARMONICS)
    spectra /= np.linalg.norm(spectra, axis=-1, keepdims=True) + 1e-20
    weights = linear_weights(heights_mm.ravel(), stack.z_mm[seen]).reshape(*heights_mm.shape, -1)
    spectra = np.tensordot(weights, spectra, 1)
    return spectra / (np.linalg.norm(spectra, axis=(-2, -1), keepdims=True) + 1e-20)


def _best_turns(cross: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The turn that best explains each cross-spectrum (..., harmonics), and the correlation that it reaches."""
    correlation = (cross @ np.exp(1j * np.outer(_HARMONICS, _TURNS_RAD))).real
    inner = correlation[..., 1:-1]
    peaks = (inner > correlation[..., :-2]) & (inner >= correlation[..., 2:])
    # Of two peaks that are nearly as high, the smaller turn is the likelier.
    best = np.where(peaks, inner - np.square(_TURNS_RAD[1:-1]), -np.inf).argmax(axis=-1) + 1
    left, top, right = (np.take_along_axis(correlation, best[..., None] + step, -1)[..., 0] for step in (-1, 0, 1))
    is_peak = (top > left) & (top >= right)
    between = np.divide(left - right, 2 * (left - 2 * top + right), out=np.zeros_like(top), where=is_peak)
    return _TURNS_RAD[best] + between * (_TURNS_RAD[1] - _TURNS_RAD[0]), top * is_peak

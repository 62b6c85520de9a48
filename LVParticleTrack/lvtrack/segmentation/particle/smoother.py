"""Particles on every line, run backwards and forwards in time and joined (two-filter smoothing).

A particle is a border's offset from the guide. Offsets follow a stationary autoregression, which reads the same in
both directions of time.
"""

from collections.abc import Callable, Iterator
from statistics import NormalDist

import numpy as np

from lvtrack.segmentation import filtering
from lvtrack.segmentation.particle.inputs import RADII_MM

PARTICLES = 32
OFFSET_SD_MM = 1.0
MEMORY = 0.2  # Fraction of the cycle over which an offset persists.
_TABLE_STEP_MM = 0.05
_TABLE_POSITION = np.interp(
    np.arange(0, RADII_MM[-1], _TABLE_STEP_MM) + _TABLE_STEP_MM / 2, RADII_MM, np.arange(len(RADII_MM) - 0.0)
).clip(0, len(RADII_MM) - 1.001)
_TABLE_BELOW, _TABLE_SHARE = _TABLE_POSITION.astype(np.intp), (_TABLE_POSITION % 1).astype(np.float32)
_QUANTILES = np.array([NormalDist().inv_cdf((index + 0.5) / PARTICLES) for index in range(PARTICLES)], np.float32)
_QUANTILES /= _QUANTILES.std()

Observation = Callable[[int], filtering.LogLikelihood]
"""A frame's likelihood of offsets (..., particles, 1)."""


def tabulated(likelihood: np.ndarray, trust: np.ndarray, guide_mm: np.ndarray) -> Observation:
    """The network's tables (frames, ..., radii) as an observation model; `trust` (frames, ...) tempers them."""
    first = (np.arange(guide_mm[0].size) * len(RADII_MM)).reshape(*guide_mm.shape[1:], 1)
    guide_mm, trust = guide_mm.astype(np.float32), trust.astype(np.float32)

    def on_frame(frame: int) -> filtering.LogLikelihood:
        table = likelihood[frame].ravel()

        def log_likelihood(offsets_mm: np.ndarray) -> np.ndarray:
            cell = ((guide_mm[frame][..., None] + offsets_mm[..., 0]) * (1 / _TABLE_STEP_MM)).astype(np.intp)
            below = first + _TABLE_BELOW.take(cell, mode="clip")
            low = table.take(below)
            chance = low + _TABLE_SHARE.take(cell, mode="clip") * (table.take(below + 1) - low)
            return np.log(chance + 0.003) * trust[frame][..., None]

        return log_likelihood

    return on_frame


def smooth(
    observation: Observation, shape: tuple[int, ...], closed: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Posterior mean and variance of the offsets, both of `shape` (frames, ...)."""
    frames = shape[0]
    persistence, prior_mm2 = float(np.exp(-1 / (MEMORY * frames))), OFFSET_SD_MM**2
    lead = int(MEMORY * frames) if closed else 0  # Going on round the cycle informs the frames at its seam.
    order = np.arange(-lead, frames) % frames

    # What the later frames say of each frame, as a Gaussian with the prior divided out.
    precision, pull = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    for frame, offsets_mm, weights in _sweep(observation, frames - 1 - order, shape, persistence, rng):
        if frame or lead:
            mean_mm, variance_mm2 = _moments(offsets_mm, weights)
            predicted_mm2 = prior_mm2 + persistence**2 * (variance_mm2 - prior_mm2)
            precision[frame - 1] = np.maximum(1 / predicted_mm2 - 1 / prior_mm2, 0)
            pull[frame - 1] = persistence * mean_mm / predicted_mm2

    smoothed = np.zeros((2, *shape))
    for frame, offsets_mm, weights in _sweep(observation, order, shape, persistence, rng):
        later = offsets_mm * (pull[frame][..., None] - 0.5 * precision[frame][..., None] * offsets_mm)
        weights = weights * filtering.normalise(later) + 1e-30
        smoothed[:, frame] = _moments(offsets_mm, weights / weights.sum(axis=-1, keepdims=True))
    return smoothed[0], smoothed[1]


def _sweep(
    observation: Observation, order: np.ndarray, shape: tuple[int, ...], persistence: float, rng: np.random.Generator
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    particles = np.zeros((*shape[1:], PARTICLES, 1), np.float32)
    weights = np.full(particles.shape[:-1], 1 / PARTICLES, np.float32)
    diffusion_mm = OFFSET_SD_MM
    for frame in order:
        # Shuffled quantiles have far less sampling noise than free draws. All filters share them, so that the
        # result does not depend on which way the stack is ordered or turned.
        motion_mm = diffusion_mm * rng.permutation(_QUANTILES)[:, None]
        particles, weights = filtering.step(
            persistence * particles, weights, motion_mm, observation(frame), rng.random()
        )
        diffusion_mm = OFFSET_SD_MM * (1 - persistence**2) ** 0.5
        yield frame, particles[..., 0], weights


def _moments(offsets_mm: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weighted_mm = weights * offsets_mm
    mean_mm = np.einsum("...p->...", weighted_mm)
    return mean_mm, np.maximum(np.einsum("...p,...p->...", weighted_mm, offsets_mm) - mean_mm**2, 0)

"""The particle filter (Condensation; Imanirad 2006, section 2.4.3). It knows nothing of what it tracks.

Particles are arrays (..., count, state). Every leading index is a filter of its own, and all advance together.
"""

from collections.abc import Callable

import numpy as np

LogLikelihood = Callable[[np.ndarray], np.ndarray]
"""An observation model: particles (..., count, state) to log-likelihoods (..., count)."""


def normalise(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 over the last axis. They are uniform where no particle has any support."""
    weights = np.maximum(log_weights, np.finfo(log_weights.dtype).min / 2)
    weights = np.exp(weights - weights.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def resample(particles: np.ndarray, weights: np.ndarray, offset: np.ndarray | float) -> np.ndarray:
    """Systematic resampling, which keeps the particles' order. `offset` (..., 1) is uniform on [0, 1)."""
    count = weights.shape[-1]
    reached = np.minimum((np.cumsum(weights, axis=-1) * count + offset).astype(np.intp), count)
    reached[..., -1] = count
    copies = np.diff(reached, axis=-1, prepend=0)
    return np.repeat(particles.reshape(-1, particles.shape[-1]), copies.ravel(), axis=0).reshape(particles.shape)


def step(
    particles: np.ndarray,
    weights: np.ndarray,
    motion: np.ndarray,
    log_likelihood: LogLikelihood,
    offset: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """Resample, add `motion` (drift plus diffusion, drawn by the caller) and weigh. Returns particles and weights."""
    particles = resample(particles, weights, offset) + motion
    return particles, normalise(log_likelihood(particles))

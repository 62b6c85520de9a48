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


def resample(particles: np.ndarray, weights: np.ndarray, offset: np.ndarray | float, count: int = 0) -> np.ndarray:
    """Systematic resampling, which keeps the particles' order. `offset` (..., 1) is uniform on [0, 1)."""
    count = count or weights.shape[-1]
    reached = np.minimum((np.cumsum(weights, axis=-1) * count + offset).astype(np.intp), count)
    reached[..., -1] = count
    copies = np.diff(reached, axis=-1, prepend=0)
    drawn = np.repeat(particles.reshape(-1, particles.shape[-1]), copies.ravel(), axis=0)
    return drawn.reshape(*particles.shape[:-2], count, -1)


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


def draw(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws from a table (parents, choices): parents by systematic resampling, then a choice for each.

    The choices' quantiles step by the golden ratio, so that neighbouring particles cover them evenly.
    """
    reached = np.cumsum(normalise(log_weights.ravel()).reshape(log_weights.shape), axis=1)
    parents = resample(np.arange(len(reached))[:, None], reached[:, -1], rng.random(), count)[:, 0]
    quantiles = (rng.random() + np.arange(count) * (5**0.5 - 1) / 2) % 1
    return parents, np.sum(reached[parents] < (quantiles * reached[parents, -1])[:, None], axis=1)

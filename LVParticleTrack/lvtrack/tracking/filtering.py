"""The particle filter. It knows nothing of what it tracks: a `Model` tells it.

It is the fully adapted auxiliary filter of Pitt and Shephard. Every choice that a particle could make about the next
observation is weighed before any is drawn. Where the rest of the state is Gaussian given those choices, the model
solves that part exactly with `kalman.py`, which makes the filter Rao-Blackwellised.
"""

from collections.abc import Callable, Iterable
from typing import Protocol, TypeVar

import numpy as np

Particles = TypeVar("Particles")
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Model(Protocol[Particles]):
    """Its particles are equally likely, and are the rows of its arrays. An observation is known by its index."""

    def initial_particles(self) -> Particles:
        """The state before the first observation."""

    def observation_order(self) -> Iterable[int]:
        """The observations to take in, each once."""

    def log_prior(self, index: int) -> np.ndarray:
        """(choices,) of each way to explain that observation."""

    def log_likelihood(self, particles: Particles, index: int) -> np.ndarray:
        """(particles, choices) of that observation, as each particle predicts it under each choice."""

    def update(self, particles: Particles, index: int, parents: np.ndarray, choices: np.ndarray) -> Particles:
        """New particles: each is one of the parents (count,) after making its choice (count,)."""


def run(model: Model[Particles], count: int, rng: np.random.Generator) -> Particles:
    """`count` equally likely draws from the posterior, given all the observations."""
    particles = model.initial_particles()
    for index in model.observation_order():
        log_weights = model.log_prior(index) + model.log_likelihood(particles, index)
        parents, choices = draw(log_weights, count, rng)
        particles = model.update(particles, index, parents, choices)
    return particles


def draw(log_weights: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draws from a table (parents, choices): parents by systematic resampling, then a choice for each.

    The choices' quantiles step by the golden ratio, so that neighbouring particles cover them evenly.
    """
    weights = normalise(log_weights.ravel()).reshape(log_weights.shape)
    cumulative = np.cumsum(weights, axis=1)
    parent_weights = cumulative[:, -1]
    rows = np.arange(len(weights))[:, None]
    parents = resample(rows, parent_weights, rng.random(), count)[:, 0]
    quantiles = (rng.random() + np.arange(count) * _GOLDEN_RATIO) % 1
    thresholds = quantiles * parent_weights[parents]
    choices = np.sum(cumulative[parents] < thresholds[:, None], axis=1)
    return parents, choices


def normalise(log_weights: np.ndarray) -> np.ndarray:
    """Weights that sum to 1 over the last axis. They are uniform where no particle has any support."""
    finite = np.maximum(log_weights, np.finfo(log_weights.dtype).min / 2)
    weights = np.exp(finite - finite.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def resample(particles: np.ndarray, weights: np.ndarray, offset: np.ndarray | float, count: int = 0) -> np.ndarray:
    """Systematic resampling of particles (..., n, state), in their order. `offset` (..., 1) is uniform on [0, 1)."""
    count = count or weights.shape[-1]
    drawn_so_far = np.minimum((np.cumsum(weights, axis=-1) * count + offset).astype(np.intp), count)
    drawn_so_far[..., -1] = count
    copies = np.diff(drawn_so_far, axis=-1, prepend=0)
    drawn = np.repeat(particles.reshape(-1, particles.shape[-1]), copies.ravel(), axis=0)
    return drawn.reshape(*particles.shape[:-2], count, -1)


def step(
    particles: np.ndarray,
    weights: np.ndarray,
    motion: np.ndarray,
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    offset: np.ndarray | float,
) -> tuple[np.ndarray, np.ndarray]:
    """One step of Condensation (Imanirad 2006, section 2.4.3): resample, add `motion` and weigh.

    particles: (..., count, state), where every leading index is a filter of its own. Returns particles and weights.
    """
    particles = resample(particles, weights, offset) + motion
    return particles, normalise(log_likelihood(particles))

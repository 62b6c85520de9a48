"""One frame: primary contour derivation (section 3.2), then iterative refinement (section 3.3).

A particle is (r, d), the endocardial radius and the wall's thickness. The n images advance
together, line by line.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants
from lvtrack.published.imanirad2006.observation import Observations
from lvtrack.tracking import filtering

_TO_BORDERS = np.array([[1, 1], [0, 1]], np.float32)
_TO_PARTICLES = np.array([[1, -1], [0, 1]], np.float32)
_LEAST_EXPONENT = -30


class SampleSet(NamedTuple):
    """Particles (n, particles, 2) and their weights (n, particles)."""

    particles: np.ndarray
    weights: np.ndarray

    def of(self, images: np.ndarray) -> "SampleSet":
        return SampleSet(self.particles[images], self.weights[images])


def draw_prior(radius_mm: np.ndarray, wall_mm: np.ndarray, constants: Constants, rng: np.random.Generator) -> SampleSet:
    """Section 3.1.2: a Normal radius and a Rayleigh thickness, whose means (n,) are given."""
    shape = (len(radius_mm), constants.particles)
    radii_mm = rng.normal(radius_mm[:, None], constants.radius_sigma_mm, shape)
    walls_mm = rng.rayleigh(wall_mm[:, None] * np.sqrt(2 / np.pi), shape)
    particles = np.stack([radii_mm, walls_mm], axis=-1, dtype=np.float32)
    return SampleSet(particles, np.full(shape, 1 / constants.particles, np.float32))


def has_converged(weights: np.ndarray) -> np.ndarray:
    """3.14: (n,) bool, where most particles are light."""
    light = weights <= tuned.LIGHT_WEIGHT_FRACTION * weights.max(axis=-1, keepdims=True)
    return np.mean(light, axis=-1) > tuned.CONVERGED_FRACTION


def log_coupling(
    borders_mm: np.ndarray, before_mm: np.ndarray, after_mm: np.ndarray, constants: Constants
) -> np.ndarray:
    """3.17 to 3.22: continuity and smoothness of radii (n, particles, 2) with the lines beside them.

    before_mm, after_mm: (n, top, 2) those lines' top particles. The sum over top^4 combinations is
    the product of one sum over top^2 for each border.
    """
    radii_mm = np.ascontiguousarray(borders_mm.swapaxes(1, 2))
    jump_before, bend_before = _costs_to_neighbour(radii_mm, before_mm, constants)
    jump_after, bend_after = _costs_to_neighbour(radii_mm, after_mm, constants)
    # The axes are the image, the border, the particle before, the particle after and the particle.
    continuity = jump_before[:, :, :, None] + jump_after[:, :, None]
    smoothness = (bend_before[:, :, :, None] + bend_after[:, :, None]) ** 2
    cost = continuity + smoothness
    least = cost.min(axis=(2, 3))
    over_best = np.exp(np.maximum(least[:, :, None, None] - cost, _LEAST_EXPONENT))
    return np.sum(np.log(over_best.sum(axis=(2, 3))) - least, axis=1)


def _costs_to_neighbour(
    radii_mm: np.ndarray, top_mm: np.ndarray, constants: Constants
) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2, top, particles) the squared jump in radius, and the bend away from a circle, both scaled."""
    step_rad = 2 * np.pi / constants.lines
    radii_mm = radii_mm[:, :, None]
    neighbour_mm = top_mm.swapaxes(1, 2)[..., None]
    jump = (radii_mm - neighbour_mm) ** 2 / (4 * constants.continuity_mm**2)
    # The angle at the particle between the way to the centre and the way to the neighbour.
    across_mm = neighbour_mm * float(np.sin(step_rad))
    inwards_mm = radii_mm - neighbour_mm * float(np.cos(step_rad))
    on_circle_rad = (np.pi - step_rad) / 2
    scale_rad = float(np.sqrt(2) * np.radians(constants.smoothness_deg))
    return jump, (np.arctan2(across_mm, inwards_mm) - on_circle_rad) / scale_rad


class Sweeps:
    """The sample sets of every line on n images.

    estimate_mm: (n, lines, 2) both borders, as the weighted mean of each line's top particles.
    """

    def __init__(
        self,
        observations: Observations,
        count: int,
        constants: Constants,
        enhanced: bool,
        rng: np.random.Generator,
    ) -> None:
        self._observations = observations
        self._constants = constants
        self._enhanced = enhanced
        self._rng = rng
        self._images = np.arange(count)
        self._sigma_mm = np.array([constants.radius_sigma_mm, constants.wall_sigma_mm], np.float32)
        self._particles = np.zeros((count, constants.lines, constants.particles, 2), np.float32)
        self._weights = np.zeros((count, constants.lines, constants.particles), np.float32)
        self._top_mm = np.zeros((count, constants.lines, constants.top, 2), np.float32)
        self.estimate_mm = np.zeros((count, constants.lines, 2))

    def sample_set(self, line: np.ndarray | int) -> SampleSet:
        return SampleSet(self._particles[self._images, line], self._weights[self._images, line])

    def derive(self, prior: SampleSet, first_line: np.ndarray) -> None:
        """Visit each line once, iterating until it converges. Its posterior is the next one's prior."""
        lines = self._constants.lines
        for visited in range(lines):
            line = (first_line + visited) % lines
            unsettled = np.ones(len(self._images), bool)
            for _ in range(self._constants.line_rounds):
                self._store(line, self._condense(prior, line, coupled=False), unsettled)
                prior = self.sample_set(line)
                unsettled = ~has_converged(prior.weights)
                if not unsettled.any():
                    break

    def refine(self) -> None:
        """Go round again, from a random line in a random direction, until no estimate moves far."""
        lines = self._constants.lines
        unsettled = np.ones(len(self._images), bool)
        for _ in range(self._constants.refinements):
            previous_mm = self.estimate_mm.copy()
            line = self._rng.integers(lines, size=len(self._images))
            direction = self._rng.choice([-1, 1], len(self._images))
            samples = self.sample_set(line)
            for _ in range(lines):
                samples = self._condense(samples, line, coupled=True)
                self._store(line, samples, unsettled)
                line = (line + direction) % lines
            moved_mm = abs(self.estimate_mm - previous_mm).max(axis=(1, 2))
            unsettled = moved_mm > self._constants.settled_mm
            if not unsettled.any():
                break

    def _condense(self, samples: SampleSet, line: np.ndarray, coupled: bool) -> SampleSet:
        """Resample, diffuse (3.1) and weigh. Diffusion is reflected at 0, so no length is negative."""
        particles, weights = self._with_proposals(samples, line) if self._enhanced else samples
        diffusion_mm = self._sigma_mm * self._rng.standard_normal(particles.shape, np.float32)
        offsets = self._rng.random((len(line), 1))
        log_likelihood = partial(self._log_likelihood, line, coupled)
        particles, weights = filtering.step(particles, weights, diffusion_mm, log_likelihood, offsets)
        return SampleSet(abs(particles), weights)

    def _log_likelihood(self, line: np.ndarray, coupled: bool, particles: np.ndarray) -> np.ndarray:
        borders_mm = abs(particles) @ _TO_BORDERS
        observed = self._observations.log_likelihood(line, borders_mm)
        if not coupled:
            return observed
        before_mm = self._top_mm[self._images, (line - 1) % self._constants.lines]
        after_mm = self._top_mm[self._images, (line + 1) % self._constants.lines]
        return observed + log_coupling(borders_mm, before_mm, after_mm, self._constants)  # 3.15

    def _with_proposals(self, samples: SampleSet, line: np.ndarray) -> SampleSet:
        """Enhanced resampling (section 3.2.3): the lightest particles move onto the observations."""
        particles, weights = (part.copy() for part in samples)
        proposed = self._observations.proposals(line) @ _TO_PARTICLES
        image, rank = np.nonzero(np.isfinite(proposed[..., 0]))
        lightest = np.argsort(weights, axis=1)[image, rank]
        particles[image, lightest] = proposed[image, rank]
        weights[image, lightest] = 1 / weights.shape[1]
        return SampleSet(particles, weights / weights.sum(axis=1, keepdims=True))

    def _store(self, line: np.ndarray, samples: SampleSet, chosen: np.ndarray) -> None:
        """Keep the samples of the chosen images (n,), and their estimate (section 3.3.2)."""
        where = self._images[chosen], line[chosen]
        particles, weights = samples.of(chosen)
        self._particles[where] = particles
        self._weights[where] = weights

        heaviest = np.argpartition(-weights, self._constants.top)[:, : self._constants.top]
        top = np.arange(len(weights))[:, None], heaviest
        top_mm = particles[top] @ _TO_BORDERS
        self._top_mm[where] = top_mm
        weighted_sum_mm = (weights[top][:, None] @ top_mm)[:, 0]
        self.estimate_mm[where] = weighted_sum_mm / weights[top].sum(axis=1, keepdims=True)

"""One frame: primary contour derivation (section 3.2), then iterative contour refinement (section 3.3).

A particle is (r, d), the endocardial radius and the wall's thickness. The n images advance together, line by line.
"""

import numpy as np

from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants
from lvtrack.published.imanirad2006.observation import Observations
from lvtrack.tracking import filtering

SampleSet = tuple[np.ndarray, np.ndarray]
"""Particles (n, particles, 2) and their weights (n, particles)."""

_TO_BORDERS = np.array([[1, 1], [0, 1]], np.float32)
_TO_STATE = np.array([[1, -1], [0, 1]], np.float32)


def draw_prior(radius_mm: np.ndarray, wall_mm: np.ndarray, constants: Constants, rng: np.random.Generator) -> SampleSet:
    """Section 3.1.2: a Normal radius and a Rayleigh thickness, whose means (n,) are given."""
    shape = (len(radius_mm), constants.particles)
    radii_mm = rng.normal(radius_mm[:, None], constants.radius_sigma_mm, shape)
    walls_mm = rng.rayleigh(wall_mm[:, None] * np.sqrt(2 / np.pi), shape)
    return np.stack([radii_mm, walls_mm], axis=-1, dtype=np.float32), np.full(shape, 1 / shape[1], np.float32)


def has_converged(weights: np.ndarray) -> np.ndarray:
    light = weights <= tuned.LIGHT_WEIGHT_SHARE * weights.max(axis=-1, keepdims=True)
    return np.mean(light, axis=-1) > tuned.CONVERGED_SHARE


def log_coupling(
    borders_mm: np.ndarray, before_mm: np.ndarray, after_mm: np.ndarray, constants: Constants
) -> np.ndarray:
    """Continuity and smoothness (3.17 to 3.22) of radii (n, particles, 2) with the neighbours' best (n, top, 2).

    The sum over top^4 combinations is the product of one sum over top^2 for each border.
    """
    step = 2 * np.pi / constants.lines
    radii_mm = np.ascontiguousarray(borders_mm.swapaxes(1, 2))[:, :, None]
    jumps, angles = [], []
    for neighbour_mm in (before_mm.swapaxes(1, 2)[..., None], after_mm.swapaxes(1, 2)[..., None]):
        jumps.append((radii_mm - neighbour_mm) ** 2 / (4 * constants.continuity_mm**2))
        # The angle at the particle between the way to the centre and the way to the neighbour.
        angle = np.arctan2(neighbour_mm * float(np.sin(step)), radii_mm - neighbour_mm * float(np.cos(step)))
        angles.append((angle - (np.pi - step) / 2) / float(np.sqrt(2) * np.radians(constants.smoothness_deg)))
    cost = jumps[0][:, :, :, None] + jumps[1][:, :, None] + (angles[0][:, :, :, None] + angles[1][:, :, None]) ** 2
    least = cost.min(axis=(2, 3), keepdims=True)
    return np.sum(np.log(np.exp(np.maximum(least - cost, -30)).sum(axis=(2, 3))) - least[:, :, 0, 0], axis=1)


class Sweeps:
    """The sample sets of every line on n images."""

    def __init__(
        self, observations: Observations, count: int, constants: Constants, enhanced: bool, rng: np.random.Generator
    ) -> None:
        self._observations, self._constants, self._enhanced, self._rng = observations, constants, enhanced, rng
        self._images = np.arange(count)
        self._sigma_mm = np.array([constants.radius_sigma_mm, constants.wall_sigma_mm], np.float32)
        self._particles = np.zeros((count, constants.lines, constants.particles, 2), np.float32)
        self._weights = np.zeros(self._particles.shape[:3], np.float32)
        self._top_mm = np.zeros((count, constants.lines, constants.top, 2), np.float32)
        self.estimate_mm = np.zeros((count, constants.lines, 2))
        """Endocardial and epicardial radii: the weighted mean of each line's top particles (section 3.3.2)."""

    def sample_set(self, line: np.ndarray | int) -> SampleSet:
        return self._particles[self._images, line], self._weights[self._images, line]

    def derive(self, prior: SampleSet, first_line: np.ndarray) -> None:
        """Visit each line once, iterating until it converges; its posterior is the next line's prior."""
        for index in range(self._constants.lines):
            line, unsettled = (first_line + index) % self._constants.lines, self._images >= 0
            for _ in range(self._constants.line_rounds):
                self._store(line, self._step(prior, line, coupled=False), unsettled)
                prior = self.sample_set(line)
                unsettled = ~has_converged(prior[1])
                if not unsettled.any():
                    break

    def refine(self) -> None:
        """Go round again, from a random line in a random direction, until no estimate moves far."""
        lines, unsettled = self._constants.lines, self._images >= 0
        for _ in range(self._constants.refinements):
            previous_mm = self.estimate_mm.copy()
            line, direction = self._rng.integers(lines, size=len(unsettled)), self._rng.choice([-1, 1], len(unsettled))
            samples = self.sample_set(line)
            for _ in range(lines):
                samples = self._step(samples, line, coupled=True)
                self._store(line, samples, unsettled)
                line = (line + direction) % lines
            unsettled = abs(self.estimate_mm - previous_mm).max(axis=(1, 2)) > self._constants.settled_mm
            if not unsettled.any():
                break

    def _step(self, samples: SampleSet, line: np.ndarray, coupled: bool) -> SampleSet:
        def log_likelihood(particles: np.ndarray) -> np.ndarray:
            borders_mm = abs(particles) @ _TO_BORDERS
            total = self._observations.log_likelihood(line, borders_mm)
            if coupled:  # 3.15
                before_mm, after_mm = (
                    self._top_mm[self._images, (line + by) % self._constants.lines] for by in (-1, 1)
                )
                total = total + log_coupling(borders_mm, before_mm, after_mm, self._constants)
            return total

        particles, weights = self._insert_proposals(samples, line) if self._enhanced else samples
        diffusion_mm = self._sigma_mm * self._rng.standard_normal(particles.shape, np.float32)
        particles, weights = filtering.step(
            particles, weights, diffusion_mm, log_likelihood, self._rng.random((len(line), 1))
        )
        return abs(particles), weights  # Diffusion is reflected at zero, so no radius or wall is negative.

    def _insert_proposals(self, samples: SampleSet, line: np.ndarray) -> SampleSet:
        """Enhanced resampling (section 3.2.3): the lightest particles give way to one on each observation."""
        particles, weights = samples[0].copy(), samples[1].copy()
        proposed = self._observations.proposals(line) @ _TO_STATE
        image, rank = np.nonzero(np.isfinite(proposed[..., 0]))
        lightest = np.argsort(weights, axis=1)[image, rank]
        particles[image, lightest], weights[image, lightest] = proposed[image, rank], 1 / weights.shape[1]
        return particles, weights / weights.sum(axis=1, keepdims=True)

    def _store(self, line: np.ndarray, samples: SampleSet, chosen: np.ndarray) -> None:
        where = self._images[chosen], line[chosen]
        self._particles[where], self._weights[where] = particles, weights = samples[0][chosen], samples[1][chosen]
        top = np.arange(len(weights))[:, None], np.argpartition(-weights, self._constants.top)[:, : self._constants.top]
        self._top_mm[where] = top_mm = particles[top] @ _TO_BORDERS
        self.estimate_mm[where] = (weights[top][:, None] @ top_mm)[:, 0] / weights[top].sum(axis=1, keepdims=True)

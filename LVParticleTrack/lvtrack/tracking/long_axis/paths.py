"""A landmark's path through the beat, by the particle filter.

State: the path is a weighted sum of a few curves of time. On each frame a particle chooses one of the heat map's peaks,
or none. Given those choices the weights are Gaussian. Places are in the window, whose unit is the cavity's length.
"""

from dataclasses import dataclass

import numpy as np

from lvtrack.model.cycle import Cycle
from lvtrack.tracking import kalman
from lvtrack.tracking.kalman import Gaussian
from lvtrack.tracking.long_axis import constants

_IGNORED_VARIANCE = 1e12


def basis_mm(cycle: Cycle) -> np.ndarray:
    """(frames, terms): a place, a move in step with the contraction, and harmonics. Weights have unit variance."""
    period = cycle.frames * (1 if cycle.closes else constants.OPEN_PERIOD)
    orders = np.arange(1, constants.HARMONICS + 1)
    waves = np.exp(2j * np.pi * np.outer(np.arange(cycle.frames), orders) / period) * constants.HARMONIC_SD_MM / orders
    place = np.full(cycle.frames, constants.PLACE_SD_MM)
    move = constants.MOVE_SD_MM * (cycle.contraction.mean() - cycle.contraction)
    return np.column_stack([place, move, waves.real, waves.imag])


@dataclass(frozen=True, eq=False)
class LandmarkModel:
    """A model for `filtering.run`. A particle is a Gaussian over the weights, with mean (2, terms) for x and y.

    basis: (frames, terms). peaks: (frames, PEAKS, 2), with their `chance` and `variance` (frames, PEAKS).
    stray_variance: of the landmark about its path, on a frame where none of the peaks is right.
    """

    basis: np.ndarray
    peaks: np.ndarray
    chance: np.ndarray
    variance: np.ndarray
    stray_variance: float

    def initial_particles(self) -> Gaussian:
        terms = self.basis.shape[1]
        return Gaussian(np.zeros((1, 2, terms)), np.eye(terms)[None, None])

    def observation_order(self) -> list[int]:
        """The clearest frames first."""
        return np.argsort(-self.chance[:, 0]).tolist()

    def log_prior(self, index: int) -> np.ndarray:
        """Of each peak, and last of none."""
        return np.log(np.append(self.chance[index], self._none_chance(index)))

    def log_likelihood(self, particles: Gaussian, index: int) -> np.ndarray:
        predicted = kalman.predict(particles, self.basis[index, None])
        variances = predicted.covariance[:, 0, 0] + self.variance[index]
        innovations = self.peaks[index] - predicted.mean[:, None, :, 0]
        of_peaks = kalman.log_density(innovations, variances[..., None, None] * np.eye(2))
        # While the path is still vague, having no peak must not seem likelier than any peak.
        vague_variance = variances[:, :1] * self._none_chance(index) / constants.MISREAD
        of_none = -np.log(2 * np.pi * np.maximum(self.stray_variance, vague_variance))
        return np.hstack([of_peaks, of_none])

    def update(self, particles: Gaussian, index: int, parents: np.ndarray, choices: np.ndarray) -> Gaussian:
        places = np.vstack([self.peaks[index], [0, 0]])[choices]
        noise = np.append(self.variance[index], _IGNORED_VARIANCE)[choices].reshape(-1, 1, 1, 1)
        return kalman.update(particles.take(parents), self.basis[index, None], places[..., None], noise)

    def _none_chance(self, index: int) -> float:
        return constants.MISREAD + 1 - self.chance[index].sum()

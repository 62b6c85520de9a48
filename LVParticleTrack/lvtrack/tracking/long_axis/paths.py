"""Points through the beat. A path is a weighted sum of a few curves of time, and the weights are the state.

For a landmark, particles choose among each frame's peaks, and the Kalman step solves the weights given those choices.
Places are complex, in the reader's window.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cycle import Cycle
from lvtrack.observation.view_readings import ViewReadings
from lvtrack.tracking import filtering, kalman
from lvtrack.tracking.kalman import Gaussian
from lvtrack.tracking.long_axis import constants

_UNOBSERVED_VARIANCE = 1e6


class Path(NamedTuple):
    """places: (frames, ...) of a landmark or a border. sd: (frames,) their deviation along either axis."""

    places: np.ndarray
    sd: np.ndarray


def basis_mm(cycle: Cycle) -> np.ndarray:
    """(frames, terms): a place, a move in step with the contraction, and harmonics. Weights have unit variance."""
    period = cycle.frames * (1 if cycle.closes else constants.OPEN_PERIOD)
    orders = np.arange(1, constants.HARMONICS + 1)
    waves = np.exp(2j * np.pi * np.outer(np.arange(cycle.frames), orders) / period) * constants.HARMONIC_SD_MM / orders
    place = np.full(cycle.frames, constants.PLACE_SD_MM)
    move = constants.MOVE_SD_MM * (cycle.contraction - cycle.contraction.mean())
    return np.column_stack([place, move, waves.real, waves.imag])


@dataclass(frozen=True, eq=False)
class LandmarkModel:
    """A `filtering.Model`. A particle is a Gaussian over the weights, with mean (2, terms) for x and y.

    On each frame it chooses one of the peaks, or last, that none of them is the landmark.
    basis: (frames, terms). places: (frames, PEAKS, 2). probabilities, variances: (frames, PEAKS).
    """

    basis: np.ndarray
    places: np.ndarray
    probabilities: np.ndarray
    variances: np.ndarray
    stray_variance: float

    def initial_particles(self) -> Gaussian:
        terms = self.basis.shape[1]
        return Gaussian(np.zeros((1, 2, terms)), np.eye(terms)[None, None])

    def observation_order(self) -> list[int]:
        """The clearest frames first, so that no particle starts on a false peak."""
        return np.argsort(-self.probabilities[:, 0]).tolist()

    def log_prior(self, index: int) -> np.ndarray:
        probabilities = self.probabilities[index]
        return np.log(np.append(probabilities, max(1 - probabilities.sum(), 0) + constants.MISREAD) + 1e-12)

    def log_likelihood(self, particles: Gaussian, index: int) -> np.ndarray:
        predicted = kalman.predict(particles, self.basis[index, None])
        path_variance = predicted.covariance[:, 0, 0]
        variances = path_variance + self.variances[index]
        innovations = self.places[index] - predicted.mean[:, None, :, 0]
        of_peaks = -np.sum(innovations**2, axis=-1) / (2 * variances) - np.log(variances)
        return np.hstack([of_peaks, -np.log(path_variance + self.stray_variance)])

    def update(self, particles: Gaussian, index: int, parents: np.ndarray, choices: np.ndarray) -> Gaussian:
        places = np.vstack([self.places[index], [0, 0]])[choices]
        variances = np.append(self.variances[index], _UNOBSERVED_VARIANCE)[choices]
        noise = variances[:, None, None, None]
        return kalman.update(particles.take(parents), self.basis[index, None], places[..., None], noise)


def follow(readings: ViewReadings, landmark: int, basis: np.ndarray, rng: np.random.Generator) -> Path:
    peaks = readings.peaks
    unit_mm = readings.window.length_mm
    places = peaks.places[:, landmark]
    probabilities = peaks.probabilities[:, landmark] * readings.shows_view[:, None]
    variances = peaks.variances[:, landmark] + (constants.LEAST_LANDMARK_SD_MM / unit_mm) ** 2
    stray_variance = (constants.STRAY_SD_MM / unit_mm) ** 2
    model = LandmarkModel(basis, polar.as_points(places), probabilities, variances, stray_variance)
    particles = filtering.run(model, constants.PARTICLES, rng)
    paths = [1, 1j] @ particles.mean @ basis.T
    path = paths.mean(axis=0)
    # The frames err alike, so the path is no surer than a frame's own reading of it.
    of_peaks = np.minimum(np.abs(places - path[:, None]) ** 2 / 2 + variances, stray_variance)
    unexplained = np.maximum(1 - probabilities.sum(axis=1), 0) * (constants.UNREAD_SD_MM / unit_mm) ** 2
    return Path(path, np.sqrt(paths.var(axis=0) / 2 + np.sum(probabilities * of_peaks, axis=1) + unexplained))


def smoothed(places: np.ndarray, variances: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """The posterior mean path of each point, from its places and their variances, all (frames, points)."""
    weighted = basis.T / variances.T[:, None]
    precision = weighted @ basis + np.eye(basis.shape[1])
    weights = np.linalg.solve(precision, weighted @ places.T[..., None])
    return basis @ weights[..., 0].T

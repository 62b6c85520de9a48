"""The Kalman step: a Gaussian state, seen through a linear map with Gaussian noise. Leading axes broadcast."""

from typing import NamedTuple

import numpy as np


class Gaussian(NamedTuple):
    """mean: (..., size). covariance: (..., size, size)."""

    mean: np.ndarray
    covariance: np.ndarray

    def take(self, rows: np.ndarray) -> "Gaussian":
        return Gaussian(self.mean[rows], self.covariance[rows])


def predict(state: Gaussian, matrix: np.ndarray) -> Gaussian:
    """The distribution of `matrix @ state`: what would be observed without noise. matrix: (observed, size)."""
    return Gaussian(state.mean @ matrix.T, matrix @ state.covariance @ matrix.T)


def log_density(innovation: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """(...) of innovations (..., observed), which are observations less their predictions."""
    whitened = np.linalg.inv(covariance) @ innovation[..., None]
    mahalanobis_squared = np.vecdot(innovation, whitened[..., 0])
    log_determinant = np.linalg.slogdet(2 * np.pi * covariance).logabsdet
    return -(mahalanobis_squared + log_determinant) / 2


def update(state: Gaussian, matrix: np.ndarray, observation: np.ndarray, noise: np.ndarray) -> Gaussian:
    """The posterior, given an observation (..., observed) whose noise has that covariance (..., observed, observed)."""
    cross_covariance = matrix @ state.covariance
    gain = np.linalg.solve(cross_covariance @ matrix.T + noise, cross_covariance).mT
    innovation = observation - state.mean @ matrix.T
    mean = state.mean + (gain @ innovation[..., None])[..., 0]
    return Gaussian(mean, state.covariance - gain @ cross_covariance)

"""Grey-level models of blood, wall and background (section 3), fitted on radial lines.

Grey levels are (slices, lines, samples), with sample i at radius i STEP_MM, in units of the blood's
contrast with the wall. Each slice has its own model, since coil gain and inflow differ.
"""

import math
from dataclasses import dataclass

import numpy as np

from lvtrack.published.zhu2008 import constants as tuned

_MOST_SQUARED_SCORE = 60
"""It keeps every density above 0 in float32."""
_START_PERCENTILES = [5, 95]
"""The range of grey levels over which the mixture's components start."""


@dataclass(frozen=True, eq=False)
class Gaussians:
    """Means and standard deviations (slices, k) of k classes."""

    means: np.ndarray
    sigmas: np.ndarray

    @classmethod
    def fit(cls, grey: np.ndarray, weights: np.ndarray) -> "Gaussians":
        """`weights` is (k, slices, lines, samples)."""
        total = weights.sum(axis=(2, 3)).T + 1e-6
        means = np.einsum("kslr,slr->sk", weights, grey) / total
        variances = np.einsum("kslr,slr->sk", weights, grey**2) / total - means**2
        return cls(means, np.sqrt(np.maximum(variances, tuned.LEAST_SIGMA**2)))

    def densities(self, grey: np.ndarray) -> np.ndarray:
        """Eq. 2: (k, slices, lines, samples)."""
        means = self.means.T[..., None, None]
        sigmas = self.sigmas.T[..., None, None]
        squared_scores = np.minimum(((grey - means) / sigmas) ** 2, _MOST_SQUARED_SCORE)
        return np.exp(-0.5 * squared_scores) / (math.sqrt(2 * math.pi) * sigmas)


@dataclass(frozen=True, eq=False)
class Intensities:
    """Blood and wall, and the background's components with their proportions (k, slices, 1, 1)."""

    ventricle: Gaussians
    background: Gaussians
    proportions: np.ndarray

    def log_ratios(self, grey: np.ndarray) -> np.ndarray:
        """(2, slices, lines, samples): log p(blood) / p(wall), and log p(wall) / p(background)."""
        # Unclipped, the broader Gaussian would win on both sides, and take air for blood.
        blood_mean, wall_mean = self.ventricle.means.T[..., None, None]
        blood, clipped_wall = self.ventricle.densities(np.clip(grey, wall_mean, blood_mean))
        _, wall = self.ventricle.densities(grey)
        background = np.sum(self.proportions * self.background.densities(grey), axis=0)
        ratios = np.stack([blood / clipped_wall, wall / background])
        return np.clip(np.log(ratios), -tuned.MOST_LOG_RATIO, tuned.MOST_LOG_RATIO)


def fit_intensities(grey: np.ndarray, surfaces_mm: np.ndarray) -> Intensities:
    """Fit to the three regions that the radii (2, slices, lines) mark out."""
    samples = grey.shape[-1]
    radius_mm = np.arange(samples, dtype=np.float32) * tuned.STEP_MM
    endo_mm, epi_mm = surfaces_mm[..., None]
    half_wall_mm = np.maximum((epi_mm - endo_mm) / 2 - tuned.PARTIAL_VOLUME_MM, tuned.STEP_MM / 2)
    in_cavity = radius_mm < endo_mm
    in_wall = abs(radius_mm - (endo_mm + epi_mm) / 2) <= half_wall_mm
    # A sample stands for an area in proportion to its radius.
    ventricle = Gaussians.fit(grey, np.stack([in_cavity, in_wall]) * radius_mm)

    first_outside = (epi_mm / tuned.STEP_MM).astype(int) + 1
    band = first_outside + np.arange(round(tuned.BAND_MM / tuned.STEP_MM))
    background = np.take_along_axis(grey, np.minimum(band, samples - 1), axis=-1)
    return Intensities(ventricle, *fit_mixture(background))


def fit_mixture(grey: np.ndarray) -> tuple[Gaussians, np.ndarray]:
    """Eq. 3 by expectation-maximisation, from components spread evenly over the grey range."""
    low, high = np.percentile(grey, _START_PERCENTILES, axis=(1, 2)).astype(np.float32)
    means = np.linspace(low, high, tuned.COMPONENTS, axis=1, dtype=np.float32)
    sigma = np.maximum((high - low) / 4, tuned.LEAST_SIGMA)
    mixture = Gaussians(means, np.broadcast_to(sigma[:, None], means.shape))
    proportions = np.full((tuned.COMPONENTS, len(grey), 1, 1), 1 / tuned.COMPONENTS, np.float32)
    for _ in range(tuned.EM_ROUNDS):
        responsibilities = proportions * mixture.densities(grey)
        responsibilities /= responsibilities.sum(axis=0)
        mixture = Gaussians.fit(grey, responsibilities)
        proportions = responsibilities.mean(axis=(2, 3), keepdims=True)
    return mixture, proportions

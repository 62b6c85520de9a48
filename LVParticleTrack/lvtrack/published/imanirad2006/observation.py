"""What the radial lines see: peaks of the image's derivative (section 3.2.2)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants

_NO_PEAK_MM = 1e3
"""The radius of a peak that is not used: far from every particle."""
# These keep float32 exponentials above 0.
_MOST_SCORE = 8
_MOST_EXPONENT = 20
_LEAST_LIKELIHOOD = 1e-35


@dataclass(frozen=True, eq=False)
class ImageBatch:
    """n images (n, rows, columns) that are filtered together.

    centre_mm, reach_mm: (n, 2) and (n,), the centre and the length of each one's lines.
    thinnest_wall_mm: (n,).
    """

    images: np.ndarray
    pixel_mm: np.ndarray
    centre_mm: np.ndarray
    reach_mm: np.ndarray
    thinnest_wall_mm: np.ndarray


class Observations(Protocol):
    """All that the filter asks of an observation model. `line` (n,) picks one line on each image."""

    def log_likelihood(self, line: np.ndarray, borders_mm: np.ndarray) -> np.ndarray:
        """Endocardial and epicardial radii (n, particles, 2) to (n, particles)."""

    def proposals(self, line: np.ndarray) -> np.ndarray:
        """(n, k, 2) radii worth a particle each, for enhanced resampling. NaN where they run out."""


ObservationModel = Callable[[ImageBatch, Constants], Observations]


def radial_profiles(
    images: np.ndarray,
    pixel_mm: np.ndarray,
    centre_mm: np.ndarray,
    reach_mm: float,
    blur_mm: float,
    lines: int,
) -> np.ndarray:
    """(n, ..., lines, samples) blurred grey levels round centres (n, ..., 2).

    Sample i lies at (i - 1/2) STEP_MM, so their differences are the outward derivative (3.2 to 3.4)
    at i STEP_MM.
    """
    smooth = ndimage.gaussian_filter(images, blur_mm / np.flip(pixel_mm), axes=(1, 2), truncate=3)
    radii_mm = np.arange(-tuned.STEP_MM / 2, reach_mm + tuned.STEP_MM, tuned.STEP_MM, dtype=np.float32)
    rays_mm = polar.line_directions(lines).astype(np.float32)[:, None] * radii_mm[:, None]
    points_mm = centre_mm.astype(np.float32)[..., None, None, :] + rays_mm
    return polar.sample_images(smooth, pixel_mm, points_mm)


def estimate_levels(profiles: np.ndarray, reach_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grey level of muscle (n,) and blood's contrast with it, from profiles (n, lines, samples)."""
    radii_mm = np.arange(profiles.shape[-1]) * tuned.STEP_MM
    reach_mm = reach_mm[:, None, None]
    central = radii_mm < tuned.CENTRAL_FRACTION * reach_mm + tuned.CENTRAL_MM
    brightest = np.where(central, profiles, -np.inf).max(axis=2)
    darkest = np.where(radii_mm < reach_mm, profiles, np.inf).min(axis=2)
    blood = np.median(brightest, axis=1)
    muscle = np.percentile(darkest, tuned.MUSCLE_PERCENTILE, axis=1)
    return muscle, np.maximum(blood - muscle, 1e-20)


class DerivativePeaks:
    """The thesis's model: the endocardium is a trough, and the epicardium any edge well beyond it."""

    def __init__(self, batch: ImageBatch, constants: Constants) -> None:
        self._effect_mm = constants.effect_mm
        self._images = np.arange(len(batch.images))
        profiles = radial_profiles(
            batch.images,
            batch.pixel_mm,
            batch.centre_mm,
            batch.reach_mm.max(),
            constants.blur_mm,
            constants.lines,
        )
        radii_mm, heights = _strongest_peaks(np.diff(profiles), batch.reach_mm)
        pairs = _allowed_pairs(radii_mm, heights, batch.thinnest_wall_mm)

        # These three are (n, lines, 2, peaks): as an endocardium, and as an epicardium.
        used = np.stack([pairs.any(axis=3), pairs.any(axis=2)], axis=2)
        self._peaks_mm = np.where(used, radii_mm[:, :, None], _NO_PEAK_MM).astype(np.float32)
        weights = abs(heights)[:, :, None] * used
        weights /= np.maximum(weights.sum(axis=-1, keepdims=True), 1e-30)  # 3.9

        self._pair_weights = pairs * weights[:, :, 0, :, None] * weights[:, :, 1, None, :]
        if constants.muscle_spread is not None:
            muscle = _muscle_between(profiles, radii_mm, batch.reach_mm, constants.muscle_spread)
            self._pair_weights *= muscle

    def log_likelihood(self, line: np.ndarray, borders_mm: np.ndarray) -> np.ndarray:
        """3.6 with gamma = 0. A line with no observation weighs every particle alike."""
        peaks_mm = self._peaks_mm[self._images, line]
        particles_mm = np.ascontiguousarray(borders_mm.swapaxes(1, 2))
        distances_mm = abs(peaks_mm[..., None] - particles_mm[:, :, None])  # (n, 2, peaks, particles)
        effect_mm = self._range_of_effect_mm(distances_mm.min(axis=2, keepdims=True))  # 3.10
        scores = np.minimum(distances_mm / effect_mm, _MOST_SCORE)
        density = np.exp(-0.5 * scores**2) / effect_mm  # 3.8
        endo_density, epi_density = density.swapaxes(0, 1)
        pair_weights = self._pair_weights[self._images, line]
        likelihood = np.sum(endo_density * (pair_weights @ epi_density), axis=1)  # 3.7
        return np.log(likelihood + _LEAST_LIKELIHOOD)

    def proposals(self, line: np.ndarray) -> np.ndarray:
        peaks_mm = self._peaks_mm[self._images, line]
        weights = self._pair_weights[self._images, line].reshape(len(line), -1)
        best_pairs = np.argsort(-weights, axis=1)[:, : tuned.MOST_PROPOSALS]
        best_peaks = np.stack(np.divmod(best_pairs, peaks_mm.shape[-1]), axis=1)
        pairs_mm = np.take_along_axis(peaks_mm, best_peaks, axis=2).swapaxes(1, 2)
        exists = np.take_along_axis(weights, best_pairs, axis=1) > 0
        return np.where(exists[..., None], pairs_mm, np.nan)

    def _range_of_effect_mm(self, to_nearest_mm: np.ndarray) -> np.ndarray:
        """3.11: least for the particle (last axis) nearest to a peak, and most for the furthest."""
        least_mm, most_mm = self._effect_mm
        further_mm = to_nearest_mm - to_nearest_mm.min(axis=-1, keepdims=True)
        furthest_mm = further_mm.max(axis=-1, keepdims=True) + 1e-6
        return least_mm + (most_mm - least_mm) * further_mm / furthest_mm


def _strongest_peaks(slopes: np.ndarray, reach_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Radii and signed heights (n, lines, peaks) of peaks and troughs. Past the last, heights are 0."""
    before, here, after = slopes[..., :-2], slopes[..., 1:-1], slopes[..., 2:]
    radii_mm = np.arange(1, slopes.shape[-1] - 1) * tuned.STEP_MM
    is_extreme = ((here - before) * here > 0) & ((here - after) * here >= 0)
    is_peak = is_extreme & (radii_mm <= reach_mm[:, None, None])
    peaks_mm = radii_mm + polar.parabola_vertex(before, here, after, is_peak) * tuned.STEP_MM
    heights = np.where(is_peak, here, 0)
    strongest = np.argsort(-abs(heights), axis=-1)[..., : tuned.MOST_PEAKS]
    return np.take_along_axis(peaks_mm, strongest, -1), np.take_along_axis(heights, strongest, -1)


def _allowed_pairs(radii_mm: np.ndarray, heights: np.ndarray, thinnest_wall_mm: np.ndarray) -> np.ndarray:
    """3.5: (n, lines, peaks, peaks) bool, by endocardium and epicardium.

    Each line takes the highest threshold that leaves it a pair.
    """
    wall_mm = radii_mm[..., None, :] - radii_mm[..., None]
    thick_enough = wall_mm >= thinnest_wall_mm[:, None, None, None]
    pairs = np.zeros_like(thick_enough)
    for fraction in tuned.PEAK_THRESHOLDS:
        threshold = fraction * abs(heights).max(axis=-1, keepdims=True)
        is_trough = heights < -threshold
        is_edge = abs(heights) > threshold
        allowed = thick_enough & is_trough[..., None] & is_edge[..., None, :]
        pairs = np.where(pairs.any(axis=(2, 3), keepdims=True), pairs, allowed)
    return pairs


def _muscle_between(profiles: np.ndarray, radii_mm: np.ndarray, reach_mm: np.ndarray, spread: float) -> np.ndarray:
    """Not in the thesis: (n, lines, peaks, peaks) from 0 to 1, how like muscle a pair's wall is."""
    muscle, contrast = (level[:, None, None] for level in estimate_levels(profiles, reach_mm))
    squared_errors = np.minimum(((profiles - muscle) / contrast) ** 2, 1)
    running_sums = np.cumsum(squared_errors, axis=-1)
    samples = np.rint(radii_mm / tuned.STEP_MM).astype(np.intp)

    def sum_up_to(sample: np.ndarray) -> np.ndarray:
        return np.take_along_axis(running_sums, np.clip(sample, 0, profiles.shape[-1] - 1), axis=-1)

    # The sample next to each peak lies on the edge itself, and is left out.
    sums = sum_up_to(samples - 1)[..., None, :] - sum_up_to(samples + 1)[..., None]
    counts = np.maximum(samples[..., None, :] - samples[..., None] - 2, 1)
    return np.exp(-np.clip(sums / counts / (2 * spread**2), 0, _MOST_EXPONENT))

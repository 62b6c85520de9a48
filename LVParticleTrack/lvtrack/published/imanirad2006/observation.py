"""What the radial lines see: peaks of the image's derivative (section 3.2.2)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants


@dataclass(frozen=True, eq=False)
class View:
    """n images (n, rows, columns), each with its lines' centre (n, 2), their length (n,) and its thinnest wall (n,)."""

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
        """(n, k, 2) radii worth a particle each, for enhanced resampling; NaN where there are fewer than k."""


ObservationModel = Callable[[View, Constants], Observations]


def radial_profiles(
    images: np.ndarray, pixel_mm: np.ndarray, centre_mm: np.ndarray, reach_mm: float, blur_mm: float, lines: int
) -> np.ndarray:
    """Blurred grey levels round centres (n, ..., 2): (n, ..., lines, samples).

    Sample i lies at (i - 1/2) STEP_MM, so their differences are the outward derivative (3.2 to 3.4) at i STEP_MM.
    """
    smooth = ndimage.gaussian_filter(images, blur_mm / pixel_mm[::-1], axes=(1, 2), truncate=3)
    radii_mm = np.arange(-tuned.STEP_MM / 2, reach_mm + tuned.STEP_MM, tuned.STEP_MM, dtype=np.float32)
    rays_mm = polar.line_directions(lines).astype(np.float32)[:, None] * radii_mm[:, None]
    return polar.sample_images(smooth, pixel_mm, centre_mm.astype(np.float32)[..., None, None, :] + rays_mm)


def estimate_levels(profiles: np.ndarray, reach_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grey level of muscle, and blood's contrast with it (n,), from profiles (n, lines, samples)."""
    radius_mm = np.arange(profiles.shape[-1]) * tuned.STEP_MM
    reach_mm = reach_mm[:, None, None]
    blood = np.median(np.where(radius_mm < reach_mm / 4 + 2, profiles, -np.inf).max(axis=2), axis=1)
    # Every line crosses the wall, but many end in darker lung.
    muscle = np.percentile(np.where(radius_mm < reach_mm, profiles, np.inf).min(axis=2), 75, axis=1)
    return muscle, np.maximum(blood - muscle, 1e-20)


class DerivativePeaks:
    """The thesis's model: the endocardium is a trough, and the epicardium any peak or trough far enough beyond it."""

    def __init__(self, view: View, constants: Constants) -> None:
        self._effect_mm = constants.effect_mm
        self._images = np.arange(len(view.images))
        profiles = radial_profiles(
            view.images, view.pixel_mm, view.centre_mm, view.reach_mm.max(), constants.blur_mm, constants.lines
        )
        radii_mm, heights = _strongest_peaks(np.diff(profiles), view.reach_mm)
        apart = radii_mm[..., None, :] - radii_mm[..., None] >= view.thinnest_wall_mm[:, None, None, None]
        pairs = np.zeros_like(apart)
        for threshold in tuned.PEAK_SHARES:
            floor = threshold * abs(heights).max(axis=-1, keepdims=True)
            allowed = apart & (heights < -floor)[..., None] & (abs(heights) > floor)[..., None, :]  # 3.5
            pairs = np.where(pairs.any(axis=(2, 3), keepdims=True), pairs, allowed)
        used = np.stack([pairs.any(axis=3), pairs.any(axis=2)], axis=2)
        share = abs(heights)[:, :, None] * used
        share /= np.maximum(share.sum(axis=-1, keepdims=True), 1e-30)  # 3.9
        self._peaks_mm = np.where(used, radii_mm[:, :, None], 1e3).astype(np.float32)
        self._pair_weights = pairs * share[:, :, 0, :, None] * share[:, :, 1, None, :]
        if constants.muscle_spread is not None:
            self._pair_weights *= _muscle_between(profiles, radii_mm, view.reach_mm, constants.muscle_spread)

    def log_likelihood(self, line: np.ndarray, borders_mm: np.ndarray) -> np.ndarray:
        """3.6 with gamma = 0. A line with no observation weighs every particle alike."""
        peaks_mm = self._peaks_mm[self._images, line]
        away_mm = abs(peaks_mm[..., None] - np.ascontiguousarray(borders_mm.swapaxes(1, 2))[:, :, None])
        nearest_mm = away_mm.min(axis=2, keepdims=True)  # 3.10
        nearest_mm -= nearest_mm.min(axis=3, keepdims=True)
        least_mm, most_mm = self._effect_mm
        effect_mm = least_mm + (most_mm - least_mm) * nearest_mm / (nearest_mm.max(axis=3, keepdims=True) + 1e-6)
        density = np.exp(-0.5 * np.minimum(away_mm / effect_mm, 8) ** 2) / effect_mm  # 3.8, 3.11
        total = np.sum(density[:, 0] * (self._pair_weights[self._images, line] @ density[:, 1]), axis=1)  # 3.7
        return np.log(total + 1e-35)

    def proposals(self, line: np.ndarray) -> np.ndarray:
        weights = self._pair_weights[self._images, line].reshape(len(line), -1)
        best = np.argsort(-weights, axis=1)[:, : 2 * tuned.MOST_PEAKS]
        peaks = np.stack(np.divmod(best, self._peaks_mm.shape[-1]), axis=1)
        pairs_mm = np.take_along_axis(self._peaks_mm[self._images, line], peaks, 2).swapaxes(1, 2)
        return np.where(np.take_along_axis(weights, best, 1)[..., None] > 0, pairs_mm, np.nan)


def _strongest_peaks(slopes: np.ndarray, reach_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Radii and signed heights (n, lines, peaks) of the peaks and troughs; the height is 0 where they run out."""
    before, here, after = slopes[..., :-2], slopes[..., 1:-1], slopes[..., 2:]
    radii_mm = np.arange(1, slopes.shape[-1] - 1) * tuned.STEP_MM
    is_peak = ((here - before) * here > 0) & ((here - after) * here >= 0) & (radii_mm <= reach_mm[:, None, None])
    vertex = np.divide(before - after, 2 * (before - 2 * here + after), out=np.zeros_like(here), where=is_peak)
    heights = here * is_peak
    strongest = np.argsort(-abs(heights), axis=-1)[..., : tuned.MOST_PEAKS]
    peaks_mm = radii_mm + vertex * tuned.STEP_MM
    return np.take_along_axis(peaks_mm, strongest, -1), np.take_along_axis(heights, strongest, -1)


def _muscle_between(profiles: np.ndarray, radii_mm: np.ndarray, reach_mm: np.ndarray, spread: float) -> np.ndarray:
    """Not in the thesis: (n, lines, peaks, peaks) from 0 to 1, how like muscle the line is between two peaks."""
    muscle, contrast = (level[:, None, None] for level in estimate_levels(profiles, reach_mm))
    unlike = np.cumsum(np.minimum(((profiles - muscle) / contrast) ** 2, 1), axis=-1)
    at = np.rint(radii_mm / tuned.STEP_MM).astype(np.intp)
    # The sample next to each peak lies on the edge itself, and is left out.
    start, end = (np.take_along_axis(unlike, np.clip(at + by, 0, unlike.shape[-1] - 1), -1) for by in (1, -1))
    mean = (end[..., None, :] - start[..., None]) / np.maximum(at[..., None, :] - at[..., None] - 2, 1)
    return np.exp(-np.clip(mean / (2 * spread**2), 0, 20))

"""Circumferential and radial strain: (length - ED length) / ED length of line elements that lie in the slices at ED."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class StrainCurves:
    """Strain in one direction over a region: the whole wall, or with a last axis (16,) each AHA segment.

    percent: (frames, ...) mean over the region, weighted by ED volume. It is 0 on the ED frame.
    peak_percent: (...) the lowest circumferential or the highest radial strain; peak_frame: (...) its frame.
    rate_per_s: (frames, ...) strain rate, with strain as a fraction.
    peak_systolic_rate_per_s, peak_diastolic_rate_per_s: (...) the fastest contraction and relaxation, signed.
    time_to_peak_ms: (...) from the ED frame.
    The last four are None where `Strain.unavailable["rates"]` says why.
    """

    percent: np.ndarray
    peak_percent: np.ndarray
    peak_frame: np.ndarray
    rate_per_s: np.ndarray | None
    peak_systolic_rate_per_s: np.ndarray | None
    peak_diastolic_rate_per_s: np.ndarray | None
    time_to_peak_ms: np.ndarray | None


@dataclass(frozen=True, eq=False)
class DirectionalStrain:
    """Strain in one direction.

    segments: in the order of `segments.SEGMENT_NAMES`, or None where `Strain.unavailable["segments"]` says why.
    wall_percent: (frames, slices, lines) mean across the wall of the tissue that then lies on each line of `Contours`,
        for colouring. It is finite everywhere: slices beyond the tracked wall repeat its nearest ring.
    """

    whole: StrainCurves
    segments: StrainCurves | None
    wall_percent: np.ndarray


@dataclass(frozen=True, eq=False)
class Strain:
    """A measure that cannot be had is None, and `unavailable` gives the reason.

    gcs_percent, grs_percent: the peaks of the whole wall's curves. Shortening is negative, thickening positive.
    unavailable: under a field's name, or under "segments" or "rates" for those parts of both directions.
    """

    gcs_percent: float | None
    grs_percent: float | None
    circumferential: DirectionalStrain | None
    radial: DirectionalStrain | None
    unavailable: dict[str, str]

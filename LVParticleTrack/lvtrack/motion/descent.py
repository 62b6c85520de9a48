"""Motion through the slices: the long axis shortens towards a still apex, as the wall contracts.

That leaves one unknown, the shortening at peak contraction. Unless a long-axis view shows it, its
posterior mean is taken over a list of candidates.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from lvtrack.model import polar
from lvtrack.model.views import View
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.texture import correlation_with_ed

LEAST_RINGS = 3
_CANDIDATES = np.linspace(*tuned.SHORTENING_RANGE, 75)
_TEXTURE_CANDIDATES = np.linspace(*tuned.SHORTENING_RANGE, 16)
_APEX_CANDIDATES = 80
_BASE_CANDIDATES = 21


def heights_mm(stack: WallStack, shortening: np.ndarray | None = None) -> np.ndarray:
    """(frames, slices) z of the tissue that lies in each slice at ED.

    shortening: (frames,) of the long axis, where views show it.
    """
    apex_mm = _apex_mm(stack)
    if shortening is None:
        shortening = _inferred_shortening(stack, apex_mm)
    since_ed = shortening - shortening[stack.ed_frame]
    return stack.z_mm + np.outer(since_ed, apex_mm - stack.z_mm)


def origins_mm(stack: WallStack, heights_mm: np.ndarray) -> np.ndarray:
    """(frames, slices) z at ED of the tissue that lies in each image: the inverse of `heights_mm`."""
    return (stack.z_mm - heights_mm[:, :1]) / axial_stretch(stack, heights_mm)[:, None]


def axial_stretch(stack: WallStack, heights_mm: np.ndarray) -> np.ndarray:
    """(frames,) the distance between the end rings, over that at ED."""
    if len(stack.z_mm) == 1:
        return np.ones(len(heights_mm))
    return (heights_mm[:, -1] - heights_mm[:, 0]) / stack.z_mm[-1]


def lean_per_mm(views: Sequence[View]) -> np.ndarray:
    """(3,) LPS gradient of the descent across the valve, as a fraction of its mean.

    It is a ridge regression of the hinges' descents on their positions.
    """
    separations_mm = []
    differences_mm = []
    for view in views:
        ed, es = view.phases
        apexwards = (view.apex_mm[ed] - view.valve_mm[ed]) / view.length_mm
        descents_mm = (view.hinges_mm[es] - view.hinges_mm[ed]) @ apexwards
        hinges_mm = view.cine.grid.to_lps(view.hinges_mm[ed], 0)
        separations_mm.append(hinges_mm[0] - hinges_mm[1])
        differences_mm.append(descents_mm[0] - descents_mm[1])
    design = np.array(separations_mm)
    ridge = 2 * tuned.LEAN_RIDGE_MM2 * np.eye(3)  # A difference holds two hinges' errors.
    gradient = np.linalg.solve(design.T @ design + ridge, design.T @ differences_mm)
    mean_descent_mm = np.mean([view.descent_mm.max() for view in views])
    return gradient / max(mean_descent_mm, tuned.LEAST_VALVE_DESCENT_MM)


def _inferred_shortening(stack: WallStack, apex_mm: float) -> np.ndarray:
    """(frames,) of the long axis, in step with the mid-wall circumference's."""
    circumferential = _circumferential_shortening(stack)
    peak = np.abs(circumferential).max()
    if peak < tuned.LEAST_BEAT:
        return np.zeros_like(circumferential)
    contraction = circumferential / peak
    posterior = (
        _prior(peak)
        * _volume_likelihood(stack, contraction, apex_mm)
        * _base_likelihood(stack, contraction, apex_mm)
        * _texture_likelihood(stack, contraction, apex_mm)
    )
    return contraction * np.average(_CANDIDATES, weights=posterior)


def _circumferential_shortening(stack: WallStack) -> np.ndarray:
    """(frames,) of the mid-wall, over the slices that have a ring on every frame, if any do."""
    radius_mm = np.sqrt((stack.endo_mm**2 + stack.epi_mm**2).mean(axis=-1) / 2)
    always_ringed = stack.has_ring.all(axis=0)
    used = stack.has_ring & always_ringed if always_ringed.any() else stack.has_ring
    return 1 - np.sum(radius_mm * used, axis=1) / (used @ radius_mm[stack.ed_frame])


def _apex_mm(stack: WallStack) -> float:
    """The z at which an ellipsoid fitted to the lower rings ends. Caps of wall are too unsure."""
    rings = len(stack.z_mm)
    lower = slice(min(rings // 3, rings - LEAST_RINGS), None)
    area_mm2 = polar.area_mm2(stack.epi_mm[stack.ed_frame])
    parabola = np.polyfit(stack.z_mm[lower], area_mm2[lower], 2)

    most_mm = stack.spacing_mm + tuned.APEX_MOST_BEYOND_MM
    if stack.slices[-1] in (0, stack.cine.slices - 1):
        most_mm = tuned.UNSEEN_APEX_MM
    beyond_mm = np.linspace(tuned.APEX_LEAST_BEYOND_MM, most_mm, _APEX_CANDIDATES)
    candidates_mm = stack.z_mm[-1] + beyond_mm
    outside_mm = candidates_mm[np.polyval(parabola, candidates_mm) <= 0]
    return float(outside_mm[0] if len(outside_mm) else candidates_mm[-1])


def _prior(circumferential_peak: float) -> np.ndarray:
    """(candidates,), as are the three likelihoods. Their `contraction` (frames,) is 1 at its peak."""
    expected = tuned.LONG_PER_CIRCUMFERENTIAL * circumferential_peak
    scale = tuned.PRIOR_SCALE + tuned.PRIOR_SCALE_PER_CIRCUMFERENTIAL * circumferential_peak
    return _student_density((_CANDIDATES - expected) / scale)


def _volume_likelihood(stack: WallStack, contraction: np.ndarray, apex_mm: float) -> np.ndarray:
    """Contours conserve the wall only roughly, so this counts as far as the slices agree."""
    log_ratios = _log_volume_ratios(stack, contraction, apex_mm)
    slices = log_ratios.shape[1]
    if slices < 2:
        return np.ones(len(_CANDIDATES))
    medians = np.median(log_ratios, axis=1)
    best = np.abs(medians).argmin()
    scatter = np.median(np.abs(log_ratios[best] - medians[best]))
    scale = tuned.VOLUME_SCALE + tuned.VOLUME_SCALE_PER_SCATTER * scatter + tuned.VOLUME_SCALE_OF_ONE_SLICE / slices**2
    return _student_density(medians / scale)


def _log_volume_ratios(stack: WallStack, contraction: np.ndarray, apex_mm: float) -> np.ndarray:
    """(candidates, slices below the top) the wall's volume in systole over the same tissue's at ED."""
    area_mm2 = stack.wall_mm2.mean(axis=-1)
    frames = np.flatnonzero(np.abs(contraction) > tuned.LEAST_SYSTOLIC_CONTRACTION)
    stretch = 1 - _CANDIDATES[:, None, None] * contraction[frames, None]
    ed_area_mm2 = stack.interpolate(area_mm2[stack.ed_frame], _origin_mm(stack, apex_mm, stretch))
    log_ratios = np.log(area_mm2[frames] * stretch / ed_area_mm2) * np.sign(contraction[frames, None])
    used = stack.has_ring[frames] & (stack.z_mm > 0)
    counts = used.sum(axis=0)
    return (log_ratios * used).sum(axis=1)[:, counts > 0] / counts[counts > 0]


def _base_likelihood(stack: WallStack, contraction: np.ndarray, apex_mm: float) -> np.ndarray:
    """How well each candidate explains which slice is the first to count on each frame.

    At ED the base may lie anywhere up to the slice above the top ring, or further if there is none.
    """
    contours = stack.contours
    first_rank = contours.present()[:, contours.axis.base_to_apex].argmax(axis=1)
    first_mm = (first_rank - first_rank[stack.ed_frame]) * stack.spacing_mm
    slice_above_mm = np.where(first_rank == 0, -np.inf, first_mm - stack.spacing_mm)

    highest_mm = stack.spacing_mm
    if first_rank[stack.ed_frame] == 0:
        highest_mm += tuned.UNSEEN_BASE_MM
    ed_base_mm = -np.linspace(0, highest_mm, _BASE_CANDIDATES)[:, None, None]
    base_mm = ed_base_mm + _CANDIDATES[:, None] * contraction * (apex_mm - ed_base_mm)

    above_first = ndtr((first_mm - base_mm) / tuned.BASE_SD_MM)
    above_both = ndtr((slice_above_mm - base_mm) / tuned.BASE_SD_MM)
    by_frame = tuned.BASE_OUTLIER_CHANCE + above_first - above_both
    samples = min(len(contraction), tuned.BASE_SAMPLES)
    by_ed_base = np.exp(samples * np.log(by_frame).mean(axis=-1))
    return by_ed_base.mean(axis=0)


def _texture_likelihood(stack: WallStack, contraction: np.ndarray, apex_mm: float) -> np.ndarray:
    """Thick slices seldom show one pattern at ED and ES, so only a high correlation counts."""
    frame = int(np.abs(contraction).argmax())
    stretch = 1 - _TEXTURE_CANDIDATES[:, None] * contraction[frame]
    correlation = correlation_with_ed(stack, frame, _origin_mm(stack, apex_mm, stretch))
    correlation = np.interp(_CANDIDATES, _TEXTURE_CANDIDATES, correlation)
    return np.exp(tuned.TEXTURE_LOG_ODDS * correlation**tuned.TEXTURE_POWER)


def _origin_mm(stack: WallStack, apex_mm: float, stretch: np.ndarray) -> np.ndarray:
    """(..., slices) z at ED of the tissue in each slice, for stretches (..., 1) of the long axis."""
    return apex_mm - (apex_mm - stack.z_mm) / stretch


def _student_density(score: np.ndarray) -> np.ndarray:
    """With 3 degrees of freedom, up to a factor. Its heavy tails let conflicting terms give way."""
    return (1 + score**2 / 3) ** -2

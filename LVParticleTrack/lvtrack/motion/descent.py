"""Motion through the slices: the long axis shortens towards a still apex, in step with the wall's contraction.

That leaves one unknown, the shortening at peak contraction. Unless a long-axis view shows it, its posterior mean is
taken over a list of candidates.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from lvtrack.model import polar
from lvtrack.model.views import View
from lvtrack.model.wall_stack import WallStack
from lvtrack.motion import constants as tuned
from lvtrack.motion.texture import likeness

LEAST_RINGS = 3
_CANDIDATES = np.linspace(*tuned.SHORTENING_RANGE, 75)


def heights_mm(stack: WallStack, seen: np.ndarray | None = None) -> np.ndarray:
    """(frames, slices) z of the tissue that lies in each slice at ED. `seen` (frames,) is a measured shortening."""
    still_mm = np.tile(stack.z_mm, (stack.cine.frames, 1))
    if seen is not None:
        return still_mm + np.outer(seen - seen[stack.ed_frame], _apex_mm(stack) - stack.z_mm)
    shortening = _round_shortening(stack)
    peak = np.abs(shortening).max()
    if peak < 0.005:
        return still_mm
    phase, apex_mm = shortening / peak, _apex_mm(stack)
    evidence = (_volume_likelihood, _base_likelihood, _texture_likelihood)
    belief = _prior(peak) * np.prod([likelihood(stack, phase, apex_mm) for likelihood in evidence], axis=0)
    return still_mm + np.outer(phase * (belief @ _CANDIDATES) / belief.sum(), apex_mm - stack.z_mm)


def lean_per_mm(views: Sequence[View]) -> np.ndarray:
    """(3,) LPS gradient of the descent across the valve, as a share of its mean: the free wall descends furthest."""
    offsets_mm, extra_mm = [], []
    for view in views:
        ed, es = view.phases
        descents_mm = (view.hinges_mm[es] - view.hinges_mm[ed]) @ (view.apex_mm - view.valve_mm)[ed] / view.length_mm
        offsets_mm.append(np.subtract(*view.cine.grid.to_lps(view.hinges_mm[ed], 0)))
        extra_mm.append(np.subtract(*descents_mm))
    across_mm = np.array(offsets_mm)
    slope = np.linalg.solve(across_mm.T @ across_mm + 2 * tuned.LEAN_RIDGE_MM2 * np.eye(3), across_mm.T @ extra_mm)
    return slope / max(np.mean([view.descent_mm.max() for view in views]), 5.0)


def origins_mm(stack: WallStack, heights: np.ndarray) -> np.ndarray:
    """(frames, slices) z at ED of the tissue that lies in each slice on each frame: the inverse of `heights_mm`."""
    stretch = (heights[:, -1:] - heights[:, :1]) / stack.z_mm[-1] if len(stack.z_mm) > 1 else 1.0
    return (stack.z_mm - heights[:, :1]) / stretch


def _round_shortening(stack: WallStack) -> np.ndarray:
    """(frames,) shortening of the mid-wall circumference since ED, over the slices that each frame shares with ED."""
    radius_mm = np.sqrt((stack.endo_mm**2 + stack.epi_mm**2).mean(axis=-1) / 2)
    steady = stack.has_ring.all(axis=0)
    used = stack.has_ring & steady if steady.any() else stack.has_ring
    return 1 - np.sum(radius_mm * used, axis=1) / (used @ radius_mm[stack.ed_frame])


def _apex_mm(stack: WallStack) -> float:
    """The z of the epicardial apex, where an ellipsoid fitted to the lower rings ends. Caps of wall are too unsure."""
    lower = slice(min(len(stack.z_mm) // 3, len(stack.z_mm) - 3), None)
    area_mm2 = polar.area_mm2(stack.epi_mm[stack.ed_frame])
    cut_short = stack.slices[-1] in (0, stack.cine.slices - 1)
    most_mm = tuned.UNSEEN_APEX_MM if cut_short else stack.spacing_mm + tuned.APEX_SLACK_MM
    beyond_mm = stack.z_mm[-1] + np.linspace(tuned.APEX_BEYOND_MM, most_mm, 80)
    inside = np.polyval(np.polyfit(stack.z_mm[lower], area_mm2[lower], 2), beyond_mm) > 0
    return float(beyond_mm[-1 if inside.all() else inside.argmin()])


def _prior(round_shortening: float) -> np.ndarray:
    width = tuned.PRIOR_WIDTH + tuned.PRIOR_WIDTH_PER_ROUND * round_shortening
    return _heavy_tailed((_CANDIDATES - tuned.LONG_PER_ROUND * round_shortening) / width)


def _volume_misfit(stack: WallStack, phase: np.ndarray, apex_mm: float) -> np.ndarray:
    """(candidates, slices) log of the wall's volume in systole over that of the same tissue at ED, for inner slices."""
    area_mm2 = stack.wall_mm2.mean(axis=-1)
    frames = np.flatnonzero(np.abs(phase) > tuned.SYSTOLE_SHARE)
    stretch = 1 - _CANDIDATES[:, None, None] * phase[frames, None]
    origin_mm = apex_mm - (apex_mm - stack.z_mm) / stretch
    misfit = np.log(area_mm2[frames] * stretch / stack.interpolate(area_mm2[stack.ed_frame], origin_mm))
    used = stack.has_ring[frames] & (stack.z_mm > 0)
    counts = used.sum(axis=0)
    return (misfit * used * np.sign(phase[frames, None])).sum(axis=1)[:, counts > 0] / counts[counts > 0]


def _volume_likelihood(stack: WallStack, phase: np.ndarray, apex_mm: float) -> np.ndarray:
    """Contours conserve the wall only roughly, so this is trusted as far as the slices agree with each other."""
    misfit = _volume_misfit(stack, phase, apex_mm)
    if misfit.shape[1] < 2:
        return np.ones(len(_CANDIDATES))
    middle = np.median(misfit, axis=1)
    best = np.abs(middle).argmin()
    scatter = tuned.VOLUME_ERROR_PER_SCATTER * np.median(np.abs(misfit[best] - middle[best]))
    return _heavy_tailed(middle / (tuned.VOLUME_ERROR + scatter + tuned.VOLUME_ERROR_OF_ONE / misfit.shape[1] ** 2))


def _base_likelihood(stack: WallStack, phase: np.ndarray, apex_mm: float) -> np.ndarray:
    """How well each candidate explains which slice is the first to count on each frame.

    The base may lie anywhere within a slice's spacing above the top ring, or far above if the stack stops there.
    """
    contours, spacing_mm = stack.contours, stack.spacing_mm
    order = slice(None, None, 1 if contours.base_first else -1)
    first = contours.present()[:, order].argmax(axis=1)
    first_mm = (first - first[stack.ed_frame]) * spacing_mm
    cut_short = first[stack.ed_frame] == 0
    start_mm = -np.linspace(0, spacing_mm + tuned.UNSEEN_BASE_MM * cut_short, 21)[:, None, None]
    base_mm = start_mm + _CANDIDATES[:, None] * phase * (apex_mm - start_mm)
    above_mm = np.where(first == 0, -np.inf, first_mm - spacing_mm)
    chance = ndtr((first_mm - base_mm) / tuned.BASE_TOLERANCE_MM) - ndtr((above_mm - base_mm) / tuned.BASE_TOLERANCE_MM)
    # Neighbouring frames share their errors, so a whole cycle counts as a few independent looks.
    looks = min(len(phase), tuned.BASE_LOOKS)
    return np.exp(np.log(tuned.BASE_STRAY_CHANCE + chance).mean(axis=-1) * looks).mean(axis=0)


def _texture_likelihood(stack: WallStack, phase: np.ndarray, apex_mm: float) -> np.ndarray:
    """Thick slices seldom show the same pattern at ED and ES, so only a close likeness has any say."""
    frame, tried = int(np.abs(phase).argmax()), np.linspace(_CANDIDATES[0], _CANDIDATES[-1], 16)
    alike = likeness(stack, frame, apex_mm - (apex_mm - stack.z_mm) / (1 - tried[:, None] * phase[frame]))
    return np.exp(tuned.TEXTURE_LOG_ODDS * np.interp(_CANDIDATES, tried, alike) ** tuned.TEXTURE_POWER)


def _heavy_tailed(score: np.ndarray) -> np.ndarray:
    """Student's density with 3 degrees of freedom, up to a factor: evidence that conflicts gives way."""
    return (1 + score**2 / 3) ** -2

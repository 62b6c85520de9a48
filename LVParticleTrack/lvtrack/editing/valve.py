"""The long-axis views' hinges as observations of the stack's valve plane.

Both say where the plane lies at ED and how far it descends. Each is weighted by its error, so no network runs again
when a hinge is corrected. Depths are from the stack's basal face.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lvtrack.editing import ends
from lvtrack.editing.intervals import enclosed_ml, with_moved_draws
from lvtrack.model.chamber import without_slivers
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import Flag
from lvtrack.model.lab_model import LabModel
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.views import View

# Each of these is a guess.
_STACK_SD_SLICES, _LEAST_STACK_SD_MM = 0.4, 3.0
_ANNULUS_SD_MM = 1.5  # Between one view's hinges and the whole annulus.
_CONFLICT_SD = 3.0  # A view that lies this far from the stack counts half.
_SLIVER = 0.06
_UNCOVERED_MM, _DISPUTED_MM = 6.0, 4.0


def fitted_to_views(
    found: Delineation, views: Sequence[View], landmarks: Landmarks, model: LabModel | None
) -> Delineation:
    """The left ventricle as the stack gave it, with its base moved by the views."""
    views = [view for view in views if view.is_placed]
    if not views or found.lv.frames == 1:  # One frame does not say which phase it shows.
        return found
    before = found.lv
    assert before.valve_point_mm is not None and before.share_spread is not None
    axis = before.axis
    depth_mm = axis.depth_mm(before.valve_point_mm)
    shift_mm, variance_left = _posterior_shift_mm(before, depth_mm, views)

    # A phase whose first slice the user has clicked keeps it.
    is_free = np.array([[landmarks.base is None], [landmarks.base_es is None]])
    phase_weights = np.array([1 - before.contraction, before.contraction]) * is_free
    freedom = phase_weights.sum(axis=0)
    shift_mm = shift_mm * freedom
    lab_mm = np.array(model.valve_mm if model else (0, 0)) @ phase_weights
    after = replace(
        before,
        share=_share_below(before, depth_mm + shift_mm + lab_mm),
        share_spread=before.share_spread * np.sqrt(1 - freedom * (1 - variance_left))[:, None],
        valve_point_mm=before.valve_point_mm + shift_mm[:, None] * axis.apexwards,
    )
    flags = [flag for flag in found.flags if not _is_settled_by_views(flag, before, shift_mm)]
    flags += _flags(after, int(before.contraction.argmin()), depth_mm, shift_mm, landmarks)
    after = with_moved_draws(before, after)
    may_miss_es = any(flag.code == "partial-cycle" for flag in found.flags)
    return found.with_lv(after if may_miss_es else _with_centred_draws(after), tuple(flags))


def _posterior_shift_mm(lv: LeftVentricle, depth_mm: np.ndarray, views: Sequence[View]) -> tuple[np.ndarray, float]:
    """How far the views move the plane (frames,), and the fraction of its variance that is left."""
    ed, es = int(lv.contraction.argmin()), int(lv.contraction.argmax())
    observed_mm = [
        view.resampled(lv.axis.depth_mm(view.in_stack_mm(view.valve_mm)), lv.frames, ed, es) for view in views
    ]
    innovations_mm = np.array(observed_mm) - depth_mm
    hinges_mm2 = np.array([np.mean(view.spread_mm[list(view.phases), :2] ** 2) / 2 for view in views])
    noise_mm2 = hinges_mm2 + _ANNULUS_SD_MM**2
    prior_mm2 = max(_STACK_SD_SLICES * lv.grid.slice_spacing_mm, _LEAST_STACK_SD_MM) ** 2

    at_ed_mm = innovations_mm[:, [ed]]
    shifts_mm2 = np.array([view.shift_sd_mm**2 for view in views])
    place_mm, variance_left = _robust_update(at_ed_mm, noise_mm2 + shifts_mm2, prior_mm2)
    descent_mm, _ = _robust_update(innovations_mm - at_ed_mm, noise_mm2 / 2, prior_mm2)
    return place_mm + descent_mm, variance_left


def _robust_update(innovations_mm: np.ndarray, noise_mm2: np.ndarray, prior_mm2: float) -> tuple[np.ndarray, float]:
    """A Gaussian update by innovations (views, frames), in which a view that conflicts with the prior counts less."""
    conflict = np.square(innovations_mm).max(axis=1) / (noise_mm2 + prior_mm2) / _CONFLICT_SD**2
    precisions = prior_mm2 / noise_mm2 / (1 + conflict**2)
    total_precision = 1 + precisions.sum()
    return precisions @ innovations_mm / total_precision, 1 / total_precision


def _share_below(lv: LeftVentricle, depth_mm: np.ndarray) -> np.ndarray:
    order = lv.axis.base_to_apex
    share = lv.share[:, order]
    wanted = ends.without_slivers(depth_mm / lv.grid.slice_spacing_mm, _SLIVER)
    wanted = ends.within(wanted, share, fixed=np.zeros(share.shape, bool))
    return without_slivers(ends.ending_at(share, wanted), lv.least_part)[:, order] * lv.outlined


def _with_centred_draws(lv: LeftVentricle) -> LeftVentricle:
    """The draws leaned towards the stack's other choices of basal slice, which the views have settled."""
    assert lv.volume_draws_ml is not None
    bias_ml = lv.volume_draws_ml.mean(axis=0) - np.diff(enclosed_ml(lv), axis=-1, prepend=0)
    return replace(lv, volume_draws_ml=np.maximum(lv.volume_draws_ml - bias_ml, 0, dtype=np.float32))


def _is_settled_by_views(flag: Flag, lv: LeftVentricle, shift_mm: np.ndarray) -> bool:
    """The views judge the base's coverage anew. A doubtful basal slice is settled if they agree with the stack."""
    if flag.code == "doubtful-end" and flag.slice is not None:
        is_basal = lv.axis.rank(flag.slice) < lv.axis.slices / 2
        return bool(is_basal and abs(shift_mm[flag.frame]) <= _DISPUTED_MM)
    return flag.code == "base-not-covered"


def _flags(lv: LeftVentricle, ed: int, depth_mm: np.ndarray, shift_mm: np.ndarray, landmarks: Landmarks) -> list[Flag]:
    if depth_mm[ed] + shift_mm[ed] < -_UNCOVERED_MM and landmarks.base is None:
        message = "The stack stops short of the valve that the long axis shows, which leaves the volumes too small."
        return [Flag("base-not-covered", message, ed, lv.axis.basal_slice)]
    if abs(shift_mm[ed]) > max(lv.grid.slice_spacing_mm / 2, _DISPUTED_MM):
        message = (
            f"The long axis moved the base by {abs(shift_mm[ed]):.0f} mm at ED. Check it, since a patient who moved "
            "between the scans would have the same effect."
        )
        first_counted = np.flatnonzero(lv.share[ed])[lv.axis.base_to_apex][0]
        return [Flag("doubtful-end", message, ed, int(first_counted))]
    return []

"""Learns how generously a lab draws the right ventricle, and where it ends it, at ED and at ES.

Both are found by a grid search with an L1 penalty. `cohort/adapt.py` calls this as the structure's `adapter`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lvtrack.model.chamber import Chamber
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.observation import inputs
from lvtrack.tracking.right_ventricle import tracker

_LEAST_STUDIES = 2
_LOG_ODDS_SHIFTS = np.arange(-4, 4.1, 0.25)
_VALVE_SHIFTS_MM = np.arange(-12.0, 13)
_PENALTY_PER_LOG_ODDS = 0.05
_PENALTY_PER_MM = 0.1
_BASAL_SLICES = 3
"""How many slices are compared, from the lower of the two bases."""


@dataclass(frozen=True, eq=False)
class Example:
    """One study's errors against the lab, for ED and ES and each shift.

    volume_errors: (2, log odds shifts) relative. valve_errors: (2, valve shifts) in slices.
    """

    volume_errors: np.ndarray
    valve_errors: np.ndarray


def example(result: Result, lab: Chamber, drawn: Mapping[int, np.ndarray], lv: LeftVentricle) -> Example:
    """`drawn` is, by frame, a mask of the slices of `lab` that a reader drew. `lv` is as the method tracks it."""
    readings = tracker.gather(result.cine, lv)
    tracked = tracker.delineate(lv, readings, seed=0)
    sample_ml = abs(readings.windows.axis_mm * inputs.RIGHT_STEP) ** 2 * lv.grid.slice_spacing_mm / 1000
    volume_errors = np.zeros((2, len(_LOG_ODDS_SHIFTS)))
    valve_errors = np.zeros((2, len(_VALVE_SHIFTS_MM)))
    for frame, slices in drawn.items():
        phase = round(lv.contraction[frame])
        valve_errors[phase] += _valve_errors(tracked, lab, frame, slices)
        whole = slices & (lab.share[frame] == 1) & (tracked.share[frame] == 1)
        if whole.any():
            log_odds = readings.cavity[frame, whole]
            gained_samples = np.array([np.sum(log_odds > -shift) for shift in _LOG_ODDS_SHIFTS]) - np.sum(log_odds > 0)
            shifted_ml = tracked.enclosed_ml("endo")[frame, whole].sum() + gained_samples * sample_ml
            volume_errors[phase] += np.abs(shifted_ml / lab.enclosed_ml("endo")[frame, whole].sum() - 1)
    return Example(volume_errors, valve_errors)


def fit(examples: Sequence[Example]) -> dict[str, tuple[float, ...]]:
    """The fields of `LabModel` that it sets."""
    if len(examples) < _LEAST_STUDIES:
        return {}
    volume_costs = sum(each.volume_errors for each in examples) + _PENALTY_PER_LOG_ODDS * np.abs(_LOG_ODDS_SHIFTS)
    valve_costs = sum(each.valve_errors for each in examples) + _PENALTY_PER_MM * np.abs(_VALVE_SHIFTS_MM)
    log_odds = _LOG_ODDS_SHIFTS[volume_costs.argmin(axis=1)]
    valve_mm = _VALVE_SHIFTS_MM[valve_costs.argmin(axis=1)]
    return {"right": (*log_odds, *valve_mm)}


def track_again(result: Result, lv: LeftVentricle, settings: Settings) -> Chamber:
    return tracker.track_right(result.cine, lv, result.tracked.delineation.views, settings)


def _valve_errors(tracked: Chamber, lab: Chamber, frame: int, drawn: np.ndarray) -> np.ndarray:
    """(valve shifts,) by how many slices the base would differ from the lab's."""
    base_to_apex = tracked.axis.base_to_apex
    shares = tracked.share[frame, base_to_apex]
    wanted = np.where(drawn, lab.share[frame] > 0, tracked.share[frame])[base_to_apex]
    first = (shares > 0).argmax()
    valve_depths = first + 1 - shares[first] + _VALVE_SHIFTS_MM[:, None] / tracked.grid.slice_spacing_mm
    shifted_shares = np.clip(np.arange(len(shares)) + 1 - valve_depths, 0, 1)
    compared = max(first, wanted.argmax()) + _BASAL_SLICES
    return np.abs(shifted_shares - wanted)[:, :compared].sum(axis=1)

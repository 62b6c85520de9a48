"""Learns how generously a lab draws the right ventricle, and where it ends it, at ED and at ES."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lvtrack.model.delineation import GIVEN, Chamber
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.observation import inputs
from lvtrack.tracking.right_ventricle import tracker

_LEAST_STUDIES = 2
_ODDS, _VALVES_MM = np.arange(-4, 4.1, 0.25), np.arange(-12.0, 13)
_ODDS_COST, _VALVE_COST_PER_MM = 0.05, 0.1  # A shift must mend more than one reader's whim to be learned.


@dataclass(frozen=True, eq=False)
class Lesson:
    """drawn: by frame, the slices that are the lab's.

    area_misses, valve_misses: for ED and ES and each of `_ODDS` and `_VALVES_MM`, the share of the area and the slices.
    """

    drawn: dict[int, np.ndarray]
    area_misses: np.ndarray
    valve_misses: np.ndarray


def lesson_of(result: Result, lv: Chamber, frames: list[int], reviewed: bool) -> Lesson | None:
    """`lv` is as the default method tracks it. A reviewer answers for all of ED and ES."""
    if (theirs := result.delineation.rv) is None:
        return None
    phases = result.volumes.ed_frame, result.volumes.es_frame
    drawn = {frame: (theirs.source[frame] == GIVEN) | (reviewed and frame in phases) for frame in frames}
    if not (drawn := {frame: slices for frame, slices in drawn.items() if theirs.share[frame, slices].any()}):
        return None
    readings, grid = tracker.gather(result.cine, lv), result.cine.grid
    ours, way = tracker.delineate(lv, readings, 0), 1 if lv.lines.base_first else -1
    sample_ml = abs(readings.windows.axis_mm * inputs.RIGHT_STEP) ** 2 * grid.slice_spacing_mm / 1000
    area_misses, valve_misses = np.zeros((2, len(_ODDS))), np.zeros((2, len(_VALVES_MM)))
    for frame, slices in drawn.items():
        phase, whole = (
            round(lv.contraction[frame]),
            slices & (theirs.share[frame] == 1) & (ours.share[frame] == 1),
        )
        if whole.any():
            added_ml = [np.sum(readings.cavity[frame, whole] > -odds) * sample_ml for odds in _ODDS]
            ours_ml, theirs_ml = (each.enclosed_ml("endo")[frame, whole].sum() for each in (ours, theirs))
            area_misses[phase] += np.abs((added_ml - added_ml[len(_ODDS) // 2] + ours_ml) / theirs_ml - 1)
        places, counted = np.arange(len(slices)), np.where(slices, theirs.share[frame] > 0, ours.share[frame])[::way]
        first = (ours.share[frame, ::way] > 0).argmax()
        depths = first + 1 - ours.share[frame, ::way][first] + _VALVES_MM[:, None] / grid.slice_spacing_mm
        misses = np.abs(np.clip(places + 1 - depths, 0, 1) - counted)
        valve_misses[phase] += misses[:, : max(first, counted.argmax()) + 3].sum(axis=1)
    return Lesson(drawn, area_misses, valve_misses)


def fit(lessons: Sequence[Lesson]) -> tuple[float, ...]:
    """`LabModel.right`."""
    if len(lessons) < _LEAST_STUDIES:
        return ()
    areas = sum(one.area_misses for one in lessons) + _ODDS_COST * np.abs(_ODDS)
    valves = sum(one.valve_misses for one in lessons) + _VALVE_COST_PER_MM * np.abs(_VALVES_MM)
    return (*_ODDS[areas.argmin(axis=1)], *_VALVES_MM[valves.argmin(axis=1)])


def scores(lesson: Lesson | None, result: Result, lv: Chamber, settings: Settings) -> list[float]:
    """Dice, and the volume's error in percent, on the lab's images."""
    if lesson is None:
        return [np.nan, np.nan]
    both = tracker.track_right(result.cine, lv, result.tracked.views, settings), result.delineation.chambers["rv"]
    ours, theirs = (np.concatenate([rv.labels(f)[own] > 0 for f, own in lesson.drawn.items()]) for rv in both)
    return [2 * np.sum(ours & theirs) / (ours.sum() + theirs.sum()), 100 * abs(ours.sum() / theirs.sum() - 1)]

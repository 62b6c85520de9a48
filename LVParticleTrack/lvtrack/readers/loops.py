"""Sorting loose 2-D images into cine loops: one heartbeat of one slice, in order of time."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from statistics import multimode

import numpy as np

from lvtrack.model.errors import LVTrackError
from lvtrack.readers.planes import (
    CineLoop,
    ImagePlane,
    depths_mm,
    group_by,
    group_layouts,
    group_positions,
    name_series,
)

_LEAST_EVEN_STEP = 0.5
"""Of the mean step between phases. With a shorter one, they are not one evenly sampled beat."""
_LEAST_BEAT_FRAMES = 6
_LEAST_BEAT_FRACTION = 0.6
"""Of all the phases' range, which a run of images spans if it is a whole beat."""
_LEAST_DISTINCT_FRACTION = 0.75
"""Of a key's values, for it to order the phases."""
_EQUALLY_ROUGH_RATIO = 1.001

_Keys = tuple
"""One kind of number, such as the trigger time, for each of some planes."""


def find_loops(planes: Sequence[ImagePlane]) -> list[CineLoop]:
    """Split parallel planes by layout, position, series and acquisition. Phases are not yet in order."""
    loops = []
    for layout in group_layouts(planes):
        positions = group_positions(layout, depths_mm(layout))
        groups = [group for position in positions for group in _by_series(position)]
        frames = min(multimode(map(len, groups)))
        loops += [loop for group in groups for loop in _split_repeats(group, frames)]
    return loops


def usual_frames(loops: Iterable[CineLoop]) -> int:
    """The commonest phase count, or the greatest of several."""
    return max(multimode(map(len, loops)))


def in_time_order(loop: CineLoop) -> CineLoop:
    """Order a slice's phases by the best key. One with a few ties still leads, and another breaks them."""
    if len(loop) == 1:
        return loop
    clocks = zip(*(plane.clocks for plane in loop), strict=False)
    instances = tuple(plane.instance for plane in loop)
    phases = _mostly_distinct(_phase_keys(loop))
    fallbacks = _mostly_distinct([*clocks, instances])
    tie_breaker = next((keys for keys in (*phases, *reversed(fallbacks)) if len(set(keys)) == len(loop)), None)
    if tie_breaker is None:
        raise LVTrackError(
            f"Nothing gives the order of the {len(loop)} images at one position of {name_series(loop)}: "
            "their trigger times, phase, clock and instance numbers repeat or are missing. "
            "Export the study again."
        )
    leading = phases[:1] or fallbacks
    orders = dict.fromkeys(tuple(np.lexsort((tie_breaker, keys)).tolist()) for keys in leading)
    return [loop[index] for index in _smoothest(loop, list(orders))]


def _by_series(planes: list[ImagePlane]) -> list[list[ImagePlane]]:
    """Of one position. Some exports give every image, or every phase, a series of its own."""
    series = [_without_copies(group) for group in group_by(planes, lambda plane: plane.series).values()]
    groups = [group for group in series if len(group) > 1]
    if lone_images := [group[0] for group in series if len(group) == 1]:
        groups.append(_without_copies(lone_images))
    return groups


def _without_copies(planes: list[ImagePlane]) -> list[ImagePlane]:
    """Drop images that were stored twice."""
    is_timed = len({plane.time_ms for plane in planes}) > 1

    def identity(plane: ImagePlane) -> tuple:
        return plane.time_ms, plane.phase_keys, plane.acquired, None if is_timed else plane.instance

    return [plane for twins in group_by(planes, identity).values() for plane in _distinct(twins)]


def _distinct(planes: list[ImagePlane]) -> list[ImagePlane]:
    """By their pixels."""
    if len(planes) == 1:
        return planes
    by_content: dict[int, ImagePlane] = {}
    for plane in planes:
        # A damaged copy matters only if no whole one is left, and only once its series is chosen.
        with suppress(LVTrackError):
            by_content.setdefault(hash(plane.load().tobytes()), plane)
    return list(by_content.values()) or planes[:1]


def _split_repeats(planes: list[ImagePlane], frames: int) -> list[CineLoop]:
    """Split where the phase starts again, as it does when a slice is acquired twice within a series.

    frames: how many most slices have.
    """
    has_extra = len(planes) > frames
    phases = next((keys for keys in _phase_keys(planes) if None not in keys and len(set(keys)) > 1), None)
    if phases is None:
        acquisitions = list(group_by(planes, lambda plane: plane.acquired).values())
        return acquisitions if has_extra and all(len(loop) == frames for loop in acquisitions) else [planes]

    phase_of = dict(zip(planes, phases, strict=True))
    orders = [sorted(planes, key=lambda plane: (plane.acquired, phase_of[plane]))]
    # Numbering alone is no sign of a repeat if the phases are those of one evenly sampled beat.
    steps = np.diff(sorted(phases))
    if has_extra or steps.min() < _LEAST_EVEN_STEP * steps.mean():
        orders.append(sorted(planes, key=lambda plane: plane.instance or 0))
    for order in orders:
        runs = _rising_runs(order, phase_of)
        if _are_beats(runs, phase_of, frames):
            return runs

    by_phase = list(group_by(orders[-1], lambda plane: phase_of[plane]).values())
    if has_extra and len(by_phase) == frames and len(set(map(len, by_phase))) == 1:
        return [list(loop) for loop in zip(*by_phase, strict=True)]
    return [planes]


def _rising_runs(planes: list[ImagePlane], phase_of: dict[ImagePlane, float]) -> list[CineLoop]:
    runs = [[planes[0]]]
    for before, plane in pairwise(planes):
        if phase_of[plane] < phase_of[before]:
            runs.append([])
        runs[-1].append(plane)
    return runs


def _are_beats(runs: list[CineLoop], phase_of: dict[ImagePlane, float], frames: int) -> bool:
    """Shuffled numbering also makes runs, but short ones. Real-time cine starts and stops mid-beat."""
    least_span = _LEAST_BEAT_FRACTION * (max(phase_of.values()) - min(phase_of.values()))
    least_frames = min(frames, _LEAST_BEAT_FRAMES)
    whole = [len(run) >= least_frames and phase_of[run[-1]] - phase_of[run[0]] >= least_span for run in runs]
    return sum(whole) > 1 and all(whole[1:-1])


def _phase_keys(planes: Sequence[ImagePlane]) -> list[_Keys]:
    """The best kind first."""
    return list(zip(*((plane.time_ms, *plane.phase_keys) for plane in planes), strict=False))


def _mostly_distinct(kinds: list[_Keys]) -> list[_Keys]:
    return [keys for keys in kinds if None not in keys and len(set(keys)) > _LEAST_DISTINCT_FRACTION * len(keys)]


def _smoothest(loop: CineLoop, orders: list[tuple[int, ...]]) -> tuple[int, ...]:
    """A clock may be the reconstruction's, and numbering random. Where they differ, the images decide."""
    if len(orders) == 1:
        return orders[0]
    images = np.array([plane.load()[::2, ::2] for plane in loop], float)
    roughness = np.array([np.square(np.diff(images[[*order, order[0]]], axis=0)).sum() for order in orders])
    is_smoothest = roughness <= _EQUALLY_ROUGH_RATIO * roughness.min()
    return orders[int(is_smoothest.argmax())]

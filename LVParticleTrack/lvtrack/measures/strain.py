"""Circumferential and radial strain: (length - ED length) / ED length of line elements that lie in the slices at ED."""

from typing import Any

import numpy as np

from lvtrack.measures import strain_reading as reading
from lvtrack.measures.segments import Compass, find_compass
from lvtrack.model import polar
from lvtrack.model.contours import Contours, centred, ringed_slices, walled
from lvtrack.model.cycle import Cycle
from lvtrack.model.definitions import DIRECTIONS, GROUPS, SEGMENT_NAMES, STRAIN_FIELDS, strain_key
from lvtrack.model.labels import why_no_tracking
from lvtrack.model.measures import Measures
from lvtrack.model.motion import Motion, linear_weights
from lvtrack.model.result import Result
from lvtrack.motion.stack import implausible

_MOST_LOST_SHARE = 0.6


def measure_strain(result: Result, motion: Motion | None) -> Measures:
    """Means over the whole wall and each segment, weighted by ED volume. Shortening is negative.

    `motion` is None for a cine of one frame, and where a frame has no wall to follow.
    """
    cine, rings = result.cine, result.delineation.lv.rings
    if motion is None:
        why = "The cine has only one frame." if cine.frames == 1 else "A frame has no ring of wall to follow."
        why = why_no_tracking(result.delineation) or why
        return Measures.of({definition.key: why for definition in GROUPS["strain"]})
    *strains, volumes_mm3 = wall_strain_percent(motion)
    slices = ringed_slices(rings, motion.ed_frame)
    solid = walled(*centred(rings, motion.ed_frame)[1:])[slices]
    volumes_mm3 *= solid
    compass, _ = find_compass(cine, rings, motion.ed_frame, result.landmarks.rv_insertion)
    shares, gaps = (compass, "") if isinstance(compass, str) else _segments(compass, solid, result, slices)
    segment_mm3 = shares if isinstance(shares, str) else volumes_mm3[..., None] * shares
    es_frame = result.volumes.unavailable.get("es_frame") or result.volumes.es_frame
    cycle, found = result.delineation.lv.cycle(cine), {}
    for direction, percent, sign in zip(DIRECTIONS, strains, (-1, 1), strict=True):
        found[f"{direction}_wall_percent"] = _on_contours(percent, motion, rings)
        for region, weights in (("whole", volumes_mm3), ("segments", segment_mm3)):
            fields: Any = [weights] * len(STRAIN_FIELDS)
            curves, deviation = weights, None
            if not isinstance(weights, str):
                curves = _mean(percent, weights)
                deviation = None if motion.deviation is None else _mean(motion.deviation, weights)
                fields = _fields(curves, sign, cycle, motion.ed_frame)
            found |= {strain_key(direction, region, name): v for name, v in zip(STRAIN_FIELDS, fields, strict=True)}
            found |= reading.at_peak_and_es(direction, region, curves, deviation, es_frame)
    found |= reading.coordination(found, motion.ed_frame, es_frame, cine.frames)
    found |= reading.twist(motion, compass)
    rule = "Global strain is the peak over time of the mean over the wall of (length - ED length) / ED length."
    return Measures.of(found, strain=rule, **({"unmeasured_segments": gaps} if gaps else {}))


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of values (frames, rings, lines) under weights (rings, lines, ...); NaN where there are none."""
    return np.tensordot(values, weights, 2) / np.where(weights.any(axis=(0, 1)), weights.sum(axis=(0, 1)), np.nan)


def _segments(compass: Compass, solid: np.ndarray, result: Result, slices: np.ndarray) -> tuple[np.ndarray, str]:
    """The compass's shares less the segments that cannot be measured, and a sentence on each of those."""
    rings, shares = result.delineation.lv.rings, compass.shares(*solid.shape)
    stray = implausible(rings, result.volumes.ed_frame)[:, slices, None].any(axis=0)
    reasons = {
        "is mostly an opening in the wall at ED": ~solid,
        "lies mostly on slices whose contours are far wider on some frame than at ED": stray & solid,
    }
    sentences = []
    for reason, lost in reasons.items():
        for index in np.flatnonzero(_mean(lost[None], shares)[0] > _MOST_LOST_SHARE):
            shares[..., index] = 0
            sentences.append(f"Segment {index + 1} ({SEGMENT_NAMES[index]}) has no strain: it {reason}.")
    return shares, " ".join(sentences)


def wall_strain_percent(motion: Motion) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Circumferential and radial strain (frames, rings, lines), each the mean across the wall, and their weights.

    The weights (rings, lines) are in proportion to the tissue's volume at ED.
    """
    wall_mm, ed = motion.wall_mm, motion.ed_frame
    around_mm = np.linalg.norm(np.roll(wall_mm, -1, axis=3) - np.roll(wall_mm, 1, axis=3), axis=-1)
    across_mm = np.linalg.norm(np.diff(wall_mm, axis=1), axis=-1)
    layer_weights = around_mm[ed] * np.array([1, 4, 1])[:, None, None]  # Simpson's rule over the three layers.
    cell_weights = across_mm[ed] * (around_mm[ed, 1:] + around_mm[ed, :-1])
    circumferential, radial = (
        100 * np.sum((lengths_mm / lengths_mm[ed] - 1) * weights, axis=1) / weights.sum(axis=0)
        for lengths_mm, weights in ((around_mm, layer_weights), (across_mm, cell_weights))
    )
    return circumferential, radial, cell_weights.sum(axis=0)


def _fields(percent: np.ndarray, sign: int, cycle: Cycle, ed_frame: int) -> tuple[Any, ...]:
    """The STRAIN_FIELDS of curves (frames, ...). `sign` is systole's."""
    peak_percent, peak_frame = sign * (sign * percent).max(axis=0), (sign * percent).argmax(axis=0)
    if reason := cycle.why_no_rates:
        return percent, reason, peak_percent, reason, reason, reason
    assert cycle.times_ms is not None
    rate = cycle.rate_per_s((np.roll(percent, -1, axis=0) - percent) / 100)
    systolic, diastolic = sign * (sign * rate).max(axis=0), sign * (sign * rate).min(axis=0)
    to_peak_ms = (cycle.times_ms[peak_frame] - cycle.times_ms[ed_frame]) % cycle.steps_ms.sum()
    return (
        percent,
        rate,
        peak_percent,
        systolic,
        diastolic,
        to_peak_ms + 0 * peak_percent,
    )  # NaN where there is no wall.


def _on_contours(percent: np.ndarray, motion: Motion, contours: Contours) -> np.ndarray:
    """Values of the tissue (frames, rings, lines) moved to where it lies on each frame: (frames, slices, lines)."""
    plane_mm, at_slice = contours.grid.from_lps(motion.wall_mm[:, 0])
    offsets_mm = plane_mm - plane_mm.mean(axis=2, keepdims=True)
    angles, lines = np.arctan2(offsets_mm[..., 1], offsets_mm[..., 0]), polar.line_angles(contours.endo_mm.shape[-1])
    placed = np.empty(contours.endo_mm.shape)
    for frame, heights in enumerate(at_slice.mean(axis=-1)):
        order = heights.argsort()
        rings = [np.interp(lines, angles[frame, ring], percent[frame, ring], period=2 * np.pi) for ring in order]
        placed[frame] = linear_weights(np.arange(contours.grid.shape[0]), heights[order]) @ rings
    return placed

"""What is read off the curves of strain: peak and ES with their intervals, late shortening, dyssynchrony and twist.

Wherever text stands for a value, it is the reason why there is none.
"""

from typing import Any

import numpy as np

from lvtrack.measures.segments import Compass
from lvtrack.model.cycle import LEAST_FRAMES_FOR_CURVES
from lvtrack.model.definitions import DIRECTIONS
from lvtrack.model.measures import HALF_INTERVAL, Measure, with_interval
from lvtrack.model.motion import Motion

_ERRORS = {
    ("circumferential", "whole"): (0.17, 0.06),
    ("circumferential", "segments"): (0.65, 0.08),
    ("radial", "whole"): (0.5, 0.12),
    ("radial", "segments"): (1.8, 0.15),
}
"""A value's deviation has two parts: so many times the fit's own, and this share of the value. Set on the cases."""
_LEAST_POINTS = 0.1
_TWIST_DEG, _TWIST_SHARE = 3.0, 0.25  # Guess.
_LEAST_PEAK_PERCENT = 3.0
"""A segment that shortens less has no peak to time."""
_NO_DEVIATION = "This motion was stored without its uncertainty. Run it again to get intervals."


def at_peak_and_es(
    direction: str, region: str, curves: np.ndarray | str, deviation: np.ndarray | None, es_frame: int | str
) -> dict[str, Any]:
    """curves: (frames,) of the "whole" wall, or (frames, 16) of its "segments". deviation: `Motion`'s, alike."""
    found: dict[str, Any] = {}
    for phase in ("peak", "es"):
        value: Any = curves if isinstance(curves, str) else es_frame
        ends: Any = (value, value)
        if not isinstance(curves, str) and not (phase == "es" and isinstance(es_frame, str)):
            peak_frame = (-curves if direction == "circumferential" else curves).argmax(axis=0)
            at: Any = (peak_frame if phase == "peak" else es_frame, *np.indices(curves.shape[1:]))
            value, ends = curves[at], (_NO_DEVIATION, _NO_DEVIATION)
            if deviation is not None:
                of_fit, of_value = _ERRORS[direction, region]
                half = HALF_INTERVAL * np.hypot(100 * of_fit * deviation.max(axis=0), of_value * value) + _LEAST_POINTS
                ends = value - half, value + half
        if region == "segments":
            found |= {
                f"{direction}_{phase}{end}_percent": v
                for end, v in zip(("", "_low", "_high"), (value, *ends), strict=True)
            }
        else:
            key = f"{DIRECTIONS[direction]}{'_es' * (phase == 'es')}_percent"
            known = not isinstance(ends[0], str)
            found[key] = (
                value if isinstance(value, str) else Measure(value, ends if known else None, "" if known else ends[0])
            )
    return found


def coordination(found: dict[str, Any], ed_frame: int, es_frame: int | str, frames: int) -> dict[str, Any]:
    """Post-systolic shortening, and the deviation of the segments' times to peak."""
    curves, times_ms = found["circumferential_segments_percent"], found["circumferential_time_to_peak_ms"]
    late: Any = curves if isinstance(curves, str) else es_frame
    if frames < LEAST_FRAMES_FOR_CURVES:
        late = _too_few(frames)
    elif not isinstance(curves, str) and not isinstance(es_frame, str):
        from_ed, systole = np.roll(curves, -ed_frame, axis=0), (es_frame - ed_frame) % frames + 1
        late = from_ed[:systole].min(axis=0) - from_ed.min(axis=0)
    spread: Any = times_ms
    if not isinstance(times_ms, str):
        timed_ms = times_ms[curves.min(axis=0) < -_LEAST_PEAK_PERCENT]
        spread = float(timed_ms.std(ddof=1)) if len(timed_ms) >= 8 else "Fewer than eight segments shorten by 3%."
    return {"post_systolic_percent": late, "time_to_peak_spread_ms": spread}


def twist(motion: Motion, compass: Compass | str) -> dict[str, Any]:
    """The apical third's turn less the basal third's; anticlockwise as seen from the apex is positive."""
    if motion.frames < LEAST_FRAMES_FOR_CURVES:  # Real tissue is not recognised again from ED to ES in one step.
        compass = _too_few(motion.frames)
    if isinstance(compass, str):
        return dict.fromkeys(("twist_deg", "peak_twist_deg"), compass)
    middle_mm = motion.wall_mm[:, 1]
    spokes_mm = middle_mm - middle_mm.mean(axis=2, keepdims=True)
    ed_mm = spokes_mm[motion.ed_frame]
    normal = np.cross(ed_mm, np.roll(ed_mm, -1, axis=1)).sum(axis=(0, 1))
    across = np.cross(ed_mm, spokes_mm) @ normal / np.linalg.norm(normal)
    turn_deg = compass.sense * np.degrees(np.arctan2(across, np.sum(ed_mm * spokes_mm, axis=-1)).mean(axis=-1))
    third = round(turn_deg.shape[1] / 3)
    twist_deg = turn_deg[:, -third:].mean(axis=1) - turn_deg[:, :third].mean(axis=1)
    peak_deg = float(twist_deg[np.abs(twist_deg).argmax()])
    deviation_deg = np.hypot(_TWIST_DEG, _TWIST_SHARE * peak_deg)
    return {"twist_deg": twist_deg, "peak_twist_deg": with_interval(peak_deg, deviation_deg)}


def _too_few(frames: int) -> str:
    return f"It needs at least {LEAST_FRAMES_FOR_CURVES} frames, and the cine has {frames}."

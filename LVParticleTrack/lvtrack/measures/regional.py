"""Wall thickness and thickening by AHA segment, and the peak ejection and filling rates.

None of it needs motion. Wherever text stands for a value, it is the reason why there is none.
"""

import numpy as np

from lvtrack.measures.dimensions import measure_dimensions
from lvtrack.measures.segments import Compass, find_compass, stored_compass, weighted_mean
from lvtrack.model import wall
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours, centred, ringed_slices, walled
from lvtrack.model.cycle import Cycle, volume_changes_ml
from lvtrack.model.definitions import SEGMENT_NAMES
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.left_ventricle import LeftVentricle
from lvtrack.model.measures import Measures
from lvtrack.model.result import Result

_THICKNESS_KEYS = ("thickness_ed_mm", "thickness_es_mm", "thickening_percent")
_RATE_KEYS = ("peak_ejection_rate_ml_s", "peak_filling_rate_ml_s")
_THINNEST_MM = 0.1
_LEAST_SEEN_FRACTION = 1 / 3
"""Of the stroke volume, which an open cycle must show for its peak rate to count."""


def measure_regional(
    cine: Cine, chamber: LeftVentricle, landmarks: Landmarks, volumes: Measures
) -> tuple[Measures, tuple[Flag, ...]]:
    compass, flags = find_compass(cine, chamber.rings, volumes.ed_frame, landmarks.rv_insertion)
    found = _thickness_and_thickening(chamber.compact, volumes, compass)
    found |= _peak_rates_ml_s(cine, chamber, volumes)
    if isinstance(compass, Compass):
        found["insertion_rad"] = float(compass.insertion_rad)
        found["segment_sense"] = compass.sense
    measures = Measures.of(found)
    if isinstance(compass, Compass) and compass.guess:
        measures |= Measures.of({}, segments=compass.guess)
    return measures | measure_dimensions(chamber, volumes, compass), flags


def thickness_curves_mm(result: Result) -> np.ndarray | None:
    """(frames, 16) each segment's thickness, NaN where it has no wall. None without segments."""
    compass = stored_compass(result.measures)
    if isinstance(compass, str):
        return None
    curves_mm = np.full((result.cine.frames, len(SEGMENT_NAMES)), np.nan)
    for frame in range(result.cine.frames):
        thickness_mm = _thickness_mm(result.delineation.lv.compact, frame, compass)
        if not isinstance(thickness_mm, str):
            curves_mm[frame] = thickness_mm
    return curves_mm


def _thickness_and_thickening(contours: Contours, volumes: Measures, compass: Compass | str) -> dict[str, object]:
    if isinstance(compass, str):
        return dict.fromkeys(_THICKNESS_KEYS, compass)
    ed_mm = _thickness_mm(contours, volumes.ed_frame, compass)
    es_mm = volumes.unavailable.get("es_frame") or _thickness_mm(contours, volumes.es_frame, compass)
    thickening = es_mm if isinstance(es_mm, str) else 100 * (es_mm / np.maximum(ed_mm, _THINNEST_MM) - 1)
    return dict(zip(_THICKNESS_KEYS, (ed_mm, es_mm, thickening), strict=True))


def _thickness_mm(contours: Contours, frame: int, compass: Compass) -> np.ndarray | str:
    """(16,) within the slices and square to the wall. NaN for a segment with no wall.

    Each frame's own ringed slices are cut into thirds, so the segments descend with the base.
    """
    slices = ringed_slices(contours, frame)
    if len(slices) < 2:
        return "Fewer than two slices have a full ring of wall at ES."
    _, endo_mm, epi_mm = (part[slices] for part in centred(contours, frame))
    weights = compass.fractions(*endo_mm.shape) * walled(endo_mm, epi_mm)[..., None]
    return weighted_mean(wall.thickness_in_slice_mm(endo_mm, epi_mm), weights)


def _peak_rates_ml_s(cine: Cine, chamber: LeftVentricle, volumes: Measures) -> dict[str, object]:
    """The curve's shape comes from the slices that stay, and its size from the stroke volume.

    A basal slice that leaves or joins the sum all at once would pass for a burst of flow.
    """
    cycle = chamber.cycle(cine)
    if reason := cycle.why_no_rates or volumes.unavailable.get("sv_ml"):
        return dict.fromkeys(_RATE_KEYS, reason)
    changes_ml = volume_changes_ml(chamber.enclosed_ml("endo"), chamber.share)
    systolic_steps = (volumes.es_frame - volumes.ed_frame) % cycle.frames
    ejected_ml = -np.roll(changes_ml, -volumes.ed_frame)[:systolic_steps].sum()
    if ejected_ml <= 0:
        return dict.fromkeys(_RATE_KEYS, "The cavity does not shrink from ED to ES.")
    inflow_ml_s = cycle.rate_per_s(changes_ml * volumes.sv_ml / ejected_ml)
    return {
        "peak_ejection_rate_ml_s": _peak_ml_s("ejection", -inflow_ml_s, cycle, volumes.sv_ml),
        "peak_filling_rate_ml_s": _peak_ml_s("filling", inflow_ml_s, cycle, volumes.sv_ml),
    }


def _peak_ml_s(phase: str, flow_ml_s: np.ndarray, cycle: Cycle, stroke_ml: float) -> float | str:
    frame = int(flow_ml_s.argmax())
    if not cycle.closes:
        seen_ml = np.maximum(flow_ml_s, 0) @ cycle.steps_ms / 1000
        at_an_end = frame in (0, cycle.frames - 1)
        if at_an_end or seen_ml < _LEAST_SEEN_FRACTION * stroke_ml:
            return f"The frames do not cover the peak of {phase}."
    return float(flow_ml_s[frame])

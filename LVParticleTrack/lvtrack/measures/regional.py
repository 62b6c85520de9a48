"""Wall thickness and thickening by AHA segment, and the peak ejection and filling rates. None of it needs motion."""

import numpy as np

from lvtrack.measures.dimensions import measure_dimensions
from lvtrack.measures.segments import Compass, find_compass
from lvtrack.model import wall
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours, centred, ringed_slices, walled
from lvtrack.model.cycle import volume_changes_ml
from lvtrack.model.delineation import Chamber
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.measures import Measures
from lvtrack.model.result import Result


def measure_regional(
    cine: Cine, chamber: Chamber, landmarks: Landmarks, volumes: Measures
) -> tuple[Measures, tuple[Flag, ...]]:
    rings, es_frame = chamber.rings, volumes.es_frame
    compass, flags = find_compass(cine, rings, volumes.ed_frame, landmarks.rv_insertion)
    ed_mm = es_mm = compass if isinstance(compass, str) else _thickness_mm(chamber.compact, volumes.ed_frame, compass)
    if isinstance(compass, Compass):
        es_mm = (
            volumes.unavailable["es_frame"] if es_frame is None else _thickness_mm(chamber.compact, es_frame, compass)
        )
    thickening = 100 * (es_mm / np.maximum(ed_mm, 0.1) - 1) if isinstance(es_mm, np.ndarray) else es_mm
    found: dict[str, object] = {"thickness_ed_mm": ed_mm, "thickness_es_mm": es_mm, "thickening_percent": thickening}
    found["peak_ejection_rate_ml_s"], found["peak_filling_rate_ml_s"] = _peak_rates_ml_s(cine, chamber, volumes)
    if isinstance(compass, Compass):
        found |= {"insertion_rad": float(compass.insertion_rad), "segment_sense": compass.sense}
    guess = {"segments": compass.guess} if isinstance(compass, Compass) and compass.guess else {}
    return Measures.of(found) | Measures.of({}, **guess) | measure_dimensions(chamber, volumes, compass), flags


def thickness_curves_mm(result: Result) -> np.ndarray | None:
    """(frames, 16) each segment's thickness through the cycle; NaN where it has no wall. None without segments."""
    rings = result.delineation.lv.rings
    compass, _ = find_compass(result.cine, rings, result.volumes.ed_frame, result.landmarks.rv_insertion)
    if isinstance(compass, str):
        return None
    frames = (_thickness_mm(result.delineation.lv.compact, frame, compass) for frame in range(result.cine.frames))
    return np.array([np.full(16, np.nan) if isinstance(each, str) else each for each in frames])


def _thickness_mm(contours: Contours, frame: int, compass: Compass) -> np.ndarray | str:
    """(16,) within the slices and square to the wall; NaN for a segment with no wall.

    Each frame's own ringed slices are cut into thirds, so the segments descend with the base.
    """
    slices = ringed_slices(contours, frame)
    if len(slices) < 2:
        return "Fewer than two slices have a full ring of wall at ES."
    _, endo_mm, epi_mm = (part[slices] for part in centred(contours, frame))
    thickness_mm = wall.thickness_in_slice_mm(endo_mm, epi_mm)
    shares = compass.shares(*endo_mm.shape) * walled(endo_mm, epi_mm)[..., None]
    return np.einsum("sl,slk->k", thickness_mm, shares) / np.where(
        shares.any(axis=(0, 1)), shares.sum(axis=(0, 1)), np.nan
    )


def _peak_rates_ml_s(cine: Cine, chamber: Chamber, volumes: Measures) -> tuple[float | str, float | str]:
    """Each rate, or the reason why it cannot be had.

    A basal slice that leaves or joins the sum all at once would pass for a burst of flow. So the curve's shape comes
    from the other slices, and its size from the stroke volume.
    """
    cycle = chamber.cycle(cine)
    reason = cycle.why_no_rates or volumes.unavailable.get("sv_ml")
    if reason:
        return reason, reason
    stroke_ml = volumes.sv_ml
    steps_ml = volume_changes_ml(chamber.enclosed_ml("endo"), chamber.share)
    systole = np.arange(volumes.ed_frame, volumes.ed_frame + (volumes.es_frame - volumes.ed_frame) % cine.frames)
    ejected_ml = -steps_ml[systole % cine.frames].sum()
    if ejected_ml <= 0:
        return ("The cavity does not shrink from ED to ES.",) * 2
    rates_ml_s = cycle.rate_per_s(steps_ml * stroke_ml / ejected_ml)

    def peak(phase: str, signed_ml_s: np.ndarray) -> float | str:
        frame = int(signed_ml_s.argmax())
        seen_ml = np.maximum(signed_ml_s, 0) @ cycle.steps_ms / 1000
        if not cycle.closes and (frame in (0, cine.frames - 1) or seen_ml < stroke_ml / 3):
            return f"The frames do not cover the peak of {phase}."
        return float(signed_ml_s[frame])

    return peak("ejection", -rates_ml_s), peak("filling", rates_ml_s)

"""Opens what release 0.1.0 stored: contours with the corrections already in them, and no measures.

The numbers are those saved beside the archive. What was not saved is derived, and frozen fixtures hold it to 0.1.0's.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from lvtrack import pipeline
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.contours import Contours
from lvtrack.model.definitions import DEFINITIONS, GROUPS
from lvtrack.model.delineation import CORRECTED, Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.flags import Flag, flags_from
from lvtrack.model.landmarks import Correction, Landmarks
from lvtrack.model.measures import Measure, Measures
from lvtrack.model.motion import Motion
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings

_MASS = "Mass is the myocardial volume at ED times 1.05 g/mL."
_LATER_RULES = ("segments", "unmeasured_segments", "thickness", "diameters", "output")
_THINNEST_PAPILLARY_MM = 3.0
_MEASURED_AGAIN = Flag(
    "measured-again", "The saved numbers are missing, so these were measured again from the contours."
)


def migrate(document: dict[str, Any], arrays: dict[str, np.ndarray], cine: Cine, saved: dict[str, Any]) -> Result:
    settings, given = Settings(**document["settings"]), document["landmarks"]
    named: Any = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items()}
    corrections = tuple(
        Correction(item["kind"], item["frame"], tuple(item["point_mm"])) for item in given["corrections"]
    )
    tracks_mm = tuple((label, np.array(track_mm)) for label, track_mm in document["tracks_mm"])
    follow = tuple((label, tuple(track_mm[0].tolist())) for label, track_mm in tracks_mm)
    edits = replace(Edits.of(Landmarks(**named | {"corrections": corrections})), follow=follow)

    borders = arrays["centre_mm"], arrays["endo_mm"], arrays["epi_mm"]
    lines = Contours(cine.grid, *borders, document["base_first"], arrays.get("spread_mm"))
    flags, draws_ml = flags_from(document["method_flags"]), arrays.get("volume_draws_ml")
    delineation = replace(Delineation.from_lines(lines, flags=flags, volume_draws_ml=draws_ml), model="unrecorded")
    for correction in corrections:
        delineation.lv.source[correction.frame, cine.grid.locate(correction.point_mm)[1]] = CORRECTED
    papillary = None
    if settings.papillary == "mass":
        from lvtrack.model.papillary import find_papillary

        images = (
            pair for frame, volume in enumerate(cine.images) for pair in zip(volume, lines.labels(frame), strict=True)
        )
        found = [find_papillary(*pair, cine.grid.pixel_mm, _THINNEST_PAPILLARY_MM) for pair in images]
        papillary = np.reshape(found, cine.images.shape)
    result = pipeline.measure(Exam(cine), edits, settings, delineation, papillary)
    if corrections:
        result = replace(result, automatic=None)
    motion, measures, flags = None, result.measures, flags_from(document["flags"])
    if document["motion_ed_frame"] is not None:
        motion = Motion(arrays["wall_mm"], document["motion_ed_frame"], arrays["base_descent_mm"])
    if document["has_strain"]:
        from lvtrack.measures.strain import measure_strain

        measures |= measure_strain(result, motion)
    if not (isinstance(saved, dict) and {"edv_ml", "curves", "segments", "unavailable"} <= saved.keys()):
        return replace(result, measures=measures, flags=(*flags, _MEASURED_AGAIN), motion=motion, tracks_mm=tracks_mm)
    measures, result = _as_saved(measures, saved), replace(result, date="")
    return replace(result, measures=measures, flags=flags, version="0.1.0", motion=motion, tracks_mm=tracks_mm)


def _as_saved(derived: Measures, saved: dict[str, Any]) -> Measures:
    """A scene's tables are rounded, by up to saved["rounding"]. A derived number that rounds alike is the saved one."""
    flat, rounding, by_key = saved | saved["curves"] | saved["segments"], saved.get("rounding", 0), {}

    no_segments = saved["unavailable"].get("thickness_ed_mm")  # That release placed none without the patient's axes.

    def kept(now: Any, then: Any) -> Any:
        then = np.array(then, float) if isinstance(then, list) else then
        return now if now is not None and then is not None and np.allclose(now, then, 0, rounding) else then

    for definition in (definition for definition in DEFINITIONS if definition.key in derived.by_key):
        key, now = definition.key, derived.by_key[definition.key]
        if key in flat:
            interval = kept(now.interval, flat.get(definition.interval_key))
            reasons = (saved["unavailable"].get(name) for name in (key, definition.interval_key))
            reason = next(filter(None, reasons), now.reason)
            by_key[key] = Measure(kept(now.value, flat[key]), None if interval is None else tuple(interval), reason)
        elif no_segments and (definition.per == "segment" or "_segments_" in key or "twist" in key):
            by_key[key] = Measure(None, None, no_segments)
        elif (
            now.value is None or key.endswith("_frame") or definition in GROUPS["strain"] or definition.per == "detail"
        ):
            by_key[key] = now
    rules = {name: rule for name, rule in derived.conventions.items() if name not in _LATER_RULES}
    return Measures(by_key, {**rules, "mass": _MASS, **saved.get("conventions", {})})

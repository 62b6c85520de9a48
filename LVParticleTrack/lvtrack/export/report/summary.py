"""A result's numbers as plain values: the content of `metrics.json`, from which tables and pages are made."""

from dataclasses import asdict
from typing import Any

import numpy as np

from lvtrack.export.naming import structures_of
from lvtrack.model.account import account_for
from lvtrack.model.body import Body
from lvtrack.model.cine import Cine
from lvtrack.model.definitions import BY_VIEW, DEFINITIONS, SEGMENT_NAMES, view_key
from lvtrack.model.norms import Norms, standings
from lvtrack.model.result import Result
from lvtrack.model.structures import Structure
from lvtrack.model.views import View

FORMAT_VERSION = 1
Metrics = dict[str, Any]
_AUTOMATIC = ("edv_ml", "esv_ml", "sv_ml", "ef_percent", "mass_g", "ed_frame", "es_frame")
_NO_NORMS = Norms()
_NO_BODY = "Height and weight are not both known."
_NOT_IN_HEADER = "It was not given, and no header holds it."
_WHY_UNKNOWN = {
    "height_cm": _NO_BODY,
    "weight_kg": _NO_BODY,
    "bsa_m2": _NO_BODY,
    "time_ms": "The files do not give the frame times.",
    "automatic": "The method's own numbers are not known.",
    "review": "No one has signed this result.",
    "age_years": _NOT_IN_HEADER,
    "sex": _NOT_IN_HEADER,
    "date_of_analysis": "Release 0.1.0 did not record it.",
}
_CONVENTIONS = {
    "intervals": "Intervals are 90% intervals.",
    "body_surface_area": "Body surface area is by Mosteller's formula.",
    "indices": "Frames and slices count from 0, and coordinates are LPS millimetres.",
}


def summarise(result: Result, body: Body, norms: Norms = _NO_NORMS) -> Metrics:
    """JSON values only. Each null at the top level has its reason under the same name in "unavailable"."""
    cine = result.timed_cine
    settings = result.settings
    reasons = dict(_WHY_UNKNOWN)
    study = _measures(result, "study", body, reasons)
    curves = {"time_ms": cine.times_ms} | _measures(result, "frame", body, reasons)
    segments = {"name": SEGMENT_NAMES} | _measures(result, "segment", body, reasons)
    size = {"height_cm": body.height_cm, "weight_kg": body.weight_kg, "bsa_m2": body.surface_area_m2}
    record = {
        "automatic": _automatic(result),
        "review": result.review and asdict(result.review),
        "date_of_analysis": result.date or None,
        "age_years": result.cine.subject.age_years if norms.age_years is None else norms.age_years,
        "sex": norms.sex or result.cine.subject.sex,
    }
    values = {**study, **curves, **segments, **size, **record}
    metrics = json_values(
        {
            "format_version": FORMAT_VERSION,
            "version": result.version,
            **study,
            "views_used": [view.name for view in result.delineation.views],
            "flags": [asdict(flag) for flag in result.flags],
            **record,
            **size,
            "body_from_dicom": body.from_dicom,
            "unavailable": {key: reasons[key] for key, value in values.items() if value is None},
            "seed": settings.seed,
            "settings": asdict(settings) | {"model": settings.model and settings.model.checksum},
            "provenance": {
                "model": result.delineation.model,
                "networks": result.tracked.networks,
                "guided_by": result.guides,
            },
            "history": [asdict(entry) for entry in result.history],
            "conventions": {
                "papillary": settings.papillary,
                **_CONVENTIONS,
                **result.measures.conventions,
            },
            "input": _input(cine) | {"parts": [part._asdict() for part in account_for(result)]},
            "curves": curves,
            "segments": segments,
            "views": {view.name: _view(result, view) for view in result.delineation.views},
        }
    )
    if norms.ranges:
        ranges = standings(norms.ranges, metrics)
        metrics["normal_ranges"] = ranges
        metrics["outside_range"] = {
            key: normal["standing"] for key, normal in ranges.items() if normal["standing"] in ("low", "high")
        }
    return metrics


def automatic_keys(structure: Structure) -> list[str]:
    """Those of a structure's measures that are also given as tracked, before any edit."""
    defined = {definition.key for definition in DEFINITIONS}
    keys = (structure.prefix("_") + key for key in _AUTOMATIC)
    return [key for key in keys if key in defined]


def json_values(value: Any) -> Any:
    """With lists for arrays and tuples, and None for what is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: json_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_values(item) for item in value]
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value


def _measures(result: Result, per: str, body: Body, reasons: dict[str, str]) -> Metrics:
    """The measures that have a value `per` study, frame or segment. It adds to `reasons` why each might be missing."""
    values: Metrics = {}
    for definition in DEFINITIONS:
        measure = result.measures.by_key.get(definition.key)
        if measure is None or definition.per != per:
            continue
        values[definition.key] = measure.value
        reasons[definition.key] = measure.reason
        if definition.interval:
            values[definition.interval_key] = measure.interval
            reasons[definition.interval_key] = measure.reason
        if definition.indexed:
            values[definition.indexed_key] = _indexed(measure.value, body)
            reasons[definition.indexed_key] = measure.reason if measure.value is None else _NO_BODY
    return values


def _indexed(value: Any, body: Body) -> float | None:
    if value is None or not body.surface_area_m2:
        return None
    return value / body.surface_area_m2


def _automatic(result: Result) -> Metrics | None:
    if not result.automatic:
        return None
    keys = [key for structure in structures_of(result) for key in automatic_keys(structure)]
    return {key: getattr(result.automatic, key) for key in keys if key in result.automatic.by_key}


def _input(cine: Cine) -> Metrics:
    slices, rows, columns = cine.grid.shape
    return {
        "description": cine.description,
        "frames": cine.frames,
        "slices": slices,
        "rows": rows,
        "columns": columns,
        "pixel_mm": cine.grid.pixel_mm,
        "slice_spacing_mm": cine.grid.slice_spacing_mm,
    }


def _view(result: Result, view: View) -> Metrics:
    ed_frame, es_frame = view.phases
    values = {
        "description": view.cine.description,
        "frames": view.cine.frames,
        "ed_frame": ed_frame,
        "es_frame": es_frame,
        "shift_mm": view.shift_mm,
    }
    for definition in BY_VIEW:
        if measure := result.measures.by_key.get(view_key(definition.key, view.name)):
            values[definition.key] = measure.value
            if definition.interval:
                values[definition.interval_key] = measure.interval
    return values

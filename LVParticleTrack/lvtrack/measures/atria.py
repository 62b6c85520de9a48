"""The atria's volumes, emptying and reservoir strain, from the long-axis views."""

from collections.abc import Sequence

import numpy as np

from lvtrack.measures import in_views
from lvtrack.measures.in_views import Estimate
from lvtrack.model.definitions import GROUPS, view_key
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import Flag
from lvtrack.model.measures import Measures
from lvtrack.model.views import VIEW_NAMES, Timing, View, curve_length_mm

_STRAIN_SD_PERCENT = 4.0
_STRAIN_SD_PER_STRAIN = 0.2
_STRAIN_BETWEEN_VIEWS_PERCENT = 4.0  # Guess.
_MOST_LENGTH_RATIO = 1.3  # Guess.
_OUTLINE = (
    "It is closed across the valve, and leaves out the veins and the appendage. "
    "Its length runs from the middle of the valve to its furthest point."
)
_STRAIN = "Reservoir strain is the greatest lengthening of its endocardium, from hinge to hinge, since ventricular ED."


def measure_left(delineation: Delineation, left: Measures) -> tuple[Measures, tuple[Flag, ...]]:
    return _measure("la", ("2ch", "4ch"), "two- or four-chamber", delineation, left)


def measure_right(delineation: Delineation, left: Measures) -> tuple[Measures, tuple[Flag, ...]]:
    return _measure("ra", ("4ch",), "four-chamber", delineation, left)


def _measure(
    atrium: str, names: Sequence[str], described: str, delineation: Delineation, left: Measures
) -> tuple[Measures, tuple[Flag, ...]]:
    views = [view for view in delineation.views if view.name in names and atrium in view.neighbours]
    if not views:
        reason = in_views.why_no_view(delineation, names, described)
        return Measures.of({definition.key: reason for definition in GROUPS[atrium]}), ()
    timing = in_views.timing_of(delineation, left)
    values = _volumes(atrium, views, timing) | _areas(atrium, views) | _strain(atrium, views, len(names), timing)
    flags = [flag for view in views for flag in in_views.unclear_border_flags(view, atrium)]
    flags += _length_flags(atrium, views)
    return Measures.of(values, **{atrium: _convention(atrium, views)}), tuple(flags)


def _fullest_and_emptiest(atrium: str, view: View) -> list[int]:
    return list(view.extremes(view.cavity_mm2(atrium)))


def _lengths_mm(atrium: str, view: View) -> np.ndarray:
    """(frames,) from the middle of the valve to the furthest point of the border."""
    neighbour = view.neighbours[atrium]
    return np.linalg.norm(neighbour.border_mm - neighbour.hinges_mm.mean(axis=1, keepdims=True), axis=2).max(axis=1)


def _volumes(atrium: str, views: Sequence[View], timing: Timing) -> dict[str, object]:
    extremes = {view: _fullest_and_emptiest(atrium, view) for view in views}
    areas_mm2 = np.array([view.cavity_mm2(atrium)[frames] for view, frames in extremes.items()])
    lengths_mm = np.array([_lengths_mm(atrium, view)[frames] for view, frames in extremes.items()])
    log_sds = np.array([in_views.log_area_sd(view, atrium)[frames] for view, frames in extremes.items()])
    volumes_ml = in_views.area_length_ml(areas_mm2, lengths_mm.min(axis=0))
    greatest, least, emptying = in_views.volume_and_emptying(volumes_ml, log_sds, lengths_mm)

    areas_mm2 = np.array([view.resampled(view.cavity_mm2(atrium), *timing) for view in views])
    lengths_mm = np.array([view.resampled(_lengths_mm(atrium, view), *timing) for view in views])
    return {
        f"{atrium}_max_ml": greatest,
        f"{atrium}_min_ml": least,
        f"{atrium}_ef_percent": emptying,
        f"{atrium}_cavity_ml": in_views.area_length_ml(areas_mm2, lengths_mm.min(axis=0)),
    }


def _areas(atrium: str, views: Sequence[View]) -> dict[str, object]:
    key = f"{atrium}_max_area_cm2"
    values: dict[str, object] = {}
    for view in views:
        fullest, _ = _fullest_and_emptiest(atrium, view)
        area_cm2 = view.cavity_mm2(atrium)[fullest] / 100
        values[view_key(key, view.name)] = in_views.positive(area_cm2, in_views.log_area_sd(view, atrium)[fullest])
    return values | {key: values.get(view_key(key, "4ch"), "There is no usable four-chamber view.")}


def _strain(atrium: str, views: Sequence[View], all_views: int, timing: Timing) -> dict[str, object]:
    key = f"{atrium}_reservoir_strain_percent"
    curves = {view: in_views.strain_percent(curve_length_mm(view.neighbours[atrium].border_mm), view) for view in views}
    peaks = {}
    for view, curve in curves.items():
        peak = view.greatest(curve)
        peaks[view] = Estimate(peak, np.hypot(_STRAIN_SD_PERCENT, _STRAIN_SD_PER_STRAIN * peak))
    if all_views == 1:
        (overall,) = peaks.values()
    else:
        overall = in_views.mean_over_views(list(peaks.values()), all_views, _STRAIN_BETWEEN_VIEWS_PERCENT)
    mean_curve = np.mean([view.resampled(curve, *timing) for view, curve in curves.items()], axis=0)
    by_view = {view_key(key, view.name): peak.measure for view, peak in peaks.items()}
    return {**by_view, key: overall.measure, f"{atrium}_strain_percent": mean_curve}


def _length_flags(atrium: str, views: Sequence[View]) -> list[Flag]:
    lengths_mm = [_lengths_mm(atrium, view)[_fullest_and_emptiest(atrium, view)[0]] for view in views]
    if max(lengths_mm) <= _MOST_LENGTH_RATIO * min(lengths_mm):
        return []
    shorter = views[int(np.argmin(lengths_mm))].name
    message = (
        f"It is {min(lengths_mm):.0f} mm long in the {VIEW_NAMES[shorter]} view and {max(lengths_mm):.0f} mm in the "
        "other. One may be foreshortened or misdrawn, which would make its volumes too large. Check both."
    )
    return [Flag("lengths-differ", message, view=shorter)]


def _convention(atrium: str, views: Sequence[View]) -> str:
    side = "left" if atrium == "la" else "right"
    if len(views) == 2:
        method = "the biplane area-length method, with the shorter of its two lengths"
    else:
        method = f"the single-plane area-length method in the {VIEW_NAMES[views[0].name]} view"
    return f"The {side} atrium's volumes are by {method}, at its largest and smallest area. {_OUTLINE} {_STRAIN}"

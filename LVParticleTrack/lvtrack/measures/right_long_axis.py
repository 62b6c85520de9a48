"""TAPSE, fractional area change and free-wall strain, in the four-chamber view."""

import numpy as np

from lvtrack.measures import in_views
from lvtrack.model.definitions import GROUPS
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import Flag
from lvtrack.model.measures import Measures, with_interval
from lvtrack.model.views import View, curve_length_mm

_TAPSE_SD_MM = 1.9
_FREE_WALL_SD_PERCENT = 5.7
_CONVENTION = (
    "In the four-chamber view, TAPSE is the lateral tricuspid hinge's greatest descent towards the right ventricle's "
    "apex, and fractional area change is the cavity's greatest loss of area. Free-wall strain is the peak change in "
    "the endocardium's length from that hinge to the apex. Each is taken from the left ventricle's ED."
)


def measure_in_view(delineation: Delineation, left: Measures) -> tuple[Measures, tuple[Flag, ...]]:
    view = next((view for view in delineation.views if "rv" in view.neighbours), None)
    if view is None:
        reason = in_views.why_no_view(delineation, ("4ch",), "four-chamber")
        return Measures.of({definition.key: reason for definition in GROUPS["right_long_axis"]}), ()
    timing = in_views.timing_of(delineation, left)
    ed = view.phases[0]
    rv = view.neighbours["rv"]

    descent_mm = lateral_descent_mm(view)
    deepest, _ = view.extremes(descent_mm)
    hinge_sd_mm = in_views.change_sd(*rv.spread_mm[[ed, deepest], 1])
    areas_mm2 = view.cavity_mm2("rv")
    _, emptiest = view.extremes(areas_mm2)
    remaining = areas_mm2[emptiest] / areas_mm2[ed]
    log_change_sd = in_views.change_sd(*in_views.log_area_sd(view, "rv")[[ed, emptiest]])
    free_wall_mm = rv.border_mm[:, rv.border_mm.shape[1] // 2 :]
    strain_percent = in_views.strain_percent(curve_length_mm(free_wall_mm), view)
    values = {
        "tapse_mm": with_interval(descent_mm[deepest], np.hypot(hinge_sd_mm, _TAPSE_SD_MM)),
        "rv_fac_percent": with_interval(100 * (1 - remaining), 100 * remaining * log_change_sd),
        "rv_free_wall_strain_percent": with_interval(view.least(strain_percent), _FREE_WALL_SD_PERCENT),
        "tricuspid_descent_mm": view.resampled(descent_mm, *timing),
        "rv_area_cm2": view.resampled(areas_mm2 / 100, *timing),
        "rv_free_wall_percent": view.resampled(strain_percent, *timing),
    }
    return Measures.of(values, rv_long_axis=_CONVENTION), tuple(in_views.unclear_border_flags(view, "rv"))


def lateral_descent_mm(view: View) -> np.ndarray:
    """(frames,) of the lateral hinge since ED, along the line from there to the apex at ED."""
    ed = view.phases[0]
    rv = view.neighbours["rv"]
    hinge_mm = rv.hinges_mm[:, 1]
    to_apex_mm = rv.tip_mm[ed] - hinge_mm[ed]
    return (hinge_mm - hinge_mm[ed]) @ to_apex_mm / np.linalg.norm(to_apex_mm)

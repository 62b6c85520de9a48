"""Longitudinal strain and its rate in the AHA segments that the long-axis views cross."""

from collections.abc import Mapping

import numpy as np

from lvtrack.measures import in_views
from lvtrack.measures.wall_sliding import segment_lengths_mm
from lvtrack.model.definitions import GROUPS, SEGMENT_NAMES
from lvtrack.model.measures import HALF_INTERVAL, Measures
from lvtrack.model.views import Timing, View

_SEGMENTS = {"2ch": (1, 7, 13, 15, 10, 4), "3ch": (2, 8, 14, 16, 11, 5), "4ch": (3, 9, 14, 16, 12, 6)}
"""Their numbers, in the order of the view's border."""
_SD_PERCENT = np.repeat([9.0, 6.5, 9.0], [6, 6, 4])
"""From how well neighbouring planes agree. The error of a hinge or of the apex falls on the segment beside it."""
_CONVENTION = (
    "For segmental longitudinal strain, each wall is cut into thirds at ED, and the cuts follow the wall's texture. "
    "A segment that two views cross has their mean. It has not been compared with tagged MRI."
)


def measure_segments(midwalls_mm: Mapping[View, np.ndarray], timing: Timing) -> Measures:
    """A segment that no view crosses is NaN."""
    views = [view for view in midwalls_mm if view.neighbours]  # Release 0.2.0 did not tell one wall from the other.
    if not views:
        return Measures.of({measure.key: in_views.OLD_VIEWS for measure in GROUPS["long_axis_segments"]})
    strains = {view: in_views.strain_percent(segment_lengths_mm(view, midwalls_mm[view]), view) for view in views}
    at_es = _by_segment({view: own[view.phases[1]] for view, own in strains.items()})
    values: dict[str, object] = {
        "longitudinal_es_percent": at_es,
        "longitudinal_es_low_percent": at_es - HALF_INTERVAL * _SD_PERCENT,
        "longitudinal_es_high_percent": at_es + HALF_INTERVAL * _SD_PERCENT,
        "longitudinal_segments_percent": _curves(strains, timing),
    }
    if reason := in_views.why_no_rates(views):
        values |= dict.fromkeys(("longitudinal_peak_systolic_rate_per_s", "longitudinal_segments_rate_per_s"), reason)
    else:
        rates = {view: in_views.strain_rate_per_s(own, view) for view, own in strains.items()}
        values["longitudinal_peak_systolic_rate_per_s"] = _by_segment({v: own.min(axis=0) for v, own in rates.items()})
        values["longitudinal_segments_rate_per_s"] = _curves(rates, timing)
    return Measures.of(values, longitudinal_segments=_CONVENTION)


def _curves(by_view: Mapping[View, np.ndarray], timing: Timing) -> np.ndarray:
    """(frames, segments) from each view's (its own frames, 6)."""
    return _by_segment(
        {view: np.transpose([view.resampled(curve, *timing) for curve in own.T]) for view, own in by_view.items()}
    )


def _by_segment(by_view: Mapping[View, np.ndarray]) -> np.ndarray:
    """(..., segments) from each view's (..., 6)."""
    numbers = np.concatenate([_SEGMENTS[view.name] for view in by_view])
    belongs = numbers[:, None] == np.arange(1, len(SEGMENT_NAMES) + 1)
    counts = np.where(belongs.any(axis=0), belongs.sum(axis=0), np.nan)
    return np.concatenate(list(by_view.values()), axis=-1) @ belongs / counts

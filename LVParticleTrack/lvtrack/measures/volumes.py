"""Volumes, ejection fraction and mass, with their 90% intervals."""

import numpy as np

from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import Contours
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.measures import Measure, Measures

MYOCARDIUM_G_PER_ML = 1.05
_INTERVAL_PERCENTILES = (5, 95)


def measure_volumes(
    chamber: Chamber | Contours,
    landmarks: Landmarks | None = None,
    draws_ml: np.ndarray | None = None,
    papillary_ml: np.ndarray | float = 0.0,
    automatic: Measures | None = None,
) -> Measures:
    """`draws_ml` is `Chamber.volume_draws_ml`; `papillary_ml` (frames,) moves from the cavity to the wall.

    automatic: the volumes before any edit. ED and ES stay on its frames, while ED's cavity is the larger.
    """
    chosen = (landmarks or Landmarks()).phases
    cavity_ml = chamber.enclosed_ml("endo").sum(axis=1) - papillary_ml
    wall_ml = chamber.enclosed_ml("epi").sum(axis=1) - cavity_ml
    ed_frame, es_frame = _phases(cavity_ml, chosen, automatic)

    values = _headline(cavity_ml, wall_ml, ed_frame, es_frame)
    found: dict[str, object] = {"ed_frame": ed_frame, "es_frame": es_frame, "cavity_ml": cavity_ml, "wall_ml": wall_ml}
    if draws_ml is None:
        reason = "Only the default method has a calibrated error model."
        found |= {key: Measure(float(value), None, reason) for key, value in values.items()}
    else:
        drawn = _headline(draws_ml[..., 0] - papillary_ml, draws_ml[..., 1] + papillary_ml, ed_frame, es_frame)
        found |= {key: _with_interval(key, float(value), drawn[key]) for key, value in values.items()}

    if ed_frame == es_frame and chosen:
        reason = "ED and ES are the same frame. Choose another for one of them."
        found |= dict.fromkeys(("sv_ml", "ef_percent"), reason)
    if len(cavity_ml) == 1:
        found |= dict.fromkeys(("esv_ml", "sv_ml", "ef_percent", "es_frame"), "The cine has only one frame.")
    if np.count_nonzero(chamber.enclosed_ml("endo")[ed_frame]) == 1:
        found |= dict.fromkeys(values, "One slice does not cover the ventricle.")
    return Measures.of(
        found,
        volumes="Volumes are contour areas times the slice spacing, up to the valve plane.",
        phases="ED and ES are the frames of largest and smallest tracked cavity, unless chosen or labelled.",
        mass=f"Mass is the myocardial volume at ED times {MYOCARDIUM_G_PER_ML} g/mL.",
    )


def _phases(cavity_ml: np.ndarray, chosen: dict[str, int], automatic: Measures | None) -> tuple[int, int]:
    """The frames of ED and ES."""
    if automatic:
        ed_frame = chosen.get("ed", automatic.ed_frame)
        es_frame = chosen.get("es", automatic.es_frame or 0)
    if not automatic or cavity_ml[ed_frame] <= cavity_ml[es_frame]:
        ed_frame = chosen.get("ed", int(cavity_ml.argmax()))
        es_frame = chosen.get("es", int(cavity_ml.argmin()))
    if cavity_ml[ed_frame] <= 0:
        raise LVTrackError("No slice holds a cavity at end-diastole. Place `base` and `apex` in the left ventricle.")
    if cavity_ml[es_frame] > cavity_ml[ed_frame]:
        raise LVTrackError(f"The cavity is larger on ES frame {es_frame} than on ED frame {ed_frame}. Swap them.")
    return ed_frame, es_frame


def _headline(cavity_ml: np.ndarray, wall_ml: np.ndarray, ed_frame: int, es_frame: int) -> dict[str, np.ndarray]:
    """From curves (..., frames)."""
    edv_ml = cavity_ml[..., ed_frame]
    esv_ml = cavity_ml[..., es_frame]
    return {
        "edv_ml": edv_ml,
        "esv_ml": esv_ml,
        "sv_ml": edv_ml - esv_ml,
        "ef_percent": 100 * (1 - esv_ml / np.maximum(edv_ml, 1e-9)),
        "mass_g": wall_ml[..., ed_frame] * MYOCARDIUM_G_PER_ML,
    }


def _with_interval(key: str, value: float, draws: np.ndarray) -> Measure:
    """The interval holds the value, and nothing impossible."""
    low, high = np.percentile(draws, _INTERVAL_PERCENTILES)
    ceiling = 100.0 if key == "ef_percent" else np.inf
    return Measure(value, (float(np.clip(low, 0, value)), float(np.clip(high, value, ceiling))))

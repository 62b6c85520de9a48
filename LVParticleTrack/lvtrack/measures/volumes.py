"""Volumes, ejection fraction and mass, with their 90% intervals."""

import numpy as np

from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import Contours
from lvtrack.model.errors import LVTrackError
from lvtrack.model.landmarks import Landmarks
from lvtrack.model.measures import Measure, Measures

MYOCARDIUM_G_PER_ML = 1.05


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
    landmarks = landmarks or Landmarks()
    cavity_ml = chamber.enclosed_ml("endo").sum(axis=1) - papillary_ml
    wall_ml = chamber.enclosed_ml("epi").sum(axis=1) - cavity_ml
    chosen, extremes = (landmarks.ed_frame, landmarks.es_frame), (int(cavity_ml.argmax()), int(cavity_ml.argmin()))
    for usual in ((automatic.ed_frame, automatic.es_frame or 0) if automatic else extremes, extremes):
        ed_frame, es_frame = (frame if own is None else own for frame, own in zip(usual, chosen, strict=True))
        if cavity_ml[ed_frame] > cavity_ml[es_frame]:
            break
    if cavity_ml[ed_frame] <= 0:
        raise LVTrackError("No slice holds a cavity at end-diastole. Place `base` and `apex` in the left ventricle.")
    if cavity_ml[es_frame] > cavity_ml[ed_frame]:
        raise LVTrackError(f"The cavity is larger on ES frame {es_frame} than on ED frame {ed_frame}. Swap them.")

    values = _headline(cavity_ml, wall_ml, ed_frame, es_frame)
    found: dict[str, object] = {"ed_frame": ed_frame, "es_frame": es_frame, "cavity_ml": cavity_ml, "wall_ml": wall_ml}
    if draws_ml is None:
        reason = "Only the default method has a calibrated error model."
        found |= {name: Measure(float(value), None, reason) for name, value in values.items()}
    else:
        drawn = _headline(draws_ml[..., 0] - papillary_ml, draws_ml[..., 1] + papillary_ml, ed_frame, es_frame)
        for name, value in values.items():
            low, high = np.percentile(drawn[name], [5, 95])
            ceiling = 100.0 if name == "ef_percent" else np.inf
            found[name] = Measure(float(value), (float(np.clip(low, 0, value)), float(np.clip(high, value, ceiling))))
    if ed_frame == es_frame and chosen != (None, None):
        found |= dict.fromkeys(("sv_ml", "ef_percent"), "ED and ES are the same frame. Choose another for one of them.")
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


def _headline(cavity_ml: np.ndarray, wall_ml: np.ndarray, ed_frame: int, es_frame: int) -> dict[str, np.ndarray]:
    edv_ml, esv_ml = cavity_ml[..., ed_frame], cavity_ml[..., es_frame]
    ef_percent = 100 * (1 - esv_ml / np.maximum(edv_ml, 1e-9))
    mass_g = wall_ml[..., ed_frame] * MYOCARDIUM_G_PER_ML
    return {"edv_ml": edv_ml, "esv_ml": esv_ml, "sv_ml": edv_ml - esv_ml, "ef_percent": ef_percent, "mass_g": mass_g}

"""The method's entry point: its start, the tracking, the end slices and the checks."""

from dataclasses import replace
from functools import partial

import numpy as np

from lvtrack import observation
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Landmarks, Point
from lvtrack.model.settings import Settings
from lvtrack.published.common import diastole
from lvtrack.published.common.constants import DEFAULT_METHOD_PROGRESS
from lvtrack.published.common.end_slices import trim_ends
from lvtrack.published.common.grey_levels import flag_lost_frames
from lvtrack.published.common.segmentation import Segmentation
from lvtrack.published.imanirad2006 import constants as tuned
from lvtrack.published.imanirad2006.constants import Constants
from lvtrack.published.imanirad2006.frames import Tracker
from lvtrack.published.imanirad2006.observation import DerivativePeaks, ObservationModel
from lvtrack.published.imanirad2006.start import find_start
from lvtrack.runtime.progress import Progress, portion, silent

_BIAS = Flag(
    "method-bias",
    "This method draws inside the trabeculae, so on real scans its mass is too high and its volumes too low.",
)


def delineate(cine: Cine, landmarks: Landmarks, settings: Settings, progress: Progress) -> Delineation:
    """The result names the networks only if they gave the method its points."""
    found = segment(cine, landmarks, settings, progress).as_delineation()
    return found if is_guided(landmarks) else replace(found, model=observation.checksum())


def segment(
    cine: Cine,
    landmarks: Landmarks,
    settings: Settings,
    progress: Progress = silent,
    *,
    constants: Constants | None = None,
    model: ObservationModel = DerivativePeaks,
) -> Segmentation:
    """Track both borders. With no point in the cavity, the default method gives the ventricle's ends."""
    inherited: tuple[Flag, ...] = ()
    if not is_guided(landmarks):
        default = _default_method(cine, landmarks, settings, portion(progress, 0, DEFAULT_METHOD_PROGRESS))
        landmarks = _with_ends_of(default.lv.rings, landmarks)
        inherited = default.flags
        progress = portion(progress, DEFAULT_METHOD_PROGRESS, 1)

    track = partial(_track, settings=settings, constants=constants or Constants(), model=model)
    found = track(cine, landmarks, progress=progress)
    if cine.frames > 1 and _area_loss(found.contours) < tuned.LEAST_AREA_LOSS:
        _refuse_other_organ(cine, found.contours, settings)
    has_border_points = landmarks.outer or landmarks.endo or landmarks.epi  # They hold on frame 0.
    if not has_border_points and (first := diastole.better_start(cine, found.contours)):
        again = partial(track, progress=portion(progress, 1, 1))
        found = diastole.run_from(first, cine, landmarks, again)
    return replace(found, flags=inherited + found.flags)


def is_guided(landmarks: Landmarks) -> bool:
    in_cavity = landmarks.centre, landmarks.base, landmarks.apex
    on_first_line = landmarks.outer, landmarks.endo, landmarks.epi
    return any(in_cavity + on_first_line)


def _track(
    cine: Cine,
    landmarks: Landmarks,
    *,
    settings: Settings,
    constants: Constants,
    model: ObservationModel,
    progress: Progress,
) -> Segmentation:
    """From frame 0."""
    start = find_start(cine, landmarks)
    tracked = Tracker(cine, start, settings, constants, model).track(progress)
    found = trim_ends(cine, tracked, landmarks)
    flags = (
        *start.flags,
        *found.flags,
        *flag_lost_frames(cine, tracked),
        *diastole.flag_late_diastole(tracked),
        _BIAS,
    )
    return replace(found, flags=flags)


def _default_method(cine: Cine, landmarks: Landmarks, settings: Settings, progress: Progress) -> Delineation:
    from lvtrack.tracking import left_ventricle

    return left_ventricle.segment(cine, landmarks, settings, progress)


def _with_ends_of(contours: Contours, landmarks: Landmarks) -> Landmarks:
    """The landmarks, with `base`, `apex` and any missing `base_es` taken from these contours."""
    cavity_ml = contours.enclosed_ml("endo").sum(axis=1)
    ed_frame = int(cavity_ml.argmax())
    es_frame = int(np.where(cavity_ml > 0, cavity_ml, np.inf).argmin())

    def centres_from_base(frame: int) -> list[Point]:
        slices = np.flatnonzero(contours.present()[frame])[contours.axis.base_to_apex]
        centres_mm = contours.points_lps("endo")[frame, slices].mean(axis=1)
        return [tuple(centre_mm) for centre_mm in centres_mm.tolist()]

    at_ed = centres_from_base(ed_frame)
    base_es = landmarks.base_es or centres_from_base(es_frame)[0]
    return replace(landmarks, base=at_ed[0], apex=at_ed[-1], base_es=base_es)


def _area_loss(contours: Contours) -> float:
    """The fraction of its area that the middle of the cavity loses."""
    area_mm2 = diastole.cavity_mm2(contours)
    return float(1 - area_mm2.min() / area_mm2.max())


def _refuse_other_organ(cine: Cine, still: Contours, settings: Settings) -> None:
    """Edges cannot tell a stomach from a ventricle: refuse a still cavity if another one beats."""
    try:
        ventricle = _default_method(cine, Landmarks(), settings, silent).lv.rings
    except LVTrackError:
        return
    apart_mm = np.linalg.norm(still.centre_mm - ventricle.centre_mm, axis=-1)[still.present()]
    is_elsewhere = np.median(apart_mm) > ventricle.epi_mm.mean(axis=-1).max()
    if is_elsewhere and _area_loss(ventricle) > tuned.LEAST_AREA_LOSS:
        raise LVTrackError("The points are not in the left ventricle, but in something that does not beat. Move them.")

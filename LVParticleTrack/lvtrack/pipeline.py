"""Exam and edits to result: the one path that the command line, the Python API and Slicer all take."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lvtrack import __version__, observation
from lvtrack.editing.applying import apply_edits, draft_of, is_settled
from lvtrack.editing.importing import imported
from lvtrack.editing.keeping import kept
from lvtrack.editing.phases import phase_flags
from lvtrack.editing.valve import with_views
from lvtrack.measures.circulation import measure_circulation
from lvtrack.measures.longitudinal import measure_views
from lvtrack.measures.regional import measure_regional
from lvtrack.measures.segments import find_compass
from lvtrack.measures.volumes import measure_volumes
from lvtrack.model.checks import check_cine, check_first_labels, check_landmarks
from lvtrack.model.cine import Cine, Exam
from lvtrack.model.delineation import GIVEN, Chamber, Delineation
from lvtrack.model.edits import Edits, pack, same_points, unpack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.labels import Labels, is_interpolated, label_volume, why_no_tracking
from lvtrack.model.landmarks import Labelled, Landmarks, from_landmarks
from lvtrack.model.measures import Measures
from lvtrack.model.result import Result
from lvtrack.model.settings import Settings
from lvtrack.runtime import blas
from lvtrack.runtime.progress import Progress, portion, silent

_RATES = ("peak_ejection_rate_ml_s", "peak_filling_rate_ml_s")
_NO_VIEW, _VIEWS_UNUSED = "There is no usable long-axis view.", "These settings use no long-axis view."


def analyse(
    cine: Cine,
    landmarks: Landmarks,
    settings: Settings,
    *,
    long_axis: Sequence[Cine] = (),
    first_labels: np.ndarray | None = None,
    labels: Labels | None = None,
    follow: Sequence[Labelled] = (),
    previous: Result | None = None,
    progress: Progress = silent,
) -> Result:
    """`run`, from the parts of an exam and its edits. `first_labels` is (slices, rows, columns), for `zhu2008`."""
    packed = None if first_labels is None else pack(check_first_labels(first_labels, cine))
    edits = replace(Edits.of(landmarks), first_labels=packed, follow=tuple(follow))
    return run(Exam(cine, tuple(long_axis)), edits, settings, previous, progress, labels=labels)


@blas.on_one_thread()
def run(
    exam: Exam,
    edits: Edits,
    settings: Settings,
    previous: Result | None = None,
    progress: Progress = silent,
    *,
    labels: Labels | None = None,
    afresh: bool = False,
) -> Result:
    """Track, apply the edits and measure. The result's edits may hold more than `edits`: go on from those.

    previous: an earlier result on this very cine. What it tracked is kept unless the method's own inputs have changed,
        or `afresh`. Its accepted and drawn images are kept even then.
    labels: the user's own, to import. The corrections in `edits` apply on top of them.
    """
    cine, share = exam.short_axis, 0.3 if settings.strain or edits.follow else 1.0
    previous = previous if previous and previous.cine is cine else None
    if labels and settings.method != "particle":
        edits, labels = _starting_from(edits, labels, cine, settings), None
    alike = previous if previous and not afresh and _tracks_alike(previous, edits, settings) else None
    if alike is None:
        check_cine(cine)
    check_landmarks(edits.landmarks, cine)
    if edits.first_labels and settings.method != "zhu2008":
        raise LVTrackError("Only the method zhu2008 starts from a first-frame segmentation. Choose it, or give none.")
    if (edits.landmarks.corrections or edits.painted) and settings.method != "particle":
        raise LVTrackError(f"The method {settings.method} takes no corrections. Remove them, or use `particle`.")
    if edits.landmarks.right and not settings.rv:
        raise LVTrackError("Some points correct the right ventricle. Ask for it, with --rv, or remove them.")
    if exam.long_axis and not (settings.method == "particle" and settings.long_axis):
        raise LVTrackError("Long-axis views serve the default method, unless it is told to use none. Leave them out.")
    if alike and (labels is None or labels.lie_on(alike.tracked.lv)):
        tracked = alike.tracked if settings.rv else alike.tracked.with_rv(None)
    else:
        tracked, alike = _track_under(labels, cine, edits, settings, portion(progress, 0, share)), None
        tracked = _with_found_views(tracked, exam, edits, settings, previous)
    if not (
        alike
        and same_points(*(from_landmarks(Landmarks(view_points=e.landmarks.view_points)) for e in (edits, alike.edits)))
    ):
        tracked = with_views(tracked, edits.landmarks, settings.model.valve_mm if settings.model else (0, 0))
    edits, edited = imported(edits, labels, tracked.lv, settings.papillary) if labels else edits, tracked
    if settings.method == "particle":
        edits = _as_reviewed(edits, tracked, settings, previous) if previous else edits
        edited = apply_edits(tracked, edits, cine, settings.papillary)
    if not (alike and alike.automatic and alike.settings.papillary == settings.papillary):
        alike = None if edited is tracked else measure(exam, Edits(), settings, tracked)
    papillary = _papillary(cine, edited.lv, alike) if alike and alike.papillary is not None else None
    automatic = alike.automatic if alike else None
    result = replace(measure(exam, edits, settings, edited, papillary, automatic), tracked=tracked)
    if tracked.lv.source.any() or is_interpolated(tracked):
        result = replace(result, automatic=None)
    if settings.rv:
        from lvtrack.right import with_right

        result = with_right(result, labels, previous)
    if previous and previous.review and np.array_equal(previous.volumes.cavity_ml, result.volumes.cavity_ml):
        before_ml, now_ml = (getattr(each.measures, "rv_cavity_ml", ()) for each in (previous, result))
        same = previous.edits.same_marks(result.edits) and np.array_equal(before_ml, now_ml)
        result = replace(result, review=previous.review if same else None)
    if settings.strain or edits.follow:
        from lvtrack.measures.deformation import add_deformation

        result = add_deformation(result, edits.follow, portion(progress, share, 1))
    if previous:
        result = replace(result, history=previous.history, source=previous.source)
    progress(1.0, "Done")
    return result


def measure(
    exam: Exam,
    edits: Edits,
    settings: Settings,
    delineation: Delineation,
    papillary: np.ndarray | None = None,
    automatic: Measures | None = None,
) -> Result:
    """Every measure that needs no motion. The papillary muscles are found if they count as mass and are not given.

    automatic: the volumes before the edits, if the delineation holds any.
    """
    cine, lv, landmarks = exam.short_axis, delineation.lv, edits.landmarks
    if settings.papillary == "mass" and papillary is None:
        papillary = _papillary(cine, lv)
    papillary_ml = 0.0 if papillary is None else np.array([*map(np.count_nonzero, papillary)]) * cine.grid.voxel_ml
    automatic = automatic or measure_volumes(lv, None, lv.volume_draws_ml, papillary_ml)
    volumes = measure_volumes(lv, landmarks, lv.volume_draws_ml, papillary_ml, automatic)
    regional, doubts = measure_regional(cine, lv, landmarks, volumes)
    score = "The method gave no review score." if delineation.review_score is None else delineation.review_score
    notes = {"labels": edits.labels_note} if edits.labels_note else {}
    why_none = _NO_VIEW if settings.method == "particle" and settings.long_axis else _VIEWS_UNUSED
    lengths = measure_views(
        delineation.views, why_none, settings.strain, cine.frames, volumes.ed_frame, volumes.es_frame
    )
    measures = volumes | regional | lengths | Measures.of({"review_score": score}, **notes)
    measures |= measure_circulation(cine, lv, volumes)
    if reason := why_no_tracking(delineation):
        measures |= Measures.of(dict.fromkeys(_RATES, reason))
    phases = [volumes.ed_frame, volumes.es_frame or 0]
    flags = (*(flag for flag in cine.flags if not is_settled(flag, lv, phases)), *delineation.flags, *doubts)
    flags += tuple(phase_flags(volumes.cavity_ml, volumes.ed_frame, volumes.es_frame, landmarks))
    parts = exam, edits, settings, delineation, delineation, measures, flags, __version__, papillary
    return Result(*parts, automatic=automatic)


def _papillary(cine: Cine, lv: Chamber, earlier: Result | None = None) -> np.ndarray:
    """Found anew on the images that differ from `earlier`'s. A given image counts as it is."""
    from lvtrack.model.papillary import find_papillary

    if earlier is None or earlier.papillary is None:
        found, stale = np.zeros(cine.images.shape, bool), lv.share > 0
    else:
        stale = lv.differs_from(earlier.delineation.lv)
        found = earlier.papillary.copy() if stale.any() else earlier.papillary
    images = lv.in_step(cine).images
    for image in zip(*np.nonzero(stale), strict=True):
        given = lv.source[image] == GIVEN
        found[image] = False if given else find_papillary(images[image], lv.image_labels(image), cine.grid.pixel_mm)
    return found


def _starting_from(edits: Edits, labels: Labels, cine: Cine, settings: Settings) -> Edits:
    if settings.method != "zhu2008" or labels.frames != [0]:
        raise LVTrackError("Labels go with the default method or, if they are of frame 0 alone, with zhu2008.")
    first = label_volume(labels.images, 0, cine.grid)
    return replace(edits, first_labels=pack(first), labels_note=labels.note, labels_flags=labels.doubts(None))


def _as_reviewed(edits: Edits, tracked: Delineation, settings: Settings, previous: Result) -> Edits:
    """New tracking or paint moves no accepted or drawn image, even later if the caller goes on from its own edits."""
    was_kept = any(point.kind.startswith("keep") for point in previous.landmarks.corrections)
    same_ground = tracked is previous.tracked and edits.painted == previous.edits.painted and not was_kept
    if same_ground or previous.delineation.lv.hold is None:
        return edits
    earlier = draft_of(previous.tracked, previous.edits, previous.cine, previous.settings.papillary)
    return kept(edits, draft_of(tracked, edits, previous.cine, settings.papillary), previous.edits, earlier)


def _track_under(
    labels: Labels | None, cine: Cine, edits: Edits, settings: Settings, progress: Progress
) -> Delineation:
    """Labels that were imported earlier count as new ones do."""
    if labels is None and edits.labels_note:
        labels = Labels({image: packed for image, packed in edits.painted.items() if unpack(packed, (-1,)).any()})
    if not (labels and labels.images):
        found = _track(cine, edits, settings, progress)
        return replace(found, flags=(*edits.labels_flags, *found.flags)) if edits.first_labels else found
    from lvtrack.tracking.from_labels import track_under

    return track_under(labels, cine, edits.landmarks, lambda points: _track(cine, Edits.of(points), settings, progress))


def _with_found_views(
    tracked: Delineation, exam: Exam, edits: Edits, settings: Settings, previous: Result | None
) -> Delineation:
    """Given views come first, then those that an earlier result kept, then whatever lay beside the short axis."""
    cine, lv, kept_views = exam.short_axis, tracked.lv, previous.tracked.views if previous else ()
    cines = exam.long_axis or tuple(view.cine for view in kept_views) or cine.beside
    if not (cines and settings.long_axis) or lv.valve_point_mm is None or lv.share_spread is None:
        return tracked
    from lvtrack.tracking.long_axis.choosing import Cut, find_views

    ed = int(lv.enclosed_ml("endo").sum(axis=1).argmax())
    compass = find_compass(replace(cine, orientation_known=True), lv.rings, ed, edits.landmarks.rv_insertion)[0]
    if isinstance(compass, str):
        flag = Flag("long-axis-left-out", "The short axis has too few slices to place the long-axis views by.")
        return replace(tracked, flags=(*tracked.flags, flag))
    cuts = [Cut.of(each, lv, ed, compass.insertion_rad, compass.sense) for each in cines]
    views, flags = find_views(cuts, bool(exam.long_axis), settings.seed)
    return replace(tracked, views=views, flags=tracked.flags + flags)


def _tracks_alike(previous: Result, edits: Edits, settings: Settings) -> bool:
    """Whether the method would be given what it was given for `previous`."""
    if is_interpolated(previous.tracked) and not edits.painted:
        return False
    labels = settings.fiducials(bool(edits.first_labels))
    if settings.method == "particle":
        labels -= {"endo", "epi"}  # They are pins.
    elif previous.tracked.model in (None, observation.checksum()):  # Choosing a phase must not bring in other weights.
        labels |= {"ed", "es"}
    both = (from_landmarks(replace(each.landmarks, corrections=())) for each in (previous.edits, edits))
    given = ([point for point in points if point[0].partition("@")[0] in labels] for points in both)
    same_options = previous.settings.for_method() == settings.for_method()
    same_options &= previous.settings.long_axis == settings.long_axis
    return same_options and previous.edits.first_labels == edits.first_labels and same_points(*given)


def _track(cine: Cine, edits: Edits, settings: Settings, progress: Progress) -> Delineation:
    # Methods are imported on use, so that a run pays only for its own.
    landmarks = edits.landmarks
    if settings.method == "imanirad2006":
        from lvtrack.published import imanirad2006 as imanirad

        found = imanirad.segment(cine, landmarks, settings, progress)
        learned = not imanirad.is_guided(landmarks)
    elif settings.method == "particle":
        from lvtrack.tracking import convention, left_ventricle

        if settings.model:
            convention.check_fits(settings.model)
        tracked = replace(left_ventricle.segment(cine, landmarks, settings, progress), model=observation.checksum())
        return convention.in_convention(tracked, cine, settings.model, landmarks) if settings.model else tracked
    else:
        from lvtrack.published import zhu2008 as zhu
        from lvtrack.published.common.diastole import better_start

        if learned := edits.first_labels is None:
            start = _track(cine, edits, replace(settings, method="particle"), portion(progress, 0, 0.3))
            start = apply_edits(start, edits, cine)
            found = zhu.segment(cine, start.lv.rings, portion(progress, 0.3, 1), landmarks)
            first = better_start(cine, start.lv.rings)
            doubts = (flag for flag in start.flags if flag.frame in (None, first) or flag.code.endswith("-not-covered"))
            found = replace(found, flags=(*doubts, *found.flags))
        else:
            labels = unpack(edits.first_labels, cine.grid.shape)
            found = zhu.segment(cine, zhu.start_from_labels(labels, cine, landmarks), progress, landmarks)
    model = observation.checksum() if learned else None
    return replace(Delineation.from_lines(found.contours, flags=found.flags), model=model)

"""Imported labels as edits: where a drawn chamber ends, and which of its frames are ED and ES."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from lvtrack.editing.applying import in_view
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import BORDERS, Image
from lvtrack.model.delineation import Delineation
from lvtrack.model.edits import ON_BORDERS, Edit, Edits, Give, Offset, Paint, pack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import SHORT_AXIS, Flag
from lvtrack.model.grid import Grid
from lvtrack.model.labels import Labels, label_volume, outlines_of
from lvtrack.model.outlines import area_mm2
from lvtrack.model.polygons import traced
from lvtrack.model.settings import Settings
from lvtrack.model.structures import LV, STRUCTURES

Images = Mapping[Image, bytes]
# Experts' whole ventricles stop up to a slice short of the tracked base, and up to 3% of the cavity short of its apex.
_MOST_BASAL_SLICES = 1.5
_MOST_APICAL_CAVITY = 0.06
_LEAST_DRAWN = 0.7  # Of the slices.
_MOST_FLAGS = 2
_MOST_OFFSET_MM = 4.0
_OFFSET_PRIOR_IMAGES = 1.5
_NEAR_PHASE = 0.15  # Of the contraction.
_BOTH_PHASES = 0.7  # Of the stroke volume.


def imported(
    edits: Edits, labels: Labels, tracked: Delineation, papillary: str, view: str = SHORT_AXIS, last: bool = False
) -> Edits:
    """With the labels of one view as given images. Beyond a chamber that is drawn whole, those are empty.

    last: they replace their images' corrections, as paint does. Otherwise the corrections apply on top of them.
    """
    lv = tracked.chamber(LV, view)
    any_earlier = any(isinstance(edit.action, Paint | Give) for edit in edits.corrections)
    earlier_flags = edits.labels_flags if any_earlier else ()
    flags = list(labels.flags_against(lv))
    note = labels.note
    is_partial = False
    for key, chamber in tracked.in_view(view).items():
        drawn = labels.images if key == LV else labels.others.get(key, {})
        images = _with_ends(drawn, chamber, labels.frames, edits.painted(LV))
        edits = with_images(edits, key, view, images, chamber.grid, last)
        given = images if key == LV else {**edits.painted(key), **images}
        left_out = _left_out(given, chamber, labels.frames)
        flags += _partial_flags(left_out, drawn, key)
        if key == LV:
            is_partial = bool(left_out)
        if key == LV and len(images) > len(drawn):
            note += " Slices beyond the drawn ventricle do not count."
    flags = [*earlier_flags, *(in_view(flag, view) for flag in flags)]
    edits = replace(edits, labels_flags=tuple(dict.fromkeys(flags)))
    if view != SHORT_AXIS:
        return edits
    edits = _with_phases(replace(edits, labels_note=note), labels.frames, lv)
    return _with_offset(edits, lv, papillary, is_partial)


def as_first_labels(edits: Edits, labels: Labels, grid: Grid, settings: Settings) -> Edits:
    """With the labels as the segmentation from which `zhu2008` starts."""
    if settings.method != "zhu2008" or labels.frames != [0]:
        raise LVTrackError("Labels go with the default method or, if they are of frame 0 alone, with zhu2008.")
    first_labels = pack(label_volume(labels.images, 0, grid))
    return replace(edits, first_labels=first_labels, labels_note=labels.note, labels_flags=labels.flags_against(None))


def with_images(edits: Edits, structure: str, view: str, images: Images, grid: Grid, last: bool = True) -> Edits:
    """With those images of labels as one chamber's. `last` is as for `imported`."""
    if not last and view == SHORT_AXIS:
        return edits.with_paint_in_place({(structure, image): packed for image, packed in images.items()})
    added = []
    for (frame, index), packed in images.items():
        # A view's images are cropped anew when it is tracked again, so its labels are kept as polygons.
        action = Paint(packed) if view == SHORT_AXIS else traced(packed, index, grid, STRUCTURES[structure].has_wall)
        added.append(Edit(action, frame, index, structure, view))

    def is_replaced(edit: Edit) -> bool:
        return edit.chamber == (structure, view) and edit.image in images and isinstance(edit.action, ON_BORDERS)

    return edits.without(is_replaced).then(*added)


def _with_ends(drawn: Images, chamber: Chamber, frames: Sequence[int], lv_images: Images) -> dict[Image, bytes]:
    """In the order in which they apply: the drawn images from the middle out, then the empty ones from the ends in."""
    images: dict[Image, bytes] = {}
    slices = range(chamber.axis.slices)
    empty = pack(np.zeros(chamber.grid.shape[1:]))
    for frame in frames:
        own = [index for index in slices if (frame, index) in drawn]
        if not own:
            continue
        first, last = own[0], own[-1]
        from_the_middle = sorted(slices, key=lambda index: abs(2 * index - first - last))
        images |= {(frame, index): drawn[frame, index] for index in from_the_middle if index in own}
        beyond = [(frame, index) for index in reversed(from_the_middle) if not first <= index <= last]
        if chamber.structure.key == LV:
            images |= dict.fromkeys(beyond if _is_whole(own, chamber, frame) else (), empty)
        elif len(own) >= _LEAST_DRAWN * (chamber.share[frame].sum() - 2):
            # Its tracked ends are too unsure to judge by. It ends wherever the reader looked at the left ventricle.
            images |= dict.fromkeys((image for image in beyond if image in lv_images), empty)
    return images


def _is_whole(drawn: list[int], lv: Chamber, frame: int) -> bool:
    order = lv.axis.base_to_apex
    share = lv.share[frame, order]
    cavity_ml = lv.enclosed_ml("endo")[frame, order]
    first, last = sorted(lv.axis.rank(index) for index in (drawn[0], drawn[-1]))
    expected_slices = max(last - first + 1, share[cavity_ml > 0].sum() - 1)
    reaches_base = share[:first].sum() <= _MOST_BASAL_SLICES
    reaches_apex = cavity_ml[last + 1 :].sum() <= _MOST_APICAL_CAVITY * cavity_ml.sum()
    return bool(len(drawn) >= _LEAST_DRAWN * expected_slices and reaches_base and reaches_apex)


def _left_out(images: Images, chamber: Chamber, frames: Sequence[int]) -> dict[int, list[int]]:
    """By frame, the slices on which the method's contours still count."""
    counted = {frame: np.flatnonzero(chamber.share[frame]).tolist() for frame in frames}
    left_out = {frame: [index for index in own if (frame, index) not in images] for frame, own in counted.items()}
    return {frame: slices for frame, slices in left_out.items() if slices}


def _partial_flags(left_out: dict[int, list[int]], drawn: Images, structure: str) -> list[Flag]:
    flags = []
    for frame, slices in list(left_out.items())[:_MOST_FLAGS]:
        noun = "slices" if len(slices) > 1 else "slice"
        listed = f"{noun} {', '.join(map(str, slices))}"
        if not any(own == frame for own, _ in drawn):
            listed = "every slice"
        message = f"The labels of frame {frame} leave out {listed}, where the method's contours count."
        flags.append(Flag("labels-partial", message, frame).about(structure))
    return flags


def _with_phases(edits: Edits, frames: list[int], lv: Chamber) -> Edits:
    """With the fullest and the emptiest of those frames as ED and ES, unless they lie well away from either."""
    slices_ml = lv.enclosed_ml("endo").copy()
    tracked_stroke_ml = np.ptp(slices_ml.sum(axis=1))
    for image, packed in edits.painted().items():
        slices_ml[image] = area_mm2(outlines_of(packed, lv.grid)[0]) * lv.grid.slice_spacing_mm / 1000
    cavity_ml = slices_ml.sum(axis=1)
    ed = frames[cavity_ml[frames].argmax()]
    es = frames[cavity_ml[frames].argmin()]
    has_both = cavity_ml[ed] - cavity_ml[es] > _BOTH_PHASES * tracked_stroke_ml

    chosen = edits.landmarks.phases
    phases = dict(chosen)
    for phase, frame, distance in (("ed", ed, lv.contraction[ed]), ("es", es, 1 - lv.contraction[es])):
        if (has_both or distance < _NEAR_PHASE) and frame not in chosen.values():
            phases.setdefault(phase, frame)
    return replace(edits, landmarks=replace(edits.landmarks, ed_frame=phases.get("ed"), es_frame=phases.get("es")))


def _with_offset(edits: Edits, lv: Chamber, papillary: str, is_partial: bool) -> Edits:
    """Where the reader has left slices or a phase undrawn, those move by the reader's usual offset."""
    edits = edits.without(lambda edit: isinstance(edit.action, Offset))
    painted = edits.painted()
    drawn_frames = {frame for frame, _ in painted}
    lacks_a_phase = lv.frames > 1 and not {edits.landmarks.ed_frame, edits.landmarks.es_frame} <= drawn_frames
    if not (is_partial or lacks_a_phase):
        return edits
    endo_mm, epi_mm = (_offset_mm(painted, lv, border) for border in range(len(BORDERS)))
    if papillary == "mass":  # A cavity that is drawn round the muscles says little of the border behind them.
        endo_mm = 0.0
    return edits.with_corrections([Edit(Offset(endo_mm, epi_mm), 0, 0), *edits.corrections])


def _offset_mm(painted: Images, lv: Chamber, border: int) -> float:
    """How far outside one tracked border this reader draws."""
    differences_mm = []
    for image, packed in painted.items():
        drawn = outlines_of(packed, lv.grid)[border]
        if drawn and lv.share[image] == 1:
            tracked = lv.whole(BORDERS[border], *image)
            differences_mm.append(np.sqrt(area_mm2(drawn) / np.pi) - np.sqrt(area_mm2(tracked) / np.pi))
    if not differences_mm:
        return 0.0
    # Few images may be few mistakes rather than a habit, so they count less.
    shrinkage = len(differences_mm) / (len(differences_mm) + _OFFSET_PRIOR_IMAGES)
    return float(np.clip(shrinkage * np.median(differences_mm), -_MOST_OFFSET_MM, _MOST_OFFSET_MM))

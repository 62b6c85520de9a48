"""Edits applied to what a method found. No method runs, so a stored result can be corrected by any later release."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from lvtrack.editing import ends
from lvtrack.editing.draft import Draft
from lvtrack.editing.sketch import ENDO, EPI, Sketch
from lvtrack.editing.steps import steps_of
from lvtrack.model import outlines, polar
from lvtrack.model.cine import Cine
from lvtrack.model.contours import BORDERS, DOUBTFUL_SPREAD_MM, Image
from lvtrack.model.delineation import ACCEPTED, CORRECTED, DRAWN, GIVEN, Chamber, Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag

_SHARED_ERROR = 0.5  # Of the spread: how far all of a frame's borders err together.
_RECENT_STEPS, _MOST_REMEMBERED = 48, 128
_DRAFTS: WeakKeyDictionary[Delineation, dict[int, Draft]] = WeakKeyDictionary()
"""For each tracking, recent drafts by the hash of their steps, so that a correction takes only its own step."""


def draft_of(tracked: Delineation, edits: Edits, cine: Cine, papillary: str) -> Draft:
    steps, known, keys = steps_of(edits, cine.grid), _DRAFTS.get(tracked, {}), [hash(papillary)]
    for step in steps:
        keys.append(hash((keys[-1], step)))
    done = next((count for count in reversed(range(len(keys))) if keys[count] in known), 0)
    guide = partial(_behind_muscles, tracked.lv, cine) if papillary == "mass" else lambda image, sketch: sketch
    draft = known.get(keys[done]) or Draft.of(tracked.lv, guide)
    fresh, painted = {keys[done]: draft}, sum(step.kind in ("labels", "offset") for step in steps)
    for count, step in enumerate(steps[done:], done + 1):
        draft = draft.after(step)
        if count == painted or count > max(painted, len(steps) - _RECENT_STEPS):
            fresh[keys[count]] = draft
    used = {key: known[key] for key in (keys[0], keys[painted]) if key in known}
    _DRAFTS[tracked] = dict(list(known.items())[-_MOST_REMEMBERED:]) | used | fresh
    return draft


def apply_edits(tracked: Delineation, edits: Edits, cine: Cine, papillary: str = "cavity") -> Delineation:
    before, landmarks = tracked.lv, edits.landmarks
    if not (landmarks.corrections or landmarks.endo or landmarks.epi or edits.painted or before.source.any()):
        return tracked
    draft = draft_of(tracked, edits, cine, papillary)
    after, contraction = _chamber(draft), draft.cycle.contraction
    chosen = zip((landmarks.ed_frame, landmarks.es_frame), (contraction.argmin(), contraction.argmax()), strict=True)
    phases = [int(found) if frame is None else frame for frame, found in chosen]
    flags = [flag for flag in tracked.flags if _stands(flag, after, draft) and not is_settled(flag, after, phases)]
    imported = edits.labels_flags if edits.painted else ()
    flags += [flag for flag in imported if not is_settled(flag, after, phases, ACCEPTED)]
    flags += [flag for (code, image), flag in draft.doubts.items() if code != "slices-added" or after.share[image]]
    flags += _doubts(before, after, draft)
    return tracked.with_lv(replace(after, volume_draws_ml=redrawn_ml(before, after)), tuple(flags))


def is_settled(flag: Flag, chamber: Chamber, phases: list[int], hold: int = DRAWN) -> bool:
    """Whether the user has drawn or accepted a flag's image or, if it names a whole slice, that slice at ED and ES."""
    if chamber.hold is None or flag.slice is None:
        return False
    if (
        flag.code.endswith("-not-covered")
        and flag.frame is not None
        and chamber.source[flag.frame, flag.slice] != GIVEN
    ):
        hold = ACCEPTED  # To redraw a border says nothing of where the ventricle ends.
    return bool(np.all(chamber.hold[phases if flag.frame is None else flag.frame, flag.slice] >= hold))


def _chamber(draft: Draft) -> Chamber:
    before, grid = draft.tracked, draft.tracked.lines.grid
    centre_mm, radii_mm, spread_mm = (
        np.stack([getattr(column, name) for column in draft.columns], axis=1)
        for name in ("centre_mm", "radii_mm", "spread_mm")
    )
    radii_mm *= ((draft.share > 0) | (before.lines.share > 0))[..., None, None]
    spread = None if before.lines.spread_mm is None else spread_mm
    lines = replace(
        before.lines, centre_mm=centre_mm, endo_mm=radii_mm[:, :, 0], epi_mm=radii_mm[:, :, 1], spread_mm=spread
    )
    shapes = {
        (border, *image): shape
        for image, held in draft.held.items()
        for border, shape in zip(BORDERS, held.sketch.shapes, strict=True)
        if shape is not None
    }
    if not before.has_wall:
        shown = np.argwhere(radii_mm.any(axis=(2, 3))).tolist()
        shapes = {("endo", frame, index): draft.sketch((frame, index)).outline(ENDO) for frame, index in shown}
    valve_mm = before.valve_point_mm
    if valve_mm is not None:
        moved = np.subtract(*(ends.depths(share[:, draft.base_first]) for share in (draft.share, before.share)))
        valve_mm = valve_mm + moved[:, None] * draft.base_first.step * grid.steps_mm[:, 2]
    return replace(
        before,
        lines=lines,
        share=draft.share,
        source=np.where(draft.given, GIVEN, draft.changed * CORRECTED).astype(np.uint8),
        shapes={**before.shapes, **shapes},
        share_spread=None if before.share_spread is None else before.share_spread * ~draft.settled,
        valve_point_mm=valve_mm,
        hold=draft.hold,
    )


def _behind_muscles(tracked: Chamber, cine: Cine, image: Image, sketch: Sketch) -> Sketch:
    """Painted borders as lines that run behind the papillary muscles, like those of the other images."""
    from lvtrack.model.papillary import find_papillary

    grid = cine.grid
    cavity, whole = (outlines.fill(sketch.outline(border), grid.shape[1:], grid.pixel_mm) for border in (ENDO, EPI))
    muscle = find_papillary(cine.images[image], tracked.image_labels(image), grid.pixel_mm) & whole & ~cavity
    if not (muscle.any() and cavity.any()):
        return sketch
    behind = outlines.trace(cavity | muscle, grid.pixel_mm)
    return sketch.stretched(ENDO, outlines.sector_radii_mm(behind, sketch.centre_mm, polar.LINES))


def redrawn_ml(before: Chamber, after: Chamber) -> np.ndarray | None:
    """The method's draws, moved with the volumes and scaled by how much doubt is left on each frame."""
    if before.volume_draws_ml is None:
        return None
    volumes_ml, doubts = [], []
    for chamber in (before, after):
        lines = chamber.lines
        radii_mm = np.stack([lines.endo_mm, lines.epi_mm], axis=2)
        spread_mm = 1.0 if lines.spread_mm is None else lines.spread_mm
        of_borders = np.einsum("fsb,fs->fb", 2 * np.pi * np.mean(radii_mm * spread_mm, axis=-1), chamber.share)
        share_spread = 0.0 if chamber.share_spread is None else chamber.share_spread[..., None]
        doubts.append(np.hypot(_SHARED_ERROR * of_borders, np.sum(polar.area_mm2(radii_mm) * share_spread, axis=1)))
        volumes_ml.append(np.column_stack([chamber.enclosed_ml(border).sum(axis=1) for border in BORDERS]))
    scale = np.where(doubts[0] > 0, doubts[1] / np.maximum(doubts[0], 1e-9), 1)
    enclosed_ml = volumes_ml[1] + (before.volume_draws_ml @ [[1, 1], [0, 1]] - volumes_ml[0]) * scale
    return np.maximum(enclosed_ml @ [[1, -1], [0, 1]], 0).astype(np.float32)


def _stands(flag: Flag, chamber: Chamber, draft: Draft) -> bool:
    """Whether a method's doubt outlives edits that stop short of drawing or accepting its image."""
    if flag.slice is None:
        return True
    if flag.frame is None:
        return bool(chamber.share[:, flag.slice].any() or not draft.tracked.share[:, flag.slice].any())
    image, spread_mm = (flag.frame, flag.slice), chamber.lines.spread_mm
    if flag.code == "doubtful-border" and spread_mm is not None and chamber.source[image] and chamber.share[image]:
        return bool(np.percentile(spread_mm[image], 75, axis=-1).max() > DOUBTFUL_SPREAD_MM)
    shortened = flag.code.endswith("-not-covered") and chamber.share[image] < draft.tracked.share[image]
    return not (draft.settled[image] and (flag.code == "doubtful-end" or shortened or not chamber.share[image]))


def _doubts(before: Chamber, after: Chamber, draft: Draft) -> Iterator[Flag]:
    counts = after.share > 0
    gaps = (
        ~counts & np.logical_or.accumulate(counts, axis=1) & np.logical_or.accumulate(counts[:, ::-1], axis=1)[:, ::-1]
    )
    for frame, index in np.argwhere(gaps & draft.given):
        raise LVTrackError(
            f"Slice {index} is erased on frame {frame}, between slices that count. Paint it again, or undo."
        )
    kept = (before.source > 0) & (after.source == 0)
    for code, images, what in (
        (
            "slice-gap",
            gaps & (draft.hold < ACCEPTED) & (draft.settled | (draft.hold > 0)),
            "does not count, between slices that do",
        ),
        ("correction-kept", kept, "keeps a correction that release 0.1.0 saved. Track to drop it"),
    ):
        for frame, index in np.argwhere(images)[:1].tolist():
            yield Flag(code, f"Slice {index} on frame {frame} {what}.", frame, index)

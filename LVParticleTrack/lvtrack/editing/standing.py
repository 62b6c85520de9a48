"""Which flags still stand once a chamber has been edited, and which its edits raise."""

from collections.abc import Iterator, Sequence

import numpy as np

from lvtrack.editing.draft import Draft
from lvtrack.model.chamber import ACCEPTED, DRAWN, FREE, GIVEN, TRACKED, Chamber
from lvtrack.model.contours import DOUBTFUL_SPREAD_MM
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.left_ventricle import LeftVentricle


def is_settled(flag: Flag, chamber: Chamber, phases: Sequence[int], hold: int = DRAWN) -> bool:
    """Whether the user has drawn or accepted a flag's image or, if it names a whole slice, that slice at ED and ES."""
    if chamber.hold is None or flag.slice is None:
        return False
    if flag.frame is None:
        return bool(np.all(chamber.hold[list(phases), flag.slice] >= hold))
    image = flag.frame, flag.slice
    if _is_about_coverage(flag) and chamber.source[image] != GIVEN:
        hold = ACCEPTED  # To redraw a border says nothing of where the ventricle ends.
    return bool(chamber.hold[image] >= hold)


def outlives_edits(flag: Flag, chamber: Chamber, draft: Draft) -> bool:
    """Whether a method's flag stands after edits that stop short of drawing or accepting its image."""
    if flag.slice is None:
        return True
    if flag.frame is None:
        was_dropped = draft.start.share[:, flag.slice].any() and not chamber.share[:, flag.slice].any()
        return not was_dropped
    image = flag.frame, flag.slice
    if flag.kind == "doubtful-border" and chamber.source[image] != TRACKED and chamber.share[image]:
        spread_mm = draft.spread_mm(image)
        return bool(np.percentile(spread_mm, 75, axis=-1).max() > DOUBTFUL_SPREAD_MM)
    if not draft.share_fixed[image]:
        return True
    was_shortened = _is_about_coverage(flag) and chamber.share[image] < draft.start.share[image]
    return bool(chamber.share[image]) and flag.kind != "doubtful-end" and not was_shortened


def flags_of_edits(chamber: Chamber, draft: Draft) -> Iterator[Flag]:
    """Raises where a given image leaves a gap in the chamber."""
    for (code, image), flag in draft.flags.items():
        if code != "slices-added" or chamber.share[image]:
            yield flag

    counts = chamber.share > 0
    counts_before = np.logical_or.accumulate(counts, axis=1)
    counts_after = np.logical_or.accumulate(counts[:, ::-1], axis=1)[:, ::-1]
    gaps = ~counts & counts_before & counts_after
    for frame, index in np.argwhere(gaps & draft.given):
        raise LVTrackError(
            f"Slice {index} is erased on frame {frame}, between slices that count. Paint it again, or undo."
        )
    by_the_user = (draft.share_fixed | (draft.hold > FREE)) & (draft.hold < ACCEPTED)
    yield from _first("slice-gap", gaps & by_the_user, "does not count, between slices that do")
    if isinstance(chamber, LeftVentricle):
        left_over = (draft.start.source != TRACKED) & (chamber.source == TRACKED)
        yield from _first("correction-kept", left_over, "keeps a correction that release 0.1.0 saved. Track to drop it")


def _is_about_coverage(flag: Flag) -> bool:
    return flag.code.endswith("-not-covered")


def _first(code: str, images: np.ndarray, what: str) -> Iterator[Flag]:
    for frame, index in np.argwhere(images)[:1].tolist():
        yield Flag(code, f"Slice {index} on frame {frame} {what}.", frame, index)

"""A chamber's edits, applied in order. Recent drafts are remembered, so that a correction takes only its own step."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate, groupby
from weakref import WeakKeyDictionary

from lvtrack.editing import effects
from lvtrack.editing.draft import Draft
from lvtrack.editing.radial import RadialSketch
from lvtrack.editing.sketch import ENDO, EPI, Sketch
from lvtrack.model import outlines, polar
from lvtrack.model.chamber import Chamber
from lvtrack.model.cine import Cine
from lvtrack.model.contours import Image
from lvtrack.model.edits import Edit, Given, Offset, Paint, Pin, Place

_RECENT_STEPS, _MOST_REMEMBERED = 48, 128
_DRAFTS: WeakKeyDictionary[object, dict[int, Draft]] = WeakKeyDictionary()
"""For each tracking, drafts by the hash of their start and their steps."""


def replayed(start: Chamber, edits: Sequence[Edit], muscles_in: Cine | None, tracking: object) -> Draft:
    """muscles_in: the images, if the papillary muscles count as mass. tracking: drafts are forgotten with this."""
    steps = _steps(edits)
    keys = list(accumulate(steps, lambda key, step: hash((key, step)), initial=hash((start, muscles_in is None))))
    known = _DRAFTS.get(tracking, {})
    done = max((count for count, key in enumerate(keys) if key in known), default=0)
    for_followers = partial(_behind_muscles, start, muscles_in) if muscles_in else None
    draft = known.get(keys[done]) or Draft.of(start, for_followers)

    # An import is many steps, on top of which the user goes on: the draft that ends it is worth keeping for good.
    imported = sum(isinstance(step[0].action, Given | Offset) for step in steps)
    used = {key: known[key] for key in (keys[0], keys[imported]) if key in known}
    used[keys[done]] = draft
    for count, step in enumerate(steps[done:], done + 1):
        draft = effects.after(draft, step)
        if count == imported or count > max(imported, len(steps) - _RECENT_STEPS):
            used[keys[count]] = draft
    _DRAFTS[tracking] = dict(list(known.items())[-_MOST_REMEMBERED:]) | used
    return draft


def _steps(edits: Sequence[Edit]) -> list[tuple[Edit, ...]]:
    """An offset comes first. Pins that follow one another on one image are met together."""
    edits = [edit for edit in edits if not isinstance(edit.action, Place) and edit.action != Paint(b"")]
    edits.sort(key=lambda edit: not isinstance(edit.action, Offset))

    def step_of(numbered: tuple[int, Edit]) -> object:
        number, edit = numbered
        return (edit.image, edit.only_here) if isinstance(edit.action, Pin) else number

    return [tuple(edit for _, edit in step) for _, step in groupby(enumerate(edits), step_of)]


def _behind_muscles(start: Chamber, cine: Cine, image: Image, sketch: Sketch) -> Sketch:
    """Given borders as lines that run behind the papillary muscles, like those of the other images."""
    from lvtrack.model.papillary import find_papillary

    assert isinstance(sketch, RadialSketch)
    size, pixel_mm = cine.grid.shape[1:], cine.grid.pixel_mm
    cavity, whole = (outlines.fill(sketch.outline(border), size, pixel_mm) for border in (ENDO, EPI))
    muscle = find_papillary(cine.images[image], start.image_labels(image), pixel_mm) & whole & ~cavity
    if not (muscle.any() and cavity.any()):
        return sketch
    behind = outlines.trace(cavity | muscle, pixel_mm)
    return sketch.stretched(ENDO, outlines.sector_radii_mm(behind, sketch.centre_mm, polar.LINES))

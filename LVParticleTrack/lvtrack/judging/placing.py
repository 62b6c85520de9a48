"""Where a file's regions belong: in which layout, on which frame, and which way round.

Every question is put in one way. The regions are matched with the tracked heart as they lie, and as they might lie
instead. The other placing wins if it misses the heart by clearly less, and the images' own contrast agrees.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lvtrack.judging.contrast import contrast, voxels_of
from lvtrack.judging.names import suggested_phase
from lvtrack.judging.reference import Move, Reference, TrackedHeart
from lvtrack.judging.roles import Match
from lvtrack.model.cine import Cine
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.segments import Layout, Region, Sheet, listed, sampled

# Ratios of misfits. Experts' labels miss the other phase 1.8 times as much as their own or more, and their own no
# more than 1.1 times as much as any frame. Turned, they miss it at least 1.2 times as much.
_CLEARLY = 1.15
_FAR = 1.6  # For a nearby frame or slice, which a reader who draws tightly or generously may fit a little better.
_BEYOND_DOUBT = 2.2  # Contrast is then not asked: a thick heart has little at ES.
_BY_CHANCE = 1.0  # Added for a single slice, and less for more.

_LEAST_MISFIT = 0.02  # What pixels alone may cause.
_FOUND_AGREEMENT = 0.78


@dataclass(frozen=True, eq=False)
class Placing:
    """Regions on one frame's images (slices, rows, columns) and on its reference."""

    regions: tuple[Region, ...]
    reference: Reference
    images: np.ndarray
    cine: Cine

    @classmethod
    def on(cls, regions: tuple[Region, ...], frame: int, heart: TrackedHeart, cine: Cine) -> "Placing":
        return cls(regions, heart.at(frame), cine.images[frame], cine)

    @cached_property
    def match(self) -> Match:
        return Match(self.regions, self.reference)

    @property
    def misfit(self) -> float:
        return 1 - self.match.agreement + _LEAST_MISFIT

    @cached_property
    def contrast(self) -> float:
        return contrast(self.images, voxels_of(self.match.roles, self.cine.grid))

    def moved(self, move: Move) -> "Placing":
        """The heart is moved under the regions, which comes to the same as moving them."""
        return Placing(self.regions, self.reference.moved(move), move(self.images), self.cine)

    def beats(self, other: "Placing", ratio: float = _CLEARLY) -> bool:
        by_chance = _BY_CHANCE / len({region.slice for region in self.regions}) ** 2
        closer_by = other.misfit / self.misfit - by_chance
        if self.match.agreement < _FOUND_AGREEMENT or closer_by < ratio:
            return False
        return closer_by > _BEYOND_DOUBT or self.contrast >= other.contrast


def best_layout(layouts: Sequence[Layout], heart: TrackedHeart, cine: Cine) -> Layout:
    if len(layouts) == 1 or not all(layout.sheets for layout in layouts):
        return layouts[0]

    def misfit(layout: Layout) -> float:
        placings = [Placing.on(sheet.regions, sheet.likeliest_frame, heart, cine) for sheet in sampled(layout.sheets)]
        return float(np.mean([placing.misfit for placing in placings]))

    misfits = {layout: misfit(layout) for layout in layouts}
    best = min(layouts, key=lambda layout: misfits[layout])
    for other in layouts:
        is_as_good = misfits[other] < _CLEARLY * misfits[best] and misfits[best] < 1 - _FOUND_AGREEMENT
        if is_as_good and _slices(other) != _slices(best):
            raise LVTrackError(
                "The labels' file does not say from which end it counts the slices, and they fit the heart as well "
                "from either. Draw more slices, or save them with their positions."
            )
    return best


def frame_of(sheet: Sheet, heart: TrackedHeart, cine: Cine) -> tuple[int, list[Flag]]:
    """The frame that it states or, failing that, the one that it fits."""
    if sheet.frame is not None:
        return sheet.frame, []
    placings = [Placing.on(sheet.regions, frame, heart, cine) for frame in range(cine.frames)]
    phase = suggested_phase(sheet.name)
    named = [heart.phases[phase]] if phase == "es" else []
    likely = (frame for frame in (*named, *sheet.likely_frames) if _better_frame(placings, frame, heart) is None)
    frame = next(likely, None)
    if frame is None:
        least_misfit = min(placing.misfit for placing in placings)
        frame, *rivals = (n for n, placing in enumerate(placings) if placing.misfit < _CLEARLY * least_misfit)
        if rivals or cine.frames > 2:
            raise LVTrackError(
                f"Some labels were given without their frame. They do not fit frame {sheet.likely_frames[0]}, but "
                f"{listed('frame', [frame, *rivals])} or one near. Give each its frame, as in es.nii.gz@{frame}."
            )
    if frame in sheet.likely_frames:
        return frame, []
    message = f"Some labels were given without their frame. They fit frame {frame}, and were taken for that."
    return frame, [Flag("labels-other-frame", message, frame)]


def misplacement_flags(placing: Placing, frame: int, heart: TrackedHeart) -> list[Flag]:
    """Refuses regions that belong the other way round."""
    turned = {how: placing.moved(turn) for how, turn in turns(placing.cine.grid.shape)}
    how = min(turned, key=lambda how: turned[how].misfit)
    on_frames = [Placing.on(placing.regions, other, heart, placing.cine) for other in range(placing.cine.frames)]
    shifted = [placing.moved(_shift(step)) for step in (1, -1)]
    best = min([turned[how], *on_frames, *shifted], key=lambda each: each.misfit)

    if best is turned[how] and best.beats(placing):
        raise wrong_way_round(how)
    if best in shifted and best.beats(placing, _FAR):
        message = f"The labels of frame {frame} fit far better one slice along. Check their position."
        return [Flag("labels-other-slice", message, frame)]
    if (better := _better_frame(on_frames, frame, heart)) is not None:
        message = f"The labels given for frame {frame} fit frame {better} far better. Check which they were drawn on."
        return [Flag("labels-other-frame", message, frame)]
    return []


def wrong_way_round(how: str) -> LVTrackError:
    return LVTrackError(f"The labels do not lie on this heart, but would {how}. Save them with the cine's orientation.")


def turns(shape: tuple[int, int, int]) -> Iterator[tuple[str, Move]]:
    """Each way in which labels are often misplaced, in words, with the move that undoes it."""

    def turn(flipped_axes: tuple[int, ...], swapped: bool = False) -> Move:
        return lambda volume: np.flip(volume.swapaxes(1, 2) if swapped else volume, flipped_axes)

    yield "with their slices in reverse order", turn((0,))
    for slices, also in (((), ""), ((0,), ", with their slices in reverse order")):
        yield f"if mirrored{also}", turn((*slices, 1))
        yield f"if mirrored across{also}", turn((*slices, 2))
        yield f"if turned by half{also}", turn((*slices, 1, 2))
        if shape[1] == shape[2]:
            yield f"with rows and columns swapped{also}", turn(slices, swapped=True)


def _better_frame(placings: Sequence[Placing], frame: int, heart: TrackedHeart) -> int | None:
    """A frame that the regions fit clearly better. `placings` has one for each frame."""
    best = int(np.argmin([placing.misfit for placing in placings]))
    is_other_phase = abs(heart.lv.contraction[best] - heart.lv.contraction[frame]) > 0.5
    ratio = _CLEARLY if is_other_phase else _FAR
    return best if placings[best].beats(placings[frame], ratio) else None


def _shift(step: int) -> Move:
    return lambda volume: volume[np.clip(np.arange(len(volume)) + step, 0, len(volume) - 1)]


def _slices(layout: Layout) -> list[list[int]]:
    return [[region.slice for region in sheet.regions] for sheet in layout.sheets]

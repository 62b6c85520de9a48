"""A user's own labels, on the cine's grid and in our numbering."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import ceil
from typing import NamedTuple

import numpy as np

from lvtrack.model import outlines
from lvtrack.model.chamber import GIVEN, Chamber
from lvtrack.model.contours import CAVITY, MYOCARDIUM, Image
from lvtrack.model.delineation import Delineation
from lvtrack.model.dice import dice
from lvtrack.model.edits import Edits, unpack
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.grid import Grid

BARE_CAVITY = 3
"""In a given image, a cavity whose wall is left to the method."""
NOT_TRACKED = "not-tracked"
"""The flag of a delineation that was interpolated between labelled frames."""
# Dice with the tracked ventricle. Experts' labels pass 0.9, or 0.8 for a cavity. Another heart's reach 0.83.
_SAME_PLACE_DICE = 0.65
_AGREED_DICE = 0.85
_AGREED_CAVITY_DICE = 0.75
# Experts' labels fit the images by over 0.6, or 0.53 for a cavity alone. Nearly all of another heart's fit by less.
_NO_FIT = 0.42
_SOUND_FIT = 0.52
_SAMPLED_FRAMES = 3


class _Overlap(NamedTuple):
    """Of one frame's labelled slices with the tracking."""

    dice: float
    frame: int
    has_wall: bool

    @property
    def agrees(self) -> bool:
        return self.dice > (_AGREED_DICE if self.has_wall else _AGREED_CAVITY_DICE)


@dataclass(frozen=True)
class Labels:
    """images: the left ventricle's packed labels, on each image that has any.

    note: which label was taken for what.
    fit: how well they part blood from wall in the images, from 0 to 1.
    others: the same for each further structure that was asked for, by its key. Their cavities are numbered 1.
    """

    images: Mapping[Image, bytes]
    note: str = ""
    flags: tuple[Flag, ...] = ()
    fit: float = 1.0
    others: Mapping[str, Mapping[Image, bytes]] = field(default_factory=dict)

    @property
    def frames(self) -> list[int]:
        return sorted({frame for frame, _ in self.images})

    def few(self) -> dict[Image, bytes]:
        """The images of the sampled frames."""
        frames = sampled_frames(self.frames)
        return {image: packed for image, packed in self.images.items() if image[0] in frames}

    def lie_on(self, tracked: Chamber) -> bool:
        return self._worst_overlap(tracked).dice > _SAME_PLACE_DICE

    def check_fit(self) -> None:
        """For labels that miss the tracked ventricle, and so must stand on the images alone."""
        if self.fit < _NO_FIT:
            raise LVTrackError(
                "The labels do not lie on this heart: the images show no blood and wall under them, and they miss the "
                "tracked ventricle. Check that they were drawn on this study, and saved with its geometry."
            )

    def flags_against(self, tracked: Chamber | None) -> tuple[Flag, ...]:
        """Their flags, with one if they differ much from the images or the method. Raises if from both."""
        overlap = self._worst_overlap(tracked) if tracked else None
        agrees = overlap is None or overlap.agrees
        if agrees and self.fit > _SOUND_FIT:
            return self.flags
        if not agrees and all(flag.code != "labels-other-frame" for flag in self.flags):
            self.check_fit()
        message = "The labels lie far from the borders that the images show. Check that they belong to this study."
        return (*self.flags, Flag("labels-disagree", message, overlap.frame if overlap else self.frames[0]))

    def _worst_overlap(self, tracked: Chamber) -> _Overlap:
        overlaps = []
        for frame in {frame for frame, _ in self.few()}:
            cavity, wall = masks(label_volume(self.images, frame, tracked.grid))
            given = cavity | wall
            slices = given.any(axis=(1, 2))
            tracked_labels = tracked.whole_labels(frame)[slices]
            found = tracked_labels > 0 if wall.any() else tracked_labels == CAVITY
            overlaps.append(_Overlap(dice(given[slices], found), frame, bool(wall.any())))
        return min(overlaps)


def sampled_frames(frames: list[int]) -> list[int]:
    """A few, evenly spread, which stand for all."""
    return frames[:: ceil(len(frames) / _SAMPLED_FRAMES)]


def with_imported(labels: Labels | None, edits: Edits) -> Labels | None:
    """The left ventricle's labels from any earlier import, and then these. None if there are none."""
    earlier = edits.painted() if edits.labels_note else {}
    images = {image: packed for image, packed in earlier.items() if unpack(packed, (-1,)).any()}
    labels = replace(labels, images={**images, **labels.images}) if labels else Labels(images)
    return labels if labels.images else None


def is_interpolated(delineation: Delineation) -> bool:
    return any(flag.code == NOT_TRACKED for flag in delineation.flags)


def why_no_tracking(delineation: Delineation) -> str | None:
    """The reason why nothing can be read from the course of the cycle, or None if it can."""
    every_frame_is_labelled = (delineation.lv.source == GIVEN).any(axis=1).all()
    if is_interpolated(delineation) and not every_frame_is_labelled:
        return "The frames between the labelled ones were not tracked."
    return None


def masks(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cavity and the wall of given labels."""
    return (labels == CAVITY) | (labels == BARE_CAVITY), labels == MYOCARDIUM


def label_volume(images: Mapping[Image, bytes], frame: int, grid: Grid) -> np.ndarray:
    """(slices, rows, columns) one frame's packed images, with 0 between."""
    volume = np.zeros(grid.shape, np.uint8)
    for index in range(len(volume)):
        if (frame, index) in images:
            volume[index] = unpack(images[frame, index], grid.shape[1:])
    return volume


@lru_cache(1024)  # An import reads each image several times, and saving reads it again.
def outlines_of(packed: bytes, grid: Grid) -> tuple[outlines.Outline, outlines.Outline | None]:
    """A given image's exact endocardium and epicardium. The second is None where it is left to the method."""
    labels = unpack(packed, grid.shape[1:])
    rows, columns = outlines.box(labels)
    window = labels[rows, columns]
    corner_mm = np.array([columns.start, rows.start]) * grid.pixel_mm

    def traced(mask: np.ndarray) -> outlines.Outline:
        return outlines.shifted(outlines.trace(mask, grid.pixel_mm), corner_mm)

    cavity, wall = masks(window)
    return traced(cavity), None if BARE_CAVITY in window else traced(cavity | wall)

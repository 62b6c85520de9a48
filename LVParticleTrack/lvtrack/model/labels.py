"""A user's own labels, on the cine's grid and in our numbering."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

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
_SAME_HEART, _AGREED, _AGREED_CAVITY = 0.65, 0.85, 0.75
"""Dice with the tracked ventricle. Experts' labels pass 0.9, or 0.8 for a cavity. Another heart's reach 0.83."""
_NO_FIT, _SOUND_FIT = 0.42, 0.52
"""Experts' labels fit by over 0.6, or 0.53 for a cavity alone. Nearly all of another heart's fit by under 0.42."""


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
        """The images of up to three frames, which stand for all."""
        frames = self.frames[:: -(-len(self.frames) // 3)]
        return {image: packed for image, packed in self.images.items() if image[0] in frames}

    def lie_on(self, tracked: Chamber) -> bool:
        return self._overlap(tracked)[0] > _SAME_HEART

    def check_fit(self) -> None:
        """For labels that miss the tracked ventricle, and so must stand on the images alone."""
        if self.fit < _NO_FIT:
            raise LVTrackError(
                "The labels do not lie on this heart: the images show no blood and wall under them, and they miss the "
                "tracked ventricle. Check that they were drawn on this study, and saved with its geometry."
            )

    def flags_against(self, tracked: Chamber | None) -> tuple[Flag, ...]:
        """Their flags, with one if they differ much from the images or the method. Raises if from both."""
        score, frame, walled = self._overlap(tracked) if tracked else (1, self.frames[0], True)
        agreed = score > (_AGREED if walled else _AGREED_CAVITY)
        if not (agreed or any(flag.code == "labels-other-frame" for flag in self.flags)):
            self.check_fit()
        message = "The labels lie far from the borders that the images show. Check that they belong to this study."
        return (
            self.flags if agreed and self.fit > _SOUND_FIT else (*self.flags, Flag("labels-disagree", message, frame))
        )

    def _overlap(self, tracked: Chamber) -> tuple[float, int, bool]:
        """The worst Dice with the tracking on a frame's labelled slices; that frame; and whether it has a wall."""
        scores = []
        for frame in {frame for frame, _ in self.few()}:
            cavity, wall = masks(label_volume(self.images, frame, tracked.grid))
            drawn = (cavity | wall).any(axis=(1, 2))
            theirs, ours = (cavity | wall)[drawn], tracked.whole_labels(frame)[drawn]
            ours = ours > 0 if wall.any() else ours == CAVITY
            scores.append((dice(theirs, ours), frame, bool(wall.any())))
        return min(scores)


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
    guessed = is_interpolated(delineation) and not (delineation.lv.source == GIVEN).any(axis=1).all()
    return "The frames between the labelled ones were not tracked." if guessed else None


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
    box = outlines.box(labels)
    cavity, wall = masks(labels[box])
    corner_mm = np.array([box[1].start, box[0].start]) * grid.pixel_mm
    endo, epi = (tuple(loop + corner_mm for loop in outlines.trace(m, grid.pixel_mm)) for m in (cavity, cavity | wall))
    return endo, None if BARE_CAVITY in labels[box] else epi

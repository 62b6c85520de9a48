"""Everything that one run found."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from lvtrack.model.cine import Cine, Exam
from lvtrack.model.contours import MYOCARDIUM, RIGHT_CAVITY, Contours, Image
from lvtrack.model.delineation import ACCEPTED, Delineation
from lvtrack.model.edits import Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import Flag
from lvtrack.model.landmarks import Labelled, Landmarks, from_landmarks
from lvtrack.model.measures import Measures
from lvtrack.model.motion import Motion
from lvtrack.model.outline_points import with_painted_images
from lvtrack.model.provenance import HistoryEntry, Source
from lvtrack.model.settings import Settings


class ImageState(IntEnum):
    TRACKED, DOUBTFUL, EDITED, ACCEPTED = range(4)


@dataclass(frozen=True)
class Review:
    """Who reviewed a result, as they typed it. `time` is ISO 8601 with its zone, and by default now."""

    reader: str = ""
    time: str = field(default_factory=lambda: datetime.now().astimezone().isoformat(timespec="seconds"))
    comment: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.time, datetime):
            object.__setattr__(self, "time", self.time.astimezone().isoformat(timespec="seconds"))
        if not all(isinstance(text, str) for text in vars(self).values()):
            raise LVTrackError("Give a review's reader, time and comment as text.")


@dataclass(frozen=True, eq=False)
class Result:
    """The inputs of a run and all that derives from them.

    tracked: what the method found. delineation: the same with the edits applied.
    flags: the reader's, the method's and the measures' doubts together.
    version, date: the release that took the measures, and the day (ISO 8601) where that is known.
    papillary: (frames, slices, rows, columns) bool, where the papillary muscles count as mass.
    motion: with `settings.strain` or followed points, unless the cine has one frame.
    tracks_mm: each followed point's label with its LPS positions (frames, 3).
    automatic: the volumes as tracked, before any edit. None where that is not known.
    review: set it with `dataclasses.replace` before saving. A later change to the contours drops it.
    history: its earlier saves, oldest first.
    source: the folder that it, or the result that it corrects, was loaded from. It is not stored.
    """

    exam: Exam
    edits: Edits
    settings: Settings
    tracked: Delineation
    delineation: Delineation
    measures: Measures
    flags: tuple[Flag, ...]
    version: str
    papillary: np.ndarray | None = None
    motion: Motion | None = None
    tracks_mm: tuple[tuple[str, np.ndarray], ...] = ()
    automatic: Measures | None = None
    review: Review | None = None
    date: str = field(default_factory=lambda: datetime.now().date().isoformat())
    history: tuple[HistoryEntry, ...] = ()
    source: Source | None = None

    @property
    def cine(self) -> Cine:
        return self.exam.short_axis

    @property
    def landmarks(self) -> Landmarks:
        return self.edits.landmarks

    @property
    def contours(self) -> Contours:
        return self.delineation.contours

    @cached_property
    def volumes(self) -> Measures:
        return self.measures.group("volumes")

    @cached_property
    def regional(self) -> Measures:
        return self.measures.group("regional")

    @cached_property
    def strain(self) -> Any:
        return self.measures.strain_by_direction()

    @property
    def guides(self) -> dict[str, int]:
        """How many the user gave of each kind of thing that shaped the borders."""
        edits, fiducials = self.edits, self.settings.fiducials(bool(self.edits.first_labels))
        counts = {
            "first-frame segmentation": int(edits.first_labels is not None),
            "fiducial": sum(label in fiducials for label, _ in from_landmarks(self.landmarks)),
            "correction point": sum(point.kind not in ("paint", "offset") for point in self.landmarks.corrections),
            "right-ventricular point": len(self.landmarks.right),
            "long-axis point": len(self.landmarks.view_points),
            "given image" if edits.labels_note else "painted image": len(edits.painted),
        }
        return {kind: count for kind, count in counts.items() if count}

    @cached_property
    def image_states(self) -> np.ndarray:
        """(frames, slices) of `ImageState`. An image is doubtful while a flag names it, even if it was edited."""
        lv = self.delineation.lv
        states = np.where(lv.source > 0, ImageState.EDITED, ImageState.TRACKED)
        for flag in (flag for flag in self.flags if flag.slice is not None):
            states[lv.source[:, flag.slice] == 0 if flag.frame is None else flag.frame, flag.slice] = (
                ImageState.DOUBTFUL
            )
        return states if lv.hold is None else np.where(lv.hold == ACCEPTED, ImageState.ACCEPTED, states)

    def labels(self, frame: int, with_right: bool = True) -> np.ndarray:
        """(slices, rows, columns) uint8 on the cine's grid: 1 cavity, 2 myocardium, 3 any right ventricle."""
        return np.array([self.image_labels((frame, index), with_right) for index in range(self.cine.slices)])

    def image_labels(self, image: Image, with_right: bool = True) -> np.ndarray:
        labels = self.delineation.lv.image_labels(image)
        if self.papillary is not None:
            labels[self.papillary[image]] = MYOCARDIUM
        if with_right and (rv := self.delineation.rv) and rv.share[image]:
            labels[(rv.image_labels(image) > 0) & (labels == 0)] = RIGHT_CAVITY
        return labels

    def points_used(self) -> list[Labelled]:
        """A point list that repeats the run. It holds the painted images as outlines, unless they are too many."""
        return with_painted_images(self.edits, self.cine.grid) or from_landmarks(self.landmarks)

"""The chamber at which a change is aimed, and what every change asks of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from lvtrack.editing.applying import ChamberKey, Editor
from lvtrack.editing.draft import Draft
from lvtrack.editing.keeping import kept, without
from lvtrack.model.chamber import Chamber
from lvtrack.model.contours import BORDERS, Image
from lvtrack.model.edits import Action, Edit, Edits
from lvtrack.model.errors import LVTrackError
from lvtrack.model.flags import SHORT_AXIS
from lvtrack.model.grid import Grid
from lvtrack.model.result import Result
from lvtrack.model.structures import LV


@dataclass(frozen=True, eq=False)
class Target:
    """It reads the contours from `edits`, so several changes may be made before the next result."""

    edits: Edits
    result: Result
    structure: str
    view: str

    @property
    def key(self) -> ChamberKey:
        return self.structure, self.view

    @property
    def tracked(self) -> Chamber:
        return self.result.tracked.delineation.chamber(*self.key)

    @property
    def grid(self) -> Grid:
        return self.tracked.grid

    @cached_property
    def draft(self) -> Draft:
        return Editor.of(self.result, self.edits).draft(*self.key)

    def image(self, frame: int, index: int) -> Image:
        if frame not in range(self.tracked.frames) or index not in range(self.tracked.axis.slices):
            raise LVTrackError(f"The cine has no slice {index} on frame {frame}. Both count from 0.")
        return int(frame), int(index)

    def border_number(self, border: str) -> int:
        if border not in BORDERS:
            raise LVTrackError(f"There is no border {border!r}. Choose endo or epi.")
        if border not in self.tracked.structure.borders:
            raise LVTrackError(f"The {self.tracked.structure.name} has one border, endo.")
        return BORDERS.index(border)

    def check_is_stack(self) -> None:
        if self.view != SHORT_AXIS:
            raise LVTrackError("A long-axis view has one slice, and no end to move. Move its hinges instead.")

    def located(self, points_lps: ArrayLike) -> tuple[np.ndarray, int]:
        """Plane points (n, 2) within the image, and their slice."""
        points_mm, grid = np.array(points_lps, float, ndmin=2), self.grid
        if points_mm.shape[1:] != (3,) or not len(points_mm) or not np.isfinite(points_mm).all():
            raise LVTrackError("Give each point as three finite LPS coordinates in mm.")
        if not any(map(grid.contains, points_mm)):
            raise LVTrackError("The point is outside the image. Place it on one of the cine's slices.")
        plane_mm, slices, _ = grid.locate_all(points_mm)
        if np.ptp(slices):
            raise LVTrackError("The stroke crosses from one slice to another. Draw it on one.")
        return np.clip(plane_mm, 0, (np.array(grid.shape[:0:-1]) - 1) * grid.pixel_mm), int(slices[0])

    def edit(self, action: Action, image: Image, only_here: bool = False) -> Edit:
        return Edit(action, *image, self.structure, self.view, bool(only_here))

    def without(self, image: Image, kinds: tuple[type, ...]) -> Edits:
        return without(self.edits, self.key, image, kinds)

    def then(self, rest: Edits, *added: Edit) -> Edits:
        """What is left of the edits, and then new ones. Whatever went must move no accepted or drawn image."""
        after = rest.then(*added)
        if len(after.corrections) == len(self.edits.corrections) + len(added):
            return after
        return kept(self.key, Editor.of(self.result, after), Editor.of(self.result, self.edits))


@dataclass(frozen=True)
class ChamberChange:
    """A change that can be aimed at any structure in any view."""

    make: Callable[[Target], Edits]
    structure: str = LV
    view: str = SHORT_AXIS

    def __call__(self, edits: Edits, result: Result) -> Edits:
        return self.make(Target(edits, result, self.structure, self.view))

"""The user's edits as a scene holds them: a point list, and the painted images beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lvtrack.model.contours import Image
from lvtrack.model.edits import Edits, Paint
from lvtrack.model.flags import SHORT_AXIS, Flag
from lvtrack.model.grid import Grid
from lvtrack.model.landmarks import FIDUCIALS, Labelled
from lvtrack.readers.point_list import canonical_label, from_edits, to_edits

_SAME_PLACE_MM = 1e-6


@dataclass(frozen=True)
class Marks:
    """points: as the user typed them, so they may not be valid. painted: packed labels, by structure and image.

    labelsNote, labelsFlags: as in `Edits`. source: the edits that these were written from, which saves reading them.
    """

    points: tuple[Labelled, ...] = ()
    painted: Mapping[tuple[str, Image], bytes] = field(default_factory=dict)
    labelsNote: str = ""
    labelsFlags: tuple[Flag, ...] = ()
    source: Edits | None = field(default=None, init=False, compare=False, repr=False)

    @classmethod
    def of(cls, edits: Edits, grids: Mapping[str, Grid], earlier: "Marks | None" = None) -> "Marks":
        """With `grids` by view. The fiducials keep the spelling and the order that they have in `earlier`."""
        points = from_edits(edits, grids)
        if earlier:
            count = len(edits.landmarks.points)
            typed = [point for point in earlier.points if isFiducial(point[0])]
            if {canonical_label(label): place for label, place in typed} == edits.landmarks.points:
                points[:count] = typed
        paints = (edit for edit in edits.corrections if isinstance(edit.action, Paint))
        painted = {(edit.structure, edit.image): labels for edit in paints if (labels := edit.action.labels)}  # type: ignore[union-attr]
        marks = cls(tuple(points), painted, edits.labels_note, edits.labels_flags)
        object.__setattr__(marks, "source", replace(edits, first_labels=None, follow=()))
        return marks

    def edits(self, grid: Grid) -> Edits:
        """Raises if the point list is not valid. The first labels and the followed points are in nodes of their own."""
        if self.source:
            return self.source
        edits = to_edits(self.points, grid).with_paint_in_place(self.painted)
        return replace(edits, labels_note=self.labelsNote, labels_flags=self.labelsFlags)

    def withEdits(self, edits: Edits, grids: Mapping[str, Grid]) -> "Marks":
        """Themselves, if they already say the same."""
        own = self.edits(grids[SHORT_AXIS])
        isSame = own.same_marks(edits) and (own.labels_note, own.labels_flags) == (
            edits.labels_note,
            edits.labels_flags,
        )
        return self if isSame else Marks.of(edits, grids, self)

    def same_marks(self, other: "Marks") -> bool:
        return self.painted == other.painted and samePoints(self.points, other.points)


def isFiducial(label: str) -> bool:
    return canonical_label(label) in FIDUCIALS


def samePoints(first: Sequence[Labelled], second: Sequence[Labelled]) -> bool:
    """Equal but for the rounding that files and transforms bring."""
    if [label for label, _ in first] != [label for label, _ in second]:
        return False
    return np.allclose([place for _, place in first], [place for _, place in second], rtol=0, atol=_SAME_PLACE_MM)

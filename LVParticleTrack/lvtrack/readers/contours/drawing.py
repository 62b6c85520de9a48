"""What every reader of contours gives."""

from collections.abc import Sequence
from typing import NamedTuple

from lvtrack.model.errors import LVTrackError
from lvtrack.model.segments import Contour, Segment


class NotLabelsError(LVTrackError):
    """The file is of another kind."""


class Drawing(NamedTuple):
    """A file's contours.

    readings: one list for each way to read the file, where its format leaves the slice order or the origin open.
    unknown_images: how many of the images that it draws on are in none of the cines.
    """

    readings: Sequence[Sequence[Contour]]
    unknown_images: int = 0


class Segments(dict[str, Segment]):
    """One segment for each name, made when it is first asked for."""

    def __missing__(self, name: str) -> Segment:
        self[name] = Segment(f"'{name}'", name)
        return self[name]

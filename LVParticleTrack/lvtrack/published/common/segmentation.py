"""What the two published methods find."""

from dataclasses import dataclass

from lvtrack.model.contours import Contours
from lvtrack.model.delineation import Delineation
from lvtrack.model.flags import Flag


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Contours whose slices count whole, and the method's flags."""

    contours: Contours
    flags: tuple[Flag, ...] = ()

    def as_delineation(self) -> Delineation:
        return Delineation.from_lines(self.contours, flags=self.flags)

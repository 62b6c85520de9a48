"""What the two published methods return."""

from dataclasses import dataclass

from lvtrack.model.contours import Contours
from lvtrack.model.flags import Flag


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Contours that count whole, with the method's doubts."""

    contours: Contours
    flags: tuple[Flag, ...] = ()

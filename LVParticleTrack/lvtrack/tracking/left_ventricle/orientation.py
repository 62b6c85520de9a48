"""One of the eight ways to store an image, chosen from its content.

The networks answer a little differently when an image is turned or mirrored. Showing them every study this way
round makes the result the same however it was stored.
"""

from dataclasses import dataclass

import numpy as np

from lvtrack.model import polar
from lvtrack.model.cine import Cine


@dataclass(frozen=True)
class Orientation:
    """Flip x and y by these signs, then swap them if `transposed`."""

    x_sign: int
    y_sign: int
    transposed: bool

    def line_order(self) -> np.ndarray:
        """(lines,) which of the image's lines is the orientation's first, second and so on."""
        directions = polar.line_directions()
        turned = directions[:, :: -1 if self.transposed else 1] * (self.x_sign, self.y_sign)
        return (turned @ directions.T).argmax(axis=1)

    def apply(self, images: np.ndarray) -> np.ndarray:
        """Images (n, rows, columns) in this orientation."""
        images = images[:, :: self.y_sign, :: self.x_sign]
        return images.swapaxes(1, 2) if self.transposed else images

    def undo(self, images: np.ndarray) -> np.ndarray:
        return (images.swapaxes(1, 2) if self.transposed else images)[:, :: self.y_sign, :: self.x_sign]


def find_orientation(cine: Cine) -> Orientation:
    """The orientation in which the first frame's brightness lies towards +x, and less so towards +y."""
    image = cine.images[0].sum(axis=0, dtype=float)
    x_mm, y_mm = (
        (profile @ (np.arange(len(profile)) - (len(profile) - 1) / 2)) * pixel_mm
        for profile, pixel_mm in zip((image.sum(axis=0), image.sum(axis=1)), cine.grid.pixel_mm, strict=True)
    )
    return Orientation(1 if x_mm >= 0 else -1, 1 if y_mm >= 0 else -1, bool(abs(y_mm) > abs(x_mm)))

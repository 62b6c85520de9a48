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
        swapped = np.flip(directions, axis=1) if self.transposed else directions
        turned = swapped * (self.x_sign, self.y_sign)
        return (turned @ directions.T).argmax(axis=1)

    def apply(self, images: np.ndarray) -> np.ndarray:
        """Images (n, rows, columns) in this orientation."""
        return self._swapped(self._flipped(images))

    def undo(self, images: np.ndarray) -> np.ndarray:
        return self._flipped(self._swapped(images))

    def _flipped(self, images: np.ndarray) -> np.ndarray:
        return images[:, :: self.y_sign, :: self.x_sign]

    def _swapped(self, images: np.ndarray) -> np.ndarray:
        return images.swapaxes(1, 2) if self.transposed else images


def find_orientation(cine: Cine) -> Orientation:
    """The orientation in which the first frame's brightness lies towards +x, and less so towards +y."""
    image = cine.images[0].sum(axis=0, dtype=float)
    x_moment = _moment(image.sum(axis=0)) * cine.grid.pixel_mm[0]
    y_moment = _moment(image.sum(axis=1)) * cine.grid.pixel_mm[1]
    return Orientation(
        x_sign=1 if x_moment >= 0 else -1,
        y_sign=1 if y_moment >= 0 else -1,
        transposed=bool(abs(y_moment) > abs(x_moment)),
    )


def _moment(profile: np.ndarray) -> float:
    """The first moment of a profile about its middle."""
    offsets = np.arange(len(profile)) - (len(profile) - 1) / 2
    return float(profile @ offsets)

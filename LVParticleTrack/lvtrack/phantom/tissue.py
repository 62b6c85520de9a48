"""Signal levels, texture and soft-edged painting.

Blood is 1. Fat is negative, being out of phase with water: a pixel that holds both cancels, which
draws the dark outline that steady-state free precession gives to every organ.
"""

import numpy as np

from lvtrack.model import polar

BLOOD = 1.0
MUSCLE = 0.25
LIVER = 0.33
LUNG = 0.035
FAT = -0.95

_CELLS = 96
_PLANES = 24
_BLUR_CELLS = 1.5
_LEAST_HALF_AXIS_MM = 1e-3


class Texture:
    """A smooth, periodic random field in three dimensions, of mean 0 and variance 1."""

    def __init__(self, generator: np.random.Generator) -> None:
        frequency = np.fft.fftfreq(_CELLS)
        gaussian = np.exp(-2 * (np.pi * _BLUR_CELLS) ** 2 * (frequency[:, None] ** 2 + frequency**2))
        noise = generator.standard_normal((_PLANES, _CELLS, _CELLS))
        planes = np.fft.ifft2(np.fft.fft2(noise) * gaussian).real
        self._planes = np.pad(planes / planes.std(), ((0, 0), (0, 1), (0, 1)), "wrap").astype(np.float32)

    def at(self, x: np.ndarray, y: np.ndarray, z: float) -> np.ndarray:
        """Features are about 4 units wide in x and y, and 1 unit long in z."""
        below = int(np.floor(z))
        first = self._planes[below % _PLANES]
        second = self._planes[(below + 1) % _PLANES]
        angle = float(z % 1) * np.pi / 2  # A cosine and a sine keep the blend's variance at 1.
        plane = first * np.float32(np.cos(angle)) + second * np.float32(np.sin(angle))
        points = np.stack([x, y], axis=-1)
        points -= _CELLS * np.floor(points / _CELLS)
        return polar.sample_images(plane[None], np.ones(2), points[None])[0]


def cover(inside_mm: np.ndarray, edge_mm: float) -> np.ndarray:
    """The fraction of a pixel that lies in a shape, given how far inside its centre is."""
    return np.minimum(np.maximum(inside_mm * (1 / edge_mm) + 0.5, 0), 1)


def paint(image: np.ndarray, opacity: np.ndarray, signal: np.ndarray | float) -> None:
    image += opacity * (signal - image)


def inside_ellipse_mm(x: np.ndarray, y: np.ndarray, half_x_mm: float, half_y_mm: float) -> np.ndarray:
    """Roughly how far inside an ellipse about the origin each point is."""
    half_x_mm = max(float(half_x_mm), _LEAST_HALF_AXIS_MM)
    half_y_mm = max(float(half_y_mm), _LEAST_HALF_AXIS_MM)
    radius = np.sqrt((x / half_x_mm) ** 2 + (y / half_y_mm) ** 2)
    return (1 - radius) * min(half_x_mm, half_y_mm)

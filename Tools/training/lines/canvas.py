"""The window in which hearts are drawn, and the random shapes that go into them."""

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from training.lines.example import LINE_PIXEL_MM, WINDOW_PIXELS

_AXIS_MM = ((np.arange(WINDOW_PIXELS) - (WINDOW_PIXELS - 1) / 2) * LINE_PIXEL_MM).astype(np.float32)
_X_MM, _Y_MM = np.meshgrid(_AXIS_MM, _AXIS_MM)
_RADIUS_MM = np.hypot(_X_MM, _Y_MM)
_ANGLE = np.arctan2(_Y_MM, _X_MM)
_FADE = np.clip((_AXIS_MM[-1] - _RADIUS_MM) / 25, 0, 1)
"""1 round the heart and 0 at the window's edge, so that a drawing joins its background without a seam."""
CENTRE_MM = np.full(2, _AXIS_MM[-1])

_NOISE = np.random.default_rng(0).standard_normal((512, 512), np.float32)
_SMOOTH_NOISE = {sigma: ndimage.gaussian_filter(_NOISE, sigma) for sigma in (1, 2, 5)}
_TEXTURES = {sigma: noise / noise.std() for sigma, noise in _SMOOTH_NOISE.items()}


class Canvas:
    """Paints tissues over one another, with edges as soft as a thick slice makes them. Blood is 1.

    A shape is given by its depth: how far inside it each pixel lies, in mm.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.muscle = (0.1 + 0.65 * rng.beta(1.2, 2)) * (1 + rng.uniform(0.02, 0.12) * self.texture(2))
        self.blood = 1 + rng.uniform(0, 0.12) * self.texture(5) + rng.uniform(0, 0.06) * self.texture(2)
        self._edge_mm = rng.uniform(1.2, 3)
        self._image = np.full_like(_X_MM, rng.uniform(0.02, 0.5))

    def paint(self, depth_mm: np.ndarray, grey: np.ndarray | float, extra_edge_mm: np.ndarray | float = 0.0) -> None:
        cover = 0.5 + 0.5 * np.tanh(2 * depth_mm / (self._edge_mm + extra_edge_mm))
        self._image += cover * (grey - self._image)

    def over(self, background: np.ndarray) -> np.ndarray:
        """A real window with this drawing in place of its heart."""
        drawing = np.maximum(self._image, 0) * np.percentile(background, 98) * self.rng.uniform(0.7, 1.2)
        return background + _FADE * (drawing - background)

    def texture(self, sigma_pixels: int) -> np.ndarray:
        """Noise of unit variance, smooth over 1, 2 or 5 pixels."""
        top, left = self.rng.integers(0, len(_NOISE) - WINDOW_PIXELS, 2)
        return _TEXTURES[sigma_pixels][top : top + WINDOW_PIXELS, left : left + WINDOW_PIXELS]

    def blob(self, angle: float, distance_mm: float, radial_mm: float, across_mm: float) -> np.ndarray:
        """The depth of an uneven ellipse."""
        cosine = np.float32(np.cos(angle))
        sine = np.float32(np.sin(angle))
        along = (_X_MM * cosine + _Y_MM * sine - np.float32(distance_mm)) / np.float32(radial_mm)
        across = (_Y_MM * cosine - _X_MM * sine) / np.float32(across_mm)
        return np.float32(min(radial_mm, across_mm)) * (1 - np.hypot(along, across) + 0.07 * self.texture(5))


def around(profile: np.ndarray) -> np.ndarray:
    """A value for each line, spread over the window."""
    return np.interp(_ANGLE, polar.line_angles(), profile, period=2 * np.pi).astype(np.float32)


def inside(radii_mm: np.ndarray) -> np.ndarray:
    """The depth of an outline (lines,)."""
    return around(radii_mm) - _RADIUS_MM


def wobble(rng: np.random.Generator, lowest_order: int, highest_order: int) -> np.ndarray:
    """(lines,) a smooth periodic profile of about unit size."""
    orders = np.arange(lowest_order, highest_order + 1)[:, None]
    phases = rng.uniform(0, 2 * np.pi, orders.shape)
    amplitudes = rng.normal(size=orders.shape) * lowest_order / orders
    return (amplitudes * np.cos(orders * polar.line_angles() + phases)).sum(axis=0)


def sector(middle: float, fraction: float) -> np.ndarray:
    """(lines,) 1 over that fraction of the circle and 0 elsewhere, with soft ends."""
    away = np.arccos(np.cos(polar.line_angles() - middle))
    return np.clip((fraction * np.pi - away) / 0.5 + 0.5, 0, 1)

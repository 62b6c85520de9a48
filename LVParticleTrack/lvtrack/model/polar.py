"""Radial lines. Line i of n leaves its centre at the angle 2 pi i / n, from plane +x towards plane +y."""

from functools import cache

import numpy as np

LINES = 48


def line_angles(lines: int = LINES) -> np.ndarray:
    return np.arange(lines) * (2 * np.pi / lines)


def wrapped_rad(angles_rad: np.ndarray) -> np.ndarray:
    """The same angles, from -pi up to pi."""
    return (angles_rad + np.pi) % (2 * np.pi) - np.pi


@cache
def line_directions(lines: int = LINES) -> np.ndarray:
    """(lines, 2) plane unit vectors. Callers share the array."""
    angles = line_angles(lines)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def to_plane(centre_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """Centres (..., 2) and radii (..., lines) to plane points (..., lines, 2)."""
    return centre_mm[..., None, :] + radii_mm[..., None] * line_directions(radii_mm.shape[-1])


def as_points(plane_mm: np.ndarray) -> np.ndarray:
    """Complex plane points (...) to (..., 2)."""
    return np.stack([plane_mm.real, plane_mm.imag], axis=-1)


def area_mm2(radii_mm: np.ndarray) -> np.ndarray:
    """Area (...) of the smooth closed curve through radii (..., lines)."""
    return np.pi * np.mean(np.square(radii_mm), axis=-1)


def centroid_mm(centre_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """Centroid (..., 2) of the enclosed area; the centre itself where that is empty."""
    moment = radii_mm**3 @ line_directions(radii_mm.shape[-1]) * (2 / 3)
    return centre_mm + moment / np.maximum(np.sum(radii_mm**2, axis=-1), 1e-9)[..., None]


def radius_at(radii_mm: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Interpolate radii (..., lines) linearly at angles (..., n) in radians. Leading axes broadcast."""
    lines = radii_mm.shape[-1]
    position = angles * (lines / (2 * np.pi))
    below = np.floor(position)
    index = below.astype(np.intp)
    index -= index // lines * lines  # Several times as fast as `%`.
    index = index + lines * np.arange(radii_mm.size // lines).reshape(*radii_mm.shape[:-1], 1)
    rises_mm = np.concatenate([radii_mm[..., 1:], radii_mm[..., :1]], axis=-1) - radii_mm
    return radii_mm.take(index) + (position - below) * rises_mm.take(index)


def recentre(radii_mm: np.ndarray, shift_mm: np.ndarray) -> np.ndarray:
    """The same curve's radii (..., lines) from a centre moved by `shift_mm` (..., 2), which must stay inside it."""
    lines = radii_mm.shape[-1]
    points = to_plane(-shift_mm, radii_mm)
    angles = line_angles(lines)
    turn = (np.arctan2(points[..., 1], points[..., 0]) - angles + np.pi) % (2 * np.pi) - np.pi
    low, width = np.broadcast_to(angles - np.pi / 2, turn.shape), np.pi
    for _ in range(14):  # Bisection for the old angle that lands on each new line.
        width /= 2
        low = np.where(low + width + radius_at(turn, low + width) < angles, low + width, low)
    return radius_at(np.linalg.norm(points, axis=-1), low + width / 2)


def sample_images(
    images: np.ndarray, pixel_mm: np.ndarray, points_mm: np.ndarray, which: np.ndarray | None = None
) -> np.ndarray:
    """Bilinear values of images (n, rows, columns) at each one's plane points (n, ..., 2). Edge pixels extend out.

    `which` picks an image for each set of points, without copying any.
    Written out because it is several times faster than `scipy.ndimage.map_coordinates` over a batch.
    """
    count, rows, columns = images.shape
    x = np.clip(points_mm[..., 0] / np.float32(pixel_mm[0]), 0, columns - 1.001, dtype=np.float32)
    y = np.clip(points_mm[..., 1] / np.float32(pixel_mm[1]), 0, rows - 1.001, dtype=np.float32)
    left, top = np.floor(x), np.floor(y)
    x -= left
    y -= top
    first = ((np.arange(count) if which is None else which) * (rows * columns)).reshape(-1, *[1] * (x.ndim - 1))
    index = first + top.astype(np.intp) * columns + left.astype(np.intp)
    flat = images.reshape(-1)
    upper = flat[index] * (1 - x) + flat[index + 1] * x
    lower = flat[index + columns] * (1 - x) + flat[index + columns + 1] * x
    return upper + (lower - upper) * y

"""Radial lines. Line i of n leaves its centre at the angle 2 pi i / n, from plane +x towards +y."""

from functools import cache

import numpy as np

LINES = 48
_BISECTIONS = 14
_INSIDE_EDGE = 1.001
"""In pixels from the image's size: a point any nearer would read past its last row or column."""


def line_angles(lines: int = LINES) -> np.ndarray:
    return np.arange(lines) * (2 * np.pi / lines)


def wrapped_rad(angles_rad: np.ndarray) -> np.ndarray:
    """The same angles, from -pi up to pi."""
    return (angles_rad + np.pi) % (2 * np.pi) - np.pi


@cache
def line_directions(lines: int = LINES) -> np.ndarray:
    """(lines, 2) plane unit vectors. Every caller gets the same array."""
    angles = line_angles(lines)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def to_plane(centre_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """Centres (..., 2) and radii (..., lines) to plane points (..., lines, 2)."""
    return centre_mm[..., None, :] + radii_mm[..., None] * line_directions(radii_mm.shape[-1])


def to_outline(centre_mm: np.ndarray, radii_mm: np.ndarray) -> tuple[np.ndarray, ...]:
    """One centre and its radii (lines,) as a loop, or as no loop if they are all 0."""
    return (to_plane(centre_mm, radii_mm),) if radii_mm.any() else ()


def as_points(plane_mm: np.ndarray) -> np.ndarray:
    """Complex plane points (...) to (..., 2)."""
    return np.stack([plane_mm.real, plane_mm.imag], axis=-1)


def area_mm2(radii_mm: np.ndarray) -> np.ndarray:
    """Area (...) of the smooth closed curve through radii (..., lines)."""
    return np.pi * np.mean(np.square(radii_mm), axis=-1)


def centroid_mm(centre_mm: np.ndarray, radii_mm: np.ndarray) -> np.ndarray:
    """Centroid (..., 2) of the enclosed area, or the centre itself where that is empty."""
    moment = radii_mm**3 @ line_directions(radii_mm.shape[-1]) * (2 / 3)
    size = np.maximum(np.sum(radii_mm**2, axis=-1), 1e-9)
    return centre_mm + moment / size[..., None]


def radius_at(radii_mm: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Interpolate radii (..., lines) linearly at angles (..., n) in radians. Leading axes broadcast."""
    lines = radii_mm.shape[-1]
    position = angles * (lines / (2 * np.pi))
    below = np.floor(position)
    line = below.astype(np.intp)
    line -= line // lines * lines  # Several times as fast as `%`.
    curve = np.arange(radii_mm.size // lines).reshape(*radii_mm.shape[:-1], 1)
    flat_index = line + lines * curve
    next_mm = np.concatenate([radii_mm[..., 1:], radii_mm[..., :1]], axis=-1)
    return radii_mm.take(flat_index) + (position - below) * (next_mm - radii_mm).take(flat_index)


def recentre(radii_mm: np.ndarray, shift_mm: np.ndarray) -> np.ndarray:
    """The same curve's radii (..., lines) from a centre moved by (..., 2), which must stay inside it."""
    points_mm = to_plane(-shift_mm, radii_mm)
    angles = line_angles(radii_mm.shape[-1])
    angle_changes = wrapped_rad(np.arctan2(points_mm[..., 1], points_mm[..., 0]) - angles)
    # Bisect for the old angle that lands on each new line.
    low = np.broadcast_to(angles - np.pi / 2, angle_changes.shape)
    width = np.pi
    for _ in range(_BISECTIONS):
        width /= 2
        middle = low + width
        low = np.where(middle + radius_at(angle_changes, middle) < angles, middle, low)
    return radius_at(np.linalg.norm(points_mm, axis=-1), low + width / 2)


def parabola_vertex(before: np.ndarray, here: np.ndarray, after: np.ndarray, is_peak: np.ndarray) -> np.ndarray:
    """How many samples past `here` a peak or trough lies, by its two neighbours. Elsewhere it is 0."""
    curvature = before - 2 * here + after
    return np.divide(before - after, 2 * curvature, out=np.zeros_like(here), where=is_peak)


def sample_images(
    images: np.ndarray, pixel_mm: np.ndarray, points_mm: np.ndarray, which: np.ndarray | None = None
) -> np.ndarray:
    """Bilinear values of images (n, rows, columns) at each one's plane points (n, ..., 2).

    Edge pixels extend out. `which` picks an image for each set of points, without copying any.
    It is written out because it is several times faster than SciPy's `map_coordinates` on a batch.
    """
    count, rows, columns = images.shape
    x = np.clip(points_mm[..., 0] / np.float32(pixel_mm[0]), 0, columns - _INSIDE_EDGE, dtype=np.float32)
    y = np.clip(points_mm[..., 1] / np.float32(pixel_mm[1]), 0, rows - _INSIDE_EDGE, dtype=np.float32)
    left = np.floor(x)
    top = np.floor(y)
    x -= left
    y -= top
    image = np.arange(count) if which is None else which
    image_start = (image * (rows * columns)).reshape(-1, *[1] * (x.ndim - 1))
    top_left = image_start + top.astype(np.intp) * columns + left.astype(np.intp)
    pixels = images.reshape(-1)
    upper = pixels[top_left] * (1 - x) + pixels[top_left + 1] * x
    lower = pixels[top_left + columns] * (1 - x) + pixels[top_left + columns + 1] * x
    return upper + (lower - upper) * y

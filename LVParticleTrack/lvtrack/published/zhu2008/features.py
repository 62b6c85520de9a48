"""Feature points and their principal curvatures (section 5)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import ndimage

from lvtrack.model import polar
from lvtrack.model.wall_stack import WallStack
from lvtrack.published.zhu2008 import constants as tuned

FeatureKind = Literal["guided", "isophote", "geometric"]
"""The rows of Table 1: isophote curvature near the contours, on Canny edges, or the contours' own."""

_BLOCK = np.array([(x, y) for x in (0, -1, 1) for y in (0, -1, 1)])
"""(9, 2) a pixel's 3 x 3 neighbourhood, itself first."""
_HESSIAN = np.array([[3, 4, 5], [4, 6, 7], [5, 7, 8]])
"""Where the Hessian's entries are among the nine derivatives."""
_TINY = 1e-20


@dataclass(frozen=True, eq=False)
class Features:
    """points_mm: (n, 3) in stack coordinates.

    curvatures_per_mm: (n, 2), positive where convex outwards.
    is_type_1: (n,) bool, on a strong edge. The curvatures of type 2 are not to be used.
    """

    points_mm: np.ndarray
    curvatures_per_mm: np.ndarray
    is_type_1: np.ndarray

    def only(self, kept: np.ndarray) -> "Features":
        return Features(self.points_mm[kept], self.curvatures_per_mm[kept], self.is_type_1[kept])


def find_features(stack: WallStack, frame: int, kind: FeatureKind) -> Features:
    finders = {"guided": _near_contours, "isophote": _on_canny_edges, "geometric": _of_contours}
    return finders[kind](_Region(stack, frame))


def isophote_curvatures(derivatives: np.ndarray, outwards: np.ndarray) -> np.ndarray:
    """(..., 2) principal curvatures, the larger first, of the level surface through each point.

    derivatives: (9, ...) by x, y, z, xx, xy, xz, yy, yz, zz.
    outwards: (..., 2) in-plane directions that settle the sign, whichever side is brighter.
    """
    gradient = np.moveaxis(derivatives[:3], 0, -1)
    hessian = np.moveaxis(derivatives[_HESSIAN], (0, 1), (-2, -1))
    magnitude = np.linalg.norm(gradient, axis=-1)[..., None, None] + _TINY
    sign = np.sign(np.sum(gradient[..., :2] * outwards, axis=-1))[..., None, None]
    onto_tangent = np.eye(3) - gradient[..., None] * gradient[..., None, :] / magnitude**2
    shape_operator = onto_tangent @ hessian @ onto_tangent * sign / magnitude
    mean = np.trace(shape_operator, axis1=-2, axis2=-1) / 2
    mean_square = np.sum(shape_operator**2, axis=(-2, -1)) / 2
    half_difference = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return np.stack([mean + half_difference, mean - half_difference], axis=-1)


class _Region:
    """A box of square pixels round one frame's contours, on the slices that have a ring of wall.

    grid_mm: (rows, columns, 2) its pixels. A volume over it is (slices, rows, columns).
    contours_mm: (2, slices, lines, 2) the points of both borders.
    contour_slices: (2, slices, lines) the slice of each.
    """

    def __init__(self, stack: WallStack, frame: int) -> None:
        self._stack = stack
        self._frame = frame
        self._has_ring = stack.has_ring[frame]
        self.pixel_mm = float(stack.cine.grid.pixel_mm.mean())
        self.step_mm = max(self.pixel_mm, tuned.FINEST_SAMPLING_MM)
        self.z_mm = stack.z_mm[self._has_ring]
        self.centre_mm = stack.centre_mm[frame, self._has_ring]
        self.radii_mm = stack.borders_mm[:, frame, self._has_ring]
        self.contours_mm = polar.to_plane(self.centre_mm, self.radii_mm)
        self.contour_slices = np.indices(self.radii_mm.shape)[1]

        extent_mm = polar.to_plane(stack.centre_mm[frame], stack.borders_mm[:, frame]).reshape(-1, 2)
        left_mm, top_mm = extent_mm.min(axis=0) - tuned.MARGIN_MM
        right_mm, bottom_mm = extent_mm.max(axis=0) + tuned.MARGIN_MM
        x_mm = np.arange(left_mm, right_mm, self.step_mm)
        y_mm = np.arange(top_mm, bottom_mm, self.step_mm)
        self.grid_mm = np.stack(np.meshgrid(x_mm, y_mm), axis=-1)

    def grey_levels(self) -> np.ndarray:
        on_each_slice_mm = np.broadcast_to(self.grid_mm, (len(self._has_ring), *self.grid_mm.shape))
        return self._stack.sample(self._frame, on_each_slice_mm)[self._has_ring]

    def shape_at(self, volume: np.ndarray, slices: np.ndarray, points_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The isophotes' curvatures (..., 2) and the edge's strength (...) at points (..., 2)."""
        derivatives = _derivatives(volume, self.step_mm, self.z_mm)
        columns, rows = np.moveaxis((points_mm - self.grid_mm[0, 0]) / self.step_mm, -1, 0)
        where = np.broadcast_arrays(slices, rows, columns)
        at_points = np.stack([ndimage.map_coordinates(each, where, order=1, mode="nearest") for each in derivatives])
        unit = np.percentile(np.hypot(*derivatives[:2]), tuned.EDGE_PERCENTILE) + _TINY
        strength = np.hypot(*at_points[:2]) / unit
        return isophote_curvatures(at_points, points_mm - self.centre_mm[slices]), strength

    def features(self, slices: np.ndarray, points_mm: np.ndarray, curvatures: np.ndarray) -> Features:
        """Of type 1, from plane points (n, 2) on their slices (n,)."""
        in_stack_mm = np.column_stack([points_mm, self.z_mm[slices]])
        return Features(in_stack_mm, curvatures, np.ones(len(slices), bool))


def _near_contours(region: _Region) -> Features:
    """The paper's own: the most curved strong edge in the block round each contour point."""
    slices = region.contour_slices.ravel()
    blocks_mm = region.contours_mm.reshape(-1, 1, 2) + _BLOCK * region.pixel_mm
    curvatures, strength = region.shape_at(region.grey_levels(), slices[:, None], blocks_mm)
    # Beside an edge the gradient fades and curvature is mostly noise, so only its ridge competes.
    on_ridge = strength > tuned.RIDGE_FRACTION * strength.max(axis=1, keepdims=True)
    strong = on_ridge & (strength > tuned.STRONG_EDGE)
    curvedness = np.where(strong, np.linalg.norm(curvatures, axis=-1), -1)
    # With no strong edge this takes the block's first point, which is the contour's own.
    chosen = np.arange(len(slices)), curvedness.argmax(axis=1)
    is_type_1 = strong.any(axis=1)

    kept = ~is_type_1
    if is_type_1.any():
        least = np.percentile(curvedness[chosen][is_type_1], tuned.FLATTEST_DROPPED_PERCENT)
        kept |= curvedness[chosen] >= least
    points_mm = np.column_stack([blocks_mm[chosen], region.z_mm[slices]])
    return Features(points_mm, curvatures[chosen], is_type_1).only(kept)


def _on_canny_edges(region: _Region) -> Features:
    images = region.grey_levels()
    slices, rows, columns = np.nonzero(_canny_edges(images, region.step_mm))
    points_mm = region.grid_mm[rows, columns]
    curvatures, _ = region.shape_at(images, slices, points_mm)
    return region.features(slices, points_mm, curvatures)


def _of_contours(region: _Region) -> Features:
    """Geometric curvature: a border is an isophote of the distance beyond it."""
    offsets_mm = region.grid_mm - region.centre_mm[:, None, None]
    distances_mm = np.linalg.norm(offsets_mm, axis=-1)
    angles = np.arctan2(offsets_mm[..., 1], offsets_mm[..., 0])
    curvatures = []
    for border in range(2):
        border_mm = polar.radius_at(region.radii_mm[border][:, None], angles)
        slices, points_mm = region.contour_slices[border], region.contours_mm[border]
        curvatures.append(region.shape_at(distances_mm - border_mm, slices, points_mm)[0])
    points_mm = region.contours_mm.reshape(-1, 2)
    return region.features(region.contour_slices.ravel(), points_mm, np.reshape(curvatures, (-1, 2)))


def _derivatives(volume: np.ndarray, step_mm: float, z_mm: np.ndarray) -> list[np.ndarray]:
    """The nine that `isophote_curvatures` takes, of a volume blurred within its slices."""

    def by_z(values: np.ndarray) -> np.ndarray:
        return np.gradient(values, z_mm, axis=0) if len(z_mm) > 1 else np.zeros_like(values)

    sigma = tuned.BLUR_MM / step_mm
    smooth = ndimage.gaussian_filter(volume, (0, sigma, sigma))
    x, y = np.gradient(smooth, step_mm, axis=(2, 1))
    xx, xy = np.gradient(x, step_mm, axis=(2, 1))
    yy = np.gradient(y, step_mm, axis=1)
    z = by_z(smooth)
    return [x, y, z, xx, xy, by_z(x), yy, by_z(y), by_z(z)]


def _canny_edges(images: np.ndarray, step_mm: float) -> np.ndarray:
    """(slices, rows, columns) bool."""
    import SimpleITK as sitk

    sigma = tuned.BLUR_MM / step_mm
    gradients = [ndimage.gaussian_gradient_magnitude(image, sigma) for image in images]
    lower = tuned.STRONG_EDGE * float(np.percentile(gradients, tuned.EDGE_PERCENTILE))
    edges = (
        sitk.CannyEdgeDetection(sitk.GetImageFromArray(image), lower, 2 * lower, [sigma**2] * 2) for image in images
    )
    return np.array([sitk.GetArrayFromImage(each) for each in edges]) > 0

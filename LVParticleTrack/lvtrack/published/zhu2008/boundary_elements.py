"""Three-dimensional linear elasticity by the boundary element method.

Displacement and traction are linear over flat triangles, and Somigliana's identity with Kelvin's
solution is collocated at the nodes. The shear modulus is 1. Vectors over nodes are flat, in the
order (node, xyz).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

_NEAR_EDGES = 1.3
"""A triangle is near a source point that is within so many longest edges of its centroid."""
_POINTS_PER_BATCH = 30_000
"""Of quadrature, which bounds the memory."""
_KERNEL_ENTRIES = 2 * 3 * 3


class _Quadrature(NamedTuple):
    """Barycentric points (n, 3) in a triangle, and their weights (n,), which sum to 1."""

    points: np.ndarray
    weights: np.ndarray


def _duffy_rule(order: int) -> _Quadrature:
    """Gauss points on a square with one side collapsed onto corner 0, which cancels a 1/r there."""
    points, weights = np.polynomial.legendre.leggauss(order)
    on_unit_interval = (points + 1) / 2
    out, across = (part.ravel() for part in np.meshgrid(on_unit_interval, on_unit_interval))
    barycentric = np.column_stack([1 - out, out * (1 - across), out * across])
    return _Quadrature(barycentric, np.outer(weights, weights).ravel() * out / 2)


_FAR_RULE = _Quadrature((np.ones((3, 3)) + 3 * np.eye(3)) / 6, np.full(3, 1 / 3))
_NEAR_RULE = _duffy_rule(5)


@dataclass(frozen=True, eq=False)
class ElasticBody:
    """A solid inside closed surfaces.

    nodes_mm: (nodes, 3).
    triangles: (triangles, 3) node indices, anticlockwise seen from outside the solid.
    """

    nodes_mm: np.ndarray
    triangles: np.ndarray
    poisson_ratio: float

    def node_areas_mm2(self) -> np.ndarray:
        """(nodes,) a third of the area of the triangles that meet at each."""
        areas_mm2 = np.linalg.norm(_area_vectors_mm2(self.nodes_mm[self.triangles]), axis=1)
        return np.bincount(self.triangles.ravel(), np.repeat(areas_mm2 / 3, 3), len(self.nodes_mm))

    def traction_operator(self) -> np.ndarray:
        """(3 nodes, 3 nodes) from the boundary's displacement to the traction that holds it."""
        of_traction, of_displacement = self._influences(self.nodes_mm)
        # A translation needs no traction, which gives the free term and the singular integrals.
        nodes = np.arange(len(self.nodes_mm))
        of_displacement[nodes, :, nodes] -= of_displacement.sum(axis=2)
        operator = np.linalg.solve(_as_matrix(of_traction), _as_matrix(of_displacement))
        # Quadrature leaves rotations a trace of traction, which is projected out.
        rigid, _ = np.linalg.qr(_rigid_modes(self.nodes_mm))
        return operator - operator @ rigid @ rigid.T

    def interior_operator(self, points_mm: np.ndarray, traction_operator: np.ndarray) -> np.ndarray:
        """(3 points, 3 nodes) from the boundary's displacement to that of points inside the solid."""
        of_traction, of_displacement = self._influences(points_mm)
        operator = _as_matrix(of_traction) @ traction_operator - _as_matrix(of_displacement)
        # The free term is 1 in theory. As computed, it cancels most of the error near the surface.
        free_term = -of_displacement.sum(axis=2)
        by_point = operator.reshape(len(points_mm), 3, -1)
        return (np.linalg.inv(free_term) @ by_point).reshape(operator.shape)

    def _influences(self, sources_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each node's traction, and its displacement, add at a source: (sources, 3, nodes, 3)."""
        corners_mm = self.nodes_mm[self.triangles]
        edges_mm = np.linalg.norm(corners_mm - np.roll(corners_mm, 1, axis=1), axis=2)
        distances_mm = np.linalg.norm(sources_mm[:, None] - corners_mm.mean(axis=1), axis=2)
        near = distances_mm < _NEAR_EDGES * edges_mm.max(axis=1)

        nodes = len(self.nodes_mm)
        total = np.zeros((len(sources_mm) * nodes, _KERNEL_ENTRIES))
        for chosen, rule in ((~near, _FAR_RULE), (near, _NEAR_RULE)):
            pairs = np.argwhere(chosen)
            batches = 1 + len(pairs) * len(rule.weights) // _POINTS_PER_BATCH
            for batch in np.array_split(pairs, batches):
                sources, triangles = batch[:, 0], self.triangles[batch[:, 1]]
                if rule is _NEAR_RULE:
                    triangles = self._nearest_corner_first(triangles, sources_mm[sources])
                offsets_mm = self.nodes_mm[triangles] - sources_mm[sources, None]
                integrals = _kelvin_integrals(offsets_mm, rule, self.poisson_ratio)
                rows = (sources[:, None] * nodes + triangles).T.ravel()
                _add_to_rows(total, rows, integrals.reshape(_KERNEL_ENTRIES, -1).T)
        by_kernel = total.reshape(len(sources_mm), nodes, 2, 3, 3).transpose(2, 0, 3, 1, 4)
        return by_kernel[0], by_kernel[1]

    def _nearest_corner_first(self, triangles: np.ndarray, sources_mm: np.ndarray) -> np.ndarray:
        """The near rule's points crowd towards a triangle's first corner."""
        offsets_mm = self.nodes_mm[triangles] - sources_mm[:, None]
        nearest = np.square(offsets_mm).sum(axis=2).argmin(axis=1)
        return np.take_along_axis(triangles, (nearest[:, None] + np.arange(3)) % 3, axis=1)


def _kelvin_integrals(offsets_mm: np.ndarray, rule: _Quadrature, poisson_ratio: float) -> np.ndarray:
    """(2, 3, 3, corners, n) the displacement and traction kernels, times each corner's hat function.

    offsets_mm: (n, corners, 3) the triangles to integrate over, each from its source point.
    """
    area_vectors_mm2 = _area_vectors_mm2(offsets_mm).T
    areas_mm2 = np.linalg.norm(area_vectors_mm2, axis=0)
    normal = (area_vectors_mm2 / areas_mm2)[:, None]
    rays_mm = rule.points @ offsets_mm.T
    distances_mm = np.sqrt(np.sum(rays_mm * rays_mm, axis=0))
    ray = rays_mm / distances_mm
    cosine = np.sum(ray * normal, axis=0)

    identity = np.eye(3)[..., None, None]
    ray_ray = ray[:, None] * ray
    ray_normal = ray[:, None] * normal
    scale = areas_mm2 / (16 * np.pi * (1 - poisson_ratio) * distances_mm)
    displacement = scale * (ray_ray + (3 - 4 * poisson_ratio) * identity)
    shear = (1 - 2 * poisson_ratio) * (cosine * identity - ray_normal + ray_normal.swapaxes(0, 1))
    traction = -2 * scale / distances_mm * (3 * cosine * ray_ray + shear)
    return (rule.points.T * rule.weights) @ np.stack([displacement, traction])


def _add_to_rows(total: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """`total[rows] += values`, where rows (n,) may repeat."""
    distinct, which = np.unique(rows, return_inverse=True)
    summing = sparse.csr_array((np.ones(len(rows)), (which, np.arange(len(rows)))))
    total[distinct] += summing @ values


def _area_vectors_mm2(corners_mm: np.ndarray) -> np.ndarray:
    """(n, 3) of triangles (n, corners, 3)."""
    return np.cross(corners_mm[:, 1] - corners_mm[:, 0], corners_mm[:, 2] - corners_mm[:, 0]) / 2


def _rigid_modes(nodes_mm: np.ndarray) -> np.ndarray:
    """(3 nodes, 6) the translations and the small rotations."""
    translations = np.tile(np.eye(3), (len(nodes_mm), 1))
    rotations = [np.cross(axis, nodes_mm - nodes_mm.mean(axis=0)).ravel() for axis in np.eye(3)]
    return np.column_stack([translations, *rotations])


def _as_matrix(blocks: np.ndarray) -> np.ndarray:
    """(sources, 3, nodes, 3) to (3 sources, 3 nodes)."""
    return blocks.reshape(3 * len(blocks), -1)

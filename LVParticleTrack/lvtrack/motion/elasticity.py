"""Three-dimensional linear elasticity by the boundary element method.

Displacement and traction are linear over flat triangles, and Somigliana's identity with Kelvin's solution is
collocated at the nodes. The shear modulus is 1. Vectors over nodes are flat, in the order (node, xyz).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

_NEAR = 1.3
"""A triangle gets the fine rule where its centroid is within this many longest edges of the source point."""
_FAR_SHAPES, _FAR_WEIGHTS = (np.ones((3, 3)) + 3 * np.eye(3)) / 6, np.full(3, 1 / 3)


@dataclass(frozen=True, eq=False)
class ElasticBody:
    """A solid inside closed surfaces.

    nodes_mm: (nodes, 3). triangles: (triangles, 3) node indices, anticlockwise seen from outside the solid.
    """

    nodes_mm: np.ndarray
    triangles: np.ndarray
    poisson_ratio: float

    def node_areas_mm2(self) -> np.ndarray:
        areas_mm2 = np.linalg.norm(_area_vectors_mm2(self.nodes_mm[self.triangles]), axis=1)
        return np.bincount(self.triangles.ravel(), np.repeat(areas_mm2 / 3, 3), len(self.nodes_mm))

    def traction_operator(self) -> np.ndarray:
        """(3 nodes, 3 nodes) from the boundary's displacement to the traction that holds it there."""
        of_traction, of_displacement = self._influences(self.nodes_mm)
        # A translation needs no traction, which gives the free term and the strongly singular integrals at once.
        own = np.arange(len(self.nodes_mm))
        of_displacement[own, :, own] -= of_displacement.sum(axis=2)
        operator = np.linalg.solve(_flat(of_traction), _flat(of_displacement))
        rigid = np.linalg.qr(_rigid_modes(self.nodes_mm))[0]
        return operator - operator @ rigid @ rigid.T  # Quadrature leaves rotations a trace of traction.

    def interior_operator(self, points_mm: np.ndarray, traction_operator: np.ndarray) -> np.ndarray:
        """(3 points, 3 nodes) from the boundary's displacement to that of points (points, 3) inside the solid."""
        of_traction, of_displacement = self._influences(points_mm)
        # The free term is 1 in theory. Its computed value cancels most of the quadrature error near the surface.
        inverse_free = np.linalg.inv(-of_displacement.sum(axis=2))
        operator = _flat(of_traction) @ traction_operator - _flat(of_displacement)
        return (inverse_free @ operator.reshape(len(points_mm), 3, -1)).reshape(operator.shape)

    def _influences(self, sources_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Kelvin's displacement and traction kernels integrated against each node's hat: (sources, 3, nodes, 3)."""
        corners_mm = self.nodes_mm[self.triangles]
        longest_mm = np.linalg.norm(corners_mm - np.roll(corners_mm, 1, axis=1), axis=2).max(axis=1)
        near = np.linalg.norm(sources_mm[:, None] - corners_mm.mean(axis=1), axis=2) < _NEAR * longest_mm
        nodes = len(self.nodes_mm)
        total = np.zeros((len(sources_mm) * nodes, 18))
        for chosen, shapes, weights in ((~near, _FAR_SHAPES, _FAR_WEIGHTS), (near, *_collapsed_rule(5))):
            pairs = np.argwhere(chosen)
            for block in np.array_split(pairs, 1 + len(pairs) * len(weights) // 30_000):
                source, triangles = block[:, 0], self.triangles[block[:, 1]]
                offsets_mm = self.nodes_mm[triangles] - sources_mm[source, None]
                if chosen is near:  # The fine rule crowds towards its first corner, so the nearest goes first.
                    order = (np.square(offsets_mm).sum(axis=2).argmin(axis=1)[:, None] + np.arange(3)) % 3
                    triangles = np.take_along_axis(triangles, order, 1)
                    offsets_mm = np.take_along_axis(offsets_mm, order[..., None], 1)
                integrals = _kelvin_integrals(offsets_mm, shapes, weights, self.poisson_ratio)
                rows, row = np.unique((source[:, None] * nodes + triangles).T, return_inverse=True)
                gather = sparse.csr_array((np.ones(row.size), (row.ravel(), np.arange(row.size))))
                total[rows] += gather @ integrals.reshape(18, -1).T
        displacement, traction = total.reshape(len(sources_mm), nodes, 2, 3, 3).transpose(2, 0, 3, 1, 4)
        return displacement, traction


def _kelvin_integrals(offsets_mm: np.ndarray, shapes: np.ndarray, weights: np.ndarray, ratio: float) -> np.ndarray:
    """(2, 3, 3, corners, n) both kernels times each corner's hat, over triangles (n, corners, 3) about the source."""
    area_vectors_mm2 = _area_vectors_mm2(offsets_mm).T
    areas_mm2 = np.linalg.norm(area_vectors_mm2, axis=0)
    normal = (area_vectors_mm2 / areas_mm2)[:, None]
    ray = shapes @ offsets_mm.T
    inverse_mm = 1 / np.sqrt(np.sum(ray * ray, axis=0))
    ray *= inverse_mm
    scale = areas_mm2 * inverse_mm / (16 * np.pi * (1 - ratio))
    steep = -2 * scale * inverse_mm
    facing = np.sum(ray * normal, axis=0)
    outer, identity, skew = ray[:, None] * ray, np.eye(3)[..., None, None], ray[:, None] * normal
    displacement = scale * (outer + (3 - 4 * ratio) * identity)
    traction = steep * (3 * facing * outer + (1 - 2 * ratio) * (facing * identity - skew + skew.swapaxes(0, 1)))
    return (shapes.T * weights) @ np.stack([displacement, traction])


def _collapsed_rule(order: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss points on a square with one side collapsed onto corner 0, whose Jacobian cancels a 1/r there (Duffy)."""
    points, weights = np.polynomial.legendre.leggauss(order)
    out, across = (part.ravel() for part in np.meshgrid((points + 1) / 2, (points + 1) / 2))
    return np.column_stack([1 - out, out * (1 - across), out * across]), np.outer(weights, weights).ravel() * out / 2


def _area_vectors_mm2(corners_mm: np.ndarray) -> np.ndarray:
    return np.cross(corners_mm[:, 1] - corners_mm[:, 0], corners_mm[:, 2] - corners_mm[:, 0]) / 2


def _rigid_modes(nodes_mm: np.ndarray) -> np.ndarray:
    """(3 nodes, 6) the translations and the small rotations."""
    turns = [np.cross(axis, nodes_mm - nodes_mm.mean(axis=0)).ravel() for axis in np.eye(3)]
    return np.column_stack([np.tile(np.eye(3), (len(nodes_mm), 1)), *turns])


def _flat(blocks: np.ndarray) -> np.ndarray:
    return blocks.reshape(3 * len(blocks), -1)

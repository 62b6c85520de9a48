"""The ED wall as an elastic tube, which spreads the matched points' displacements over all of it."""

from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.spatial import KDTree

from lvtrack.model.motion import linear_weights
from lvtrack.published.zhu2008 import constants as tuned
from lvtrack.published.zhu2008.boundary_elements import ElasticBody

NODES_PER_RING = 16
_SITES_PER_EDGE = 4
"""Feature points are attached to the nearest site of a mesh that is so much finer."""
_RIDGE = 1e-4
"""Rigid motion takes no load. This keeps the system solvable where few points are attached."""


class ElasticWall:
    """A boundary element model. Its nodes are (2, rings, NODES_PER_RING, 3), endocardium first."""

    def __init__(self, layers_mm: np.ndarray, stiffness: float) -> None:
        """layers_mm: (3, rings, NODES_PER_RING, 3) endocardium, mid-wall and epicardium.

        stiffness: the paper's gamma.
        """
        rings = layers_mm.shape[1]
        nodes_mm = layers_mm[::2].reshape(-1, 3)
        interior_mm = layers_mm[1, 1:-1].reshape(-1, 3)
        body = ElasticBody(nodes_mm, _tube_triangles(rings), tuned.POISSON_RATIO)
        traction = body.traction_operator()
        self._to_interior = body.interior_operator(interior_mm, traction)
        # The paper's |L T|^2, with L the traction operator: the squared load of a displacement.
        load = traction * np.sqrt(np.repeat(body.node_areas_mm2(), 3))[:, None]
        self._penalty = stiffness * load.T @ load + _RIDGE * np.eye(len(load))
        self._to_sites = _site_weights(rings)

    def attach(self, nodes_mm: np.ndarray, points_mm: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """Which points (n, 3) lie near the wall, and their interpolation (attached, nodes)."""
        sites_mm = self._to_sites @ nodes_mm.reshape(-1, 3)
        distances_mm, nearest = KDTree(sites_mm).query(points_mm)
        attached = distances_mm < tuned.ATTACHED_MM
        return attached, self._to_sites[nearest[attached]]

    def regulariser(self, attachment: sparse.csr_array) -> Callable[[np.ndarray], np.ndarray]:
        """The paper's step 3, from the points' displacements (attached, 3) to the nodes' (nodes, 3)."""
        system = self._penalty.copy()
        data_term = (attachment.T @ attachment).toarray()
        for axis in range(3):
            system[axis::3, axis::3] += data_term
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)

        def solve(matched_mm: np.ndarray) -> np.ndarray:
            right_side = (attachment.T @ matched_mm).ravel()
            return linalg.cho_solve(factor, right_side, check_finite=False).reshape(-1, 3)

        return solve

    def with_mid_wall(self, boundary_mm: np.ndarray) -> np.ndarray:
        """The nodes' displacements (frames, 2, ...), with the mid-wall's put between the two."""
        middle_mm = boundary_mm.mean(axis=1)  # Right for the end rings, which are on the boundary.
        interior_mm = boundary_mm.reshape(len(boundary_mm), -1) @ self._to_interior.T
        middle_mm[:, 1:-1] = interior_mm.reshape(middle_mm[:, 1:-1].shape)
        return np.stack([boundary_mm[:, 0], middle_mm, boundary_mm[:, 1]], axis=1)


def _site_weights(rings: int) -> sparse.csr_array:
    """(sites, nodes) bilinear interpolation over each of the two borders."""
    site_rings = np.linspace(0, rings - 1, _SITES_PER_EDGE * (rings - 1) + 1)
    along = linear_weights(site_rings, np.arange(rings))
    site_places = np.arange(_SITES_PER_EDGE * NODES_PER_RING) / _SITES_PER_EDGE
    around = linear_weights(site_places, np.arange(NODES_PER_RING + 1))
    around[:, 0] += around[:, -1]  # The node after the last is the first.
    weights = sparse.csr_array(sparse.kron(np.kron(np.eye(2), along), around[:, :-1]))
    weights.eliminate_zeros()
    return weights


def _tube_triangles(rings: int) -> np.ndarray:
    """(triangles, 3) of a torus: down the epicardium, across, up the endocardium and across."""
    endo, epi = np.arange(2 * rings * NODES_PER_RING).reshape(2, rings, NODES_PER_RING)
    here = np.vstack([epi, endo[::-1]])
    beside = np.roll(here, -1, axis=1)
    below = np.roll(here, -1, axis=0)
    opposite = np.roll(beside, -1, axis=0)
    return np.stack([here, beside, opposite, here, opposite, below], axis=-1).reshape(-1, 3)
